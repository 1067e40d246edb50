"""Transcription and speech detection."""

import io
import json
import os
import pickle
import subprocess
import sys
import threading
import typing
from pathlib import Path

import myna
import numpy as np
import pytest
from harness import AUSTEN, CARDS

QUICK = {"language": "en", "beam_size": 1}


@pytest.fixture(scope="module")
def transcript(whisper):
    return whisper.transcribe(CARDS, word_times=True, format="srt")


def test_a_file_gives_text_words_and_a_document(transcript, cards):
    assert "of spades" in transcript.text.lower()
    assert transcript.language == "en"
    assert 0.5 < transcript.language_probability <= 1
    assert transcript.duration == pytest.approx(len(cards) / 16000)
    assert transcript.document.startswith("1\n00:00:00,")
    for segment in transcript.segments:
        assert "".join(word.text for word in segment.words) == segment.text
        assert b"".join(token.bytes for token in segment.tokens if not token.is_special).decode() == segment.text
        assert all(0 <= word.start <= word.end <= transcript.duration for word in segment.words)
    assert pickle.loads(pickle.dumps(transcript)) == transcript


def test_the_command_gives_the_same_transcript(transcript):
    command = [sys.executable, "-m", "myna", "transcribe", "-m", "tiny", "--format", "srt", CARDS]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == transcript.document


def test_every_form_of_a_recording_sounds_alike(whisper, cards, tmp_path):
    odd_name = tmp_path / os.fsdecode(b"-caf\xe9 \n.wav")
    odd_name.write_bytes(CARDS.read_bytes())
    floats = cards / 32768
    forms = [
        odd_name,
        CARDS.read_bytes(),
        io.BytesIO(CARDS.read_bytes()),
        cards,
        floats,
        np.stack([floats, floats], 1),
        np.stack([floats, -floats], 1),  # One channel is wired in reverse.
        floats.repeat(2)[::2],
    ]
    expected = whisper.transcribe(str(CARDS), **QUICK).segments
    for stream in [whisper.stream(form, **QUICK) for form in forms]:
        assert tuple(stream) == expected


def test_samples_have_a_rate_and_a_range(whisper, cards):
    late = np.concatenate([np.zeros(32000, np.int16), cards]).repeat(3)
    result = whisper.transcribe(late, sample_rate=48000, offset=1, format="json", **QUICK)
    assert "of spades" in json.loads(result.document)["text"].lower()
    assert 1.5 < result.segments[0].start < 2.5


@pytest.mark.parametrize("count", [0, 16000])
def test_samples_that_are_no_sound_give_no_text(whisper, count):
    result = whisper.transcribe(np.full(count, np.nan))
    assert (result.text, result.segments, result.duration) == ("", (), count / 16000)


def test_a_cut_file_warns(whisper):
    with pytest.warns(myna.InputWarning) as caught:
        result = whisper.transcribe(CARDS.read_bytes()[:40000], **QUICK)
    assert result.warnings == tuple(str(warning.message) for warning in caught)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("audio", "options", "error", "message"),
    [
        ("missing.wav", {}, myna.AudioError, "missing.wav"),
        (os.fsdecode(b"caf\xe9.wav"), {}, myna.AudioError, "caf"),
        ("a\0.wav", {}, ValueError, "null"),
        (b"not a recording", {}, myna.AudioError, None),
        (b"", {}, myna.AudioError, None),
        ([0.0], {}, TypeError, "not list"),
        (np.zeros(9, np.int32), {}, TypeError, "int32"),
        (np.zeros((2, 16000)), {}, ValueError, r"\[2, 16000\]"),
        (CARDS, {"sample_rate": 8000}, ValueError, "sample_rate"),
        (CARDS, {"duration": 0}, ValueError, "duration: expected a time above zero"),
        (CARDS, {"vad": False}, TypeError, "vad must be a dict"),
        (CARDS, {"beam": 1}, TypeError, "no option 'beam'"),
        (CARDS, {"vad": {"pad": 1}}, TypeError, "no option 'pad'"),
        (CARDS, {"beam_size": "1"}, TypeError, "beam_size must be an integer"),
        (CARDS, {"beam_size": 2**40}, ValueError, "beam_size"),
        (CARDS, {"temperature": "hot"}, TypeError, "temperature must be a number"),
        (CARDS, {"prompt": "a\0b"}, ValueError, "prompt"),
        (CARDS, {"language": "klingon"}, myna.Error, "klingon"),
    ],
)
def test_bad_input_is_named(whisper, audio, options, error, message):
    with pytest.raises(error, match=message):
        whisper.transcribe(audio, **options)


