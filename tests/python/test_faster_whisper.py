"""Scripts written for faster-whisper."""

import dataclasses
import io
import json
import subprocess

import numpy as np
import pytest
from harness import CARDS
from myna.compat.faster_whisper import BatchedInferencePipeline, WhisperModel, format_timestamp


@pytest.fixture(scope="module")
def model():
    name = "Systran/faster-whisper-tiny"
    return WhisperModel(name, device="cpu", compute_type="int8", cpu_threads=1, local_files_only=True)


def test_the_common_script(model, cards):
    segments, info = model.transcribe(str(CARDS), beam_size=5)
    assert (info.language, info.transcription_options.beam_size, info.vad_options) == ("en", 5, None)
    assert info.language_probability > 0.5
    assert info.duration == info.duration_after_vad == pytest.approx(len(cards) / 16000)
    assert json.loads(json.dumps(dataclasses.asdict(info)))["transcription_options"]["patience"] == 1
    segments = list(segments)
    assert "of spades" in "".join(segment.text for segment in segments).lower()
    assert (segments[0].id, segments[0].seek, segments[0].words, segments[0].temperature) == (1, 0, None, 0)
    assert " ".join(segments[0]._asdict()) == (
        "id seek start end text tokens avg_logprob compression_ratio no_speech_prob words temperature"
    )


def test_words_keep_their_times_when_silence_is_cut(model, cards):
    samples = np.concatenate([np.zeros(5 * 16000), cards / 32768]).astype(np.float32)
    segments, info = BatchedInferencePipeline(model).transcribe(
        samples,
        "en",
        batch_size=16,
        chunk_length=30,
        temperature=[0, 0.3],
        word_timestamps=True,
        vad_parameters={"speech_pad_ms": 100},
    )
    assert 2 < info.duration_after_vad < info.duration - 4
    segment = next(segments)
    assert "".join(word.word for word in segment.words) == segment.text
    assert 4.5 < segment.words[0].start < 5.6


def test_a_file_object_and_limits_that_are_off(model):
    limits = dict.fromkeys(["compression_ratio_threshold", "log_prob_threshold", "no_speech_threshold"])
    segments, info = model.transcribe(
        io.BytesIO(CARDS.read_bytes()), "en", temperature=0, vad_filter=True, patience=1, suppress_tokens=[], **limits
    )
    assert (info.language, info.language_probability) == ("en", 1)
    assert "of spades" in "".join(segment.text for segment in segments).lower()


def test_without_a_limit_on_log_probability_no_speech_alone_drops_a_window(model):
    def count(transcriber, **limits):
        return len(list(transcriber.transcribe(str(CARDS), "en", beam_size=1, no_speech_threshold=0, **limits)[0]))

    assert count(model, log_prob_threshold=None) == 0
    assert count(model, log_prob_threshold=-10) > 0
    assert count(BatchedInferencePipeline(model), log_prob_threshold=None) > 0


def test_a_file_may_state_no_duration_and_be_gone_before_its_segments(model, cards, tmp_path):
    path = tmp_path / "upload.webm"
    subprocess.run(["ffmpeg", "-loglevel", "error", "-i", CARDS, "-live", "1", path], check=True)
    segments, info = model.transcribe(path, "en", beam_size=1)
    path.unlink()
    assert info.duration == pytest.approx(len(cards) / 16000, abs=0.1)
    assert "of spades" in "".join(segment.text for segment in segments).lower()


def test_silence_gives_no_segments(model):
    segments, info = model.transcribe(np.zeros(32000, np.float32), vad_filter=True)
    assert (list(segments), info.duration, info.duration_after_vad) == ([], 2, 0)


def test_timestamps_are_rounded_to_milliseconds():
    assert [format_timestamp(time) for time in (61.25, 3599.9996)] == ["01:01.250", "01:00:00.000"]
    assert format_timestamp(2.5, always_include_hours=True, decimal_marker=",") == "00:00:02,500"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("patience", 2),
        ("prefix", "Eight"),
        ("clip_timestamps", "1,2"),
        ("initial_prompt", [50364]),
        ("suppress_tokens", [-1, 13]),
        ("temperature", [0, 0.2, 0.4]),
        ("temperature", [0, 0.1, 1]),
        ("temperature", []),
    ],
)
def test_what_cannot_be_honoured_is_refused(model, name, value):
    with pytest.raises(NotImplementedError, match=name):
        model.transcribe(CARDS, **{name: value})


@pytest.mark.parametrize(("name", "value"), [("compute_type", "int16"), ("device_index", [0, 1]), ("revision", "v2")])
def test_a_model_that_cannot_be_had_is_refused(name, value):
    with pytest.raises(NotImplementedError, match=name):
        WhisperModel("tiny", **{name: value})
