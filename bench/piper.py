"""Times loaded Piper voices in Myna and in piper-tts, in turn, on the same cores and sentences."""

import argparse
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measuring import BUILD, alternate, keep_to_processors, print_table

SENTENCES = [
    "The morning train was late again, so we walked to the office.",
    "Could you tell me where the nearest library is?",
    "She poured the tea and waited for her brother to finish his story.",
    "Nobody expected the river to rise so quickly.",
    "After dinner, the children carried their plates to the kitchen and went outside to look at the stars.",
    "Please close the window.",
    "The committee will publish its report at the end of next month.",
    "If the weather holds, we should reach the coast before dark.",
]
LONG_SENTENCE = (
    "When the last of the guests had gone, and the lamps in the garden had been put out one after another, the old man "
    "sat down by the fire with the letter in his hand, and began to read it slowly from the beginning, as though he "
    "had never seen it before."
)


@dataclass(frozen=True)
class Timing:
    first_audio: float  # All three in seconds.
    work: float
    audio: float


def start(command: list[object]) -> subprocess.Popen[str]:
    return subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def speak(program: subprocess.Popen[str], sentence: str) -> Timing:
    assert program.stdin and program.stdout
    print(sentence, file=program.stdin, flush=True)
    answer = program.stdout.readline() or sys.exit(f"{program.args!r} gave no answer")
    return Timing(*map(float, answer.split()))


def speak_all(program: subprocess.Popen[str]) -> list[Timing]:
    speak(program, "This warms the caches, while the other program's threads go to sleep.")
    return [speak(program, sentence) for sentence in [*SENTENCES, LONG_SENTENCE]]


def speed(rounds: list[list[Timing]]) -> float:
    return median(sum(t.audio for t in timings) / sum(t.work for t in timings) for timings in rounds)


def compare(voice: Path, arguments: argparse.Namespace) -> None:
    rival = Path(__file__).with_name("run_piper_tts.py")
    programs = {  # -P keeps this file from hiding the package of the same name.
        "piper-tts": start([arguments.piper_tts, "-P", rival, voice, arguments.threads]),
        "Myna": start([arguments.myna, voice, arguments.threads, "int16"]),
        "Myna, float32": start([arguments.myna, voice, arguments.threads, "f32"]),
    }
    for program in programs.values():
        speak(program, "Loaded.")
    results = alternate(programs, speak_all, arguments.rounds)
    for program in programs.values():
        program.communicate()

    print_table(
        f"{voice.stem}, {arguments.threads} threads",
        ["Program", "Times real time", "Against piper-tts", "First audio, ms", "Of a long sentence, ms"],
        [
            [
                name,
                f"{speed(rounds):.1f}",
                f"{speed(rounds) / speed(results['piper-tts']):.2f}",
                f"{1000 * median(t.first_audio for timings in rounds for t in timings[:-1]):.0f}",
                f"{1000 * median(timings[-1].first_audio for timings in rounds):.0f}",
            ]
            for name, rounds in results.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", type=Path, nargs="+", help=".onnx files, each with its .onnx.json beside it")
    parser.add_argument("--piper-tts", type=Path, required=True, help="a Python that has piper-tts")
    parser.add_argument("--myna", type=Path, default=BUILD / "bench" / "piper_speed")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    keep_to_processors(arguments.threads)
    for voice in arguments.voices:
        compare(voice, arguments)


if __name__ == "__main__":
    main()
