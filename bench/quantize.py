"""Times `myna quantize` beside llama-quantize, without error feedback, as a Markdown table."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from measuring import BUILD, alternate, keep_to_processors, print_table, run

COLUMNS = ["Type", "Myna", "llama-quantize", "Ratio", "Myna's peak memory", "llama-quantize's", "Size", "Bytes saved"]


def measure(model: Path, mix: str, arguments: argparse.Namespace, folder: Path) -> list[str]:
    ours, theirs = folder / "ours.gguf", folder / "theirs.gguf"
    weighing = ["--imatrix", arguments.imatrix] if arguments.imatrix else []
    commands = {
        "Myna": [arguments.myna, "quantize", model, *weighing, "--type", mix, "-t", arguments.threads, "-o", ours],
        "llama-quantize": [arguments.llama_quantize, *weighing, model, theirs, mix, arguments.threads],
    }
    results = alternate(commands, run, arguments.rounds).values()
    seconds = [median(each.seconds for each in runs) for runs in results]
    return [
        mix,
        *(f"{each:.2f} s" for each in seconds),
        f"{seconds[0] / seconds[1]:.2f}",
        *(f"{median(each.megabytes for each in runs):.0f} MB" for runs in results),
        f"{ours.stat().st_size / 1e6:.1f} MB",
        f"{theirs.stat().st_size - ours.stat().st_size}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_quantize", type=Path)
    parser.add_argument("model", type=Path, help="in GGUF, as F16 or BF16")
    parser.add_argument("--imatrix", type=Path)
    parser.add_argument("--types", nargs="+", default=["Q3_K_M", "IQ4_XS", "IQ4_NL", "Q4_0", "Q4_K_M", "Q6_K", "Q8_0"])
    parser.add_argument("--myna", type=Path, default=BUILD / "myna")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    keep_to_processors(arguments.threads)

    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(arguments.model, mix, arguments, Path(folder)) for mix in arguments.types]
    print_table(arguments.model.name + (", with an importance matrix" if arguments.imatrix else ""), COLUMNS, rows)


if __name__ == "__main__":
    main()
