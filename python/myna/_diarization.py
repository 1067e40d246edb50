"""Finding who speaks when."""

from dataclasses import dataclass
from typing import Unpack

from myna._audio import Audio, describe_audio
from myna._model import Model
from myna._native import EventType, ModelRole
from myna._options import DiarizeOptions
from myna._settings import to_settings
from myna._stream import Stream


@dataclass(frozen=True, slots=True)
class Turn:
    start: float
    end: float
    speaker: int  # Counted from 1, in the order in which they first speak.
    speaker_name: str  # Empty unless `speaker` has named this voice.


class Diarizer(Model):
    """The name is the segmentation network's, and `speaker_model` names the network that tells voices apart."""

    _kind = ModelRole.DIARIZATION

    def diarize(self, audio: Audio, **options: Unpack[DiarizeOptions]) -> list[Turn]:
        """Gives the turns in order of their starts. Different speakers' may overlap."""
        source = describe_audio(audio, options.pop("sample_rate", None))
        job = self._handle.diarize(source, to_settings("myna_diarize", options))
        with Stream(job, {EventType.TURN: lambda fields: Turn(*fields)}) as turns:
            return list(turns)
