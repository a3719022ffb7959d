"""Runs other code through a baseline's launches, and judges what it does."""

from collections.abc import Iterator

from wavesched.checks.execution.coverage import Coverage
from wavesched.checks.execution.findings import (
    crossed_lanes_fault,
    difference_fault,
    loop_fault,
    race_fault,
    stop_fault,
)
from wavesched.checks.execution.outcomes import (
    differences,
    loaded_words,
    read_across_lanes,
    unordered,
)
from wavesched.checks.execution.reference import Reference
from wavesched.checks.execution.suite import Case, Suite
from wavesched.checks.executor.faults import NotUnderstood
from wavesched.checks.executor.machine import Kernel, Run
from wavesched.checks.executor.probes import is_probe
from wavesched.checks.executor.wave import Schedule
from wavesched.ir.code import Op
from wavesched.results.verify import KernelFault, KernelVerdict, LaunchSummary

_SLACK = 4  # how many times the baseline's instructions a run may take before it counts as hung
_LEAST_LIMIT = 10_000


class Comparison:
    def __init__(self, suite: Suite, kernel: Kernel) -> None:
        self.suite, self.kernel = suite, kernel
        self.result = KernelVerdict(name=kernel.function.name, verdict="same", notes=suite.notes)
        self.visited: set[int] = set()
        self.visited_with_results: set[int] = set()
        self.visited_by_baseline: set[int] = set()
        # A code object has lost its comments, so probes count only if both have them.
        self.has_probes = all(
            any(is_probe(op) for segment in each.code.segments for op in segment.ops)
            for each in (kernel, suite.kernel)
        )

    def verdict(self) -> KernelVerdict:
        result, baseline = self.result, self.suite.kernel.code.image.program
        coverage = Coverage(self.kernel.code)
        for case in self._cases(coverage):
            if not self._passes(case):
                break
        if self.suite.inputs.cuts_loops:
            self._allow_for_shortcuts()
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

    def unrun(self) -> set[Op]:
        """After the verdict: the instructions of both versions that no compared run has tested."""
        versions = (self.suite.kernel, self.visited_by_baseline), (self.kernel, self.visited)
        return {
            op
            for kernel, visited in versions
            for segment in kernel.code.segments
            if segment.number not in visited
            for op in segment.ops
        }

    def _cases(self, coverage: Coverage) -> Iterator[Case]:
        """Each kind is worked out only if the code has passed those before it."""
        yield from self.suite.launches
        yield from self.suite.variations
        if coverage.missed(self.visited):
            yield from self.suite.further_launches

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

    def _passes(self, case: Case) -> bool:
        result, reference = self.result, case.reference
        summary = case.summary.model_copy(update={"words_compared": reference.results})
        limit = _SLACK * reference.first.instructions + _LEAST_LIMIT
        runs = []
        for schedule in reference.schedules:
            runs.append(run := self.kernel.run(reference.launch, schedule, limit=limit))
            result.instructions_run += run.instructions
            if self._finishes(run, reference) and (
                race := self._compare_results(reference, schedule, run, summary)
            ):
                if case.is_optional:  # it shows nothing, and takes nothing from the others
                    return True
                result.doubt(race)
            if result.verdict != "same":
                break
        if (
            case.is_optional
            and result.verdict == "same"
            and not _shows_something(reference, runs[0])
        ):
            return True
        result.launches.append(summary)
        self.visited_by_baseline |= reference.first.visits.keys()
        for run in runs:
            self.visited |= run.visits.keys()
            if self.suite.coverage.has_results(run):
                self.visited_with_results |= run.visits.keys()
        return result.verdict == "same"

    def _finishes(self, run: Run, reference: Reference) -> bool:
        """Whether the run came to its end. Its faults are entered either way."""
        result = self.result
        if run.stop:
            judge = result.doubt if isinstance(run.stop, NotUnderstood) else result.reject
            judge(stop_fault(run.stop, in_baseline=False))
        for key, fault in () if run.stop else run.record.faults.items():
            if key not in reference.first.record.faults:
                result.reject(stop_fault(fault, in_baseline=False))
        return not run.stop

    def _compare_results(
        self, reference: Reference, schedule: Schedule, run: Run, summary: LaunchSummary
    ) -> KernelFault | None:
        """Reject a difference, or return the race in the baseline that keeps it from counting."""
        result, describe = self.result, self.suite.inputs.describe
        if reference.is_steady and not differences(run, reference.first, self.has_probes):
            return None
        # The baseline may be less steady than its runs showed, so like is compared with like.
        expected = reference.run(schedule)
        outputs = differences(run, expected, self.has_probes)
        if undefined := reference.undefined:
            result.notes.append("Results that the baseline leaves undefined were not compared.")
        if contested := unordered(expected, outputs - undefined):
            result.notes.append(
                "Words that several lanes store in no fixed order were not compared."
            )
        if not (outputs := outputs - undefined - contested):
            summary.words_compared = max(0, reference.results - len(contested))
            return crossed_lanes_fault(None) if contested and not summary.words_compared else None
        if reference.race:
            return race_fault(reference, describe)
        if load := read_across_lanes(expected):
            return crossed_lanes_fault(load.op)
        wrong = self.kernel, schedule, run
        result.reject(difference_fault(wrong, reference, schedule, outputs, describe))
        return None


def _shows_something(reference: Reference, run: Run) -> bool:
    """A run that stores nothing counts only if it also loads from where the baseline does."""
    return bool(reference.results) or loaded_words(run) == loaded_words(reference.first)
