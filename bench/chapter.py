"""Times whole processes that read a chapter into a WAV file: Myna beside piper-tts, or beside kokoro-onnx."""

import argparse
import tempfile
import wave
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from measuring import (
    Run,
    add_common_arguments,
    alternate,
    describe_processor,
    keep_to_processors,
    print_table,
    run,
)


def commands(arguments: argparse.Namespace, output: Path) -> dict[str, list[object]]:
    """The rival comes last."""
    myna = [arguments.myna, "speak", "-m", arguments.model, "--threads", arguments.threads, "-f", "-", "-o", output]
    if arguments.voice is None:
        return {"Myna": myna, "piper-tts": [arguments.rival, "-P", "-m", "piper", "-m", arguments.model, "-f", output]}
    script = Path(__file__).with_name("run_kokoro_onnx.py")
    rival = [arguments.rival, script, arguments.model, arguments.voice, arguments.threads, output]
    return {"Myna": [*myna, "--voice", arguments.voice], "kokoro-onnx": rival}


def read_aloud(command: Sequence[object], text: str, output: Path) -> tuple[Run, float]:
    """Also gives the seconds of sound."""
    result = run(command, text)
    with wave.open(str(output)) as file:
        return result, file.getnframes() / file.getframerate()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("text", type=Path, help="a chapter, with each paragraph on one line")
    add("model", type=Path, help="the .onnx file of a Piper voice, or Kokoro's")
    add("--voice", type=Path, metavar="FILE", help="for Kokoro, a voice's .bin file")
    add("--rival", type=Path, required=True, metavar="PYTHON", help="a Python that has piper-tts or kokoro-onnx")
    add_common_arguments(parser, rounds="runs of each program")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    keep_to_processors(arguments.threads)
    text = arguments.text.read_text()
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "chapter.wav"
        results = alternate(
            commands(arguments, output), lambda words: read_aloud(words, text, output), arguments.rounds
        )
    times = {name: median(result.seconds for result, _ in runs) for name, runs in results.items()}
    *_, rivals_time = times.values()
    print_table(
        f"{len(text)} characters, {arguments.threads} threads, medians of {arguments.rounds}: {describe_processor()}",
        ["Program", "Seconds", "Ratio", "Seconds of sound", "Memory, MB"],
        [
            [name, f"{times[name]:.2f}", f"{rivals_time / times[name]:.2f}", f"{sound:.0f}", f"{last.megabytes:.0f}"]
            for name, (*_, (last, sound)) in results.items()
        ],
    )


if __name__ == "__main__":
    main()
