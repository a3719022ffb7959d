"""What the baseline does in one launch, and how far that depends on the schedule."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from wavesched.checks.execution.outcomes import (
    Output,
    differences,
    observations,
    shared_by_waves,
    stored_words,
)
from wavesched.checks.executor.faults import Stop
from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import MOST_INSTRUCTIONS, Kernel, Run
from wavesched.checks.executor.wave import Schedule, Use

EARLY = Schedule(late=False, backwards=False, seed=0)
LATE_BACKWARDS = Schedule(late=True, backwards=True, seed=1)
LATE_FORWARDS = Schedule(late=True, backwards=False, seed=2)


class Race(NamedTuple):
    """Two schedules that differ in one way, and the outputs on which they disagree."""

    one: Schedule
    other: Schedule
    outputs: set[Output]
    cause: str


class Reference:
    """The baseline's runs of one launch, each made when it is first needed.

    Other code runs under `schedules`. The first two differ in every way, so if the baseline gives
    the same results under both, they stand for all.
    """

    def __init__(
        self,
        kernel: Kernel,
        launch: Launch,
        only: Schedule | None = None,
        limit: int = MOST_INSTRUCTIONS,
    ) -> None:
        self.kernel, self.launch, self.limit = kernel, launch, limit
        self._runs: dict[Schedule, Run] = {}
        self.schedules = [only] if only else [LATE_BACKWARDS, EARLY]
        count = launch.wave_count(kernel.function.wave_size)
        if not only and count > 1 and kernel.code.has_meeting_waves:
            self.schedules.append(LATE_FORWARDS)

    def run(self, schedule: Schedule) -> Run:
        if schedule not in self._runs:
            self._runs[schedule] = self.kernel.run(self.launch, schedule, limit=self.limit)
        return self._runs[schedule]

    @property
    def first(self) -> Run:
        return self.run(self.schedules[0])

    @property
    def stop(self) -> Stop | None:
        return next(filter(None, (self.run(one).stop for one in self.schedules[1::-1])), None)

    @cached_property
    def is_steady(self) -> bool:
        return not any(differences(self.first, self.run(one)) for one in self.schedules[1:2])

    @cached_property
    def results(self) -> int:
        """How many outputs have a value that can be compared."""
        outputs = stored_words(self.first) | observations(self.first).keys()
        return len(outputs if self.is_steady else outputs - self.undefined)

    def _between(self, first: Schedule, second: Schedule) -> set[Output]:
        return differences(self.run(first), self.run(second))

    @cached_property
    def undefined(self) -> set[Output]:
        """The outputs that depend on registers or scratch that nothing wrote."""
        others = (
            replace(EARLY, seed=schedule.seed) for schedule in (LATE_BACKWARDS, LATE_FORWARDS)
        )
        return set().union(*(self._between(EARLY, other) for other in others))

    @cached_property
    def race(self) -> Race | None:
        for late in (LATE_BACKWARDS, LATE_FORWARDS):
            early = replace(late, late=False)
            if outputs := self._between(late, early) - self.undefined:
                return Race(late, early, outputs, "when its accesses land")
        return self._order_race

    @property
    def depends_on_order(self) -> bool:
        return not self.is_steady and self._order_race is not None

    @cached_property
    def _order_race(self) -> Race | None:
        """Atomics, and stores of several waves to one place, depend on the order by design."""
        backwards = replace(LATE_BACKWARDS, late=False)
        forwards = replace(backwards, backwards=False)
        run = self.run(EARLY)
        if run.record.has_lds_atomics or any(a.use is Use.ATOMIC for a in run.record.accesses):
            return None
        outputs = self._between(forwards, backwards) - self.undefined
        outputs -= shared_by_waves(run, outputs)
        return Race(backwards, forwards, outputs, "the order of its waves") if outputs else None
