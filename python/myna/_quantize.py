"""Writing a model in fewer bits."""

from myna import _native
from myna._audio import FilePath
from myna._model import ProgressCallback


def quantize(
    name: FilePath,
    path: FilePath,
    *,
    type: str = "Q4_K_M",
    importance_matrix: FilePath | None = None,
    pure: bool = False,
    threads: int | None = None,
    on_progress: ProgressCallback | None = None,
) -> None:
    """Writes the model `name` as GGUF, or in whisper.cpp's format if `path` ends in .bin.

    `importance_matrix` is a file of `myna imatrix` or llama.cpp, to weigh errors by. With `pure`, no matrix gets more
    bits than the rest. After a failure `path` holds what it held before. Qwen3-TTS's codec goes beside it, as
    qwen3-tts-tokenizer-f16.gguf, unless that file is there.
    """
    options = {"type": type, "importance_matrix": importance_matrix, "pure": pure, "threads": threads}
    _native.quantize(name, path, options, on_progress)
