"""Measures speaker labels: errors on meetings and on joined readers, speed against two rivals, and long recordings."""

import argparse
import itertools
import json
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import speech
from measuring import Run, add_common_arguments, alternate, keep_to_processors, print_table, run
from numpy.typing import NDArray

TICKS = 100  # In a second.
COLLAR = 0.25  # Seconds that are not scored on each side of a reference boundary, as in NIST's md-eval.


@dataclass(frozen=True)
class Turn:
    start: float
    end: float
    speaker: object


def read_rttm(path: Path) -> list[Turn]:
    rows = map(str.split, path.read_text().splitlines())
    return [Turn(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def turns_of(items: list[dict[str, float]]) -> list[Turn]:
    return [Turn(item["start"], item["end"], item["speaker"]) for item in items]


def activity(turns: list[Turn], ticks: int) -> NDArray[np.int64]:
    """[speakers, ticks]"""
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    active = np.zeros((len(speakers), ticks), np.int64)
    for turn in turns:
        active[speakers.index(turn.speaker), round(turn.start * TICKS) : round(turn.end * TICKS)] = 1
    return active


def best_matching(shared: NDArray[np.int64]) -> int:
    """The largest sum of cells of which no two share a row or a column."""
    shared = shared if shared.shape[0] <= shared.shape[1] else shared.T
    rows = np.arange(shared.shape[0])
    return max(
        int(shared[rows, list(columns)].sum()) for columns in itertools.permutations(range(shared.shape[1]), len(rows))
    )


def error_ticks(truth: list[Turn], found: list[Turn]) -> NDArray[np.int64]:
    """Missed speech, false alarms, confusion, and all speech. Overlapping speakers each count."""
    ticks = round((max(turn.end for turn in truth + found) + 1) * TICKS)
    collars = [Turn(max(0, time - COLLAR), time + COLLAR, 0) for turn in truth for time in (turn.start, turn.end)]
    scored = activity(collars, ticks)[0] == 0
    expected, given = activity(truth, ticks)[:, scored], activity(found, ticks)[:, scored]
    surplus = given.sum(0) - expected.sum(0)
    confused = np.minimum(given.sum(0), expected.sum(0)).sum() - best_matching(expected @ given.T)
    return np.array([np.maximum(-surplus, 0).sum(), np.maximum(surplus, 0).sum(), confused, expected.sum()])


class Bench:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch

    def myna(self, verb: str, path: Path, *flags: object) -> Run:
        models = ["--speaker-model", self.arguments.speaker_model, "--threads", self.arguments.threads]
        return run([self.arguments.myna, verb, path, "--format", "json", *models, *flags])

    def race(self, paths: list[Path]) -> dict[str, tuple[float, list[list[Turn]]]]:
        """Each program's median seconds, and its turns. Myna's seconds include its start for every file. The rivals'
        leave out their start and a first file."""

        def of_myna() -> tuple[float, list[list[Turn]]]:
            runs = [self.myna("diarize", path) for path in paths]
            return sum(one.seconds for one in runs), [turns_of(json.loads(one.output)["turns"]) for one in runs]

        def of_rival(script: str) -> tuple[float, list[list[Turn]]]:
            command = [self.arguments.rival_python, Path(__file__).with_name(script), self.warm_up(), *paths]
            results = [json.loads(line) for line in run(command).output.splitlines()[1:]]
            return sum(result["seconds"] for result in results), [turns_of(result["turns"]) for result in results]

        programs: dict[str, Callable[[], tuple[float, list[list[Turn]]]]] = {"Myna": of_myna}
        if self.arguments.rival_python:
            programs["Senko"] = lambda: of_rival("run_senko.py")
            if self.arguments.with_pyannote:
                programs["pyannote"] = lambda: of_rival("run_pyannote.py")
        results = alternate(programs, lambda program: program(), self.arguments.rounds)
        return {name: (median(seconds for seconds, _ in runs), runs[0][1]) for name, runs in results.items()}

    def warm_up(self) -> Path:
        return speech.join(next(iter(self.readers().values()))[:1], self.scratch / "warm-up.wav").path

    def readers(self) -> dict[str, list[speech.Clip]]:
        clips = [clip for clip in speech.english_clips(self.arguments.speech) if clip.path.parent.name == "librispeech"]
        return {name: list(own) for name, own in itertools.groupby(clips, lambda clip: clip.path.name.split("-")[0])}

    def conversation(self, count: int, seed: int) -> tuple[Path, list[Turn]]:
        """Ten minutes of clips in a random order, with up to half a second between them. Clips repeat as needed."""
        chance, readers = random.Random(seed), self.readers()
        clips = [
            (name, speech.decode(clip.path)) for name in chance.sample(list(readers), count) for clip in readers[name]
        ]
        sound, turns = bytearray(), []
        for name, samples in itertools.chain.from_iterable(chance.sample(clips, len(clips)) for _ in itertools.count()):
            start = len(sound) / speech.BYTES_PER_SECOND
            if start >= 600:
                break
            sound += samples + speech.silence(chance.uniform(0, 0.5))
            turns.append(Turn(start, len(sound) / speech.BYTES_PER_SECOND, name))
        speech.write_wav(self.scratch / "conversation.wav", [bytes(sound)])
        return self.scratch / "conversation.wav", turns


def meetings(bench: Bench) -> None:
    """the diarization error rate and the time on the meetings"""
    sources = sorted((bench.arguments.field / "meetings").glob("*.flac"))
    paths = [bench.scratch / f"{source.stem}.wav" for source in sources]
    for source, path in zip(sources, paths, strict=True):
        speech.write_wav(path, [speech.decode(source)])
    truths = [read_rttm(source.with_suffix(".rttm")) for source in sources]

    def row(name: str, seconds: float, found: list[list[Turn]]) -> list[str]:
        *errors, total = np.sum(list(map(error_ticks, truths, found)), axis=0)
        return [name, *(f"{ticks / total:.1%}" for ticks in (sum(errors), *errors)), f"{seconds:.1f}"]

    columns = ["Program", "Diarization errors", "Missed", "False alarms", "Confused", "Seconds"]
    title = f"{len(paths)} meetings, {sum(map(speech.duration, paths)):.0f} s"
    print_table(title, columns, (row(name, *result) for name, result in bench.race(paths).items()))


def readers(bench: Bench) -> None:
    """the count of speakers and each word's speaker, in conversations joined from 1 to 7 readers"""

    def row(count: int, seed: int) -> list[str]:
        path, truth = bench.conversation(count, seed)
        words = json.loads(
            bench.myna("transcribe", path, "--speakers", "auto", "-m", "tiny", "-l", "en", "--beam-size", 1).output
        )["words"]
        names, numbers = sorted({str(turn.speaker) for turn in truth}), {word["speaker"] for word in words}
        shared = np.zeros((len(names), max(numbers)), np.int64)
        for word in words:
            speaker = [turn.speaker for turn in truth if turn.start <= (word["start"] + word["end"]) / 2][-1]
            shared[names.index(str(speaker)), word["speaker"] - 1] += 1
        return [str(count), str(len(numbers)), f"{best_matching(shared) / len(words):.2%}"]

    rows = [row(count, 10 * turn + count) for turn in range(bench.arguments.rounds) for count in range(1, 8)]
    print_table("Joined readers, 10 minutes each", ["Readers", "Speakers found", "Words with the right speaker"], rows)


def speed(bench: Bench) -> None:
    """the time for ten minutes of four readers"""
    results = bench.race([bench.conversation(4, 0)[0]])
    rows = ([name, f"{seconds:.1f}", f"{seconds / results['Myna'][0]:.1f}"] for name, (seconds, _) in results.items())
    print_table("Four readers, 10 minutes", ["Program", "Seconds", "Relative time"], rows)


def length(bench: Bench) -> None:
    """time and memory for 3 hours against 10 minutes, one run each"""
    short = bench.conversation(7, 0)[0]
    long = speech.repeat(speech.Clip(short, ""), 3 * 3600, bench.scratch / "long.wav")

    def row(path: Path) -> list[str]:
        result, minutes = bench.myna("diarize", path), speech.duration(path) / 60
        count = len({turn["speaker"] for turn in json.loads(result.output)["turns"]})
        return [f"{minutes:.0f}", f"{result.seconds / minutes:.2f}", f"{result.megabytes:.0f} MB", str(count)]

    print_table(
        "Seven readers", ["Minutes", "Seconds a minute", "Peak memory", "Speakers found"], map(row, (short, long))
    )


def main() -> None:
    parts = {part.__name__: part for part in (meetings, readers, speed, length)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="+", choices=parts, help="; ".join(f"{name}: {part.__doc__}" for name, part in parts.items()))
    add("--speech", type=Path, required=True, metavar="FOLDER")
    add("--field", type=Path, required=True, metavar="FOLDER")
    add("--speaker-model", default="campplus", metavar="MODEL")
    add("--rival-python", metavar="PROGRAM", help="a Python that has senko and pyannote.audio")
    add("--with-pyannote", action="store_true", help="race pyannote too, which is slow")
    add_common_arguments(parser, "runs of each program, and conversations of each size")
    arguments = parser.parse_args()
    keep_to_processors(arguments.threads)
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            parts[name](Bench(arguments, Path(scratch)))


if __name__ == "__main__":
    main()
