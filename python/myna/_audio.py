"""Recordings, in the forms that Python holds them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, TypedDict

from myna._errors import ArgumentError, refuse_zero

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

FilePath: TypeAlias = str | os.PathLike[str]
Audio: TypeAlias = "FilePath | bytes | BinaryIO | NDArray[Any]"
"""The path of an audio or video file, the contents of one, an open one (which is read whole), or samples."""

MAX_CHANNELS = 8


class AudioOptions(TypedDict, total=False):
    sample_rate: int | None  # Of an array. 16000.
    offset: float | None  # To skip. Times in results still count from the recording's start.
    duration: float | None  # To read. All.


def mono_samples(array: NDArray[Any]) -> NDArray[np.float32]:
    """Takes floats from -1 to 1 or 16-bit integers, as [frames] or [frames, channels]."""
    import numpy as np  # Here, because importing it takes longer than a short file does.

    array = np.asarray(array)
    if array.dtype.type is np.int16:
        array = array / np.float32(32768)
    elif array.dtype.kind != "f":
        raise TypeError(f"samples must be floats or 16-bit integers, not {array.dtype}")
    if array.ndim == 2 and 1 <= array.shape[1] <= MAX_CHANNELS:
        array = array.mean(axis=1, dtype=np.float32)
    elif array.ndim != 1:
        raise ArgumentError(f"samples must have the shape [frames] or [frames, channels], not {list(array.shape)}")
    return np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED"])


def describe_audio(audio: Audio, options: dict[str, Any]) -> dict[str, Any]:
    """The fields of a myna_audio. Removes the AudioOptions from `options`."""
    fields = {name: options.pop(name, None) for name in AudioOptions.__annotations__}
    for name in ("sample_rate", "duration"):
        refuse_zero(name, fields[name])
    if hasattr(audio, "__array__"):
        return fields | {"samples": mono_samples(audio)}  # type: ignore[arg-type]
    if fields["sample_rate"] is not None:
        raise ArgumentError("sample_rate is for an array of samples; a file states its own")
    if isinstance(audio, str | os.PathLike):
        return fields | {"path": audio}
    if hasattr(audio, "read"):
        audio = audio.read()
    if isinstance(audio, bytes | bytearray | memoryview):
        return fields | {"bytes": bytes(audio)}
    raise TypeError(f"audio must be a path, bytes, a binary file or a NumPy array, not {type(audio).__name__}")
