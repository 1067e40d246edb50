"""Simulates Myna on many cores, checks the simulator against this machine's real cores, and prints Markdown tables.

The machine must be otherwise idle. docs/many-cores.md describes the method.
"""

import argparse
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from measuring import BUILD, alternate, describe_processor, positive, print_table, run

Command = Sequence[object]

CODEC_FRAMES = 375  # Thirty seconds of speech.
PART = re.compile(
    r"^(Loading and exit|Running): ([\d.]+) s simulated, of which ([\d.]+) s serial.* ([\d.]+) GB/s", re.M
)


@dataclass(frozen=True)
class Simulated:
    loading: float
    running: float
    serial: float  # The seconds of `running` that lie between loops.
    gigabytes_a_second: float


def workloads(arguments: argparse.Namespace, scratch: Path) -> dict[str, Command]:
    codes = scratch / "codes.npy"
    np.save(codes, np.random.default_rng(0).integers(0, 2048, (CODEC_FRAMES, 16)))
    language = ["bench", "-m", arguments.models / "qwen3-0.6b-q4_k_m.gguf", "--rounds", 1]
    transcribe = ["transcribe", "--language", "en", arguments.recording, "-m"]
    codec = ["codec", "decode", "-m", arguments.models / "qwen3-tts-0.6b"]
    return {
        "prompt": [*language, "-p", 512, "-n", 1],
        "generation": [*language, "-p", 1, "-n", 128],
        "32-streams": [*language, "-p", 1, "-n", 32, "--streams", 32],
        "whisper": [*transcribe, "base"],
        "parakeet": [*transcribe, "parakeet"],
        "codec": [*codec, codes, "--format", "wav", "-o", "-"],
    }


def simulate(program: Command, command: Command, cores: int) -> Simulated:
    log = run([*program, "--cores", cores, "--rows", 0, "--", *command]).log
    loading, running = ([float(number) for number in part[1:]] for part in PART.findall(log))
    return Simulated(loading[0], *running)


def scaling_row(name: str, command: Command, program: Command, arguments: argparse.Namespace) -> list[str]:
    counts = {f"{name} on {cores}": cores for cores in (1, arguments.cores)}
    stated = [*program, "--bandwidth", arguments.bandwidth]
    if arguments.barrier:
        stated += ["--barrier", arguments.barrier]
    results = alternate(counts, partial(simulate, stated, command), arguments.rounds)
    one, many = (sorted(runs, key=lambda result: result.running)[len(runs) // 2] for runs in results.values())
    return [
        name,
        f"{one.running:.2f} s",
        f"{many.running:.3f} s",
        f"{one.running / many.running:.1f}",
        f"{many.serial / many.running:.0%}",
        f"{many.gigabytes_a_second / arguments.bandwidth:.0%}",
        f"{many.loading:.2f} s",
    ]


def check_row(name: str, command: Command, program: Command, arguments: argparse.Namespace) -> list[str]:
    """Whole processes are compared, since a real run does not say when it has finished loading."""
    allowed = os.sched_getaffinity(0)

    def real(cores: int) -> float:
        os.sched_setaffinity(0, sorted(allowed)[:cores])
        seconds = run([arguments.myna, *command]).seconds
        os.sched_setaffinity(0, allowed)
        return seconds

    def simulated(cores: int) -> float:
        result = simulate(program, command, cores)
        return result.loading + result.running

    cells = [name]
    for cores in (1, 2):
        ways = {f"{name}, {way.__name__} on {cores}": partial(way, cores) for way in (real, simulated)}
        measured, computed = map(median, alternate(ways, lambda way: way(), arguments.rounds).values())
        cells += [f"{measured:.2f} s", f"{computed / measured - 1:+.0%}"]
    return cells


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("work", nargs="*", help="prompt, generation, 32-streams, whisper, parakeet or codec (default: all)")
    add("--models", type=Path, required=True, help="has qwen3-0.6b-q4_k_m.gguf and qwen3-tts-0.6b of random_models.py")
    add("--recording", type=Path, required=True, help="several minutes of English speech")
    add("--cores", type=positive, default=16, metavar="N", help="(default: 16)")
    add("--bandwidth", type=positive, default=80, metavar="GB/S", help="of the simulated memory (default: 80)")
    add("--barrier", type=float, metavar="US", help="its cost on two of the simulated cores (default: as measured)")
    add("--rounds", type=positive, default=3, metavar="N", help="runs of each measurement (default: 3)")
    add("--only", choices=["scaling", "check"], help="print just one of the two tables")
    add("--myna", type=Path, default=BUILD / "myna", metavar="PROGRAM")
    add("--simulator", type=Path, default=BUILD / "bench" / "myna_simulated", metavar="PROGRAM")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    machine = run([arguments.simulator, "--measure"]).output.strip()
    print(f"{describe_processor()}, measured as `{machine}`")
    program = [arguments.simulator, *machine.split()]
    with tempfile.TemporaryDirectory() as scratch:
        known = workloads(arguments, Path(scratch))
        if unknown := set(arguments.work) - set(known):
            raise SystemExit(f"no work is named {unknown.pop()}; choose from {', '.join(known)}")
        chosen = [(name, known[name], program, arguments) for name in arguments.work or known]
        if arguments.only != "check":
            print_table(
                f"Simulated on {arguments.cores} cores with {arguments.bandwidth} GB/s",
                ["Work", "One core", f"{arguments.cores} cores", "Speed-up", "Serial", "Of the bandwidth", "Loading"],
                [scaling_row(*work) for work in chosen],
            )
        if arguments.only != "scaling":
            print_table(
                "The simulator against real cores",
                ["Work", "One real core", "Simulated", "Two real cores", "Simulated"],
                [check_row(*work) for work in chosen],
            )


if __name__ == "__main__":
    main()
