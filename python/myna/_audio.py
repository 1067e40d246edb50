"""Recordings, in the forms that Python holds them."""

from __future__ import annotations

import operator
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from myna._errors import ArgumentError, refuse_zero

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

FilePath: TypeAlias = str | os.PathLike[str]
Audio: TypeAlias = "FilePath | bytes | BinaryIO | NDArray[Any]"
"""The path of an audio or video file, the contents of one, an open one (which is read whole), or samples."""

MAX_CHANNELS = 8


@dataclass(frozen=True, slots=True)
class Source:
    """The fields of a myna_audio. Exactly one of the first three is set."""

    path: FilePath | None = None
    contents: bytes | None = None
    samples: NDArray[np.float32] | None = None  # [frames * channels]
    sample_rate: int = 0
    channels: int = 0


def float_frames(array: NDArray[Any]) -> NDArray[np.float32]:
    """Takes floats from -1 to 1 or 16-bit integers, as [frames] or [frames, channels]. Gives [frames, channels]."""
    import numpy as np  # Here, because importing it takes longer than a short file does.

    array = np.asarray(array)
    if array.dtype.type is np.int16:
        array = array / np.float32(32768)
    elif array.dtype.kind != "f":
        raise TypeError(f"samples must be floats or 16-bit integers, not {array.dtype}")
    if array.ndim == 1:
        array = array[:, None]
    elif array.ndim != 2 or not 1 <= array.shape[1] <= MAX_CHANNELS:
        raise ArgumentError(f"samples must have the shape [frames] or [frames, channels], not {list(array.shape)}")
    return np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED"])


def describe_audio(audio: Audio, sample_rate: int | None) -> Source:
    refuse_zero("sample_rate", sample_rate)
    if hasattr(audio, "__array__"):
        frames = float_frames(audio)  # type: ignore[arg-type]
        return Source(samples=frames.ravel(), sample_rate=operator.index(sample_rate or 0), channels=frames.shape[1])
    if sample_rate is not None:
        raise ArgumentError("sample_rate is for an array of samples; a file states its own")
    if isinstance(audio, str | os.PathLike):
        return Source(path=audio)
    if hasattr(audio, "read"):
        audio = audio.read()
    if isinstance(audio, bytes | bytearray | memoryview):
        return Source(contents=bytes(audio))
    raise TypeError(f"audio must be a path, bytes, a binary file or a NumPy array, not {type(audio).__name__}")
