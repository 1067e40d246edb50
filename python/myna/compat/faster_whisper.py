"""faster-whisper's `WhisperModel` and `BatchedInferencePipeline`, on Myna.

The names, defaults and result fields are those of faster-whisper 1.2. An argument that would change the result in a way
that Myna has no means for raises NotImplementedError.
"""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, cast

import myna

__all__ = ["BatchedInferencePipeline", "Segment", "TranscriptionInfo", "VadOptions", "WhisperModel", "Word"]

PRECISIONS = {
    "default": None,
    "auto": None,
    "int8": "int8",
    "int8_float32": "int8",
    "int8_float16": "int8",
    "int8_bfloat16": "int8",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
}

# Arguments that are taken only at faster-whisper's defaults.
FIXED_MODEL_ARGUMENTS: dict[str, object] = {"files": None, "revision": None, "use_auth_token": None}
FIXED_ARGUMENTS: dict[str, object] = {
    "patience": 1,
    "length_penalty": 1,
    "repetition_penalty": 1,
    "no_repeat_ngram_size": 0,
    "prompt_reset_on_temperature": 0.5,
    "prefix": None,
    "suppress_blank": True,
    "max_initial_timestamp": 1.0,
    "prepend_punctuations": "\"'“¿([{-",
    "append_punctuations": "\"'.。,，!！?？:：”)]}、",  # noqa: RUF001
    "max_new_tokens": None,
    "chunk_length": None,
    "clip_timestamps": "0",
    "hallucination_silence_threshold": None,
    "language_detection_threshold": 0.5,
    "language_detection_segments": 1,
}

FRAMES_PER_SECOND = 100  # The unit of `seek`.


@dataclass
class Word:
    start: float
    end: float
    word: str
    probability: float


@dataclass
class Segment:
    id: int
    seek: int
    start: float
    end: float
    text: str
    tokens: list[int]
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float
    words: list[Word] | None
    temperature: float | None


@dataclass
class VadOptions:
    threshold: float = 0.5
    neg_threshold: float | None = None
    min_speech_duration_ms: int = 0
    max_speech_duration_s: float = math.inf
    min_silence_duration_ms: int = 2000
    speech_pad_ms: int = 400


@dataclass
class TranscriptionInfo:
    language: str
    language_probability: float
    duration: float
    duration_after_vad: float
    all_language_probs: None  # Myna reports only the likeliest.
    transcription_options: SimpleNamespace
    vad_options: VadOptions | None


def refuse(name: str, value: object, reason: str) -> NotImplementedError:
    return NotImplementedError(f"Myna cannot honour {name}={value!r}: {reason}")


def check_fixed(given: Mapping[str, object], defaults: Mapping[str, object]) -> None:
    for name, value in given.items():
        if name not in defaults:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if value != defaults[name]:
            raise refuse(name, value, f"it takes only {defaults[name]!r}")


def temperature_step(temperatures: Sequence[float]) -> float:
    if len(temperatures) == 1:
        return 0
    steps = [after - before for before, after in itertools.pairwise(temperatures)]
    even = steps and all(math.isclose(step, steps[0], abs_tol=1e-6) for step in steps)
    if not (even and temperatures[-1] < 1.001 < temperatures[-1] + steps[0]):
        raise refuse("temperature", temperatures, "give one, or a series that rises evenly as far as 1")
    return steps[0]


def convert_vad(options: VadOptions) -> myna.VadOptions:
    return {
        "threshold": options.threshold,
        "silence_threshold": options.neg_threshold,
        "min_speech": options.min_speech_duration_ms / 1000,
        "max_speech": options.max_speech_duration_s,
        "min_silence": options.min_silence_duration_ms / 1000,
        "padding": options.speech_pad_ms / 1000,
    }


def convert_options(asked: SimpleNamespace) -> myna.TranscribeOptions:
    if not isinstance(asked.initial_prompt, str | None):
        raise refuse("initial_prompt", asked.initial_prompt, "it takes text, not tokens")
    if list(asked.suppress_tokens or []) not in ([], [-1]):
        raise refuse("suppress_tokens", asked.suppress_tokens, "it takes [-1] or none")
    return {
        "prompt": asked.initial_prompt,
        "hotwords": asked.hotwords,
        "word_times": asked.word_timestamps,
        "language_per_stretch": asked.multilingual,
        "suppress_non_speech": bool(asked.suppress_tokens),
        "max_context": None if asked.condition_on_previous_text else 0,
        "beam_size": asked.beam_size,
        "best_of": asked.best_of,
        "temperature_step": temperature_step(asked.temperatures),
        "temperature": asked.temperatures[0],
        "max_compression_ratio": limit(asked.compression_ratio_threshold, otherwise=math.inf),
        "min_log_probability": limit(asked.log_prob_threshold, otherwise=-math.inf),
        "no_speech_threshold": limit(asked.no_speech_threshold, otherwise=1),
    }


