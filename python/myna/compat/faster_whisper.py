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
from dataclasses import MISSING, asdict, dataclass, fields
from pathlib import Path
from typing import Any

import myna

__all__ = [
    "BatchedInferencePipeline",
    "Segment",
    "TranscriptionInfo",
    "TranscriptionOptions",
    "VadOptions",
    "WhisperModel",
    "Word",
    "format_timestamp",
]

# These repositories hold CTranslate2's conversions of the models that Myna knows by their sizes.
CONVERTED_MODEL = re.compile(r"(?:Systran|mobiuslabsgmbh)/faster-(distil-)?whisper-(.+)|distil-whisper/(distil-.+)-ct2")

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

FRAMES_PER_SECOND = 100  # The unit of `seek`.
WINDOW_SECONDS = 30


@dataclass
class Record:
    def _asdict(self) -> dict[str, Any]:
        """For scripts from the time when these were named tuples."""
        return asdict(self)


@dataclass
class Word(Record):
    start: float
    end: float
    word: str
    probability: float


@dataclass
class Segment(Record):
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
class TranscriptionOptions:
    beam_size: int
    best_of: int
    temperatures: list[float]
    compression_ratio_threshold: float | None
    log_prob_threshold: float | None
    no_speech_threshold: float | None
    condition_on_previous_text: bool
    initial_prompt: str | None
    suppress_tokens: list[int]
    without_timestamps: bool
    word_timestamps: bool
    multilingual: bool
    hotwords: str | None

    # These are taken only at their defaults.
    patience: float = 1
    length_penalty: float = 1
    repetition_penalty: float = 1
    no_repeat_ngram_size: int = 0
    prompt_reset_on_temperature: float = 0.5
    prefix: str | None = None
    suppress_blank: bool = True
    max_initial_timestamp: float = 1.0
    prepend_punctuations: str = "\"'“¿([{-"
    append_punctuations: str = "\"'.。,，!！?？:：”)]}、"  # noqa: RUF001
    max_new_tokens: int | None = None
    clip_timestamps: str = "0"
    hallucination_silence_threshold: float | None = None


FIXED_MODEL_ARGUMENTS = {"files": None, "revision": None, "use_auth_token": None}
FIXED_ARGUMENTS = {
    **{field.name: field.default for field in fields(TranscriptionOptions) if field.default is not MISSING},
    "chunk_length": WINDOW_SECONDS,
    "language_detection_threshold": 0.5,
    "language_detection_segments": 1,
}


@dataclass
class TranscriptionInfo:
    language: str
    language_probability: float
    duration: float
    duration_after_vad: float
    all_language_probs: None  # Myna reports only the likeliest.
    transcription_options: TranscriptionOptions
    vad_options: VadOptions | None


def format_timestamp(seconds: float, always_include_hours: bool = False, decimal_marker: str = ".") -> str:
    if seconds < 0:
        raise ValueError(f"the time is {seconds}, expected 0 or more")
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    clock = f"{minutes % 60:02}:{milliseconds // 1000:02}{decimal_marker}{milliseconds % 1000:03}"
    return f"{minutes // 60:02}:{clock}" if always_include_hours or minutes >= 60 else clock


def refuse(name: str, value: object, reason: str) -> NotImplementedError:
    return NotImplementedError(f"Myna cannot honour {name}={value!r}: {reason}")


def check_fixed(given: Mapping[str, object], defaults: Mapping[str, object]) -> None:
    for name, value in given.items():
        if name not in defaults:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if value is not None and value != defaults[name]:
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


def convert_options(asked: TranscriptionOptions) -> myna.TranscribeOptions:
    if not isinstance(asked.initial_prompt, str | None):
        raise refuse("initial_prompt", asked.initial_prompt, "it takes text, not tokens")
    if asked.suppress_tokens not in ([], [-1]):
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
        words = [Word(round(word.start, 3), round(word.end, 3), word.text, word.probability) for word in segment.words]
        yield Segment(
            id=number,
            seek=round(segment.window_start * FRAMES_PER_SECOND),
            start=round(segment.start, 3),
            end=round(segment.end, 3),
            text=segment.text,
            tokens=[token.id for token in segment.tokens],
            avg_logprob=segment.average_log_probability,
            compression_ratio=segment.compression_ratio,
            no_speech_prob=segment.no_speech_probability,
            words=words if with_words else None,
            temperature=segment.temperature,
        )


def rereadable(audio: myna.Audio) -> myna.Audio:
    if isinstance(audio, str | os.PathLike):
        return Path(audio).read_bytes() if Path(audio).is_fifo() else audio
    return audio.read() if hasattr(audio, "read") else audio


