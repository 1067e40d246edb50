"""The parts of the benchmark that run myna_bench."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from measuring import alternate, print_table, run
from setting import Setting

MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}


def myna_bench(program: Path, pattern: str, model: str = "base") -> dict[str, dict[str, Any]]:
    """Google Benchmark's record of each benchmark whose name matches."""
    flags = [f"--benchmark_filter={pattern}", "--benchmark_format=json"]
    output = run(["env", f"MYNA_BENCH_MODEL={model}", program, *flags]).output
    records = json.loads(output)["benchmarks"]
    for record in records:
        if record.get("error_occurred"):
            raise SystemExit(f"{record['name']}: {record['error_message']}")
    return {record["name"].removesuffix("/real_time"): record for record in records}


def myna_encoder_times(setting: Setting) -> dict[str, float]:
    records = myna_bench(setting.myna_bench, "^encoder/", setting.model)
    return {f"Myna, {name}": item["real_time"] * MILLISECONDS[item["time_unit"]] for name, item in records.items()}


def whisper_cpp_encoder_times(setting: Setting, folder: Path) -> dict[str, float]:
    log = run([folder / "whisper-bench", "-m", setting.ggml_model, "-t", setting.threads]).log
    (milliseconds,) = re.findall(r"encode time =.*\( *([\d.]+) ms per run", log)
    return {"whisper.cpp Q8_0": float(milliseconds)}


def encoder(setting: Setting) -> None:
    """the encoder alone, on a full window"""
    programs: dict[str, Callable[[], dict[str, float]]] = {"Myna": partial(myna_encoder_times, setting)}
    if setting.whisper_cpp:
        programs["whisper.cpp"] = partial(whisper_cpp_encoder_times, setting, setting.whisper_cpp)
    results = alternate(programs, lambda measure: measure(), setting.rounds)
    times = {name: median(times[name] for times in runs) for runs in results.values() for name in runs[0]}
    rows = ([name, f"{time:.0f}", f"{time / min(times.values()):.2f}"] for name, time in times.items())
    print_table("The encoder on a full window", ["Program", "Milliseconds", "Relative time"], rows)


def kernels(setting: Setting) -> None:
    """each kernel's share of the machine's measured peak"""
    runs = [myna_bench(setting.myna_bench, "^(peak|kernel)/") for _ in range(setting.rounds)]

    def row(name: str) -> list[str]:
        records = [result[name] for result in runs]
        rate = median(record["rate"] for record in records)
        share = f"{median(record['share'] for record in records):.0%}" if "share" in records[0] else ""
        return [name, f"{rate / 1e9:.1f} G{records[0]['label']}/s", share]

    print_table("Kernels", ["Benchmark", "Rate", "Share of the peak"], map(row, runs[0]))
