"""Compares what the files of `myna quantize` and llama-quantize lose, as a Markdown table."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from measuring import BUILD, print_table, run

Command = list[object]
RIVAL = "llama-quantize, imatrix"


@dataclass(frozen=True)
class Bench:
    model: Path  # An unquantized GGUF file.
    arguments: argparse.Namespace

    def made(self, name: str, command: Command) -> Path:
        """The file that the command writes in place of "OUT". One from an earlier run is kept."""
        path: Path = self.arguments.folder / f"{self.model.stem}-{name}.gguf"
        if not path.exists():
            run([path if word == "OUT" else word for word in command])
        return path

    def myna(self, *words: object) -> Command:
        return [self.arguments.myna, *words, "-t", self.arguments.threads]

    def quantize(self, kind: str, *flags: object) -> Command:
        return self.myna("quantize", self.model, "--type", kind, *flags, "-o", "OUT")

    def llama_quantize(self, kind: str, *flags: object) -> Command:
        return [self.arguments.llama / "llama-quantize", *flags, self.model, "OUT", kind, self.arguments.threads]

    def imatrix(self) -> Path:
        options = self.arguments
        data = ["-f", options.calibration, "-c", 512, "--chunks", options.calibration_chunks, "--no-ppl"]
        program = options.llama / "llama-imatrix"
        return self.made("imatrix", [program, "-m", self.model, *data, "-t", options.threads, "-o", "OUT"])

    def files(self, kind: str) -> dict[str, Path]:
        imatrix = ["--imatrix", self.imatrix()]
        calibrate = ["--calibrate", self.arguments.calibration, "--chunks", self.arguments.calibration_chunks]
        return {
            RIVAL: self.made(f"{kind}-llama", self.llama_quantize(kind, *imatrix)),
            "exact rounding, same imatrix": self.made(f"{kind}-exact", self.quantize(kind, *imatrix, "--search=exact")),
            "error feedback": self.made(f"{kind}-feedback", self.quantize(kind, *calibrate)),
        }

    def print_quality(self, kinds: list[str]) -> None:
        files = {(kind, name): path for kind in kinds for name, path in self.files(kind).items()}
        models = [word for path in files.values() for word in ("-m", path)]
        scoring = ["-f", self.arguments.text, "--chunks", self.arguments.chunks, "--json"]
        lines = run(self.myna("perplexity", *models, "--reference", self.model, *scoring)).output.splitlines()
        scores = dict(zip(files, map(json.loads, lines), strict=True))
        rows = [
            [
                f"{kind}, {name}",
                f"{files[kind, name].stat().st_size:,}",
                f"{score['kl_divergence']:.4f} ± {score['kl_divergence_error']:.4f}",
                f"{score['kl_divergence'] / scores[kind, RIVAL]['kl_divergence'] - 1:+.1%}",
                f"{score['top_token_agreement']:.1%}",
                f"{score['perplexity']:.2f}",
            ]
            for (kind, name), score in scores.items()
        ]
        title = f"{self.model.name}, perplexity {scores[kinds[0], RIVAL]['reference_perplexity']:.2f}"
        print_table(title, ["File", "Bytes", "KL divergence", "Change", "Same top token", "Perplexity"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file in F16")
    parser.add_argument("types", nargs="+")
    parser.add_argument("--llama", type=Path, required=True, help="the folder of llama.cpp's programs")
    parser.add_argument("--calibration", type=Path, required=True, help="a text")
    parser.add_argument("--text", type=Path, required=True, help="to score on")
    parser.add_argument("--folder", type=Path, required=True, help="for the files; those already there are reused")
    parser.add_argument("--myna", type=Path, default=BUILD / "myna")
    parser.add_argument("--calibration-chunks", type=int, default=64)
    parser.add_argument("--chunks", type=int, default=40)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    Bench(arguments.model, arguments).print_quality(arguments.types)


if __name__ == "__main__":
    main()
