"""The C API of myna.h, call for call. Options are lists of settings."""

import enum
from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from myna._audio import FilePath, Source

_Settings: TypeAlias = list[tuple[str, bytes]]
_Progress: TypeAlias = Callable[[str, float], object] | None

class ModelRole(enum.Enum):
    TRANSCRIPTION = 1
    VAD = 2
    SPEECH = 3
    LANGUAGE = 4
    EMBEDDING = 5
    RERANKING = 6

class EventType(enum.Enum):
    NONE = 0
    END = 1
    PROGRESS = 2
    WARNING = 3
    SEGMENT = 4
    GUESS = 5
    SPAN = 6
    SAMPLES = 7
    TEXT = 8
    REASONING = 9

class _ModelInfo(TypedDict):
    path: bytes
    device: str
    languages: list[str]
    voices: list[str]
    sample_rate: int
    context: int
    dimensions: int

class JobHandle:
    def next(self, timeout_ms: int, /) -> tuple[EventType, Any]: ...
    def info(self) -> dict[str, Any]: ...
    def push(self, samples: NDArray[np.float32], /) -> None: ...
    def finish(self) -> None: ...
    def close(self) -> None: ...

class Model:
    def __init__(
        self, kind: ModelRole, name: FilePath | None, options: _Settings, on_progress: _Progress, /
    ) -> None: ...
    def info(self) -> _ModelInfo: ...
    def close(self) -> None: ...
    def transcribe(self, audio: Source, options: _Settings, /) -> JobHandle: ...
    def listen(self, sample_rate: int, options: _Settings, /) -> JobHandle: ...
    def detect_speech(self, audio: Source, options: _Settings, /) -> JobHandle: ...
    def speak(self, text: str, options: _Settings, clone: Source | None, /) -> JobHandle: ...
    def speak_to_file(
        self, text: str, options: _Settings, clone: Source | None, path: FilePath, on_progress: _Progress, /
    ) -> None: ...
    def chat(self, messages: str, options: _Settings, /) -> JobHandle: ...
    def complete(self, prompt: str, options: _Settings, /) -> JobHandle: ...
    def embed(self, texts: list[str], on_progress: _Progress, /) -> bytearray: ...
    def rerank(self, query: str, documents: list[str], on_progress: _Progress, /) -> bytearray: ...

def quantize(name: FilePath, path: FilePath, options: _Settings, on_progress: _Progress, /) -> None: ...
def list_options(function: str, /) -> list[tuple[str, int, bool, str, str]]: ...
def media_extensions() -> list[str]: ...
def version() -> str: ...
