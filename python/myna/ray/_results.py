"""The command's output: a file with one row for each path, which only ever changes whole.

Rows are appended to a journal beside it as they come, and merged into it at the end. A path's latest row replaces its
earlier ones, so a merge can be repeated, and the program may be killed at any moment.
"""

import fcntl
import itertools
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeAlias

from myna import ArgumentError, Error
from myna.ray._resume import Origin, SavedRow

Row: TypeAlias = dict[str, Any]

COLUMNS = frozenset({"path", "text", "language", "duration", "segments", "warnings", "error", *Origin._fields})
COLUMNS_WITHOUT_ORIGIN = COLUMNS - set(Origin._fields)  # Those of older outputs.
ROWS_IN_MEMORY = 256  # Also a row group of Parquet. An hour's transcript with its words is megabytes of objects.


class Results:
    def __init__(self, path: Path) -> None:
        if path.suffix not in FORMATS:
            raise ArgumentError(f"the output must end in {' or '.join(FORMATS)}, unlike {path}")
        self._read, self._write = FORMATS[path.suffix]
        self._path = Path(os.path.realpath(path))
        self._journal_path = self._path.with_name(f"{self._path.name}.journal")
        self._journal = open_locked(self._journal_path)
        try:
            drop_unfinished_line(self._journal)
            self._index_files()
        except BaseException:
            self.close()
            raise

    @property
    def failures(self) -> int:
        return sum(row.failed for row in self.saved.values())

    def add(self, rows: list[Row]) -> None:
        write_json_lines(rows, self._journal)
        flush_to_disk(self._journal)
        self._index(rows)

    def adopt(self, origins: Mapping[str, Origin]) -> None:
        """Gives these origins, by path, to the rows that have none."""
        unknown = (row for row in self._latest_rows() if row["settings"] is None and row["path"] in origins)
        for rows in in_groups(unknown):
            self.add([row | origins[row["path"]]._asdict() for row in rows])

    def finish(self) -> None:
        """Nothing can be added after this."""
        self._index_files()  # Somebody may have moved or edited the output during a long run.
        if self._journal_path.stat().st_size == 0 and self._path.exists():
            return
        draft = self._path.with_name(f"{self._path.name}.draft")
        try:
            with draft.open("wb") as file:
                if self._path.exists():
                    shutil.copymode(self._path, draft)
                self._write(self._latest_rows(), file)
                flush_to_disk(file)
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(self._path.parent)
        self._journal.truncate(0)

    def close(self) -> None:
        with self._journal:
            if self._journal_path.stat().st_size == 0:
                self._journal_path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _latest_rows(self) -> Iterator[Row]:
        return (row for at, row in enumerate(self._all_rows()) if self._latest[row["path"]] == at)

    def _all_rows(self) -> Iterator[Row]:
        for path, read in ((self._path, self._read), (self._journal_path, read_json_lines)):
            try:
                for row in read(path) if path.exists() else ():
                    yield with_all_columns(row)
            except ValueError as error:
                raise Error(f"{path} is not this command's output, or is damaged: {error}") from error

    def _index_files(self) -> None:
        self._latest: dict[str, int] = {}  # By path, the number of its row in `_all_rows`.
        self._count = 0
        self.saved: dict[str, SavedRow] = {}  # By path.
        self._index(self._all_rows())

    def _index(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._latest[row["path"]] = self._count
            self._count += 1
            settings = row["settings"] and sys.intern(row["settings"])  # A million rows share one copy.
            self.saved[row["path"]] = SavedRow(Origin(row["stamp"], settings), failed=row["error"] is not None)


def with_all_columns(row: object) -> Row:
    if isinstance(row, dict) and row.keys() == COLUMNS_WITHOUT_ORIGIN:
        row = row | dict.fromkeys(Origin._fields)
    if (
        not isinstance(row, dict)
        or row.keys() != COLUMNS
        or not isinstance(row["path"], str)
        or not isinstance(row["settings"], str | None)
    ):
        raise ValueError("it has other columns")
    return row


def in_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows = iter(rows)
    while group := list(itertools.islice(rows, ROWS_IN_MEMORY)):
        yield group


def open_locked(path: Path) -> BinaryIO:
    """For appending. The lock ends with the process, however that ends."""
    file = path.open("a+b")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(file.fileno()).st_nlink > 0:  # Or its last owner has just removed it.
            return file
    except BlockingIOError:
        pass
    file.close()
    raise Error(f"another run is writing {path}")


def drop_unfinished_line(file: BinaryIO) -> None:
    file.seek(0)
    file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))


def flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_json_lines(path: Path) -> Iterator[Row]:
    with path.open("rb") as file:
        yield from (json.loads(line) for line in file if line.strip())


def write_json_lines(rows: Iterable[Row], file: BinaryIO) -> None:
    file.writelines(json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows)


def read_parquet(path: Path) -> Iterator[Row]:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        for batch in pq.ParquetFile(file).iter_batches(ROWS_IN_MEMORY):
            yield from batch.to_pylist()


def write_parquet(rows: Iterable[Row], file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from myna.ray._schema import RESULTS

    with pq.ParquetWriter(file, RESULTS) as writer:
        for group in in_groups(rows):
            writer.write_table(pa.Table.from_pylist(group, RESULTS))


FORMATS = {".jsonl": (read_json_lines, write_json_lines), ".parquet": (read_parquet, write_parquet)}
