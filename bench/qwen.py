"""Times Qwen3-TTS by stage, and its codec against the official PyTorch code. Needs the qwen-tts package."""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch
from measuring import BUILD, alternate, print_table, run
from qwen_tts.core.tokenizer_12hz.modeling_qwen3_tts_tokenizer_v2 import Qwen3TTSTokenizerV2Model

Figures = dict[str, dict[str, float]]  # By stage. Times are in milliseconds, and speech in seconds.

FRAMES = 48
PYTORCH = "codec/PyTorch f32/one_pass"


def pytorch(model: Path) -> Callable[[], Figures]:
    torch.set_grad_enabled(False)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    decoder = Qwen3TTSTokenizerV2Model.from_pretrained(model / "speech_tokenizer", dtype=torch.float32).eval().decoder
    codes = torch.randint(decoder.config.codebook_size, (1, 16, FRAMES), generator=torch.Generator().manual_seed(1))

    def measure() -> Figures:
        decoder(codes)
        start = time.perf_counter()
        decoder(codes)
        return {PYTORCH: {"real_time": 1000 * (time.perf_counter() - start), "speech": FRAMES * 0.08}}

    return measure


def myna(program: Path, model: Path, stages: str) -> Figures:
    flags = [f"--benchmark_filter=^qwen/({stages})", "--benchmark_format=json"]
    records = json.loads(run(["env", f"MYNA_BENCH_QWEN_TTS={model}", program, *flags]).output)["benchmarks"]
    return {record["name"].removeprefix("qwen/").partition("/iterations")[0]: record for record in records}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder, such as tests/oracles/random_qwen_tts.py writes")
    parser.add_argument("--myna-bench", type=Path, default=BUILD / "bench" / "myna_bench")
    parser.add_argument("--stages", default=".", help="how their names start, as a regular expression")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    programs: dict[str, Callable[[], Figures]] = {
        "PyTorch": pytorch(options.model),
        "Myna": lambda: myna(options.myna_bench, options.model, options.stages),
    }
    results = alternate(programs, lambda measure: measure(), options.rounds)
    stages = {name: [figures[name] for figures in runs] for runs in results.values() for name in runs[0]}

    def middle(name: str, key: str) -> float:
        return median(record.get(key, 0.0) for record in stages[name])

    def row(name: str) -> list[str]:
        taken, speech, share, decibels = (middle(name, key) for key in ("real_time", "speech", "share", "decibels"))
        return [
            name,
            f"{taken:.1f}",
            f"{taken * share:.1f}" if share else "",
            f"{share:.0%}" if share else "",
            f"{1000 * speech / taken:.2f}" if speech else "",
            f"{middle(PYTORCH, 'real_time') / taken:.2f}" if name.startswith("codec") else "",
            f"{decibels:.0f} dB" if decibels else "",
        ]

    columns = ["Stage", "ms", "Floor, ms", "Of the peak", "Times real time", "Times PyTorch", "Signal to noise"]
    print_table("Qwen3-TTS", columns, map(row, stages))
    print("\nThe codec's floor is the float32 peak, a prompt's the int8 peak, and the others' reading their weights.")


if __name__ == "__main__":
    main()
