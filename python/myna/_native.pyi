"""The C API of myna.h, call for call. A struct is a dict of its fields, in which None keeps the default."""

import enum
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from myna._audio import FilePath

_Fields: TypeAlias = Mapping[str, object]
_Progress: TypeAlias = Callable[[str, float], object] | None

class ModelRole(enum.Enum):
    TRANSCRIPTION = 1
    VAD = 2
    SPEECH = 3
    LANGUAGE = 4
    EMBEDDING = 5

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
    def __init__(self, kind: ModelRole, name: FilePath | None, options: _Fields, on_progress: _Progress, /) -> None: ...
    def info(self) -> _ModelInfo: ...
    def close(self) -> None: ...
    def transcribe(self, audio: _Fields, options: _Fields, /) -> JobHandle: ...
    def listen(self, sample_rate: int, options: _Fields, /) -> JobHandle: ...
    def detect_speech(self, audio: _Fields, options: _Fields, /) -> JobHandle: ...
    def speak(self, text: str, options: _Fields, /) -> JobHandle: ...
    def speak_to_file(self, text: str, options: _Fields, path: FilePath, on_progress: _Progress, /) -> None: ...
    def chat(self, messages: str, options: _Fields, /) -> JobHandle: ...
    def complete(self, prompt: str, options: _Fields, /) -> JobHandle: ...
    def embed(self, texts: list[str], on_progress: _Progress, /) -> bytearray: ...
    def rerank(self, query: str, documents: list[str], on_progress: _Progress, /) -> bytearray: ...

def quantize(name: FilePath, path: FilePath, options: _Fields, on_progress: _Progress, /) -> None: ...
def version() -> str: ...
