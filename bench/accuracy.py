"""Prints one Markdown table of how accurate each recogniser is on every set of recordings.

A rival whose path is not given is left out. Needs bench/requirements.txt.
"""

import argparse
import json
import shlex
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import speech
from measuring import BUILD, positive, print_table, run
from scoring import start_errors, word_error_rate
from speech import Clip, Word

LATE_SECONDS = 1


@dataclass(frozen=True)
class Heard:
    text: str
    words: Sequence[Word] | None = None  # None from a program that gives no times.


Recognizer = Callable[[Sequence[Path]], list[Heard]]


def heard_in(line: str) -> Heard:
    result = json.loads(line)
    return Heard(result["text"], [Word(word["word"], word["start"], word["end"]) for word in result.get("words", [])])


def myna(command: Sequence[object], paths: Sequence[Path]) -> list[Heard]:
    """All the files go to one process. A file's text does not depend on the rest of its batch."""
    lines = run([*command, "--language", "en", "--word-timestamps", "--format", "json", *paths]).output.splitlines()
    if len(paths) > 1:
        lines.sort(key=lambda line: paths.index(Path(json.loads(line)["file"])))
    return [heard_in(line) for line in lines]


def faster_whisper(python: Path, threads: int, model: Path, paths: Sequence[Path]) -> list[Heard]:
    script = Path(__file__).with_name("run_faster_whisper.py")
    command = [python, script, "--word-timestamps", "--vad", "--beam-size", 5, "--threads", threads, model, *paths]
    return [heard_in(line) for line in run(command).output.splitlines()]


def one_at_a_time(command: Sequence[str], paths: Sequence[Path]) -> list[Heard]:
    return [Heard(run([*command, path]).output) for path in paths]


def read_sets(speech_folder: Path, field: Path, scratch: Path) -> dict[str, list[Clip]]:
    read = [clip for clip in speech.english_clips(speech_folder) if clip.path.parent.name == "librispeech"]
    return {
        "LibriSpeech": [speech.join(read, scratch / "long.wav")],
        "Meetings": speech.meetings(field / "meetings"),
        "Accented": speech.listed_clips(field / "accented"),
        "Far-field": speech.listed_clips(field / "far-field"),
        "No speech": [Clip(path, "") for path in sorted((field / "no-speech").glob("*.ogg"))],
    }


def score(clips: Sequence[Clip], heard: Sequence[Heard]) -> str:
    """Word errors, or for recordings without speech how many gave any text."""
    if not any(clip.transcript for clip in clips):
        return f"{sum(bool(one.text.strip()) for one in heard)} of {len(clips)}"
    return f"{word_error_rate([clip.transcript for clip in clips], [one.text for one in heard]):.1%}"


def mistimed(clips: Sequence[Clip], heard: Sequence[Heard]) -> str:
    errors = [
        error for clip, one in zip(clips, heard, strict=True) for error in start_errors(clip.words, one.words or [])
    ]
    return f"{sum(error > LATE_SECONDS for error in errors) / len(errors):.1%}" if errors else "no times"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=["base", "small"], metavar="MODEL", help="as for myna's -m (default: base small)")
    add("--speech", type=Path, required=True, help="clips, manifest.tsv and words.tsv")
    add("--field", type=Path, required=True, help="meetings/, accented/, far-field/ and no-speech/")
    add("--threads", type=positive, default=2, metavar="N", help="(default: 2)")
    add("--myna", type=Path, default=BUILD / "myna", metavar="PROGRAM")
    add("--myna-flags", type=shlex.split, default=[], metavar="FLAGS", help='as in --myna-flags="--precision f32"')
    add("--faster-whisper", type=Path, metavar="PYTHON", help="a Python that has faster-whisper")
    add("--rival-models", type=Path, default=Path(), metavar="FOLDER", help="ct2-MODEL/ for faster-whisper")
    add("--rival", nargs=2, action="append", default=[], metavar=("NAME", "COMMAND"), help="prints the text of a file")
    return parser.parse_args()


def recognizers(arguments: argparse.Namespace) -> dict[str, Recognizer]:
    found: dict[str, Recognizer] = {}
    for model in arguments.models:
        command = [arguments.myna, "transcribe", "-m", model, "--threads", arguments.threads, *arguments.myna_flags]
        found[f"Myna, `{model}`"] = partial(myna, command)
        converted = arguments.rival_models / f"ct2-{model}"
        if arguments.faster_whisper and converted.is_dir():
            found[f"faster-whisper int8, `{model}`"] = partial(
                faster_whisper, arguments.faster_whisper, arguments.threads, converted
            )
    return found | {name: partial(one_at_a_time, shlex.split(command)) for name, command in arguments.rival}


def row(name: str, recognize: Recognizer, sets: dict[str, list[Clip]]) -> list[str]:
    heard = {}
    for title, clips in sets.items():
        print(f"{name}: {title}", file=sys.stderr)
        heard[title] = recognize([clip.path for clip in clips])
    return [name, *(score(sets[title], heard[title]) for title in sets), mistimed(sets["Meetings"], heard["Meetings"])]


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        sets = read_sets(arguments.speech, arguments.field, Path(scratch))
        rows = [row(name, recognize, sets) for name, recognize in recognizers(arguments).items()]
    print_table("Word errors", ["Recogniser", *sets, f"Meeting words over {LATE_SECONDS} s off"], rows)


if __name__ == "__main__":
    main()
