"""Transcribing recordings and live sound."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from myna._audio import Audio, AudioOptions, describe_audio, mono_samples
from myna._errors import refuse_unknown, refuse_zero
from myna._model import Model
from myna._native import EventType, ModelRole
from myna._stream import Stream
from myna._transcript import Guess, Segment, Transcript, read_segment
from myna._vad import VadOptions

if TYPE_CHECKING:
    from numpy.typing import NDArray


class DecodeOptions(TypedDict, total=False):
    language: str | None  # A code or an English name. Several, with commas, are a shortlist. Detected.
    prompt: str | None  # Text taken to precede the recording.
    hotwords: str | None  # Names and terms to favour.
    grammar: str | None  # GBNF. Each stretch of speech must be one of its sentences.
    format: Literal["txt", "json", "srt", "vtt", "tsv", "csv", "lrc"] | None  # Of the result's `document`.
    vad: VadOptions | None  # Here min_speech is 0.1 and padding 0.3, unless given.
    translate: bool | None  # Into English.
    word_times: bool | None  # The formats "srt" and "vtt" turn it on.
    language_per_stretch: bool | None  # Detect anew for each stretch of speech.
    suppress_non_speech: bool | None  # Brackets, music notes and the like. True.
    beam_size: int | None  # From 1 to 16. 5.
    best_of: int | None  # Samples drawn at a temperature above zero. 5.
    temperature: float | None  # 0.
    temperature_step: float | None  # A window that fails a limit is decoded again this much hotter. 0.2; 0: never.
    max_compression_ratio: float | None  # 2.4.
    min_log_probability: float | None  # Mean over a window's tokens. -1.
    no_speech_threshold: float | None  # Above it, a window that also fails min_log_probability is silence. 0.6.
    seed: int | None


class TranscribeOptions(AudioOptions, DecodeOptions, total=False):
    use_vad: bool | None  # True. With False, windows follow each other as in Whisper's own algorithm.
    max_context: int | None  # Without VAD, tokens of previous text that a window sees. 223.


class ListenOptions(DecodeOptions, total=False):
    phrase_pause: float | None  # The silence that ends a phrase. 0.5.
    guess_interval: float | None  # New speech between guesses. 0.7; 0: no guesses.
    max_phrase: float | None  # Speech with no such pause is cut by this length. 15.


class Listener(Stream[Guess | Segment]):
    """Captions samples as they are pushed. Any thread may push while another iterates."""

    def push(self, samples: NDArray[Any]) -> None:
        """Does not wait for the model."""
        self._job.push(mono_samples(samples))

    def finish(self) -> None:
        """No more samples will come: the stream ends after their last segment."""
        self._job.finish()


class Transcriber(Model):
    """Whisper. Without a name, the command line's default size."""

    _kind = ModelRole.TRANSCRIPTION

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self._info["languages"])

    def transcribe(self, audio: Audio, **options: Unpack[TranscribeOptions]) -> Transcript:
        """Takes a path, a file's bytes, a binary file or samples. `TranscribeOptions` lists the keywords."""
        with self.stream(audio, **options) as stream:
            segments = tuple(stream)
        info = stream.info
        return Transcript(
            segments, info.language, info.language_probability, info.duration, info.document, info.warnings
        )

    def stream(self, audio: Audio, **options: Unpack[TranscribeOptions]) -> Stream[Segment]:
        """As `transcribe`, segment by segment. The work begins at once, so streams started together are batched."""
        refuse_unknown(options, TranscribeOptions)
        fields = dict(options)
        job = self._handle.transcribe(describe_audio(audio, fields), fields)
        return Stream(job, {EventType.SEGMENT: read_segment})

    def listen(self, *, sample_rate: int = 16000, **options: Unpack[ListenOptions]) -> Listener:
        """Captions live sound, which is pushed to the result. `ListenOptions` lists the keywords."""
        refuse_unknown(options, ListenOptions)
        refuse_zero("sample_rate", sample_rate)
        job = self._handle.listen(operator.index(sample_rate), options)
        return Listener(job, {EventType.GUESS: Guess, EventType.SEGMENT: read_segment})
