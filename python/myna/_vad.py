"""Finding the speech in a recording."""

from dataclasses import dataclass
from typing import TypedDict, Unpack

from myna._audio import Audio, AudioOptions, describe_audio
from myna._model import Model
from myna._native import EventType, ModelRole
from myna._stream import Stream


class VadOptions(TypedDict, total=False):
    threshold: float | None  # Speech starts at this probability. 0.5.
    silence_threshold: float | None  # It ends below this one. 0.15 less.
    min_speech: float | None  # 0.25.
    min_silence: float | None  # 0.1.
    max_speech: float | None  # No limit.
    padding: float | None  # Added at both ends of a span. 0.03.


class DetectOptions(AudioOptions, VadOptions, total=False):
    pass


@dataclass(frozen=True, slots=True)
class Span:
    start: float
    end: float


class SpeechDetector(Model):
    """Silero VAD. Without a name, the built-in weights."""

    _kind = ModelRole.VAD

    def detect(self, audio: Audio, **options: Unpack[DetectOptions]) -> list[Span]:
        """Gives the stretches of speech, in order. `DetectOptions` lists the keywords."""
        with self.stream(audio, **options) as spans:
            return list(spans)

    def stream(self, audio: Audio, **options: Unpack[DetectOptions]) -> Stream[Span]:
        """As `detect`, span by span."""
        fields = dict(options)
        job = self._handle.detect_speech(describe_audio(audio, fields), fields)
        return Stream(job, {EventType.SPAN: lambda times: Span(*times)})
