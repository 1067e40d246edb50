import json

import pytest
from harness import AUSTEN

ROUTE = "/v1/audio/conversions"

CALL = json.dumps(
    {
        "segments": [
            {"start": 0, "end": 1, "text": " Hello, Jon.", "speaker": 1, "speaker_name": "Ada <L>"},
            {"start": 1, "end": 2, "text": " Well?", "speaker": 1, "speaker_name": "Ada <L>"},
            {"start": 2, "end": 3, "text": " Hi.", "speaker": 2},
        ]
    }
).encode()


def test_a_saved_answer_gives_what_transcribing_again_does(server):
    def transcribed(name, **fields):
        return server.upload("/v1/audio/transcriptions", AUSTEN.read_bytes(), response_format=name, **fields).body

    saved = transcribed("verbose_json", timestamp_granularities="word")
    assert server.upload(ROUTE, saved, response_format="verbose_json").body == saved
    fields = {"max_line_width": 16, "replace": "young man, Gentleman"}
    subtitles = server.upload(ROUTE, saved, response_format="srt", **fields).body
    assert subtitles == transcribed("srt", **fields)
    assert b"Gentleman" in subtitles


def test_speakers_keep_their_names(server):
    text = server.upload(ROUTE, CALL, response_format="text", paragraphs="true", replace="jon,John").body
    assert text == b"Ada <L>: Hello, John. Well?\n\nSpeaker 2: Hi.\n"
    diarized = server.upload(ROUTE, CALL, response_format="diarized_json")
    assert [segment["speaker"] for segment in diarized.json()["segments"]] == ["Ada <L>", "Ada <L>", "B"]
    turns = server.upload(ROUTE, diarized.body, response_format="rttm").body
    assert turns.startswith(b"SPEAKER recording 1 0.000 2.000 <NA> <NA> Ada_<L> <NA> <NA>\n")
    assert b">Ada &lt;L&gt;</b>" in server.upload(ROUTE, CALL, response_format="html").body


def test_speakers_are_renamed(server):
    text = server.upload(ROUTE, CALL, response_format="text", paragraphs="true", rename="2=Bob").body
    assert text.endswith(b"\n\nBob: Hi.\n")
    assert server.upload(ROUTE, CALL, rename="3=Cy").status == 400


def test_subtitles_may_be_in_utf_16(server):
    saved = "1\r\n00:00:01,000 --> 00:00:02,000\r\nGrüße\r\n".encode("utf-16")
    assert server.upload(ROUTE, saved).json()["text"] == "Grüße"


@pytest.mark.parametrize(
    ("file", "fields", "param"),
    [
        (b"Prose.", {}, "file"),
        (b"RIFF\xff\0\0", {}, "file"),
        (b'{"segments": [{}]}', {}, "file"),
        (CALL, {"response_format": "doc"}, "response_format"),
        (CALL, {"replace": "no separator"}, "replace"),
        (CALL, {"max_lines": 0}, "max_lines"),
    ],
)
def test_a_mistake_names_its_field(server, file, fields, param):
    reply = server.upload(ROUTE, file, **fields)
    assert (reply.status, reply.error()["param"]) == (400, param)
