"""Turns keywords into the C API's settings. The library lists its own options, so no list of them is kept here."""

import enum
import functools
import json
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex, SupportsInt, TypeAlias

from myna import _native
from myna._errors import ArgumentError

Settings: TypeAlias = list[tuple[str, bytes]]


class OptionType(enum.IntEnum):
    """myna_option_type."""

    TRUTH = 1
    INTEGER = 2
    NUMBER = 3
    TEXT = 4
    PATH = 5
    DOCUMENT = 6
    JSON = 7


EXPECTED: dict[int, str] = {
    OptionType.TRUTH: "True or False",
    OptionType.INTEGER: "an integer",
    OptionType.NUMBER: "a number",
    OptionType.PATH: "a path",
}


class Option(NamedTuple):
    name: str
    type: int
    is_list: bool
    default: str
    help: str


@functools.cache
def options_of(function: str) -> dict[str, Option]:
    return {row[0]: Option(*row) for row in _native.list_options(function)}


def spell(option: Option, value: object) -> bytes:
    """A value as the library parses it. The library checks its range."""
    match option.type:
        case OptionType.JSON:
            return json.dumps(value).encode()
        case OptionType.PATH if isinstance(value, str | bytes | os.PathLike):
            return os.fsencode(value)
        case OptionType.TRUTH if isinstance(value, SupportsInt):
            return b"%d" % min(int(value), 1)
        case OptionType.INTEGER if isinstance(value, SupportsIndex):
            return b"%d" % operator.index(value)
        case OptionType.NUMBER if isinstance(value, SupportsFloat):
            return b"%r" % float(value)
        case OptionType.TEXT | OptionType.DOCUMENT if isinstance(value, str):
            return value.encode()
        case OptionType.TEXT if option.name == "speakers" and isinstance(value, SupportsIndex):
            return str(value).encode()
    expected = EXPECTED.get(option.type, "a string")
    raise TypeError(f"{option.name} must be {expected}, not {type(value).__name__}")


def pairs_in(option: Option, mapping: Mapping[object, Any]) -> Iterator[str]:
    """A key that has several values is repeated."""
    for key, value in mapping.items():
        for item in items_of(option, value):
            yield f"{key}={os.fsdecode(spell(option, item)) if option.type == OptionType.PATH else item}"


def items_of(option: Option, value: object) -> Iterable[object]:
    """A list option takes one item or several, and a dict stands for items of the form KEY=VALUE."""
    if not option.is_list or isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [value]
    items = list(pairs_in(option, value) if isinstance(value, Mapping) else value)
    return items if items or option.type == OptionType.PATH else [""]  # An empty item clears the default list.


def flattened(keywords: Mapping[str, object], known: Mapping[str, Option]) -> Iterator[tuple[Option, object]]:
    """`vad={"padding": 1}` is another way to write `vad_padding=1`."""
    for name, value in keywords.items():
        prefix = f"{name}_"
        if name in known:
            yield known[name], value
        elif name != "vad" or "vad_threshold" not in known:
            raise TypeError(f"there is no option {name!r}")
        elif isinstance(value, Mapping):
            yield from flattened(
                value, {key.removeprefix(prefix): known[key] for key in known if key.startswith(prefix)}
            )
        elif value is not None:
            raise TypeError(f"{name} must be a dict, not {type(value).__name__}")


def to_settings(function: str, keywords: Mapping[str, object]) -> Settings:
    """`function` is the name of the C function that they are for. None or an empty string keeps a default."""
    settings = [
        (option.name, spell(option, item))
        for option, value in flattened(keywords, options_of(function))
        if value is not None and not (isinstance(value, str) and not value)
        for item in items_of(option, value)
    ]
    for name, text in settings:
        if b"\0" in text:
            raise ArgumentError(f"{name} holds a zero character")
    return settings
