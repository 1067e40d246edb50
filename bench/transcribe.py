"""Measures Myna's transcription beside whisper.cpp and faster-whisper, and prints Markdown tables.

A rival whose path is not given is left out. Needs bench/requirements.txt and `scripts/setup bench`.
"""

import argparse
import os
import shlex
import tempfile
from pathlib import Path

from captions import live
from measuring import BUILD, describe_processor, keep_to_processors, positive, run
from microbenchmarks import encoder, kernels
from recordings import clip, clips, long, memory, telephone, words
from setting import Setting

PARTS = {part.__name__: part for part in (long, clip, encoder, kernels, telephone, words, clips, memory, live)}
DEFAULT_PARTS = ["long", "clip", "encoder", "kernels"]


def parse_arguments() -> argparse.Namespace:
    epilog = "parts:\n" + "\n".join(f"  {name:11}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="*", default=DEFAULT_PARTS, metavar="PART", help=f"default: {' '.join(DEFAULT_PARTS)}")
    add("--speech", type=Path, required=True, dest="speech_folder", help="clips, manifest.tsv and words.tsv")
    add("--model", default="base", help="Whisper's size (default: base)")
    add("--threads", type=positive, default=2, metavar="N", help="threads, and processors to run on (default: 2)")
    add("--rounds", type=positive, default=3, metavar="N", help="runs of each program (default: 3)")
    add("--limit", type=positive, metavar="N", help="use only the first N clips, for a quick look")
    add("--myna", type=Path, default=BUILD / "myna", metavar="PROGRAM")
    add("--myna-bench", type=Path, default=BUILD / "bench" / "myna_bench", metavar="PROGRAM")
    add("--myna-flags", type=shlex.split, default=[], metavar="FLAGS", help='as in --myna-flags="--precision f32"')
    add("--whisper-cpp", type=Path, metavar="FOLDER", help="whisper-cli and whisper-bench of a native build")
    add("--faster-whisper", type=Path, metavar="PYTHON", help="a Python that has faster-whisper")
    add("--rival-models", type=Path, default=Path(), metavar="FOLDER", help="ggml-MODEL-q8_0.bin and ct2-MODEL/")
    arguments = parser.parse_args()

    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"no part is named {unknown[0]}; choose from {', '.join(PARTS)}")
    for path in vars(arguments).values():
        if isinstance(path, Path) and not path.exists() and not path.is_relative_to(BUILD):
            parser.error(f"{path} does not exist")
    if arguments.threads > len(os.sched_getaffinity(0)):
        parser.error(f"--threads is {arguments.threads}, but there are {len(os.sched_getaffinity(0))} processors")
    return arguments


def main() -> None:
    options = vars(parse_arguments())
    parts = options.pop("parts")
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(**options, scratch=Path(scratch))
        keep_to_processors(setting.threads)
        run([setting.myna, "models", "pull", setting.model])
        print(
            f"Whisper {setting.model}, {setting.threads} threads, medians of {setting.rounds}: {describe_processor()}"
        )
        if setting.myna_flags:
            print(f"Myna runs with `{shlex.join(setting.myna_flags)}`.")
        for part in parts:
            PARTS[part](setting)


if __name__ == "__main__":
    main()
