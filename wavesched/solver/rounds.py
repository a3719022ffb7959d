"""Shares a time limit and the cores between searches, by what each may still gain."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from wavesched.clock import Deadline, core_count


class Improvable(Protocol):
    rounds: int

    @property
    def promise(self) -> float:
        """What another round may gain for its cost; 0 when there is nothing left to do."""

    def step(self, deadline: Deadline, workers: int) -> None: ...


def run_rounds(
    searches: Sequence[Improvable],
    deadline: Deadline,
    *,
    most_rounds: int | None = None,
    cores: int | None = None,
    progress: Callable[[], None] = lambda: None,
) -> None:
    """Step the most promising search, on each core, until all are done or time is up.

    With `most_rounds`, CP-SAT keeps to one worker, which makes it repeatable.
    """
    idle, lock = [search for search in searches if search.promise], threading.Lock()
    threads = cores or core_count()

    def is_open(search: Improvable) -> bool:
        return search.promise > 0 and (most_rounds is None or search.rounds < most_rounds)

    def work() -> None:
        while not deadline.passed:
            with lock:
                idle[:] = filter(is_open, idle)
                if not idle:
                    return
                idle.remove(search := max(idle, key=lambda candidate: candidate.promise))
                sharing = threads if len(idle) >= threads else max(1, sum(map(is_open, searches)))
            search.step(deadline, 1 if most_rounds else max(1, threads // sharing))
            with lock:
                idle.append(search)
                progress()

    with ThreadPoolExecutor(threads) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(min(threads, len(idle)))]:
                worker.result()
        except BaseException:
            deadline.cancelled.set()
            raise
