"""Finding the recordings that folders and manifests name, by the rules of `myna transcribe`."""

import codecs
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote_to_bytes

from myna import Error, _native

MAX_MANIFEST_BYTES = 256 << 20

# Only for searching folders. A file that is named is opened whatever it is called.
MEDIA_EXTENSIONS = frozenset(_native.media_extensions())


def path_to_text(path: Path) -> str:
    """JSON and Arrow hold only Unicode, so an absolute path that is not UTF-8 becomes a file: URL."""
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        return path.as_uri()


def path_from_text(text: str) -> Path:
    is_url = text.startswith("file:///")
    return Path(os.fsdecode(unquote_to_bytes(text.removeprefix("file://")) if is_url else text.encode()))


def read_manifest(file: BinaryIO) -> list[Path]:
    """A path on each line."""
    contents = file.read(MAX_MANIFEST_BYTES + 1)
    if len(contents) > MAX_MANIFEST_BYTES:
        raise Error(f"the manifest is larger than {MAX_MANIFEST_BYTES >> 20} MiB")
    if b"\0" in contents:
        raise Error("the manifest holds a zero byte; expected UTF-8 text with a path on each line")
    return [Path(os.fsdecode(line)) for line in contents.removeprefix(codecs.BOM_UTF8).splitlines() if line.strip()]


def find_recordings(inputs: Iterable[Path], on_error: Callable[[OSError], object]) -> Iterator[Path]:
    """Absolute paths. Whatever is not a folder counts as a recording, for a worker to judge."""
    for given in inputs:
        path = Path(os.path.realpath(given.parent), given.name) if ".." in given.parts else given.absolute()
        if os.path.isdir(path):  # noqa: PTH112, as Path.is_dir raises for a name that is too long
            yield from search_folder(path, on_error)
        else:
            yield path


def search_folder(root: Path, on_error: Callable[[OSError], object]) -> Iterator[Path]:
    """Links to folders are not followed, so the search ends."""
    for folder, folders, files in os.walk(root, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(folder, name) for name in sorted(files) if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in MEDIA_EXTENSIONS)


def name_once(recordings: Iterable[Path], known: Iterable[str]) -> list[str]:
    """Names each file once, though several ways lead to its folder. One that is `known` by a name keeps that name."""
    real_folder = functools.cache(os.path.realpath)

    def identify(path: Path) -> tuple[str, str]:
        return real_folder(str(path.parent)), path.name

    names = {identify(path_from_text(name)): name for name in known}
    return list(dict.fromkeys(names.setdefault(identify(path), path_to_text(path)) for path in recordings))