def await_language(stream: myna.Stream[myna.Segment]) -> list[myna.Segment]:
    """Waits until the stream's info has its language and duration. Gives any segment that came meanwhile."""
    while not (stream.info.language or stream.ended):
        if segment := stream.poll(0.01):
            return [segment]
    return []


def threads_of_environment() -> int:
    text = os.environ.get("OMP_NUM_THREADS", "")
    return int(text) if text.isdecimal() else 0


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
        *,
        flash_attention: bool = False,  # Has no effect: attention is always tiled.
        **fixed: object,
    ) -> None:
        check_fixed(fixed, FIXED_MODEL_ARGUMENTS)
        if compute_type not in PRECISIONS:
            raise refuse("compute_type", compute_type, f"it takes {', '.join(PRECISIONS)}")
        indices = [device_index] if isinstance(device_index, int) else list(device_index)
        if len(indices) != 1 or (indices != [0] and device != "cuda"):
            raise refuse("device_index", device_index, 'it takes one index, with device="cuda"')
        converted = CONVERTED_MODEL.fullmatch(str(model_size_or_path))
        self._transcriber = myna.Transcriber(
            "".join(converted.groups("")) if converted else model_size_or_path,
            device=f"cuda:{indices[0]}" if device == "cuda" else device,
            precision=PRECISIONS[compute_type],
            threads=cpu_threads or threads_of_environment(),
            cache=download_root,
            offline=local_files_only,
        )

    @property
    def supported_languages(self) -> list[str]:
        return list(self._transcriber.languages)

    def transcribe(
        self,
        audio: myna.Audio,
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
        asked = TranscriptionOptions(
            beam_size=beam_size,
            best_of=best_of,
            temperatures=list(temperature) if isinstance(temperature, Iterable) else [temperature],
            compression_ratio_threshold=compression_ratio_threshold,
            log_prob_threshold=log_prob_threshold,
            no_speech_threshold=no_speech_threshold,
            condition_on_previous_text=condition_on_previous_text,
            initial_prompt=initial_prompt,
            suppress_tokens=list(suppress_tokens or []),
            without_timestamps=without_timestamps,
            word_timestamps=word_timestamps,
            multilingual=multilingual,
            hotwords=hotwords,
        )
        vad = vad_parameters if isinstance(vad_parameters, VadOptions) else VadOptions(**vad_parameters or {})
        options = convert_options(asked)
        options["language"] = "en" if self.supported_languages == ["en"] else language
        options["translate"] = task == "translate"
        options["use_vad"] = vad_filter
        options["vad"] = convert_vad(vad)

        recording = rereadable(audio)
        stream = self._transcriber.stream(recording, **options)
        first = await_language(stream)
        duration = speech = stream.info.duration
        if vad_filter or not duration:  # The info is due before the segments, so this takes a pass of its own.
            with myna.SpeechDetector(device="cpu", threads=1).stream(recording, **convert_vad(vad)) as spans:
                speech = sum(span.end - span.start for span in spans)
            duration = spans.info.duration
        info = TranscriptionInfo(
            language=stream.info.language,
            language_probability=stream.info.language_probability,
            duration=duration,
            duration_after_vad=speech if vad_filter else duration,
            all_language_probs=None,
            transcription_options=asked,
            vad_options=vad if vad_filter else None,
        )
        segments: Iterable[myna.Segment] = itertools.chain(first, stream)
        if log_prob_threshold is None and no_speech_threshold is not None:  # No likely text can then save a window.
            segments = (segment for segment in segments if segment.no_speech_probability <= no_speech_threshold)
        return convert_segments(segments, word_timestamps), info


class BatchedInferencePipeline:
    def __init__(self, model: WhisperModel) -> None:
        self.model = model

    def transcribe(
        self,
        *arguments: Any,  # noqa: ANN401
        temperature: float | Sequence[float] = 0,  # Of a series, only the first counts.
        vad_filter: bool = True,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        batch_size: int = 8,  # Has no effect: Myna sizes its own batches.
        **options: Any,  # noqa: ANN401
    ) -> tuple[Iterator[Segment], TranscriptionInfo]:
        """Takes the arguments of `WhisperModel.transcribe`."""
        if options.get("log_prob_threshold", 0) is None:  # The original's batches never go by no_speech_prob alone.
            options["no_speech_threshold"] = None
        return self.model.transcribe(
            *arguments,
            temperature=temperature[:1] if isinstance(temperature, Sequence) else temperature,
            vad_filter=vad_filter,
            vad_parameters=VadOptions(min_silence_duration_ms=160) if vad_parameters is None else vad_parameters,
            **options,
        )
