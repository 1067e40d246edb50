import http.server
import math
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from harness import AUSTEN, CARDS, form, plain, samples_of, silence, wait_until, wav
from openai.types.audio import TranscriptionVerbose, TranslationVerbose

ROUTE = "/v1/audio/transcriptions"


def transcribe(client, file=AUSTEN, **options):
    return client.audio.transcriptions.create(model="whisper-1", file=file, **options)


def converted(path, *options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", AUSTEN, *options, path], check=True)
    return path.read_bytes()


def test_a_b_a_gives_a_the_same_answer_twice(client):
    first, other, again = (transcribe(client, file, response_format="verbose_json") for file in (AUSTEN, CARDS, AUSTEN))
    assert "young man" in plain(first.text)
    assert "of spades" in plain(other.text)
    assert again == first


def test_concurrent_requests_get_the_answers_of_lone_ones(client):
    files = [AUSTEN, CARDS] * 2
    alone = {file: transcribe(client, file).text for file in set(files)}
    with ThreadPoolExecutor(len(files)) as pool:
        assert list(pool.map(lambda file: transcribe(client, file).text, files)) == [alone[file] for file in files]


def test_a_clip_does_not_wait_for_a_long_recording(client, server):
    cancelled = server.metric('jobs_total{outcome="cancelled"}')
    long = server.send("POST", "/inference", *form(file=wav(samples_of(AUSTEN) * 1000)))
    wait_until(lambda: server.metric("jobs_running") == 1)
    assert "of spades" in plain(transcribe(client, CARDS).text)
    long.close()
    wait_until(lambda: server.metric('jobs_total{outcome="cancelled"}') == cancelled + 1)


@pytest.mark.parametrize("seconds", [0, 0.01, 3, 200])
def test_silence_gives_empty_text(client, seconds):
    result = transcribe(client, ("quiet.wav", wav(silence(seconds))), response_format="verbose_json")
    assert (result.text, result.segments, result.duration) == ("", [], seconds)


def test_verbose_json_has_segments_and_words(client):
    result = transcribe(client, response_format="verbose_json", timestamp_granularities=["word", "segment"])
    TranscriptionVerbose.model_validate(result.to_dict())
    assert result.language == "english"
    assert result.duration == pytest.approx(len(samples_of(AUSTEN)) / 32000, abs=0.001)
    assert " ".join(word.word for word in result.words) == result.text
    times = [time for word in result.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert times[-1] <= result.duration


def test_a_repeated_field_loses_no_value(server):
    def upload_after(first, **fields):
        body, headers = form(file=AUSTEN.read_bytes(), response_format="verbose_json", **fields)
        return server.request("POST", ROUTE, form(**first)[0].removesuffix(b"--boundary--\r\n") + body, headers)

    first = {"timestamp_granularities": "word", "response_format": "verbose_json"}
    for name in ("timestamp_granularities", "timestamp_granularities[]"):
        assert upload_after(first, **{name: "segment"}).json()["words"]
    reply = upload_after({"response_format": "srt"})
    assert (reply.status, reply.error()["param"]) == (400, "response_format")


def test_other_formats(client):
    text = transcribe(client).text
    assert transcribe(client, response_format="text") == text + "\n"
    srt, vtt = (transcribe(client, response_format=name) for name in ("srt", "vtt"))
    assert re.match(r"1\n00:00:0\d,\d{3} --> 00:00:0\d,\d{3}\n", srt)
    assert vtt.startswith("WEBVTT\n")
    assert all(plain(text) in plain(subtitles) for subtitles in (srt, vtt))


def test_log_probabilities_spell_the_text(client):
    result = transcribe(client, include=["logprobs"], language="en", prompt="Jane Austen.", keywords=["disposed"])
    assert "".join(token.token for token in result.logprobs).strip() == result.text
    assert all(-math.inf < token.logprob <= 0 for token in result.logprobs)


def test_a_stream_of_several_windows_adds_up_to_the_whole(client):
    file = ("long.wav", wav(samples_of(AUSTEN) + silence(100) + samples_of(CARDS)))
    *deltas, done = transcribe(client, file, stream=True)
    assert {event.type for event in deltas} == {"transcript.text.delta"}
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text == transcribe(client, file).text
    assert re.search("young man.*of spades", plain(done.text))


def test_translation(client):
    result = client.audio.translations.create(model="whisper-1", file=AUSTEN, response_format="verbose_json")
    TranslationVerbose.model_validate(result.to_dict())
    assert (result.language, result.task) == ("english", "translate")
    assert "young man" in plain(result.text)


@pytest.mark.parametrize("extension", ["mp3", "webm", "m4a", "ogg", "flac"])
def test_the_format_is_told_from_the_bytes(client, tmp_path, extension):
    file = converted(tmp_path / f"clip.{extension}", "-ar", "48000", "-ac", "2")
    assert "young man" in plain(transcribe(client, ("../wrong name.wav", file)).text)


def test_whisper_servers_route(server):
    file = wav(silence(2) + samples_of(AUSTEN))
    assert "young man" in server.upload("/inference", file, temperature="0.0", temperature_inc=0.2).json()["text"]
    result = server.upload("/inference", file, response_format="verbose_json", language="auto", offset_t=1000).json()
    [segment] = result["segments"]
    assert "".join(word["word"] for word in segment["words"]) + "\n" == result["text"]
    assert 1.7 < segment["start"] < 2.7


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"response_format": "xml"}, "response_format"),
        ({"temperature": "warm"}, "temperature"),
        ({"temperature": 3}, "temperature"),
        ({"stream": "perhaps"}, "stream"),
        ({"timestamp_granularities[]": "letter"}, "timestamp_granularities"),
        ({"language": "Klingon"}, "language"),
        ({"language": "Klingon", "stream": "true"}, "language"),
    ],
)
def test_a_bad_field_is_named(server, fields, param):
    reply = server.upload(ROUTE, AUSTEN.read_bytes(), **fields)
    assert (reply.status, reply.error()["param"]) == (400, param)


