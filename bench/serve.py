"""Times concurrent transcriptions on `myna serve` and on a native whisper-server, and prints Markdown tables.

Both get the same requests at /inference, with their models loaded and warm. Needs bench/requirements.txt.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import speech
from measuring import (
    add_common_arguments,
    alternate,
    describe_processor,
    keep_to_processors,
    positive,
    print_table,
)
from scoring import word_error_rate
from servers import post_form, serving


@dataclass(frozen=True)
class Contestant:
    port: int
    beams: int


@dataclass(frozen=True)
class Race:
    seconds: float  # Until the last answer.
    texts: list[str]


def joined(clips: Sequence[speech.Clip]) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        speech.write_wav(Path(file.name), (speech.decode(clip.path) + speech.silence(0.5) for clip in clips))
        return file.read()


def transcribe(contestant: Contestant, file: bytes) -> str:
    fields = {"language": "en", "beam_size": contestant.beams, "best_of": contestant.beams}
    return str(json.loads(post_form(contestant.port, "/inference", fields, file))["text"])


def race(contestant: Contestant, files: Sequence[bytes]) -> Race:
    with ThreadPoolExecutor(len(files)) as clients:
        start = time.perf_counter()
        texts = list(clients.map(lambda file: transcribe(contestant, file), files))
        return Race(time.perf_counter() - start, texts)


def compare(title: str, contestants: dict[str, Contestant], groups: list[list[speech.Clip]], rounds: int) -> None:
    """Each group of clips is joined into one request."""
    files = [joined(group) for group in groups]
    references = [" ".join(clip.transcript for clip in group) for group in groups]
    results = alternate(contestants, lambda contestant: race(contestant, files), rounds)
    unit = median(result.seconds for result in next(iter(results.values())))

    def row(name: str, races: list[Race]) -> list[str]:
        seconds = sorted(result.seconds for result in races)
        errors = median(word_error_rate(references, result.texts) for result in races)
        spread = f"{seconds[0]:.2f} to {seconds[-1]:.2f}"
        return [name, f"{median(seconds):.2f}", spread, f"{median(seconds) / unit:.2f}", f"{errors:.1%}"]

    audio = sum(map(len, files)) / speech.BYTES_PER_SECOND
    columns = ["Server", "Seconds", "Range", "Relative time", "Word errors"]
    print_table(
        f"{len(files)} {title} at once, {audio:.0f} s in all", columns, (row(*item) for item in results.items())
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--speech", type=Path, required=True, help="clips, manifest.tsv and words.tsv")
    add("--whisper-server", type=Path, required=True, metavar="PROGRAM", help="of a native build")
    add("--rival-model", type=Path, required=True, metavar="FILE", help="the same model, as ggml-MODEL-q8_0.bin")
    add("--model", default="base", help="Whisper's size (default: base)")
    add("--requests", type=positive, default=8, metavar="N", help="at once (default: 8)")
    add_common_arguments(parser, rounds="races of each server")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    threads, count = arguments.threads, arguments.requests
    keep_to_processors(threads)
    clips = speech.english_clips(arguments.speech)
    print(f"Whisper {arguments.model}, {threads} threads, medians of {arguments.rounds}: {describe_processor()}")
    with (
        serving(arguments.myna, "serve", "--asr", arguments.model, "--threads", threads) as myna,
        serving(arguments.whisper_server, "--model", arguments.rival_model, "--threads", threads) as rival,
    ):
        contestants = {
            "Myna, greedy": Contestant(myna, 1),
            "Myna, beam 5": Contestant(myna, 5),
            "whisper-server, greedy": Contestant(rival, 1),
            "whisper-server, beam 5": Contestant(rival, 5),
        }
        for port in (myna, rival):
            transcribe(Contestant(port, 1), joined(clips[:1]))
        for title, size in (("single clips", 1), ("recordings of 4 clips", 4)):
            groups = [clips[size * index : size * (index + 1)] for index in range(count)]
            compare(title, contestants, groups, arguments.rounds)


if __name__ == "__main__":
    main()
