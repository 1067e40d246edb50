"""Measures a GGUF model's speed in Myna beside native builds of llama.cpp and its forks, as Markdown tables."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measuring import BUILD, alternate, keep_to_processors, print_table, run


@dataclass(frozen=True)
class Speeds:
    prompt: float  # Tokens a second, as is `generation`.
    generation: float
    megabytes: float


def measure(command: list[object]) -> Speeds:
    result = run(command)
    report = json.loads(result.output)
    if isinstance(report, dict):
        return Speeds(report["prompt_tokens_per_second"], report["generated_tokens_per_second"], result.megabytes)
    prompt, generation = (test["avg_ts"] for test in report)
    return Speeds(prompt, generation, result.megabytes)


def row(name: str, runs: list[Speeds]) -> list[str]:
    return [
        name,
        f"{median(speeds.prompt for speeds in runs):.0f}",
        f"{median(speeds.generation for speeds in runs):.1f}",
        f"{median(speeds.megabytes for speeds in runs):.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--rival", nargs=2, action="append", default=[], metavar=("NAME", "LLAMA_BENCH"))
    parser.add_argument("--myna", type=Path, default=BUILD / "myna")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--streams", type=int, default=8, help="also run Myna with so many; 1 leaves that out")
    parser.add_argument(
        "--long", type=int, metavar="N", help="also run Myna on a prompt of N tokens, and generate after it"
    )
    arguments = parser.parse_args()
    keep_to_processors(arguments.threads)

    for model in arguments.models:
        common = ["-m", model, "-t", arguments.threads]
        myna = [arguments.myna, "bench", *common, "--rounds", 1, "--json"]
        commands = {"Myna": myna}
        if arguments.streams > 1:
            commands[f"Myna, {arguments.streams} streams"] = [*myna, "--streams", arguments.streams]
        if arguments.long:
            commands[f"Myna, {arguments.long} tokens"] = [*myna, "-p", arguments.long, "-d", arguments.long]
        commands |= {name: [program, *common, "-r", 1, "-o", "json"] for name, program in arguments.rival}
        results = alternate(commands, measure, arguments.rounds)
        columns = ["Program", "Prompt, tokens/s", "Generation, tokens/s", "Peak memory"]
        print_table(model.name, columns, (row(*item) for item in results.items()))


if __name__ == "__main__":
    main()
