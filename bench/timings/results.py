"""Running a trial, keeping its medians in a file, and making the table."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from measuring import alternate, format_table

from timings.checks import agree
from timings.fronts import COMMAND_LINE, FRONTS
from timings.trial import Contestant, Measurement, Output, Trial, require

# A feature's record has its `fronts` and `yardsticks`, each with a `total` and a `work` in seconds, or its `failure`.
Record = dict[str, Any]
Times = dict[str, Any]
SLACK = 0.001  # Seconds that are added to both sides of a gap, so that a round trip over HTTP does not look like one.
COLUMNS = ["Feature", "Gap", *FRONTS[:1], "Its yardstick", *FRONTS[1:], "Their yardstick"]


def run_trial(trial: Trial, rounds: int) -> Record:
    outputs: list[Output] = []

    def measure(item: tuple[str, Contestant]) -> Measurement:
        name, contestant = item
        try:
            result = contestant()
            require(result.output or name not in trial.fronts, "it gave no output")
            if result.output is not None:
                outputs.append(result.output)
                require(len(result.output) == len(outputs[0]), "it gave another number of results than the first front")
                trial.check(result.output)
                if trial.is_exact or name in trial.fronts:
                    require(agree(outputs[0], result.output), "its output differs from the first front's")
        except SystemExit as failure:
            raise SystemExit(f"{name}: {failure}") from failure
        return result

    def medians(runs: list[Measurement]) -> Times:
        works = [each.work for each in runs if each.work is not None]
        return {"total": median(each.total for each in runs), "work": median(works) if works else None}

    contestants = trial.fronts | trial.yardsticks
    results = alternate({item[0]: item for item in contestants.items()}, measure, rounds)
    return {
        "rounds": rounds,
        "shows_loading": trial.shows_loading,
        "fronts": {name: medians(results[name]) for name in trial.fronts},
        "yardsticks": {name: medians(results[name]) for name in trial.yardsticks},
    }


class Results:
    """The latest record of each feature. Those of another machine are dropped, since their times do not compare."""

    def __init__(self, path: Path, machine: str) -> None:
        self.path, self.machine = path, machine
        saved = json.loads(path.read_text()) if path.exists() else {}
        self.records: dict[str, Record] = saved["records"] if saved.get("machine") == machine else {}

    def save(self, feature: str, record: Record) -> None:
        self.records[feature] = record
        unfinished = self.path.with_suffix(".unfinished")
        unfinished.write_text(json.dumps({"machine": self.machine, "records": self.records}, indent=1))
        unfinished.replace(self.path)


@dataclass(frozen=True)
class Row:
    gap: float
    cells: list[str]


Span = Callable[[Times], float | None]  # It picks the seconds that a cell compares.


def whole(times: Times) -> float | None:
    return float(times["total"])


def work(times: Times) -> float | None:
    return None if times["work"] is None else float(times["work"])


def loading(times: Times) -> float | None:
    return None if times["work"] is None else float(times["total"] - times["work"])


def format_time(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f}"


def compare(record: Record, names: tuple[str, ...], span: Span) -> tuple[list[float], list[str]]:
    """The gaps of some fronts, and the cells of those fronts and of their fastest yardstick."""
    ours = [span(record["fronts"][name]) if name in record["fronts"] else None for name in names]
    theirs = [(seconds, name) for name, times in record["yardsticks"].items() if (seconds := span(times))]
    cells = [format_time(seconds) if seconds else "" for seconds in ours]
    if not theirs or not any(ours):
        return [], [*cells, ""]
    best, name = min(theirs)
    return [(seconds + SLACK) / (best + SLACK) for seconds in ours if seconds], [*cells, f"{name} {format_time(best)}"]


def make_row(title: str, record: Record, of_command: Span, of_others: Span) -> Row:
    first_gaps, first_cells = compare(record, (COMMAND_LINE,), of_command)
    other_gaps, other_cells = compare(record, FRONTS[1:], of_others)
    gap = max(first_gaps + other_gaps, default=0)
    return Row(gap, [title, f"{gap:.2f}" if gap else "", *first_cells, *other_cells])


def rows_of(feature: str, record: Record) -> Iterator[Row]:
    if "failure" in record:
        yield Row(math.inf, [f"`{feature}`", "failed", *[""] * (len(COLUMNS) - 2)])
        return
    yield make_row(f"`{feature}`", record, whole, work)
    if record["shows_loading"]:
        yield make_row(f"`{feature}`, loading", record, loading, loading)


def make_table(records: dict[str, Record]) -> str:
    rows = [row for feature, record in records.items() for row in rows_of(feature, record)]
    return format_table(COLUMNS, (row.cells for row in sorted(rows, key=lambda row: -row.gap)))
