import base64
import contextlib
import io
import json
import subprocess
import wave

import openai
import pytest
from harness import AUSTEN, VOICE, plain, pulled_model, wav

TEXT = "Good morning, my name is Anna."


def speak(client, **options):
    return client.audio.speech.create(**{"model": "tts-1", "voice": "alloy", "input": TEXT} | options)


@pytest.fixture(scope="module")
def pcm(client):
    return speak(client, response_format="pcm").content


def test_pcm_is_speech_at_24_khz(client, pcm):
    heard = client.audio.transcriptions.create(model="whisper-1", file=("speech.wav", wav(pcm, 24000)))
    assert plain(heard.text) == plain(TEXT)


@pytest.mark.parametrize(
    ("name", "media_type", "codec"),
    [
        (openai.omit, "audio/mpeg", "mp3"),
        ("opus", "audio/ogg", "opus"),
        ("aac", "audio/aac", "aac"),
        ("flac", "audio/flac", "flac"),
        ("wav", "audio/wav", "pcm_s16le"),
    ],
)
def test_each_format_decodes_to_the_same_length(client, pcm, name, media_type, codec):
    reply = speak(client, response_format=name)
    assert reply.response.headers["Content-Type"].startswith(media_type)
    assert ("Content-Length" in reply.response.headers) == (name in ("flac", "wav"))
    command = ["ffmpeg", "-i", "-", "-f", "s16le", "-ar", "24000", "-"]
    decoded = subprocess.run(command, input=reply.content, capture_output=True, check=True)
    assert f"Audio: {codec}".encode() in decoded.stderr.partition(b"Output")[0]
    assert len(decoded.stdout) == pytest.approx(len(pcm), abs=0.15 * 48000)  # Lossy encoders pad.


@pytest.mark.parametrize("rate", [8000, 24000, 44100])
def test_a_short_wav_has_its_rate_and_true_length(client, pcm, rate):
    with wave.open(io.BytesIO(speak(client, response_format="wav", extra_body={"sample_rate": rate}).content)) as file:
        assert (file.getframerate(), file.getnframes() / rate) == (rate, pytest.approx(len(pcm) / 48000, abs=0.01))


def test_a_short_wav_has_the_plain_header(client, pcm):
    assert speak(client, response_format="wav").content[44:] == pcm


def test_a_rate_that_the_format_lacks_is_refused(client):
    with pytest.raises(openai.BadRequestError, match="sample_rate"):
        speak(client, response_format="mp3", extra_body={"sample_rate": 9000})


def test_a_long_wav_is_sent_as_it_is_made(client):
    assert speak(client, response_format="wav", input=TEXT * 17).response.headers["Transfer-Encoding"] == "chunked"


def test_events_carry_the_same_audio(client, pcm):
    reply = speak(client, response_format="pcm", stream_format="sse", voice={"id": VOICE}, instructions="Be calm.")
    *deltas, done = (json.loads(line[6:]) for line in reply.text.splitlines() if line.startswith("data: "))
    assert b"".join(base64.b64decode(event["audio"]) for event in deltas) == pcm
    assert (done["type"], done["usage"]["input_tokens"]) == ("speech.audio.done", len(TEXT))


def test_speed(client, pcm):
    assert len(speak(client, response_format="pcm", speed=2).content) < 0.8 * len(pcm)


@pytest.mark.parametrize(
    "fault", [{"input": " "}, {"input": "a" * 4097}, {"speed": 5}, {"response_format": "midi"}, {"voice": "../nobody"}]
)
def test_a_bad_field_is_named(client, fault):
    with pytest.raises(openai.BadRequestError) as refusal:
        speak(client, **fault)
    assert [refusal.value.param] == list(fault)


def test_open_webuis_lists(server):
    assert server.request("GET", "/v1/audio/models").json() == {"models": [{"id": VOICE}]}
    voices = server.request("GET", "/v1/audio/voices").json()
    assert voices == {"voices": [{"id": VOICE, "name": VOICE}], "can_clone": False}


def test_piper_cannot_clone(client):
    with pytest.raises(openai.BadRequestError, match="cannot clone"):
        client.audio.voices.create(name="Reader", consent="given", audio_sample=AUSTEN)
    with pytest.raises(openai.NotFoundError):
        client.audio.voices.delete("voice_unknown")


def test_a_lexicon_is_text_and_never_a_path(server, tmp_path):
    def speak(text, **fields):
        return server.request("POST", "/v1/audio/speech", {"input": text, "response_format": "pcm"} | fields)

    assert speak("SQL is $5.", lexicon="SQL = sequel").body == speak("sequel is five dollars.").body
    (tmp_path / "words.txt").write_text("SQL = sequel")
    refusal = speak("SQL", lexicon=str(tmp_path / "words.txt"))
    assert refusal.status == 400
    assert b"line 1 of the lexicon" in refusal.body


def test_speech_warns_in_a_header_and_in_its_last_event(server):
    calm = {"input": "Good morning.", "instructions": "Be calm."}
    [warning] = json.loads(server.request("POST", "/v1/audio/speech", calm).headers["Myna-Warnings"])
    assert "cannot follow instructions" in warning
    events = server.request("POST", "/v1/audio/speech", calm | {"stream_format": "sse"}).body.decode()
    assert json.loads(events.split("data: ")[-1])["warnings"] == [warning]
    assert "pronounced" in server.request("POST", "/v1/audio/speech", {"input": "..."}).headers["Myna-Warnings"]


def test_a_warning_that_comes_after_the_headers_is_a_trailer(start_server, tmp_path):
    [network] = pulled_model("rhasspy/piper-voices").rglob(f"{VOICE}.onnx")
    config = json.loads(network.with_suffix(".onnx.json").read_text())
    del config["phoneme_id_map"]["θ"]
    (tmp_path / "lisp.onnx").symlink_to(network)
    (tmp_path / "lisp.onnx.json").write_text(json.dumps(config))
    server = start_server("--tts", tmp_path / "lisp.onnx")
    body = {"input": "Good morning, Anna, and welcome back. " * 6 + "Thank you.", "response_format": "pcm"}
    with contextlib.closing(server.send("POST", "/v1/audio/speech", body, {"Connection": "close"})) as connection:
        raw = connection.sock.makefile("rb").read()
    name, _, value = raw.rpartition(b"\r\n0\r\n")[2].partition(b": ")
    assert name == b"Myna-Warnings"
    assert json.loads(value) == ["this voice has no sound for the phoneme θ, which is left out"]
