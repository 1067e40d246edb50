"""Transcription, speech, language models and embeddings on your own machine.

>>> import myna
>>> print(myna.Transcriber("base").transcribe("talk.mp3").text)

Threads may share a model, and their jobs are batched. Text is `str`, samples are NumPy arrays, and times are seconds.
"""

from myna import _native
from myna._audio import Audio
from myna._convert import convert
from myna._diarization import Diarizer, Turn
from myna._embeddings import Embedder, Reranker
from myna._errors import ArgumentError, AudioError, CancelledError, DeviceError, Error, InputWarning, ModelError
from myna._language import Delta, LanguageModel, Reply
from myna._model import Model, ProgressCallback
from myna._options import (
    AudioOptions,
    ChatOptions,
    CompleteOptions,
    ConvertOptions,
    DecodeOptions,
    DetectOptions,
    DiarizeOptions,
    GenerateOptions,
    ListenOptions,
    ModelOptions,
    QuantizeOptions,
    SpeechOptions,
    TranscribeOptions,
    VadOptions,
)
from myna._quantize import quantize
from myna._speech import Speaker, Speech
from myna._stream import Stream, StreamInfo
from myna._transcript import Guess, Segment, Token, Transcript, Word
from myna._transcription import Listener, Transcriber
from myna._vad import Span, SpeechDetector

__version__ = _native.version()

__all__ = [
    "ArgumentError",
    "Audio",
    "AudioError",
    "AudioOptions",
    "CancelledError",
    "ChatOptions",
    "CompleteOptions",
    "ConvertOptions",
    "DecodeOptions",
    "Delta",
    "DetectOptions",
    "DeviceError",
    "DiarizeOptions",
    "Diarizer",
    "Embedder",
    "Error",
    "GenerateOptions",
    "Guess",
    "InputWarning",
    "LanguageModel",
    "ListenOptions",
    "Listener",
    "Model",
    "ModelError",
    "ModelOptions",
    "ProgressCallback",
    "QuantizeOptions",
    "Reply",
    "Reranker",
    "Segment",
    "Span",
    "Speaker",
    "Speech",
    "SpeechDetector",
    "SpeechOptions",
    "Stream",
    "StreamInfo",
    "Token",
    "TranscribeOptions",
    "Transcriber",
    "Transcript",
    "Turn",
    "VadOptions",
    "Word",
    "convert",
    "quantize",
]
