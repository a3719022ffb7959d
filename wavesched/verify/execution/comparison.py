"""Runs other code through a baseline's launches, and judges what it does."""

from wavesched.results.verify import KernelFault, KernelVerdict
from wavesched.verify.execution.coverage import Coverage
from wavesched.verify.execution.findings import (
    crossed_lanes_fault,
    difference_fault,
    loop_fault,
    race_fault,
    stop_fault,
)
from wavesched.verify.execution.outcomes import differences, read_across_lanes, unordered
from wavesched.verify.execution.reference import EARLY, LATE_BACKWARDS, Reference
from wavesched.verify.execution.suite import Suite
from wavesched.verify.executor.faults import NotUnderstood
from wavesched.verify.executor.machine import Kernel, Run
from wavesched.verify.executor.probes import is_probe
from wavesched.verify.executor.wave import Schedule

_SLACK = 4  # how many times the baseline's instructions a run may take before it counts as hung
_LEAST_LIMIT = 10_000


class Comparison:
    def __init__(self, suite: Suite, kernel: Kernel) -> None:
        self.suite, self.kernel = suite, kernel
        self.result = KernelVerdict(name=kernel.function.name, verdict="same", notes=suite.notes)
        self.visited: set[int] = set()
        self.visited_with_results: set[int] = set()
        # A code object has lost its comments, so probes count only if both have them.
        self.has_probes = all(
            any(is_probe(op) for segment in each.code.segments for op in segment.ops)
            for each in (kernel, suite.kernel)
        )

    def verdict(self) -> KernelVerdict:
        result, baseline = self.result, self.suite.kernel.code.image.program
        for reference, summary in self.suite.launches:
            result.launches.append(summary.model_copy(update={"words_compared": reference.results}))
            if not all(self._agrees(reference, schedule) for schedule in reference.schedules):
                break
        if self.suite.inputs.cuts_loops:
            self._allow_for_shortcuts()
        coverage = Coverage(self.kernel.code)
        result.coverage = round(coverage.share(self.visited), 4)
        result.unrun = coverage.untested(self.visited, None)
        result.untested = coverage.untested(self.visited, baseline)
        result.notes = list(dict.fromkeys(result.notes))
        for fault in self.suite.faults:
            result.doubt(fault)
        if result.verdict == "same":
            for loop in coverage.untested_loops(self.visited_with_results, baseline):
                result.doubt(loop_fault(*loop))
        return result

    def _allow_for_shortcuts(self) -> None:
        """Loops that were cut short must have equal counts, and can show no difference for sure."""
        result = self.result
        wanted, found = (each.shortcuts.trip_counts for each in (self.suite.kernel, self.kernel))
        if wanted != found:
            message = f"its loops are too long to run, and their counts are {found}, not {wanted}"
        elif any(fault.kind in ("memory", "operand") for fault in result.faults):
            message = "the results differ, but that may come from cutting its long loops short"
        else:
            return
        result.verdict = "unverified"
        result.faults.insert(0, KernelFault(kind="limit", message=message))

    def _agrees(self, reference: Reference, schedule: Schedule) -> bool:
        result = self.result
        limit = _SLACK * reference.run(EARLY).instructions + _LEAST_LIMIT
        run = self.kernel.run(reference.launch, schedule, limit=limit)
        self.visited |= run.visits.keys()
        if self.suite.coverage.has_results(run):
            self.visited_with_results |= run.visits.keys()
        result.instructions_run += run.instructions
        if run.stop:
            judge = result.doubt if isinstance(run.stop, NotUnderstood) else result.reject
            judge(stop_fault(run.stop, in_baseline=False))
            return False
        tolerated = reference.run(LATE_BACKWARDS).record.faults
        for key, fault in run.record.faults.items():
            if key not in tolerated:
                result.reject(stop_fault(fault, in_baseline=False))
        self._compare_results(reference, schedule, run)
        return result.verdict == "same"

    def _compare_results(self, reference: Reference, schedule: Schedule, run: Run) -> None:
        result, describe = self.result, self.suite.inputs.describe
        if reference.is_steady and not differences(run, reference.run(EARLY), self.has_probes):
            return
        # The baseline may be less steady than two runs showed, so like is compared with like.
        expected = reference.run(schedule)
        outputs = differences(run, expected, self.has_probes)
        if undefined := reference.undefined:
            result.notes.append("Results that the baseline leaves undefined were not compared.")
        if contested := unordered(expected, outputs - undefined):
            result.notes.append(
                "Words that several lanes store in no fixed order were not compared."
            )
        if not (outputs := outputs - undefined - contested):
            result.launches[-1].words_compared = max(0, reference.results - len(contested))
            if contested and not result.launches[-1].words_compared:
                result.doubt(crossed_lanes_fault(None))
        elif reference.race:
            result.doubt(race_fault(reference, describe))
        elif load := read_across_lanes(expected):
            result.doubt(crossed_lanes_fault(load.op))
        else:
            wrong = self.kernel, schedule, run
            result.reject(difference_fault(wrong, reference, schedule, outputs, describe))
