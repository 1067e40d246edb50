"""Finding the speech in a recording."""

from dataclasses import dataclass
from typing import Unpack

from myna._audio import Audio, describe_audio
from myna._model import Model
from myna._native import EventType, ModelRole
from myna._options import DetectOptions
from myna._settings import to_settings
from myna._stream import Stream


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
        source = describe_audio(audio, options.pop("sample_rate", None))
        job = self._handle.detect_speech(source, to_settings("myna_detect_speech", options))
        return Stream(job, {EventType.SPAN: lambda times: Span(*times)})