def test_another_methods_keyword_is_refused(whisper, language_model):
    with pytest.raises(TypeError, match="no option 'phrase_pause'"):
        whisper.transcribe(CARDS, phrase_pause=1)
    with pytest.raises(TypeError, match="no option 'use_vad'"):
        whisper.listen(use_vad=False)
    with pytest.raises(TypeError, match="no option 'thinking'"):
        language_model.complete("One", thinking=True)


def test_every_typed_option_reaches_the_library(whisper, speaker, language_model):
    def unset(options):
        return dict.fromkeys(typing.get_type_hints(options, localns={"Audio": object}))

    whisper.stream(CARDS, **unset(myna.TranscribeOptions)).close()
    whisper.listen(**unset(myna.ListenOptions)).close()
    speaker.stream("Hi.", **unset(myna.SpeechOptions)).close()
    language_model.stream_chat("Hi.", **unset(myna.ChatOptions)).close()
    assert myna.SpeechDetector(**unset(myna.ModelOptions)).detect(CARDS, **unset(myna.DetectOptions))


def test_the_stub_describes_the_binding():
    def public(space):
        return {name: value for name, value in space.items() if not name.startswith("_")}

    stub = {"__name__": "stub"}
    exec(Path(myna.__file__).with_name("_native.pyi").read_text(), stub)
    own = {name: value for name, value in public(stub).items() if getattr(value, "__module__", "") == "stub"}
    assert own.keys() == public(vars(myna._native)).keys()
    for name, described in own.items():
        if isinstance(described, type):
            assert public(vars(described)).keys() == public(vars(getattr(myna._native, name))).keys()


def test_an_empty_vad_is_the_default(whisper):
    assert whisper.transcribe(AUSTEN, vad={}, **QUICK) == whisper.transcribe(AUSTEN, **QUICK)


def test_a_listener_guesses_and_then_commits(whisper, cards):
    with whisper.listen(**QUICK) as listener:
        assert listener.poll() is None
        listener.push(cards[:32000])
        assert isinstance(next(listener), myna.Guess)

        def speak_on():
            listener.push(cards[32000:])
            listener.finish()

        speaker = threading.Thread(target=speak_on)
        speaker.start()
        text = "".join(item.text for item in listener if isinstance(item, myna.Segment))
        speaker.join()
    assert "of spades" in text.lower()


def test_the_detector_finds_speech_between_silences(cards):
    silence = np.zeros(32000, np.int16)
    spans = myna.SpeechDetector().detect(np.concatenate([silence, cards, silence, cards]), min_silence=1)
    second = 4 + len(cards) / 16000
    assert [span.start for span in spans] == pytest.approx([2, second], abs=0.5)
    assert all(span.end - span.start > 2 for span in spans)


def test_a_script_is_aligned_from_text_or_a_file(whisper, tmp_path):
    text = "He was NOT an ill-disposed young man!\n\nThe second paragraph was never read."
    (tmp_path / "script.txt").write_text(text, encoding="utf-16")
    with pytest.warns(myna.InputWarning, match="not said"):
        aligned = whisper.align(AUSTEN, text=text, format="srt", **QUICK)
    with pytest.warns(myna.InputWarning, match="not said"):
        assert whisper.align(AUSTEN, tmp_path / "script.txt", format="srt", **QUICK) == aligned
    assert [(one.mismatch, one.starts_paragraph) for one in aligned.segments] == [(None, True), ("not_said", True)]
    assert "He was NOT an ill-disposed young man!" in aligned.document

    with pytest.raises(myna.ArgumentError, match="not that of the recording"):
        whisper.align(CARDS, text=text * 4, **QUICK)
    with pytest.raises(myna.ArgumentError, match="No such file"):
        whisper.align(AUSTEN, "He was not", **QUICK)
