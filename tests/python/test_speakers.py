"""Speaker labels, through the C API."""

import itertools

import myna
import numpy as np
import pytest
from harness import CARDS, DIALOGUE, READER, SPEAKER_MODEL

MODELS = {"speaker_model": SPEAKER_MODEL, "threads": 1, "offline": True}


def test_turns_and_segments_agree():
    turns = myna.Diarizer(**MODELS).diarize(DIALOGUE, speakers=2, speaker={"Jane": [READER, bytes(READER)]})
    assert {(turn.speaker, turn.speaker_name) for turn in turns} == {(1, "Jane"), (2, "")}

    transcript = myna.Transcriber("tiny", **MODELS).transcribe(DIALOGUE, language="en", speaker={"Jane": READER})
    assert len({segment.speaker for segment in transcript.segments}) == 2
    for segment in transcript.segments:
        middle = (segment.start + segment.end) / 2
        nearest = min(turns, key=lambda turn: max(turn.start - middle, middle - turn.end))
        assert (segment.speaker, segment.speaker_name) == (nearest.speaker, nearest.speaker_name)
        assert segment.words
        assert not any(word.overlapped for word in segment.words)


def test_a_name_that_matches_nobody_is_a_warning():
    with pytest.warns(myna.InputWarning, match='sample of "Jane"'):
        turns = myna.Diarizer(**MODELS).diarize(CARDS, speaker={"Jane": READER})
    assert {turn.speaker_name for turn in turns} == {""}


def test_a_listener_labels_its_segments():
    with myna.Transcriber("tiny", **MODELS).listen(language="en", speakers=2, guess_interval=0) as listener:
        listener.push(np.frombuffer(DIALOGUE[44:], np.int16))
        listener.finish()
        speakers = [segment.speaker for segment in listener]
    assert [speaker for speaker, _ in itertools.groupby(speakers)] == [1, 2, 1]


def test_a_diarizer_takes_its_segmenter_as_a_keyword():
    checkpoint = SPEAKER_MODEL.parents[1] / "pyannote_segmentation_3.0/pytorch_model.bin"
    assert myna.Diarizer(segmenter=checkpoint, **MODELS).path == str(checkpoint)


def test_a_missing_speaker_model_is_a_model_error():
    with pytest.raises(myna.ModelError, match="label speakers"):
        myna.Transcriber("tiny", speaker_model="./missing.pt", offline=True)
