"""Times chats of mixed lengths from many clients on `myna serve` and on a native llama-server, and prints a table.

Both open the same GGUF file and get the same requests. Each client sends its next request when its last has ended.
"""

import argparse
import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from measuring import (
    add_common_arguments,
    alternate,
    describe_processor,
    keep_to_processors,
    positive,
    print_table,
)
from servers import ChatTiming, serving, time_chat

# Most prompts are short and a few are long, as on a real server. A word is about 1.3 tokens.
PROMPT_WORDS = (15, 30, 60, 120, 30, 250, 60, 750)
ANSWER_TOKENS = (32, 64, 128, 256)
CONTEXT = 1536


@dataclass(frozen=True)
class Race:
    seconds: float
    chats: list[ChatTiming]

    def tokens_a_second(self) -> float:
        return sum(chat.tokens for chat in self.chats) / self.seconds

    def first_token(self, percentile: int) -> float:
        return quantiles((chat.first_token for chat in self.chats), n=100, method="inclusive")[percentile - 1]


def mixed_requests(words: Sequence[str], count: int) -> list[dict[str, object]]:
    chance = random.Random(count)
    requests: list[dict[str, object]] = []
    for index in range(count):
        length = PROMPT_WORDS[index % len(PROMPT_WORDS)]
        start = chance.randrange(len(words) - length)
        messages = [{"role": "user", "content": " ".join(words[start : start + length])}]
        sampling = {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05, "seed": index}
        requests.append(
            {"messages": messages, "max_tokens": chance.choice(ANSWER_TOKENS), "ignore_eos": True} | sampling
        )
    chance.shuffle(requests)
    return requests


def race(command: Sequence[object], clients: int, requests: Sequence[dict[str, object]]) -> Race:
    """Each race has a new server, so that no prompt is cached."""
    with serving(*command) as port, ThreadPoolExecutor(clients) as pool:
        time_chat(port, {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 8})
        start = time.perf_counter()
        chats = list(pool.map(lambda request: time_chat(port, request), requests))
        return Race(time.perf_counter() - start, chats)


def compare(arguments: argparse.Namespace, words: Sequence[str], clients: int) -> list[list[str]]:
    myna = [arguments.myna, "serve", "--llm", arguments.model, "--threads", arguments.threads]
    rival = [arguments.llama_server, "--model", arguments.model, "--threads", arguments.threads]
    commands = {
        "Myna": [*myna, "--parallel", clients, "--context", CONTEXT],
        "llama-server": [*rival, "--parallel", clients, "--ctx-size", clients * CONTEXT],
    }
    requests = mixed_requests(words, max(16, 2 * clients))
    results = alternate(commands, lambda command: race(command, clients, requests), arguments.rounds)
    speeds = {name: median(map(Race.tokens_a_second, races)) for name, races in results.items()}
    return [
        [f"{clients}, {name}", f"{speeds[name]:.0f}", f"{speeds[name] / speeds['llama-server']:.2f}"]
        + [f"{median(race.first_token(percentile) for race in races):.2f}" for percentile in (50, 95)]
        for name, races in results.items()
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="FILE", help="a GGUF file")
    add("--text", type=Path, required=True, metavar="FILE", help="a book to take the prompts from")
    add("--llama-server", type=Path, required=True, metavar="PROGRAM", help="of a native build")
    add("--clients", type=positive, nargs="+", default=[1, 8, 32], metavar="N", help="(default: 1 8 32)")
    add_common_arguments(parser, rounds="races of each server")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    keep_to_processors(arguments.threads)
    words = arguments.text.read_text().split()
    print_table(
        f"{arguments.model.name}, {arguments.threads} threads, medians of {arguments.rounds}: {describe_processor()}",
        ["Clients, server", "Tokens a second", "Ratio", "First token, median (s)", "95th percentile (s)"],
        [row for clients in arguments.clients for row in compare(arguments, words, clients)],
    )


if __name__ == "__main__":
    main()
