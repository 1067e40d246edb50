"""How many actors a stage has, and how large each is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from myna import ArgumentError, ModelOptions


@dataclass(frozen=True, slots=True, kw_only=True)
class Pool:
    """The actors of a stage. Each loads the model once."""

    actors: int | None = None  # None: Ray starts with one, and adds more while there is work and room.
    cpus: int = 1  # Reserved for each, and its model's threads.
    gpus: float = 0  # Reserved for each: 1, or a fraction to share a GPU. With 0 the model runs on the CPU.
    batch_size: int = 8  # Rows that each works on at once.

    def __post_init__(self) -> None:
        counts = {"cpus": self.cpus, "batch_size": self.batch_size}
        for name, count in (counts if self.actors is None else counts | {"actors": self.actors}).items():
            if not isinstance(count, int) or count < 1:
                raise ArgumentError(f"{name} must be a whole number from 1, not {count!r}")
        if not 0 <= self.gpus <= 1:
            raise ArgumentError(f"gpus must be from 0 to 1, since a model runs on one device, not {self.gpus!r}")


def model_options_for(pool: Pool) -> ModelOptions:
    """Ray shows an actor only the GPU that it reserved."""
    return {"device": "cuda" if pool.gpus else "cpu", "threads": pool.cpus}


def actors_that_fit(pool: Pool, node: Mapping[str, float]) -> int:
    by_cpus = math.floor(node.get("CPU", 0) / pool.cpus)
    return min(by_cpus, int(node.get("GPU", 0)) * math.floor(1 / pool.gpus)) if pool.gpus else by_cpus
