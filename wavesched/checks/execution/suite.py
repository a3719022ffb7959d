"""The launches that test one kernel, with what its baseline does in each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import NamedTuple

from wavesched.checks.execution.coverage import Coverage
from wavesched.checks.execution.findings import loop_fault, race_fault, stop_fault
from wavesched.checks.execution.inputs import UNBOUNDED_WORKGROUP, Inputs, Setting, Stated
from wavesched.checks.execution.rare import RareSearch
from wavesched.checks.execution.reference import Reference
from wavesched.checks.execution.search import LaunchSearch
from wavesched.checks.execution.variations import variations_of
from wavesched.checks.executor.launch import Launch
from wavesched.checks.executor.machine import Kernel
from wavesched.results.verify import KernelFault, LaunchSummary


class Case(NamedTuple):
    reference: Reference
    summary: LaunchSummary
    is_optional: bool = False  # whether it is dropped if the baseline turns out to race in it


class Suite:
    """It keeps the launches in which the baseline finishes, and does not race with itself."""

    def __init__(self, kernel: Kernel, stated: Stated) -> None:
        self.kernel = kernel
        self.inputs = Inputs(kernel, stated)
        self.coverage = Coverage(kernel.code)
        self.launches: list[Case] = []
        self.faults: list[KernelFault] = []  # why nothing can be found the same
        self.notes: list[str] = []
        if self.inputs.cuts_loops:
            self.notes.append("Long loops with constant counts were left after a few trips.")
        self._search = LaunchSearch(kernel, self.inputs, self.coverage)
        self._settings: list[Setting] = []
        stops = []
        for trial in self._search.launches():
            reference, setting = self._reference(trial.setting) if not trial.stop else (None, ())
            if stop := reference.stop if reference else trial.stop:
                stops.append(stop)
            elif reference and not reference.is_steady and reference.race:
                self.faults.append(race_fault(reference, self.inputs.describe))
            elif reference:
                self.launches.append(Case(reference, self.inputs.summary(setting)))
                self._settings.append(setting)
        if stops and not self.launches:
            self.faults.append(stop_fault(stops[0], in_baseline=True))
        has_results = any(case.reference.results for case in self.launches)
        if not self.faults and self.coverage.has_stores and not has_results:
            message = "no arguments were found with which the baseline stores a defined result"
            self.faults.append(KernelFault(kind="coverage", message=message, in_baseline=True))

    @cached_property
    def variations(self) -> list[Case]:
        if self.faults:
            return []
        cases, original = [], self.launches[0].reference
        for setting, reference in variations_of(self._settings[0], original, self.inputs):
            summary = self.inputs.summary(setting)
            summary.workgroups = list(reference.launch.workgroups)
            summary.variation = reference.launch.stress and reference.launch.stress.value
            cases.append(Case(reference, summary, is_optional=True))
        return cases

    @cached_property
    def further_launches(self) -> list[Case]:
        """Those with unusual arguments, for the code that the others miss."""
        if self.faults:
            return []
        runs = (case.reference.first for case in [*self.launches, *self.variations])
        visited, cases = {number for run in runs for number in run.visits}, []
        for trial in RareSearch(self._search, self._settings[0][0], visited).launches():
            reference = Reference(self.kernel, self._in_full(trial.setting, trial.waves))
            if not reference.stop and (reference.is_steady or not reference.race):
                cases.append(Case(reference, self.inputs.summary(trial.setting), is_optional=True))
        return cases

    def obstacles(self) -> Iterator[KernelFault]:
        yield from self.faults
        if self._untested_loops(self.launches):
            yield from self._untested_loops([*self.launches, *self.further_launches])

    def _untested_loops(self, cases: list[Case]) -> list[KernelFault]:
        runs = filter(self.coverage.has_results, (case.reference.first for case in cases))
        visited = {number for run in runs for number in run.visits}
        return [loop_fault(*loop) for loop in self.coverage.untested_loops(visited, None)]

    def _in_full(self, setting: Setting, waves: tuple[int, ...] = ()) -> Launch:
        """Of waves that never meet, the first and the last stand for all but `waves`."""
        launch = replace(self.inputs.launch(setting), workgroups=self.inputs.workgroups(setting))
        count = launch.wave_count(self.kernel.function.wave_size)
        if count > 2 and not self.kernel.code.has_meeting_waves:
            return replace(launch, waves=tuple(sorted({0, count - 1, *waves})))
        return launch

    def _reference(self, setting: Setting) -> tuple[Reference, Setting]:
        """A kernel that states no workgroup size may be meant for a smaller one."""
        function = self.kernel.function
        is_stated = self.inputs.stated.workgroup_size or ".reqd_workgroup_size" in function.metadata
        is_open = not is_stated and prod(setting[0]) == UNBOUNDED_WORKGROUP
        smaller = [256, function.wave_size] if is_open else []
        while True:
            reference = Reference(self.kernel, self._in_full(setting))
            if not smaller or not (reference.stop or reference.depends_on_order):
                return reference, setting
            self.notes.append(f"The baseline fails or races with {prod(setting[0])} threads.")
            setting = ((smaller.pop(0), 1, 1), *setting[1:])
