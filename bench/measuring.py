"""Timing whole processes, and printing the results."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Subject = TypeVar("Subject")
Result = TypeVar("Result")

BUILD = Path(__file__).resolve().parent.parent / "build"

os.environ.setdefault("MYNA_DEVICE", "cpu")  # The rivals run on the CPU, also on a machine that has a GPU.


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # The peak resident set, in units of 2^20 bytes.
    output: str
    log: str


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_common_arguments(parser: argparse.ArgumentParser, rounds: str) -> None:
    """`rounds` says what --rounds counts."""
    add = parser.add_argument
    add("--threads", type=positive, default=2, metavar="N", help="threads, and processors to run on (default: 2)")
    add("--rounds", type=positive, default=3, metavar="N", help=f"{rounds} (default: 3)")
    add("--myna", type=Path, default=BUILD / "myna", metavar="PROGRAM")


def keep_to_processors(count: int) -> None:
    """Children inherit this, so no program gains from threads that it starts beyond those it is told to."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def run(command: Sequence[object], given: str = "") -> Run:
    """Runs a command to its end with `given` as its input, and ends the benchmark if it fails."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as report:
        # A child of Python would start with Python's own peak memory; a child of GNU time starts small.
        timed = ["time", "--format=%M", f"--output={report.name}", *words]
        start = time.perf_counter()
        result = subprocess.run(timed, input=given, capture_output=True, text=True, errors="replace")
        seconds = time.perf_counter() - start
        if result.returncode != 0:
            sys.exit(f"{shlex.join(words)} exited with {result.returncode}:\n{result.stderr.strip()}")
        return Run(seconds, int(report.read()) / 1024, result.stdout, result.stderr)


def alternate(
    subjects: Mapping[str, Subject], measure: Callable[[Subject], Result], rounds: int
) -> dict[str, list[Result]]:
    """Measures each subject once a round, so that a slow spell of the machine falls on all alike."""
    results: dict[str, list[Result]] = {name: [] for name in subjects}
    for index in range(rounds):
        for name, subject in subjects.items():
            print(f"round {index + 1} of {rounds}: {name}", file=sys.stderr)
            results[name].append(measure(subject))
    return results


def describe_processor() -> str:
    text = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", text)
    features = sorted({"avx2", "avx512f", "avx512_vnni", "avx512_bf16", "asimddp", "i8mm"} & set(text.split()))
    return f"{name[1] if name else os.uname().machine} ({', '.join(features)})"


def format_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(columns) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, rule, *rows))


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n{format_table(columns, rows)}", flush=True)
