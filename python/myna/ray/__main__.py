"""The `myna-ray` command: transcribes an archive across a Ray cluster."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from myna import ArgumentError, Error, ModelOptions, TranscribeOptions
from myna.ray import Pool, transcribe
from myna.ray._inputs import find_recordings, name_once, read_manifest
from myna.ray._pool import model_options_for
from myna.ray._results import Results, Row
from myna.ray._resume import Plan, current_origins, describe_settings, plan_run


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
    flag("--adopt-rows", action="store_true", help="keep older rows, which record no stamp or settings")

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
    flag("--speakers", metavar="WHO", help="auto, their number, a range such as 2-5, or channels")
    flag("--speaker-model", metavar="MODEL", help="a name, or an absolute path on every node")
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


def model_of(flags: argparse.Namespace) -> Path | str | None:
    """A path is made absolute, because workers have working directories of their own."""
    return Path(flags.model).absolute() if flags.model and Path(flags.model).exists() else flags.model


def options_of(flags: argparse.Namespace) -> TranscribeOptions:
    """An option that the command line does not give is None."""
    return {
        "language": flags.language,
        "translate": flags.translate or None,
        "prompt": flags.prompt,
        "hotwords": flags.hotwords,
        "beam_size": flags.beam_size,
        "word_times": flags.word_timestamps or None,
        "speakers": flags.speakers,
        "use_vad": False if flags.no_vad else None,
    }


def model_options_of(flags: argparse.Namespace) -> ModelOptions:
    return {"precision": flags.precision, "speaker_model": flags.speaker_model}


def settings_of(flags: argparse.Namespace, pool: Pool) -> str:
    """All that decides a row's text. Of the pool only the device does, by its default precision."""
    precision = flags.precision or f"{model_options_for(pool)['device']} default"
    return describe_settings(model_of(flags), {**options_of(flags), **model_options_of(flags), "precision": precision})


def transcribe_on_cluster(paths: Sequence[str], pool: Pool, flags: argparse.Namespace) -> Iterator[list[Row]]:
    from myna.ray._cluster import run_stage

    model, options = model_of(flags), options_of(flags)
    return run_stage(
        lambda data, pool: transcribe(data, model, pool=pool, model_options=model_options_of(flags), **options),
        paths,
        pool,
        flags.address,
    )


def carry_out(plan: Plan, results: Results, pool: Pool, flags: argparse.Namespace) -> None:
    if plan.stale:
        say(f"replacing {plan.stale} rows whose files or settings have changed")
    if plan.unknown:
        say(f"replacing {plan.unknown} rows that do not record their files and settings; --adopt-rows would keep them")
    done = 0
    for rows in transcribe_on_cluster(list(plan.pending), pool, flags):
        results.add([row | plan.pending[row["path"]]._asdict() for row in rows])
        done += len(rows)
        if sys.stderr.isatty():
            print(f"{done} of {len(plan.pending)} files", end="\r", file=sys.stderr, flush=True)


def run(flags: argparse.Namespace) -> int:
    pool = Pool(actors=flags.actors, cpus=flags.cpus, gpus=flags.gpus, batch_size=flags.batch_size)
    with Results(flags.output) as results:
        unreadable: list[OSError] = []
        recordings = list(find_recordings(gather_inputs(flags), unreadable.append))
        for error in unreadable:
            say(str(error))
        if not recordings:
            raise Error("found no audio or video files")

        settings = settings_of(flags, pool)
        origins = current_origins(name_once(recordings, known=results.saved), settings)
        if flags.adopt_rows:
            results.adopt(origins)
        plan = plan_run(origins, results.saved, retry_failed=flags.retry_failed)
        if plan.pending:
            carry_out(plan, results, pool, flags)
        results.finish()

        for path in plan.lost:
            say(f"{path} is gone, so its row keeps its earlier settings")
        saved, failures = results.saved, results.failures
        if others := sum(path not in origins and row.origin.settings != settings for path, row in saved.items()):
            say(f"kept {others} rows with other or unknown settings, whose files are not among the inputs")
        say(f"{flags.output} has {len(saved)} rows: {len(plan.pending)} new, {failures} with an error")
        return 1 if failures or unreadable or plan.lost else 0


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
