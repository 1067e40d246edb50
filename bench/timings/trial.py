"""What is asked of the programs that are timed, and what they give back."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measuring import run

Output = list[Any]  # One result for each input: a text, a vector, a length of time and so on.
Check = Callable[[Output], None]  # It ends the trial if the output is not sound.


@dataclass(frozen=True)
class Request:
    """Work in terms that every front shares. Its inputs are all submitted at once."""

    verb: str  # One of transcribe, detect, speak, complete, chat, embed, rerank, tokenize, template and quantize.
    model: Path | None  # None is the built-in VAD.
    inputs: Sequence[str] = ()  # Texts, or the paths of recordings.
    options: Mapping[str, object] = field(default_factory=dict)  # They are named as in Python.
    model_options: Mapping[str, object] = field(default_factory=dict)  # Those of a language model's loading.
    query: str = ""  # That of a reranking.
    destination: Path | None = None  # The file that speech or a quantized model goes to.


@dataclass(frozen=True)
class Measurement:
    total: float  # Seconds from the start of the process to its exit, or for a server to its last answer.
    work: float | None = None  # The seconds of those that the request took once the model was loaded, if that is known.
    output: Output | None = None  # None if there is nothing more to check, as for a floor.


Contestant = Callable[[], Measurement]
Contestants = dict[str, Contestant]  # By the name that the table gives them.


@dataclass(frozen=True)
class Trial:
    fronts: Contestants  # Their outputs must all be the same.
    yardsticks: Contestants  # Rivals and floors, of which the fastest counts.
    check: Check
    is_exact: bool = False  # Whether the rivals' outputs must be the same as Myna's too.
    shows_loading: bool = False  # Whether the time outside the work gets a row of its own.


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def number_in(text: str, pattern: str) -> float:
    """`pattern` has a # where the number is."""
    match = re.search(pattern.replace("#", r"\s*([\d.e+-]+)"), text)
    if match is None:
        sys.exit(f"expected '{pattern}' in: {text[-500:]}")
    return float(match[1])


def process(words: Sequence[object], read: Callable[[str], Any], writes: Path | None = None) -> Contestant:
    """A command whose one result `read` makes from what it prints, or from the file that it `writes`."""

    def measure() -> Measurement:
        if writes:
            writes.unlink(missing_ok=True)
        result = run(words)
        return Measurement(result.seconds, output=[read(result.output)])

    return measure
