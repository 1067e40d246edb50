"""Decides which recordings a run transcribes: a row counts as done only for the same file and the same settings."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from myna.ray._inputs import path_from_text, path_to_text


class Origin(NamedTuple):
    """What a row was made from. The fields are columns of the output, and both are null in older outputs."""

    stamp: str | None  # Also null if the file could not be seen.
    settings: str | None


class SavedRow(NamedTuple):
    origin: Origin
    failed: bool


@dataclass
class Plan:
    pending: dict[str, Origin] = field(default_factory=dict)  # By path, the origin that its new row will have.
    stale: int = 0  # How many of the pending paths have a row for another version of the file, or other settings.
    unknown: int = 0  # How many of them have a row that does not say what it was made from.
    lost: list[str] = field(default_factory=list)  # Their rows have other settings, but the files are gone.


def stamp_of(path: Path) -> str | None:
    """The size and the modification time in nanoseconds. It is text because many JSON tools round large integers."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_size}:{status.st_mtime_ns}"


def deciding_files(model: Path) -> list[Path]:
    """The files of a model that decide its results. PyTorch's weights are read only for lack of safetensors."""
    if not model.is_dir():
        return [model]
    weights = list(model.glob("*.safetensors")) or list(model.glob("pytorch_model*.bin"))
    return sorted([*weights, *model.glob("*.json")])


def describe_settings(model: Path | str | None, options: Mapping[str, object]) -> str:
    """Canonical JSON. It leaves out the options that are None, so that adding an option to Myna outdates no row."""
    settings = {**options, "model": model}
    if isinstance(model, Path):
        stamps = json.dumps([(file.name, stamp_of(file)) for file in deciding_files(model)]).encode()
        settings |= {"model": path_to_text(model), "model_stamp": hashlib.blake2b(stamps, digest_size=8).hexdigest()}
    given = {name: value for name, value in settings.items() if value is not None}
    return json.dumps(given, sort_keys=True)


def current_origins(paths: Iterable[str], settings: str) -> dict[str, Origin]:
    """The stamps are taken before any worker reads the files, so a change during the run outdates the new row."""
    return {path: Origin(stamp_of(path_from_text(path)), settings) for path in paths}


def plan_run(origins: Mapping[str, Origin], saved: Mapping[str, SavedRow], *, retry_failed: bool) -> Plan:
    plan = Plan()
    for path, origin in origins.items():
        row = saved.get(path)
        if row is None or (row.failed and retry_failed):
            plan.pending[path] = origin
        elif origin.stamp is None and not row.failed:
            # Trying a file that is gone would replace its only transcript with an error.
            if row.origin.settings != origin.settings:
                plan.lost.append(path)
        elif row.origin != origin:
            plan.pending[path] = origin
            if row.origin.settings is None:
                plan.unknown += 1
            else:
                plan.stale += 1
    return plan
