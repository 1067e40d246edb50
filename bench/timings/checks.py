"""Whether an output is sound, so that a failure is never timed as a success."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import speech
from scoring import word_error_rate

from timings.trial import Check, Output, require


def are_alike(first: Any, second: Any) -> bool:  # noqa: ANN401
    """Texts may differ in their white space, and numbers that are not whole by 2% of their vector's length."""
    if isinstance(first, str):
        return bool(first.split() == second.split())
    if isinstance(first, dict):
        return all(are_alike(value, second[key]) for key, value in first.items())
    ours, theirs = np.array(first), np.array(second)
    tolerance = 0.02 * max(1.0, float(np.linalg.norm(ours))) if ours.dtype.kind == "f" else 0
    return ours.shape == theirs.shape and bool(np.linalg.norm(ours - theirs) <= tolerance)


def agree(first: Output, second: Output) -> bool:
    return len(first) == len(second) and all(map(are_alike, first, second))


def seconds_of_sound(path: Path) -> float:
    """The length of an audio file, which must not be silent."""
    samples = np.frombuffer(speech.decode(path), np.int16)
    require(samples.size > 0 and samples.std() > 10, f"{path.name} is silent")
    return samples.size / speech.SAMPLE_RATE


def tensor_count(path: Path) -> int:
    """It reads the header alone, because gguf's reader takes seconds over a vocabulary."""
    magic, _version, tensors = np.fromfile(path, np.uint32, 3)
    require(magic == gguf.GGUF_MAGIC, f"{path.name} is not a GGUF file")
    return int(tensors)


def between(least: float, most: float, unit: str) -> Check:
    def check(output: Output) -> None:
        for value in output:
            require(least <= value <= most, f"expected {least:.4g} to {most:.4g} {unit}, found {value:.4g}")

    return check


def heard(clips: Sequence[speech.Clip], most_errors: float) -> Check:
    def check(output: Output) -> None:
        errors = word_error_rate([clip.transcript for clip in clips], output)
        require(errors <= most_errors, f"expected at most {most_errors:.0%} word errors, found {errors:.0%}")

    return check


def wrote(tokens: int, start: str = r"\s*\S") -> Check:
    """Each text has exactly so many tokens, so that all programs did the same work, and starts with a pattern."""

    def check(output: Output) -> None:
        for reply in output:
            require(reply["tokens"] == tokens, f"expected {tokens} tokens, found {reply['tokens']}")
            require(re.match(start, reply["text"]), f"expected a text like '{start}', found '{reply['text'][:80]}'")

    return check


def holds(text: str) -> Check:
    return lambda output: require(text in output[0], f"expected the output to hold '{text}'")


def tokenized(text: str) -> Check:
    return lambda output: between(len(text) / 8, len(text) / 2, "tokens")([len(output[0])])


def unit_vectors(output: Output) -> None:
    between(0.99, 1.01, "as a vector's length")(list(np.linalg.norm(output, axis=1)))
    require(len(output) == 1 or np.dot(output[0], output[-1]) < 0.99, "different texts got the same vector")


def first_is_best(output: Output) -> None:
    require(np.argmax(output) == 0 and output[0] > output[-1], "the document that holds the query was not the best")
