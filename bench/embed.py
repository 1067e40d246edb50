"""Times `myna embed` and ONNX Runtime in float32, in turn, on the same sentences, and compares their vectors."""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from measuring import BUILD, Run, alternate, describe_processor, keep_to_processors, positive, print_table, run


def read_sentences(text: Path, count: int) -> list[str]:
    """Takes the first sentences of a text with a paragraph on each line, and leaves out WikiText's headings."""
    paragraphs = [line.strip() for line in text.read_text().splitlines()]
    prose = [paragraph for paragraph in paragraphs if paragraph and not paragraph.startswith("=")]
    return [sentence for paragraph in prose for sentence in re.split(r"(?<=\.) +", paragraph)][:count]


def compare(arguments: argparse.Namespace, folder: Path) -> None:
    texts, exact = folder / "texts.txt", folder / "exact.npy"
    sentences = read_sentences(arguments.text, arguments.sentences)
    texts.write_text("".join(f"{sentence}\n" for sentence in sentences))

    myna = [arguments.myna, "embed", "-m", arguments.model, "-f", texts, "--threads", arguments.threads]
    script = Path(__file__).with_name("run_onnxruntime_embedder.py")
    rival = [arguments.onnxruntime, script, arguments.onnx, arguments.model, texts, arguments.threads]
    mine = {"Myna": myna} | {f"Myna, {name}": [*myna, "--precision", name] for name in arguments.precisions}
    rivals = {f"ONNX Runtime, batches of {size}": [*rival, size, exact] for size in arguments.batches}
    results = alternate(mine | rivals, run, arguments.rounds)

    def seconds(name: str) -> float:
        """The rival reports its own time, so that it does not pay for starting Python."""
        return median(float(one.output) if name in rivals else one.seconds for one in results[name])

    def largest_distance(one: Run) -> float:
        vectors = np.array([json.loads(line) for line in one.output.splitlines()])
        return float(np.linalg.norm(vectors - np.load(exact), axis=1).max())

    best_rival = min(map(seconds, rivals))
    print_table(
        f"{len(sentences):,} sentences, {arguments.threads} threads, {describe_processor()}",
        ["Program", "Seconds", "Against ONNX Runtime", "Memory, MB", "Largest distance"],
        [
            [
                name,
                f"{seconds(name):.2f}",
                f"{best_rival / seconds(name):.2f}",
                f"{median(one.megabytes for one in runs):.0f}",
                "" if name in rivals else f"{largest_distance(runs[0]):.2g}",
            ]
            for name, runs in results.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a model that pools by the mean and normalises")
    parser.add_argument("onnx", type=Path, help="the same model as an .onnx file in float32")
    parser.add_argument("text", type=Path, help="such as WikiText-2's wiki.test.raw")
    parser.add_argument("--onnxruntime", type=Path, required=True, help="a Python that has onnxruntime and tokenizers")
    parser.add_argument("--myna", type=Path, default=BUILD / "myna")
    parser.add_argument("--precisions", nargs="*", default=[], help="to time beside Myna's default")
    parser.add_argument("--batches", nargs="+", type=positive, default=[8, 16, 32], help="the rival's; its best counts")
    parser.add_argument("--sentences", type=positive, default=3000)
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--rounds", type=positive, default=3)
    arguments = parser.parse_args()
    keep_to_processors(arguments.threads)
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments, Path(folder))


if __name__ == "__main__":
    main()