@pytest.mark.parametrize("content", [b"", b"Not a recording.\n" * 100, AUSTEN.read_bytes()[:20]])
def test_what_is_not_audio_is_refused(client, content):
    with pytest.raises(openai.BadRequestError) as refusal:
        transcribe(client, ("clip.wav", content))
    assert refusal.value.body["message"].startswith("file")


def test_a_file_that_is_cut_off_says_so(client):
    result = transcribe(client, ("clip.wav", CARDS.read_bytes()[:-30_000]))
    assert "of spades" in plain(result.text)
    [warning] = result.warnings
    assert re.match("file.*cut off", warning)


def test_a_request_without_a_file_is_refused(server):
    assert server.request("POST", ROUTE, *form(model="whisper-1")).error()["param"] == "file"
    assert "multipart/form-data" in server.request("POST", ROUTE, {"file": str(AUSTEN)}).error()["message"]
    assert server.request("POST", ROUTE).error()["param"] == "file"


def test_a_playlist_opens_neither_a_file_nor_an_address(server, tmp_path):
    private = tmp_path / "private.mp3"
    audio = converted(private)
    visits = []

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(audio)

    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        for target in (private, f"http://127.0.0.1:{mock.server_port}/private.mp3"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:3,\n{target}\n#EXT-X-ENDLIST\n"
            for playlist in (hls, f"ffconcat version 1.0\nfile '{target}'\n"):
                reply = server.upload(ROUTE, playlist.encode())
                assert (reply.status, reply.error()["code"]) == (400, "invalid_audio")
        mock.shutdown()
    assert visits == []


@pytest.mark.parametrize(
    ("sound", "language"), [(CARDS.read_bytes(), "english"), (wav(silence(1)), "")], ids=["speech", "silence"]
)
def test_inference_can_only_detect_the_language(server, sound, language):
    reply = server.upload("/inference", sound, detect_language="true", language="de").json()
    assert (reply["text"], reply["language"], reply["detected_language"]) == ("", language, language)
    assert (reply["detected_language_probability"] > 0.5) == bool(language)


def test_a_text_is_aligned_with_its_recording(server):
    route, audio, text = "/v1/audio/alignments", AUSTEN.read_bytes(), "He was NOT an ill-disposed young man!"
    result = server.upload(route, audio, text=f"{text}\n\nThe second paragraph was never read.").json()
    assert [segment.get("mismatch") for segment in result["segments"]] == [None, "not_said"]
    assert [word["word"] for word in result["segments"][0]["words"]] == text.split()
    assert "not said" in result["warnings"][0]
    assert text.encode() in server.upload(route, audio, text=text.encode("utf-16"), response_format="srt").body

    assert server.upload(route, audio).status == 400
    assert server.upload(route, audio, text="Preheat the oven, and whisk four eggs. " * 8).status == 400
