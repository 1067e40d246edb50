"""Times short chats beside one heavy request of each kind on `myna serve`, and prints a Markdown table.

A short chat is sent every second while the heavy request runs. The throughput lost is how much longer they all take
together than one after another.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measuring import add_common_arguments, describe_processor, keep_to_processors, print_table
from servers import ChatTiming, post, post_form, serving, time_chat

NUMBERS = itertools.count()  # Each prompt starts with a new one, so that none is cached.


@dataclass(frozen=True)
class Trial:
    alone: float  # Seconds of the heavy request.
    first_tokens: list[float]
    loss: float


def chat(port: int, text: str, **fields: object) -> ChatTiming:
    messages = [{"role": "user", "content": f"{next(NUMBERS)}. {text}"}]
    return time_chat(port, {"messages": messages, "ignore_eos": True, "seed": 1, **fields})


def short_chat(port: int) -> ChatTiming:
    return chat(port, "Name a bird that can learn to talk.", max_tokens=8)


def heavy_requests(port: int, text: str, recording: bytes) -> dict[str, Callable[[], object]]:
    def send(route: str, **fields: object) -> bytes:
        return post(port, route, json.dumps(fields).encode())

    passages = [text[start : start + 1000] for start in range(0, 200_000, 1000)]
    return {
        "A prompt of 28,000 characters": lambda: chat(port, text[:28_000], max_tokens=1),
        "`n=8`, 256 tokens each": lambda: chat(port, "Tell a story.", n=8, max_tokens=256),
        "Speech of 4,000 characters": lambda: send("/v1/audio/speech", input=text[:4000], response_format="pcm"),
        "200 passages to embed": lambda: send("/v1/embeddings", input=passages),
        "A recording to transcribe": lambda: post_form(port, "/v1/audio/transcriptions", {}, recording),
    }


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def trial(port: int, heavy: Callable[[], object]) -> Trial:
    alone = seconds_of(heavy)
    short_alone = median(seconds_of(lambda: short_chat(port)) for _ in range(5))
    first_tokens: list[float] = []

    def together() -> None:
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(heavy)
            while not wait([running], timeout=1 if first_tokens else 0.3).done:
                first_tokens.append(short_chat(port).first_token)
            running.result()

    seconds = seconds_of(together)
    return Trial(alone, first_tokens, 1 - (alone + short_alone * len(first_tokens)) / seconds)


def row(name: str, trials: Sequence[Trial]) -> list[str]:
    waits = [seconds for each in trials for seconds in each.first_tokens]
    alone, loss = median(each.alone for each in trials), median(each.loss for each in trials)
    return [name, f"{alone:.1f}", f"{median(waits):.2f}", f"{max(waits):.2f}", f"{loss:.0%}"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--text", type=Path, required=True, metavar="FILE", help="a book of 200 kB or more")
    add("--recording", type=Path, required=True, metavar="FILE", help="a few minutes of speech")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="the language model (default: SmolLM2 135M)")
    add_common_arguments(parser, rounds="trials of each kind")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    keep_to_processors(arguments.threads)
    command = [arguments.myna, "serve", "--llm", arguments.model, "--threads", arguments.threads, "--preload"]
    with serving(*command) as port:
        short_chat(port)
        requests = heavy_requests(port, arguments.text.read_text(), arguments.recording.read_bytes())
        print_table(
            f"{arguments.model}, {arguments.threads} threads, {arguments.rounds} rounds: {describe_processor()}",
            ["Heavy request", "Alone (s)", "First token beside it, median (s)", "Longest (s)", "Throughput lost"],
            [row(name, [trial(port, heavy) for _ in range(arguments.rounds)]) for name, heavy in requests.items()],
        )


if __name__ == "__main__":
    main()
