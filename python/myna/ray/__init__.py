"""Ray Data stages that transcribe and speak, with one model in each actor. They need `pip install myna[ray]`.

>>> recordings = ray.data.from_items([{"path": "/talks/a.mp3"}, {"path": "/talks/b.mp3"}])
>>> myna.ray.transcribe(recordings, "base", language="en").write_parquet("/transcripts")

A stage keeps each row and adds columns to it. A row that fails, or that kills its actor, gets the reason in `error`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Unpack

from myna import ArgumentError, ModelOptions, SpeechOptions, TranscribeOptions
from myna._audio import FilePath
from myna.ray._pool import Pool

if TYPE_CHECKING:
    from ray.data import Dataset

__all__ = ["Pool", "speak", "transcribe"]


def transcribe(
    dataset: Dataset,
    model: FilePath | None = None,
    *,
    column: str = "path",
    pool: Pool | None = None,
    model_options: ModelOptions | None = None,
    **options: Unpack[TranscribeOptions],
) -> Dataset:
    """`column` holds paths that every node can read, or the bytes of files.

    Adds `text`, `language`, `duration`, `segments`, `warnings` and `error`, and with a `format` also `document`.
    """
    from myna.ray._stages import Transcribe

    return Transcribe(model, model_options or {}, options, column, pool or Pool()).apply(dataset)


def speak(
    dataset: Dataset,
    model: FilePath | None = None,
    *,
    column: str = "text",
    format: Literal["wav", "mp3", "opus", "aac", "flac", "pcm"] = "wav",
    pool: Pool | None = None,
    model_options: ModelOptions | None = None,
    **options: Unpack[SpeechOptions],
) -> Dataset:
    """Adds `audio`, which holds the bytes of a file in `format`, and `error`."""
    from myna.ray._stages import Speak

    if not format.isalnum():
        raise ArgumentError(f"format must be a name such as 'wav', not {format!r}")
    return Speak(model, model_options or {}, options, column, pool or Pool(), format).apply(dataset)
