"""Finds the rows that kill their actor.

Ray restarts a dead actor and gives it the same rows again, without limit. So actors note in a ledger what they are
working on. Rows that an actor died over are then tried one at a time, and a row that goes on killing is given up.
"""

from collections import Counter
from collections.abc import Sequence

MAX_DEATHS = 3  # Machines also fail for reasons of their own.


class Ledger:
    """Lives on the driver's node. `actor` is Ray's ID, which outlasts restarts, and a key stands for a row."""

    def __init__(self) -> None:
        self._running: dict[str, set[str]] = {}
        self._deaths: Counter[str] = Counter()

    def note_start(self, actor: str) -> None:
        """Whatever the actor was working on before this start, it died over."""
        keys = self._running.pop(actor, set())
        for key in keys:
            # A death in company only casts suspicion, however often: many batches may hold the same text.
            if len(keys) == 1 or key not in self._deaths:
                self._deaths[key] += 1

    def note_work(self, actor: str, keys: Sequence[str]) -> None:
        self._running[actor] = set(keys)

    def count_deaths(self, keys: Sequence[str]) -> list[int]:
        return [self._deaths[key] for key in keys]


def plan_groups(deaths: Sequence[int]) -> list[list[int]]:
    """The indices of the rows to run together. Suspects go first, so that the next death loses the least work."""
    suspects = [[index] for index, count in enumerate(deaths) if 0 < count < MAX_DEATHS]
    others = [index for index, count in enumerate(deaths) if count == 0]
    return [*suspects, others] if others else suspects
