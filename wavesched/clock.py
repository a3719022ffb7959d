"""What a job has to spend: cores, counted work, and time limits that Ctrl-C ends early."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

CORES_VARIABLE = "WAVESCHED_CORES"
MICROSECOND = 60  # the units of work that one core does in about that long
SECOND = 1e6 * MICROSECOND


def core_count() -> int:
    if (given := os.environ.get(CORES_VARIABLE, "")).isdecimal():
        return max(1, int(given))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Stopwatch:
    """The time that limits are measured in."""

    def __init__(self) -> None:
        self._state = (0.0, math.inf)  # the seconds left out so far, and when it was stopped

    def now(self) -> float:
        left_out, stopped_at = self._state
        return min(time.monotonic(), stopped_at) - left_out

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """No time limit is charged for what happens within. One thread at a time may use this."""
        left_out, since = self._state[0], time.monotonic()
        self._state = left_out, since
        try:
            yield
        finally:
            self._state = left_out + time.monotonic() - since, math.inf


_watch = _Stopwatch()
stopped = _watch.stopped


@dataclass(frozen=True)
class Deadline:
    """A moment to stop at. Those that are derived from it share its flags."""

    end: float
    cancelled: threading.Event = field(default_factory=threading.Event)
    was_met: threading.Event = field(default_factory=threading.Event)  # some work stopped at it
    wholes: tuple[threading.Event, ...] = ()  # the `was_met` of each deadline that it is a part of

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(_watch.now() + seconds)

    @classmethod
    def of(cls, limit: "float | Deadline | None") -> "Deadline":
        """With no limit, only Ctrl-C ends the work early."""
        if isinstance(limit, Deadline):
            return limit
        return cls.after(math.inf if limit is None else limit)

    def extended(self, seconds: float) -> "Deadline":
        return replace(self, end=self.end + seconds)

    @property
    def left(self) -> float:
        return 0.0 if self.cancelled.is_set() else max(0.0, self.end - _watch.now())

    @property
    def passed(self) -> bool:
        """Ask only before work that is still to do, since a yes counts as work cut short."""
        if is_over := self.left == 0:
            for flag in self.was_met, *self.wholes:
                flag.set()
        return is_over

    @property
    def cut_short(self) -> bool:
        return self.was_met.is_set()

    def part(self) -> "Deadline":
        """The same moment, for one step of a job: its `cut_short` speaks of that step alone."""
        return replace(self, was_met=threading.Event(), wholes=(self.was_met, *self.wholes))

    def within(self, seconds: float) -> "Deadline":
        """The earlier of this deadline and `seconds` from now."""
        return replace(self, end=min(self.end, _watch.now() + seconds))

    def share(self, fraction: float) -> "Deadline":
        return self.within(self.left * fraction)

    @contextmanager
    def cancel_on_interrupt(self) -> Iterator["Deadline"]:
        """Make the first Ctrl-C end the search with its best so far; a second one aborts."""
        if threading.current_thread() is not threading.main_thread():
            yield self
            return

        def interrupted(*_: object) -> None:
            signal.signal(signal.SIGINT, previous)
            self.cancelled.set()

        previous = signal.getsignal(signal.SIGINT)
        signal.signal(signal.SIGINT, interrupted)
        try:
            yield self
        finally:
            signal.signal(signal.SIGINT, previous)


@dataclass
class Budget:
    """Work that may still be done. It is counted, so it ends at the same point on every run.

    The unit is what simulating one instruction costs. Other work is converted at fixed rates.
    A budget belongs to one thread.
    """

    left: float
    deadline: Deadline
    whole: "Budget | None" = None  # what this is a part of
    spent: float = 0

    @property
    def is_spent(self) -> bool:
        """As with `Deadline.passed`, ask only before work that is still to do."""
        return self.left <= 0 or self.deadline.passed

    def spend(self, work: float) -> None:
        self.left -= work
        self.spent += work
        if self.whole:
            self.whole.spend(work)

    def within(self, work: float) -> "Budget":
        """A part of this budget. What it leaves unspent stays in the whole."""
        return Budget(min(self.left, work), self.deadline, self)

    def share(self, fraction: float) -> "Budget":
        return self.within(self.left * fraction)
