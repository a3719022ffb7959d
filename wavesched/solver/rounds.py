"""Shares a budget of work between searches, by what each may still gain.

Searches advance in batches. Each batch is chosen while no search is running, so the number of
cores and their load decide how long it takes, but not what is done.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from wavesched.clock import Deadline, core_count

BATCH_SPREAD = 4  # a batch takes the searches whose promise is within this factor of the best


class Improvable(Protocol):
    """A search that shares no state with the others. Work is in the units of `clock.Budget`."""

    rounds: int

    @property
    def promise(self) -> float:
        """What another round may gain for its cost; 0 when there is nothing left to do."""

    @property
    def next_work(self) -> float:
        """About how much work the next round will take."""

    def step(self, deadline: Deadline) -> float:
        """Run one round, and return the work that it took."""


def run_rounds(
    searches: Sequence[Improvable],
    deadline: Deadline,
    *,
    work: float = math.inf,
    most_rounds: int | None = None,
    cores: int | None = None,
    progress: Callable[[], None] = lambda: None,
) -> float:
    """Step the most promising searches until all are done or `work` is spent. Returns the work."""

    def step(search: Improvable) -> float:
        return 0 if deadline.passed else search.step(deadline)

    spent = 0.0
    with ThreadPoolExecutor(cores or core_count()) as pool:
        try:
            while (
                batch := _next_batch(searches, work - spent, most_rounds)
            ) and not deadline.passed:
                spent += sum(pool.map(step, batch))
                progress()
        except BaseException:
            deadline.cancelled.set()
            raise
    return spent


def _next_batch(
    searches: Sequence[Improvable], work: float, most_rounds: int | None
) -> list[Improvable]:
    """A round is granted if at least half of it is paid for, so on average the budget is met."""
    unfinished = [
        search
        for search in searches
        if search.promise > 0 and (most_rounds is None or search.rounds < most_rounds)
    ]
    batch: list[Improvable] = []
    for search in sorted(unfinished, key=lambda search: -search.promise):
        if batch and search.promise * BATCH_SPREAD < batch[0].promise:
            break
        if search.next_work < 2 * work:
            batch.append(search)
            work -= search.next_work
    # The longest rounds start first, so that the cores finish together.
    return sorted(batch, key=lambda search: -search.next_work)
