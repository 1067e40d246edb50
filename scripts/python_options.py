"""Usage: PYTHONPATH=build/python python3 scripts/python_options.py

Writes the typed dicts that tell editors and type checkers the package's keywords, from the library's own tables. The
package takes a new option without them. A test fails while they are out of date.
"""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from myna._settings import Option, OptionType, options_of

HEAD = '''\
"""The keywords of each method. scripts/python_options.py writes this file from the library's tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from myna._audio import Audio, FilePath
'''

TYPES: dict[int, str] = {
    OptionType.TRUTH: "bool",
    OptionType.INTEGER: "int",
    OptionType.NUMBER: "float",
    OptionType.TEXT: "str",
    OptionType.PATH: "FilePath",
    OptionType.DOCUMENT: "str",
    OptionType.JSON: "Mapping[str, Any] | Sequence[Any]",
}

# What some options take besides their own type.
ALSO = {
    "logit_bias": "Mapping[int, float]",
    "rename": "Mapping[Any, str]",
    "speaker": "Mapping[str, FilePath | Sequence[FilePath]]",
    "speakers": "int",
}


def entry(name: str, annotation: str, comment: str) -> str:
    lines = textwrap.wrap(comment, 120, initial_indent="    # ", subsequent_indent="    # ")
    return "\n".join([*lines, f"    {name}: {annotation} | None"])


def describe(option: Option) -> str:
    annotation = TYPES[option.type]
    if option.is_list:
        annotation += f" | Sequence[{annotation}]"
    if option.name in ALSO:
        annotation += f" | {ALSO[option.name]}"
    default = option.default.title() if option.type == OptionType.TRUTH else option.default
    return entry(option.name, annotation, f"{option.help}." + (f" The default is {default}." if default else ""))


def typed_dict(name: str, bases: str, options: Iterable[Option], *own: str) -> str:
    """`own` are the entries for keywords that only Python has."""
    return f"class {name}({bases}, total=False):\n" + "\n".join([*own, *map(describe, options)] or ["    pass"]) + "\n"


def without(options: dict[str, Option], *others: dict[str, Option]) -> dict[str, Option]:
    return {name: option for name, option in options.items() if not any(name in other for other in others)}


def module() -> str:
    transcribe, listen, detect = map(options_of, ("myna_transcribe", "myna_listen", "myna_detect_speech"))
    chat, complete = map(options_of, ("myna_chat", "myna_complete"))
    vad = without(detect, transcribe)
    audio = without(detect, vad)
    decode = {name: transcribe[name] for name in listen if name in transcribe}
    classes = [
        typed_dict("ModelOptions", "TypedDict", options_of("myna_model_load").values()),
        typed_dict(
            "AudioOptions",
            "TypedDict",
            audio.values(),
            entry("sample_rate", "int", "The rate of an array of samples. The default is 16000."),
        ),
        typed_dict("VadOptions", "TypedDict", vad.values()),
        typed_dict("DetectOptions", "AudioOptions, VadOptions", []),
        typed_dict("DiarizeOptions", "AudioOptions", without(options_of("myna_diarize"), audio).values()),
        typed_dict(
            "DecodeOptions",
            "TypedDict",
            decode.values(),
            entry("vad", "VadOptions", "The options that start with vad_, as a dict and without that prefix."),
        ),
        typed_dict("TranscribeOptions", "AudioOptions, DecodeOptions", without(transcribe, audio, decode).values()),
        typed_dict("ListenOptions", "DecodeOptions", without(listen, decode).values()),
        typed_dict("ConvertOptions", "TypedDict", options_of("myna_convert").values()),
        typed_dict(
            "SpeechOptions",
            "TypedDict",
            options_of("myna_speak").values(),
            entry("clone", "Audio", "A few seconds of a voice to imitate, in place of `voice`."),
            entry("clone_sample_rate", "int", "The rate of `clone`, if it is an array. The default is 16000."),
        ),
        typed_dict("GenerateOptions", "TypedDict", (complete[name] for name in complete if name in chat)),
        typed_dict("CompleteOptions", "GenerateOptions", without(complete, chat).values()),
        typed_dict("ChatOptions", "GenerateOptions", without(chat, complete).values()),
        typed_dict("QuantizeOptions", "TypedDict", options_of("myna_quantize").values()),
    ]
    return "\n\n".join([HEAD, *classes])


if __name__ == "__main__":
    (Path(__file__).parent.parent / "python/myna/_options.py").write_text(module())
