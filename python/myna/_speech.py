"""Reading text aloud."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from myna._audio import FilePath, Source, describe_audio
from myna._model import Model, ProgressCallback
from myna._native import EventType, ModelRole
from myna._options import SpeechOptions
from myna._settings import Settings, to_settings
from myna._stream import Stream

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Speech:
    samples: NDArray[np.float32]  # Mono, from -1 to 1.
    sample_rate: int
    text: str  # That begins in these samples.

    @property
    def duration(self) -> float:
        return len(self.samples) / self.sample_rate


def describe_speech(options: SpeechOptions) -> tuple[Settings, Source | None]:
    """The settings, and the recording to clone."""
    clone, rate = options.pop("clone", None), options.pop("clone_sample_rate", None)
    return to_settings("myna_speak", options), None if clone is None else describe_audio(clone, rate)


class Speaker(Model):
    """Piper, Kokoro or Qwen3-TTS. Without a name, the command line's default voice."""

    _kind = ModelRole.SPEECH

    @property
    def voices(self) -> tuple[str, ...]:
        return tuple(self._info["voices"])

    @property
    def sample_rate(self) -> int:
        return self._info["sample_rate"]

    def speak(self, text: str, **options: Unpack[SpeechOptions]) -> Speech:
        """Gives all the samples at once. `SpeechOptions` lists the keywords."""
        import numpy as np

        with self.stream(text, **options) as chunks:
            samples = np.concatenate([np.empty(0, np.float32), *(chunk.samples for chunk in chunks)])
        return Speech(samples, self.sample_rate, text)

    def stream(self, text: str, **options: Unpack[SpeechOptions]) -> Stream[Speech]:
        """As `speak`, in chunks. The model rests while seconds of its speech are untaken."""
        import numpy as np

        sample_rate = self.sample_rate

        def read_chunk(content: tuple[bytearray, str]) -> Speech:
            return Speech(np.frombuffer(content[0], np.float32), sample_rate, content[1])

        return Stream(self._handle.speak(text, *describe_speech(options)), {EventType.SAMPLES: read_chunk})

    def save(
        self,
        text: str,
        path: FilePath,
        *,
        on_progress: ProgressCallback | None = None,
        **options: Unpack[SpeechOptions],
    ) -> None:
        """`path` ends in .wav, .mp3, .opus, .aac, .m4a, .flac or .pcm. After a failure it holds what it held before."""
        self._handle.speak_to_file(text, *describe_speech(options), path, on_progress)
