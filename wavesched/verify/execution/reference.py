"""What the baseline does in one launch, and how far that depends on the schedule."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from wavesched.verify.execution.outcomes import (
    Output,
    differences,
    observations,
    shared_by_waves,
    stored_words,
)
from wavesched.verify.executor.faults import Stop
from wavesched.verify.executor.launch import Launch
from wavesched.verify.executor.machine import Kernel, Run
from wavesched.verify.executor.wave import Schedule, Use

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
    """Two runs that differ in every way are made at once. If they agree, they stand for all."""

    def __init__(self, kernel: Kernel, launch: Launch) -> None:
        self.kernel, self.launch = kernel, launch
        self._runs: dict[Schedule, Run] = {}
        self.schedules = [LATE_BACKWARDS, EARLY]
        if len(launch.waves or range(launch.wave_count(kernel.function.wave_size))) > 1:
            self.schedules.append(LATE_FORWARDS)

    def run(self, schedule: Schedule) -> Run:
        if schedule not in self._runs:
            self._runs[schedule] = self.kernel.run(self.launch, schedule)
        return self._runs[schedule]

    @property
    def stop(self) -> Stop | None:
        return self.run(EARLY).stop or self.run(LATE_BACKWARDS).stop

    @cached_property
    def is_steady(self) -> bool:
        return not self._between(EARLY, LATE_BACKWARDS)

    @cached_property
    def results(self) -> int:
        """How many outputs have a value that can be compared."""
        outputs = stored_words(self.run(EARLY)) | observations(self.run(EARLY)).keys()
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
        for late in (schedule for schedule in self.schedules if schedule.late):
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
