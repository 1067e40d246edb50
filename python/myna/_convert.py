"""Reading a saved transcript, and writing it in another format."""

import codecs
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from myna import _native
from myna._audio import FilePath
from myna._errors import ArgumentError
from myna._options import ConvertOptions
from myna._settings import to_settings
from myna._stream import Stream
from myna._transcript import Transcript, read_segment
from myna._transcription import collect


def text_of(saved: FilePath | bytes | Mapping[str, Any]) -> str:
    if isinstance(saved, Mapping):
        return json.dumps(dict(saved))
    contents = saved if isinstance(saved, bytes) else Path(saved).read_bytes()
    try:
        return contents.decode("utf-16" if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8")
    except UnicodeDecodeError:
        raise ArgumentError("the transcript is not UTF-8 text") from None


def convert(saved: FilePath | bytes | Mapping[str, Any], **options: Unpack[ConvertOptions]) -> Transcript:
    """Takes the path of a JSON, SRT or WebVTT file, its bytes, or parsed JSON. It needs no model.

    `ConvertOptions` lists the keywords. The result's `document` is in the `format` that they name.
    """
    job = _native.convert(text_of(saved), to_settings("myna_convert", options))
    return collect(Stream(job, {_native.EventType.SEGMENT: read_segment}))
