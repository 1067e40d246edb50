"""Measures what Python adds to the command line's time for a transcription, from process start to exit.

Needs `scripts/setup bench`, and a Python that has the package: an installed one, or with PYTHONPATH=build/python.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import speech
from measuring import alternate, print_table, run

SCRIPT = """
import sys, myna
model, threads, recording = sys.argv[1:]
for segment in myna.Transcriber(model, threads=int(threads)).stream(recording, language="en"):
    print(segment.text.strip())
"""
COMMAND = "from _myna_command import main; main()"  # What the script that pip writes does.


def join_clips(folder: Path, path: Path) -> Path:
    clips = [clip for clip in speech.english_clips(folder) if clip.path.parent.name == "librispeech"]
    return speech.join(clips, path).path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--speech", type=Path, help="clips and manifest.tsv; those of LibriSpeech are joined")
    source.add_argument("--recording", type=Path, help="a file in English")
    parser.add_argument("--python", default=sys.executable, help="the Python to measure (default: this one)")
    parser.add_argument("--model", default="base", help="Whisper's size (default: base)")
    parser.add_argument("--threads", type=int, default=2, metavar="N", help="default: 2")
    parser.add_argument("--rounds", type=int, default=7, metavar="N", help="runs of each (default: 7)")
    arguments = parser.parse_args()

    python = [arguments.python, "-P"]
    package = Path(run([*python, "-c", "import myna; print(*myna.__path__)"]).output.strip())
    run([*python, "-m", "compileall", "-q", package])  # As pip does. PYTHONDONTWRITEBYTECODE would prevent it.
    program = package / "lib/myna"
    run([program, "models", "pull", arguments.model])
    flags = ["transcribe", "-m", arguments.model, "--language", "en", "--threads", arguments.threads]
    commands = {
        "The program": [program, *flags],
        "A Python script": [*python, "-c", SCRIPT, arguments.model, arguments.threads],
        "The package's `myna` command": [*python, "-c", COMMAND, *flags],
    }
    with tempfile.TemporaryDirectory() as scratch:
        recording = arguments.recording or join_clips(arguments.speech, Path(scratch) / "long.wav")
        runs = alternate(commands, lambda command: run([*command, recording]), arguments.rounds)

    if len({result.output for results in runs.values() for result in results}) > 1:
        sys.exit("the transcripts differ, so the times do not compare")
    seconds = {name: statistics.median(result.seconds for result in results) for name, results in runs.items()}
    rows = ([name, f"{time:.3f}", f"{time / seconds['The program'] - 1:+.1%}"] for name, time in seconds.items())
    print_table(f"Whisper {arguments.model}, medians of {arguments.rounds}", ["Run as", "Seconds", "Added"], rows)


if __name__ == "__main__":
    main()
