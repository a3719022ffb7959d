"""The launches that test one kernel, with what its baseline does in each."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from wavesched.results.verify import KernelFault, LaunchSummary
from wavesched.verify.execution.coverage import Coverage
from wavesched.verify.execution.findings import loop_fault, race_fault, stop_fault
from wavesched.verify.execution.inputs import UNBOUNDED_WORKGROUP, Inputs, Setting, Stated
from wavesched.verify.execution.reference import EARLY, Reference
from wavesched.verify.execution.search import LaunchSearch
from wavesched.verify.executor.machine import Kernel


class Suite:
    """It keeps the launches in which the baseline finishes, and does not race with itself."""

    def __init__(self, kernel: Kernel, stated: Stated) -> None:
        self.kernel = kernel
        self.inputs = Inputs(kernel, stated)
        self.coverage = Coverage(kernel.code)
        self.launches: list[tuple[Reference, LaunchSummary]] = []
        self.faults: list[KernelFault] = []  # why nothing can be found the same
        self.notes: list[str] = []
        if self.inputs.cuts_loops:
            self.notes.append("Long loops with constant counts were left after a few trips.")
        stops = []
        for trial in LaunchSearch(kernel, self.inputs, self.coverage).launches():
            reference, setting = self._reference(trial.setting) if not trial.stop else (None, ())
            if stop := reference.stop if reference else trial.stop:
                stops.append(stop)
            elif reference and not reference.is_steady and reference.race:
                self.faults.append(race_fault(reference, self.inputs.describe))
            elif reference:
                self.launches.append((reference, self.inputs.summary(setting)))
        if stops and not self.launches:
            self.faults.append(stop_fault(stops[0], in_baseline=True))
        has_results = any(reference.results for reference, _ in self.launches)
        if not self.faults and self.coverage.has_stores and not has_results:
            message = "no arguments were found with which the baseline stores a defined result"
            self.faults.append(KernelFault(kind="coverage", message=message, in_baseline=True))

    def obstacles(self) -> Iterator[KernelFault]:
        yield from self.faults
        runs = (reference.run(EARLY) for reference, _ in self.launches)
        visited = {
            number for run in runs if self.coverage.has_results(run) for number in run.visits
        }
        yield from (loop_fault(*loop) for loop in self.coverage.untested_loops(visited, None))

    def _reference(self, setting: Setting) -> tuple[Reference, Setting]:
        """A kernel that states no workgroup size may be meant for a smaller one."""
        function = self.kernel.function
        is_stated = self.inputs.stated.workgroup_size or ".reqd_workgroup_size" in function.metadata
        is_open = not is_stated and prod(setting[0]) == UNBOUNDED_WORKGROUP
        smaller = [256, function.wave_size] if is_open else []
        while True:
            launch = replace(
                self.inputs.launch(setting), workgroups=self.inputs.workgroups(setting)
            )
            if (
                count := launch.wave_count(function.wave_size)
            ) > 2 and not self.kernel.code.has_meeting_waves:
                launch = replace(launch, waves=(0, count - 1))  # these stand for all
            reference = Reference(self.kernel, launch)
            if not smaller or not (reference.stop or reference.depends_on_order):
                return reference, setting
            self.notes.append(f"The baseline fails or races with {prod(setting[0])} threads.")
            setting = ((smaller.pop(0), 1, 1), *setting[1:])