def limit(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value


def convert_segments(segments: Iterable[myna.Segment], with_words: bool) -> Iterator[Segment]:
    for number, segment in enumerate(segments, start=1):
        words = [Word(word.start, word.end, word.text, word.probability) for word in segment.words]
        yield Segment(
            id=number,
            seek=round(segment.window_start * FRAMES_PER_SECOND),
            start=segment.start,
            end=segment.end,
            text=segment.text,
            tokens=[token.id for token in segment.tokens],
            avg_logprob=segment.average_log_probability,
            compression_ratio=segment.compression_ratio,
            no_speech_prob=segment.no_speech_probability,
            words=words if with_words else None,
            temperature=segment.temperature,
        )


def rereadable(audio: myna.Audio | BinaryIO) -> myna.Audio:
    if isinstance(audio, str | os.PathLike):
        return Path(audio).read_bytes() if Path(audio).is_fifo() else audio
    return audio.read() if hasattr(audio, "read") else cast("myna.Audio", audio)


class WhisperModel:
    def __init__(
        self,
        model_size_or_path: str,
        device: str = "auto",
        device_index: int | list[int] = 0,
        compute_type: str = "default",
        cpu_threads: int = 0,
        num_workers: int = 1,  # Has no effect: calls from several threads are always batched.
        download_root: str | None = None,
        local_files_only: bool = False,
        **fixed: object,
    ) -> None:
        check_fixed(fixed, FIXED_MODEL_ARGUMENTS)
        if compute_type not in PRECISIONS:
            raise refuse("compute_type", compute_type, f"it takes {', '.join(PRECISIONS)}")
        indices = [device_index] if isinstance(device_index, int) else list(device_index)
        if len(indices) != 1 or (indices != [0] and device != "cuda"):
            raise refuse("device_index", device_index, 'it takes one index, with device="cuda"')
        # These repositories hold CTranslate2's conversions of the models that Myna knows by their sizes.
        converted = re.fullmatch(r"Systran/faster-(distil-)?whisper-(.+)", str(model_size_or_path))
        self._transcriber = myna.Transcriber(
            converted.expand(r"\1\2") if converted else model_size_or_path,
            device=f"cuda:{indices[0]}" if device == "cuda" else device,
            precision=PRECISIONS[compute_type],
            threads=cpu_threads,
            cache=download_root,
            offline=local_files_only,
        )
        self._detector = myna.SpeechDetector(device="cpu", threads=1)

    @property
    def supported_languages(self) -> list[str]:
        return list(self._transcriber.languages)

    def transcribe(
        self,
        audio: myna.Audio | BinaryIO,
        language: str | None = None,
        task: str = "transcribe",
        log_progress: bool = False,  # Has no effect: no bar is drawn.
        beam_size: int = 5,
        best_of: int = 5,
        *,
        temperature: float | Sequence[float] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
        compression_ratio_threshold: float | None = 2.4,
        log_prob_threshold: float | None = -1.0,
        no_speech_threshold: float | None = 0.6,
        condition_on_previous_text: bool = True,
        initial_prompt: str | None = None,
        suppress_tokens: Sequence[int] | None = (-1,),
        without_timestamps: bool = False,  # Has no effect: segments always have their own times.
        word_timestamps: bool = False,
        multilingual: bool = False,
        vad_filter: bool = False,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        hotwords: str | None = None,
        **fixed: object,
    ) -> tuple[Iterator[Segment], TranscriptionInfo]:
        check_fixed(fixed, FIXED_ARGUMENTS)
        if task not in ("transcribe", "translate"):
            raise ValueError(f"task is {task!r}, expected 'transcribe' or 'translate'")
        asked = SimpleNamespace(
            **FIXED_ARGUMENTS,
            beam_size=beam_size,
            best_of=best_of,
            temperatures=list(temperature) if isinstance(temperature, Iterable) else [temperature],
            compression_ratio_threshold=compression_ratio_threshold,
            log_prob_threshold=log_prob_threshold,
            no_speech_threshold=no_speech_threshold,
            condition_on_previous_text=condition_on_previous_text,
            initial_prompt=initial_prompt,
            suppress_tokens=suppress_tokens,
            without_timestamps=without_timestamps,
            word_timestamps=word_timestamps,
            multilingual=multilingual,
            hotwords=hotwords,
        )
        vad = vad_parameters if isinstance(vad_parameters, VadOptions) else VadOptions(**vad_parameters or {})
        options = convert_options(asked)
        options.update({"language": language, "translate": task == "translate", "use_vad": vad_filter})
        options["vad"] = convert_vad(vad)

        recording = rereadable(audio)
        stream = self._transcriber.stream(recording, **options)
        # The info is due before the segments. A pass of the detector gives its durations, and the first segment its
        # language.
        with self._detector.stream(recording, **convert_vad(vad)) as spans:
            speech = sum(span.end - span.start for span in spans)
        first = list(itertools.islice(stream, 1))
        info = TranscriptionInfo(
            language=stream.info.language,
            language_probability=stream.info.language_probability,
            duration=spans.info.duration,
            duration_after_vad=speech if vad_filter else spans.info.duration,
            all_language_probs=None,
            transcription_options=asked,
            vad_options=vad if vad_filter else None,
        )
        return convert_segments(itertools.chain(first, stream), word_timestamps), info


class BatchedInferencePipeline:
    def __init__(self, model: WhisperModel) -> None:
        self.model = model

    def transcribe(
        self,
        *arguments: Any,  # noqa: ANN401
        vad_filter: bool = True,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        batch_size: int = 8,  # Has no effect: Myna sizes its own batches.
        clip_timestamps: None = None,
        **options: Any,  # noqa: ANN401
    ) -> tuple[Iterator[Segment], TranscriptionInfo]:
        """Takes the arguments of `WhisperModel.transcribe`."""
        check_fixed({"clip_timestamps": clip_timestamps}, {"clip_timestamps": None})
        if vad_parameters is None:
            vad_parameters = VadOptions(min_silence_duration_ms=160)
        return self.model.transcribe(*arguments, vad_filter=vad_filter, vad_parameters=vad_parameters, **options)
