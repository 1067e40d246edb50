"""Times each feature through each front, beside its fastest rival or its floor, and sorts the table by the gap.

docs/timings.md gives the method. Arguments may be kept in a file, one on each line, and given as @FILE.
"""

import argparse
import re
import sys
import tempfile
import time
import traceback
from fnmatch import fnmatch
from pathlib import Path

from measuring import BUILD, describe_processor, keep_to_processors, positive
from timings.features import FEATURES
from timings.results import Record, Results, make_table, run_trial
from timings.workbench import Workbench


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"features: {', '.join(FEATURES)}", fromfile_prefix_chars="@"
    )
    add = parser.add_argument
    add(
        "patterns",
        nargs="*",
        default=["*"],
        metavar="FEATURE",
        help="a name, a group such as `embed`, or a pattern with *",
    )
    add("--rounds", type=positive, default=3, metavar="N", help="runs of each program (default: 3)")
    add("--threads", type=positive, default=2, metavar="N", help="threads, and processors to run on (default: 2)")
    modes = parser.add_mutually_exclusive_group().add_argument
    modes("--prepare", action="store_true", help="only download and make the models and recordings")
    modes("--show", action="store_true", help="only print the saved results")
    add("--results", type=Path, default=BUILD / "timings.json", metavar="FILE", help="where results are kept")
    add("--page", type=existing, metavar="FILE", help="replace the table in this Markdown file")
    add("--build", type=existing, default=BUILD, metavar="FOLDER", help="Myna's, with the benchmarks and Python")
    add("--store", type=Path, required=True, metavar="FOLDER", help="for random models and recordings, about 11 GB")

    add = parser.add_argument_group("inputs").add_argument
    add("--text", type=existing, required=True, dest="text_file", metavar="FILE", help="an English book of 400 kB")
    add("--clips", type=existing, required=True, dest="clip_folder", metavar="FOLDER", help="clips and manifest.tsv")
    add(
        "--meetings",
        type=existing,
        required=True,
        dest="meeting_folder",
        metavar="FOLDER",
        help="NAME.flac and NAME.words.tsv",
    )
    add("--template", type=existing, required=True, metavar="FILE", help="a chat template that takes tools")
    add("--vocabulary", type=existing, required=True, metavar="FILE", help="llama.cpp's models/ggml-vocab-qwen2.gguf")

    add = parser.add_argument_group("rivals, each of which is left out if it is not given").add_argument
    add("--llama-cpp", type=existing, metavar="FOLDER", help="the programs of a native build")
    add("--whisper-cpp", type=existing, metavar="FOLDER", help="the programs of a native build")
    add("--rival-python", type=existing, metavar="PYTHON", help="with faster-whisper, piper-tts, tiktoken and jinja2")
    add("--rival-models", type=existing, default=Path(), metavar="FOLDER", help="their models")

    arguments = parser.parse_intermixed_args()
    for pattern in arguments.patterns:
        if not matching([pattern]):
            parser.error(f"no feature is named {pattern}; --help lists them")
    return arguments


def matching(patterns: list[str]) -> list[str]:
    return [name for name in FEATURES if any(fnmatch(name, each) or name.startswith(f"{each}/") for each in patterns)]


def time_feature(bench: Workbench, feature: str, rounds: int) -> Record:
    """A failure becomes the feature's record, so that no earlier time stands in for it and the other features run."""
    start = time.perf_counter()
    try:
        trial = FEATURES[feature](bench)
        bench.warm_files()
        record = run_trial(trial, rounds)
    except SystemExit as failure:
        record = {"failure": str(failure)}
    except Exception:  # An output that is not what its reader expects can raise nearly anything.
        record = {"failure": traceback.format_exc()}
    outcome = f"failed: {record['failure']}" if "failure" in record else f"took {time.perf_counter() - start:.1f} s"
    print(feature, outcome, file=sys.stderr)
    return record


def main() -> None:
    options = vars(parse_arguments())
    features, rounds, page = matching(options.pop("patterns")), options.pop("rounds"), options.pop("page")
    prepare, show = options.pop("prepare"), options.pop("show")
    results = Results(options.pop("results"), f"{describe_processor()}, {options['threads']} threads")
    keep_to_processors(options["threads"])
    with tempfile.TemporaryDirectory() as scratch:
        bench = Workbench(**options, scratch=Path(scratch))
        for feature in [] if show else features:
            if prepare:
                FEATURES[feature](bench)
            else:
                results.save(feature, time_feature(bench, feature, rounds))
    if prepare:
        return

    records = {name: record for name, record in results.records.items() if name in FEATURES}
    table = make_table(records)
    print(f"Milliseconds on {results.machine}\n\n{table}")
    if page:
        page.write_text(re.sub(r"\| Feature \| Gap .*(\n\|.*)*", lambda _: table, page.read_text()))
    if failed := [name for name in features if "failure" in records.get(name, {})]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
