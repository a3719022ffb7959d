"""Runs a kernel beside its baseline, and says whether they leave the same memory.

This is a test and not a proof: it says nothing of arguments or code that did not run.
"""

from dataclasses import replace
from functools import cached_property
from math import prod

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.opcodes import DS, Kind
from wavesched.ir.program import Program
from wavesched.results.verify import KernelFault, KernelVerdict, LaunchSummary
from wavesched.verify.execution.coverage import Coverage
from wavesched.verify.execution.findings import difference_fault, place_of, quoted, stop_fault
from wavesched.verify.execution.inputs import UNBOUNDED_WORKGROUP, Inputs, Setting, Stated
from wavesched.verify.execution.outcomes import (
    differences,
    read_across_lanes,
    stored_words,
    unordered,
)
from wavesched.verify.execution.reference import EARLY, LATE_BACKWARDS, Reference
from wavesched.verify.execution.search import Search
from wavesched.verify.execution.usage import usage_of
from wavesched.verify.executor.faults import Fault, OutOfWork
from wavesched.verify.executor.machine import Kernel, Run
from wavesched.verify.executor.probes import is_probe
from wavesched.verify.executor.wave import Schedule

__all__ = ["Baseline", "Stated", "compare_kernels"]

_SLACK = 4  # how many times the baseline's instructions a run may take before it counts as hung


def compare_kernels(
    baseline: Program, other: Program, name: str, machine: Machine, stated: Stated | None = None
) -> KernelVerdict:
    """Run the kernel `name` of both programs. To judge several programs, keep one `Baseline`."""
    return Baseline(baseline, name, machine, stated).compare(other)


class Baseline:
    """A kernel with the launches found for it and its results, all worked out at first need."""

    def __init__(
        self, program: Program, name: str, machine: Machine, stated: Stated | None = None
    ) -> None:
        self.program, self.name, self.machine = program, name, machine
        self.stated = stated or Stated()
        self.notes: list[str] = []
        self.faults: list[KernelFault] = []  # why some launch is of no use

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(self.program, self.name, self.machine)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.kernel.function, usage_of(self.kernel.function), self.stated)

    @cached_property
    def references(self) -> list[tuple[Reference, LaunchSummary]]:
        """The launches in which the baseline finishes, and does not race with itself."""
        found, stops = [], []
        for trial in Search(self.kernel, self.inputs).launches():
            if trial.stop:
                stops.append(trial.stop)
                continue
            reference, setting = self._reference(trial.setting)
            if reference.stop:
                stops.append(reference.stop)
            elif not reference.is_steady and (race := self.race_in(reference)):
                self.faults.append(race)
            else:
                found.append((reference, self.inputs.summary(setting)))
        if stops and not found:
            self.faults.append(stop_fault(stops[0], in_baseline=True))
        return found

    def _reference(self, setting: Setting) -> tuple[Reference, Setting]:
        """A kernel that states no workgroup size may be written for any, so smaller ones are tried."""
        metadata, wave_size = self.kernel.function.metadata, self.kernel.function.wave_size
        is_stated = self.stated.workgroup_size or ".reqd_workgroup_size" in metadata
        is_open = not is_stated and prod(setting[0]) == UNBOUNDED_WORKGROUP
        sizes = [(256, 1, 1), (wave_size, 1, 1)] if is_open else []
        while True:
            launch = self.inputs.launch(setting)
            if (count := launch.wave_count(wave_size)) > 2 and not self._waves_meet:
                launch = replace(launch, waves=(0, count - 1))
            reference = Reference(self.kernel, launch)
            if not sizes or not (
                reference.stop or (not reference.is_steady and reference.by_order)
            ):
                return reference, setting
            setting = (sizes.pop(0), *setting[1:])
            self.notes.append(
                f"The baseline fails or races with {prod(launch.workgroup_size)} threads."
            )

    @cached_property
    def _waves_meet(self) -> bool:
        """If they do not, the first and the last wave stand for all."""
        return any(
            (op.kind in DS and op.kind is not Kind.DS_PERMUTE)
            or op.mnemonic.startswith(("s_barrier", "s_sleep"))
            for function in self.kernel.code.functions
            for op in function.ops()
        )

    def race_in(self, reference: Reference) -> KernelFault | None:
        for outputs, schedule, cause in (
            (reference.by_timing, LATE_BACKWARDS, "when its accesses land"),
            (reference.by_order, replace(LATE_BACKWARDS, late=False), "the order of its waves"),
        ):
            if outputs:
                right = (
                    replace(schedule, late=False)
                    if schedule.late
                    else replace(schedule, backwards=False)
                )
                if not differences(reference.run(schedule), reference.run(right)) & outputs:
                    schedule = reference.schedules[-1]
                    right = replace(schedule, late=False)
                outputs = outputs & differences(reference.run(schedule), reference.run(right))
                wrong = self.kernel, schedule, reference.run(schedule)
                fault = difference_fault(wrong, reference, right, outputs, self.inputs.describe)
                message = f"the baseline races with itself, depending on {cause}: {fault.message}"
                return fault.model_copy(
                    update={"kind": "race", "message": message, "in_baseline": True}
                )
        return None

    def compare(self, other: Program) -> KernelVerdict:
        for program, which in ((self.program, "the baseline"), (other, "the other code")):
            if program.function(self.name).descriptor is None:
                message = f"{which} has no kernel descriptor, so it cannot be launched"
                fault = KernelFault(
                    kind="launch", message=message, in_baseline=program is not other
                )
                return KernelVerdict(name=self.name, verdict="unverified", faults=[fault])
        return _Comparison(self, Kernel(other, self.name, self.machine)).verdict()


