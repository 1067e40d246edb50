"""Speaker labels through HTTP and the command line."""

import base64
import json
import os
import subprocess

import pytest
from harness import DIALOGUE, PROGRAM, READER, SPEAKER_MODEL, Server, plain, silence, wav
from openai.types.audio import TranscriptionDiarized

ROUTE = "/v1/audio/transcriptions"
NAME = "Jane <A.>"


@pytest.fixture(scope="module")
def server():
    with Server("--speaker-model", SPEAKER_MODEL) as running:
        yield running


def data_url(recording):
    return "data:audio/wav;base64," + base64.b64encode(recording).decode()


def diarized(server, **options):
    return server.client().audio.transcriptions.create(
        model="gpt-4o-transcribe-diarize",
        file=("call.wav", DIALOGUE),
        response_format="diarized_json",
        chunking_strategy="auto",
        language="en",
        **options,
    )


def in_order(speakers):
    return [speaker for index, speaker in enumerate(speakers) if speakers[index - 1 : index] != [speaker]]


def test_diarized_json_tells_voices_apart_and_streams_the_same(server):
    whole = TranscriptionDiarized.model_validate(diarized(server).to_dict())
    assert in_order([segment.speaker for segment in whole.segments]) == ["A", "B", "A"]
    assert "of spades" in plain("".join(segment.text for segment in whole.segments if segment.speaker == "B"))

    *events, done = diarized(server, stream=True)
    segments = [event for event in events if event.type == "transcript.text.segment"]
    assert [event.to_dict() for event in segments] == [segment.to_dict() for segment in whole.segments]
    deltas = [event for event in events if event.type == "transcript.text.delta"]
    assert [delta.segment_id for delta in deltas] == [segment.id for segment in segments]
    assert done.text == whole.text


@pytest.mark.parametrize(("name", "stranger"), [(NAME, "B"), ("B", "C")])
def test_a_known_speaker_is_named(server, name, stranger):
    result = diarized(server, known_speaker_names=[name], known_speaker_references=[data_url(READER.read_bytes())])
    assert in_order([segment.speaker for segment in result.segments]) == [name, stranger, name]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"speakers": "5-2"}, "a range such as 2-5"),
        ({"known_speaker_names": "Ada"}, "one for each of 1 names"),
        ({"known_speaker_names": "Ada", "known_speaker_references": str(READER)}, "expected a data URL"),
        ({"known_speaker_names": "Ada", "known_speaker_references": data_url(b"words")}, "speaker 1"),
        ({"known_speaker_names": " ", "known_speaker_references": data_url(DIALOGUE)}, "a speaker's name"),
        ({"known_speaker_names": "Ada", "known_speaker_references": data_url(wav(silence(2)))}, "more of speech"),
        ({"known_speaker_names": "A", "known_speaker_references": data_url(DIALOGUE), "speakers": "none"}, "voices"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_fields_are_refused(server, fields, cause):
    reply = server.upload(ROUTE, DIALOGUE, **fields)
    assert reply.status == 400
    assert cause in reply.error()["message"]


def test_a_client_cannot_name_a_file(server):
    reply = server.upload(ROUTE, wav(silence(1)), speaker="Ada=/no/such/file.wav")
    assert reply.status == 200


def test_a_server_without_the_models_says_so_and_goes_on(start_server, tmp_path):
    (tmp_path / "broken.pt").write_bytes(SPEAKER_MODEL.read_bytes()[:1000])
    broken = start_server("--speaker-model", tmp_path / "broken.pt")
    assert "the models that label speakers" in broken.upload(ROUTE, DIALOGUE, speakers="auto").error()["message"]
    assert broken.upload(ROUTE, wav(silence(1)), response_format="diarized_json", speakers="none").status == 200


@pytest.fixture
def myna(tmp_path):
    (tmp_path / "a call.wav").write_bytes(DIALOGUE)

    def run(*words, status=0):
        command = [PROGRAM, *words, "--speaker-model", SPEAKER_MODEL]
        environment = os.environ | {"HF_HUB_OFFLINE": "1"}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def test_diarize_gives_the_turns_that_a_transcript_has(myna, tmp_path):
    rttm = myna("diarize", "a call.wav")
    assert in_order([line.split()[7] for line in rttm.splitlines()]) == ["Speaker_1", "Speaker_2", "Speaker_1"]
    assert myna("transcribe", "a call.wav", "-m", "tiny", "-l", "en", "-f", "rttm") == rttm

    myna("diarize", "a call.wav", "--speakers", "1", "--offset", "5", "-o", "turns.json")
    turns = json.loads((tmp_path / "turns.json").read_text())["turns"]
    assert {turn["speaker"] for turn in turns} == {1}
    assert 5 <= turns[0]["start"] < 7


@pytest.mark.parametrize("verb", ["transcribe", "listen"])
def test_lines_start_with_their_speakers(myna, verb):
    lines = myna(verb, "a call.wav", "-m", "tiny", "-l", "en", "--speaker", f"{NAME}={READER}").splitlines()
    assert in_order([line.partition(": ")[0] for line in lines]) == [NAME, "Speaker 2", NAME]


def test_bad_flags_are_refused(myna):
    assert "NAME=FILE" in myna("diarize", "a call.wav", "--speaker", "Ada", status=2)
    assert "missing.wav" in myna("diarize", "a call.wav", "--speaker", "Ada=missing.wav", status=1)
    assert "a stranger" in myna("diarize", "a call.wav", "--speaker", f"Speaker 2={READER}", status=1)
    assert "no text for a .srt file" in myna("diarize", "a call.wav", "-o", "turns.srt", status=2)
    assert "a range such as 2-5" in myna("diarize", "a call.wav", "--speakers", "channels", status=2)
