import json

import myna
import numpy as np
import pytest
from harness import AUSTEN, samples_of

GLOSSARY = "young man, Gentleman"


def test_a_saved_result_gives_what_transcribing_again_does(whisper, tmp_path):
    fresh = whisper.transcribe(AUSTEN, word_times=True, format="json")
    path = tmp_path / "talk.json"
    path.write_text(fresh.document, encoding="utf-16")
    options = {"format": "srt", "max_line_width": 16, "replace": GLOSSARY}
    expected = whisper.transcribe(AUSTEN, **options)
    assert "Gentleman" in expected.text
    for saved in (path, fresh.document.encode(), json.loads(fresh.document)):
        result = myna.convert(saved, **options)
        assert (result.document, result.text, result.language) == (expected.document, expected.text, "en")
        assert result.segments[-1].words[-1].end == pytest.approx(expected.segments[-1].words[-1].end)


def test_speakers_are_named_afterwards():
    saved = {"segments": [{"start": n, "end": n + 1, "text": "Hi.", "speaker": n} for n in (1, 2)]}
    assert myna.convert(saved, format="txt", rename={1: "Ada", "Speaker 2": "Bob"}).document == "Ada: Hi.\nBob: Hi.\n"
    with pytest.raises(myna.ArgumentError, match="no speaker"):
        myna.convert(saved, rename="3=Cy")


def test_live_captions_follow_the_glossary(whisper):
    with whisper.listen(language="en", replace=GLOSSARY, format="txt") as listener:
        listener.push(np.frombuffer(samples_of(AUSTEN), np.int16))
        listener.finish()
        assert "Gentleman" in "".join(item.text for item in listener if isinstance(item, myna.Segment))
    assert "Gentleman" in listener.info.document


@pytest.mark.parametrize(
    ("saved", "options", "cause"),
    [
        (b"Prose.", {}, "JSON, SRT"),
        (b"\xff", {}, "UTF-8"),
        (b"", {"format": "doc"}, "format"),
        (b"", {"replace": "a"}, "line 1"),
    ],
)
def test_a_mistake_is_named(saved, options, cause):
    with pytest.raises(myna.ArgumentError, match=cause):
        myna.convert(saved, **options)