class _Comparison:
    def __init__(self, baseline: Baseline, kernel: Kernel) -> None:
        self.baseline, self.kernel = baseline, kernel
        self.result = KernelVerdict(name=baseline.name, verdict="same")
        self.visited: set[int] = set()
        # A code object has lost its comments, so probes count only if both have them.
        self.has_probes = all(
            any(is_probe(op) for segment in each.code.segments for op in segment.ops)
            for each in (kernel, baseline.kernel)
        )

    def verdict(self) -> KernelVerdict:
        result, baseline = self.result, self.baseline
        for reference, summary in baseline.references:
            result.launches.append(summary.model_copy())
            if not all(self._agrees(reference, schedule) for schedule in reference.schedules):
                break
        coverage = Coverage(self.kernel.code)
        result.coverage = round(coverage.share(self.visited), 4)
        result.notes = list(dict.fromkeys([*baseline.notes, *result.notes]))
        result.untested = coverage.untested(self.visited, baseline.program)
        for fault in baseline.faults:
            self.result.doubt(fault)
        if result.verdict == "same":
            self._check_that_enough_ran(coverage)
        return result

    def _agrees(self, reference: Reference, schedule: Schedule) -> bool:
        limit = _SLACK * reference.run(EARLY).instructions + 10_000
        run = self.kernel.run(reference.launch, schedule, limit=limit)
        self.visited |= run.visits.keys()
        self.result.instructions_run += run.instructions
        if run.stop:
            fault = stop_fault(run.stop, in_baseline=False)
            (self.result.reject if isinstance(run.stop, Fault | OutOfWork) else self.result.doubt)(fault)
            return False
        tolerated = reference.run(LATE_BACKWARDS).record.faults
        for key, found in run.record.faults.items():
            if key not in tolerated:
                self.result.reject(stop_fault(found, in_baseline=False))
        self._compare_results(reference, schedule, run)
        return self.result.verdict == "same"

    def _compare_results(self, reference: Reference, schedule: Schedule, run: Run) -> None:
        result, expected = self.result, reference.expected(schedule)
        outputs = differences(run, expected, self.has_probes)
        open_outputs = set() if reference.is_steady else set(reference.undefined)
        if outputs - open_outputs:  # the baseline may be less steady than two runs showed
            expected = reference.run(schedule)
            outputs = differences(run, expected, self.has_probes)
            open_outputs = reference.undefined | unordered(expected, outputs)
        if schedule is LATE_BACKWARDS:
            compared = len(stored_words(expected) - open_outputs)
            result.launches[-1].words_compared = compared + self.has_probes * len(
                expected.record.observed
            )
        if open_outputs:
            result.notes.append("Results that the baseline leaves undefined were not compared.")
        if not (outputs := outputs - open_outputs):
            return
        if race := self.baseline.race_in(reference):
            self.result.doubt(race)
        elif load := read_across_lanes(expected):
            message = (
                f"the baseline races with itself: {quoted(load.op)} reads what another lane stores, "
                "and the results differ; other arguments may keep the lanes apart"
            )
            place = place_of(load.op)
            self.result.doubt(
                KernelFault(kind="race", message=message, in_baseline=True, instruction=place)
            )
        else:
            wrong, describe = (self.kernel, schedule, run), self.baseline.inputs.describe
            self.result.reject(difference_fault(wrong, reference, schedule, outputs, describe))

    def _check_that_enough_ran(self, coverage: Coverage) -> None:
        for function, header in coverage.untested_loops(self.visited, self.baseline.program):
            message = (
                f"no arguments were found that run the changed loop {header.name} of {function}"
            )
            place = place_of(header.ops[0]) if header.ops else None
            self.result.doubt(KernelFault(kind="coverage", message=message, instruction=place))
        stores = (op for segment in coverage.segments for op in segment.ops if _is_store(op))
        if not any(launch.words_compared for launch in self.result.launches) and any(stores):
            message = "no arguments were found with which the baseline stores a defined result"
            self.result.doubt(KernelFault(kind="coverage", message=message, in_baseline=True))


def _is_store(op: Op) -> bool:
    """A buffer store without a vector address is taken for a spill."""
    is_private = op.mnemonic.startswith("scratch_") or (
        op.mnemonic.startswith("buffer_") and "off" in op.operands
    )
    return op.kind in (Kind.VMEM_WRITE, Kind.VMEM_ATOMIC) and not is_private
