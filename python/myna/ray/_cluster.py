"""The command's dealings with a cluster."""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
import ray
from ray.data import DataContext, Dataset
from ray.exceptions import RayError, RayTaskError

from myna import ArgumentError, Error
from myna.ray._pool import Pool, actors_that_fit
from myna.ray._results import Row


def run_stage(
    stage: Callable[[Dataset, Pool], Dataset], paths: Sequence[str], pool: Pool, address: str
) -> Iterator[list[Row]]:
    """Gives each batch as soon as it is done."""
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except ValueError as error:
        raise ArgumentError(str(error)) from None
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    context = DataContext.get_current()
    context.enable_progress_bars = False
    context.raise_original_map_exception = True
    context.execution_no_progress_timeout_s = -1  # A batch of long recordings takes more than Ray's 30 minutes.

    actors = min(pool.actors or count_places(pool), len(paths))
    batch_size = min(pool.batch_size, len(paths) // actors)  # Smaller if there are too few files to go round.
    # A block is Ray's unit of work, and it joins any that are short of a batch. So only the last may be.
    blocks = [pa.table({"path": paths[at : at + batch_size]}) for at in range(0, len(paths), batch_size)]
    dataset = stage(ray.data.from_blocks(blocks), dataclasses.replace(pool, actors=actors, batch_size=batch_size))
    try:
        # Prefetching would hold a batch back until the next is done.
        for batch in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield batch.to_pylist()
    except RayError as error:
        raise unwrap(error) from None


def count_places(pool: Pool) -> int:
    places = sum(actors_that_fit(pool, node["Resources"]) for node in ray.nodes() if node["Alive"])
    if places == 0:
        raise Error(f"no node has {pool.cpus} CPUs and {pool.gpus:g} GPUs; with --actors the command waits for one")
    return places


def unwrap(error: BaseException) -> Error:
    """Without the tracebacks that Ray wraps a worker's error in."""
    while isinstance(error, RayTaskError):
        error = error.cause
    return error if isinstance(error, Error) else Error(f"{type(error).__name__}: {error}")
