"""What the baseline does in one launch, and how far that depends on the schedule."""

from dataclasses import replace
from functools import cached_property

from wavesched.verify.execution.outcomes import Output, differences, shared_by_waves
from wavesched.verify.executor.faults import Stop
from wavesched.verify.executor.launch import Launch
from wavesched.verify.executor.machine import Kernel, Run
from wavesched.verify.executor.wave import Schedule, Use

EARLY = Schedule(late=False, backwards=False, seed=0)
LATE_BACKWARDS = Schedule(late=True, backwards=True, seed=1)
LATE_FORWARDS = Schedule(late=True, backwards=False, seed=2)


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

    def expected(self, schedule: Schedule) -> Run:
        return self.run(EARLY if self.is_steady else schedule)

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
    def by_timing(self) -> set[Output]:
        """The outputs that depend on when accesses land."""
        late = (schedule for schedule in self.schedules if schedule.late)
        found = (self._between(schedule, replace(schedule, late=False)) for schedule in late)
        return set().union(*found) - self.undefined

    @cached_property
    def by_order(self) -> set[Output]:
        """The outputs that depend on the order of the waves in a way that no author intends."""
        forwards = replace(EARLY, seed=LATE_BACKWARDS.seed)
        found = self._between(forwards, replace(forwards, backwards=True)) - self.undefined
        record = self.run(EARLY).record
        if record.has_lds_atomics or any(access.use is Use.ATOMIC for access in record.accesses):
            return set()
        return found - shared_by_waves(self.run(EARLY), found)
