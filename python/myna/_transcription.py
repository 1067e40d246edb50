"""Transcribing recordings and live sound."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Unpack

from myna._audio import Audio, FilePath, describe_audio, float_frames
from myna._errors import refuse_zero
from myna._model import Model
from myna._native import EventType, ModelRole
from myna._options import ListenOptions, TranscribeOptions
from myna._settings import to_settings
from myna._stream import Stream
from myna._transcript import Guess, Segment, Transcript, read_segment

if TYPE_CHECKING:
    from numpy.typing import NDArray


def collect(stream: Stream[Segment]) -> Transcript:
    with stream:
        segments = tuple(stream)
    info = stream.info
    return Transcript(segments, info.language, info.language_probability, info.duration, info.document, info.warnings)


class Listener(Stream[Guess | Segment]):
    """Captions samples as they are pushed. Any thread may push while another iterates."""

    def push(self, samples: NDArray[Any]) -> None:
        """Does not wait for the model."""
        self._job.push(float_frames(samples).mean(axis=1))

    def finish(self) -> None:
        """No more samples will come: the stream ends after their last segment."""
        self._job.finish()


class Transcriber(Model):
    """A speech recogniser. Without a name, it is the command line's default."""

    _kind = ModelRole.TRANSCRIPTION

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self._info["languages"])

    def transcribe(self, audio: Audio, **options: Unpack[TranscribeOptions]) -> Transcript:
        """Takes a path, a file's bytes, a binary file or samples. `TranscribeOptions` lists the keywords."""
        return collect(self.stream(audio, **options))

    def align(
        self,
        audio: Audio,
        script: FilePath | bytes | None = None,
        *,
        text: str | None = None,
        **options: Unpack[TranscribeOptions],
    ) -> Transcript:
        """Times a script against its recording. Give the script's file, as a path or its bytes, or else its `text`."""
        if script is None and isinstance(text, str):
            script = text.encode()
        elif script is None or text is not None:
            raise TypeError("align takes either a script's file or its text, as a string")
        source = describe_audio(audio, options.pop("sample_rate", None))
        job = self._handle.align(source, script, to_settings("myna_transcribe", options))
        return collect(Stream(job, {EventType.SEGMENT: read_segment}))

    def stream(self, audio: Audio, **options: Unpack[TranscribeOptions]) -> Stream[Segment]:
        """As `transcribe`, segment by segment. The work begins at once, so streams started together are batched."""
        source = describe_audio(audio, options.pop("sample_rate", None))
        job = self._handle.transcribe(source, to_settings("myna_transcribe", options))
        return Stream(job, {EventType.SEGMENT: read_segment})

    def listen(self, *, sample_rate: int = 16000, **options: Unpack[ListenOptions]) -> Listener:
        """Captions live sound, which is pushed to the result. `ListenOptions` lists the keywords."""
        refuse_zero("sample_rate", sample_rate)
        job = self._handle.listen(operator.index(sample_rate), to_settings("myna_listen", options))
        return Listener(job, {EventType.GUESS: Guess, EventType.SEGMENT: read_segment})
