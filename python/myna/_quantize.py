"""Writing a model in fewer bits."""

from typing import Unpack

from myna import _native
from myna._audio import FilePath
from myna._model import ProgressCallback
from myna._options import QuantizeOptions
from myna._settings import to_settings


def quantize(
    name: FilePath,
    path: FilePath,
    *,
    on_progress: ProgressCallback | None = None,
    **options: Unpack[QuantizeOptions],
) -> None:
    """Writes the model `name` as GGUF, or in whisper.cpp's format if `path` ends in .bin.

    `QuantizeOptions` lists the keywords. After a failure `path` holds what it held before. Qwen3-TTS's codec goes
    beside it, as qwen3-tts-tokenizer-f16.gguf, unless that file is there.
    """
    _native.quantize(name, path, to_settings("myna_quantize", options), on_progress)
