"""The `myna-ray` command: transcribes an archive across a Ray cluster."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from myna import ArgumentError, Error, TranscribeOptions
from myna.ray import Pool, transcribe
from myna.ray._inputs import find_recordings, read_manifest, select_pending
from myna.ray._results import Results


def make_parser() -> argparse.ArgumentParser:
    program = argparse.ArgumentParser(prog="myna-ray", description="Runs Myna on a Ray cluster.", allow_abbrev=False)
    summary = "Transcribes recordings into one file, with a row for each. Run it again to resume, or to add new files."
    commands = program.add_subparsers(required=True, metavar="COMMAND")
    parser = commands.add_parser("transcribe", help=summary, description=summary, allow_abbrev=False)

    flag = parser.add_argument
    flag("inputs", nargs="*", type=Path, metavar="INPUT", help="a file or folder, at the same path on every node")
    flag("--files-from", metavar="MANIFEST", help="a file with an input on each line, or - for standard input")
    flag("-o", "--output", required=True, type=Path, metavar="FILE", help="ends in .jsonl or .parquet")
    flag("--retry-failed", action="store_true", help="try again the inputs whose rows hold an error")

    flag, pool = parser.add_argument_group("cluster").add_argument, Pool()
    flag("--address", default="auto", help="of a running cluster (default: $RAY_ADDRESS, or this machine's)")
    flag("--actors", type=int, metavar="N", help="each loads the model (default: as many as the cluster holds)")
    flag("--cpus", type=int, default=pool.cpus, metavar="N", help="and threads of each actor (default: %(default)s)")
    flag("--gpus", type=float, default=pool.gpus, metavar="SHARE", help="of each actor, up to 1 (default: %(default)s)")
    flag("--batch-size", type=int, default=pool.batch_size, metavar="N", help="files at once (default: %(default)s)")

    flag = parser.add_argument_group("transcription, as in `myna transcribe`").add_argument
    flag("-m", "--model", help="a name, or a path on every node")
    flag("--precision", choices=["int8", "int4", "f16", "bf16", "f32"])
    flag("-l", "--language", help="a code or an English name (default: detected)")
    flag("--translate", action="store_true", help="into English")
    flag("--prompt", metavar="TEXT", help="taken to precede each recording")
    flag("--hotwords", metavar="TEXT", help="names and terms to favour")
    flag("--beam-size", type=int, metavar="N", help="1 is greedy")
    flag("--word-timestamps", action="store_true", help="fill each segment's words")
    flag("--no-vad", action="store_true", help="transcribe all the audio, not only the speech")
    return program


def say(text: str) -> None:
    print(f"myna-ray: {text}", file=sys.stderr)


def gather_inputs(flags: argparse.Namespace) -> list[Path]:
    inputs: list[Path] = list(flags.inputs)
    for path in inputs:
        path.stat()  # Here a missing file is a slip of the hand. In a manifest it gets a row.
    if flags.files_from == "-":
        inputs += read_manifest(sys.stdin.buffer)
    elif flags.files_from is not None:
        with Path(flags.files_from).open("rb") as manifest:
            inputs += read_manifest(manifest)
    elif not inputs:
        raise ArgumentError("expected a file, a folder or --files-from")
    return inputs


def transcribe_into(results: Results, paths: Sequence[str], pool: Pool, flags: argparse.Namespace) -> None:
    from myna.ray._cluster import run_stage

    # Workers have working directories of their own.
    model = Path(flags.model).absolute() if flags.model and Path(flags.model).exists() else flags.model
    options: TranscribeOptions = {
        "language": flags.language,
        "translate": flags.translate,
        "prompt": flags.prompt,
        "hotwords": flags.hotwords,
        "beam_size": flags.beam_size,
        "word_times": flags.word_timestamps,
        "use_vad": not flags.no_vad,
    }
    batches = run_stage(
        lambda data, pool: transcribe(data, model, pool=pool, model_options={"precision": flags.precision}, **options),
        paths,
        pool,
        flags.address,
    )
    done = 0
    for rows in batches:
        results.add(rows)
        done += len(rows)
        if sys.stderr.isatty():
            print(f"{done} of {len(paths)} files", end="\r", file=sys.stderr, flush=True)


def run(flags: argparse.Namespace) -> int:
    pool = Pool(actors=flags.actors, cpus=flags.cpus, gpus=flags.gpus, batch_size=flags.batch_size)
    with Results(flags.output) as results:
        unreadable: list[OSError] = []
        recordings = list(find_recordings(gather_inputs(flags), unreadable.append))
        for error in unreadable:
            say(str(error))
        if not recordings:
            raise Error("found no audio or video files")

        done = results.paths - results.failed if flags.retry_failed else results.paths
        pending = select_pending(recordings, known=results.paths, done=done)
        if pending:
            transcribe_into(results, pending, pool, flags)
        results.finish()
        say(f"{flags.output} has {len(results.paths)} rows: {len(pending)} new, {len(results.failed)} with an error")
        return 1 if results.failed or unreadable else 0


def main(arguments: Sequence[str] | None = None) -> int:
    flags = make_parser().parse_args(arguments)
    try:
        return run(flags)
    except (Error, OSError) as error:
        say(str(error))
        return 2 if isinstance(error, ArgumentError) else 1
    except ModuleNotFoundError as error:
        say(f"{error.name} is missing; install Myna with its extra, as myna[ray]")
        return 1
    except KeyboardInterrupt:
        say("interrupted; the same command resumes")
        return 130


if __name__ == "__main__":
    sys.exit(main())
