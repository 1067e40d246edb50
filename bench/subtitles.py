"""Counts the cues that break the broadcasters' rules, in a folder that `myna transcribe --format srt,json` wrote."""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

# In milliseconds, and characters a second.
LEAST_DURATION, GAP, READING_SPEED = 5000 / 6, 2000 / 24, 20


class Cue(NamedTuple):
    start: int
    end: int
    lines: list[str]


def read_cues(path: Path) -> list[Cue]:
    cues = []
    for entry in path.read_text().split("\n\n")[:-1]:
        _, times, *lines = entry.splitlines()
        clocks = re.findall(r"(\d+):(\d+):(\d+),(\d+)", times)
        start, end = (((int(h) * 60 + int(m)) * 60 + int(s)) * 1000 + int(ms) for h, m, s, ms in clocks)
        cues.append(Cue(start, end, lines))
    return cues


def count_faults(cue: Cue, latest_end: float) -> dict[str, int]:
    is_short = cue.end - cue.start < LEAST_DURATION
    is_fast = 1000 * len(" ".join(cue.lines)) > READING_SPEED * (cue.end - cue.start)
    return {
        "cues": 1,
        "under 5/6 s": is_short,
        "over 20 characters a second": is_fast,
        "either, with silence after it": (is_short or is_fast) and latest_end - cue.end > 1,
        "under two frames before the next": cue.end > latest_end,
        "lines that end in an English article": sum(ln.split()[-1].lower() in ("a", "an", "the") for ln in cue.lines),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    totals: Counter[str] = Counter()
    for path in sorted(parser.parse_args().folder.rglob("*.srt")):
        cues = read_cues(path)
        recording_end = round(1000 * json.loads(path.with_suffix(".json").read_text())["duration"])
        latest_ends = [*(cue.start - GAP for cue in cues[1:]), recording_end]
        for cue, latest_end in zip(cues, latest_ends, strict=False):
            totals.update(count_faults(cue, latest_end))
    for name, count in totals.items():
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main()
