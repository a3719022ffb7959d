"""What is kept of each contest, and the result of the whole module."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from wavesched.results.optimize import FilledSlots, FunctionOutcome, Step
from wavesched.results.score import KernelScore
from wavesched.results.xcnt import KernelOutcome, Method, XcntReport
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest, Remarks
from wavesched.transforms.llvm_options import LLVM_OPTIONS
from wavesched.transforms.reorder.writeback import order_survived
from wavesched.transforms.restart import Restart


@dataclass(frozen=True)
class Finalist:
    outcome: FunctionOutcome
    candidate: Candidate | None = None  # None if the function had no contest
    xcnt: KernelOutcome | None = None
    cycles_if_not_kept: float = 0  # of the fastest candidate, whatever slots it fills


@dataclass(frozen=True)
class FunctionResult:
    name: str
    finalists: list[Finalist]  # the best first
    remarks: Remarks = field(default_factory=Remarks)

    @classmethod
    def kept(cls, name: str, reason: str, skipped: Sequence[str] = ()) -> "FunctionResult":
        outcome = FunctionOutcome(name=name, kept_because=reason)
        return cls(name, [Finalist(outcome)], Remarks(skipped=list(skipped)))

    def at(self, place: int | None) -> Finalist:
        """The finalist of this rank, or the last. None stands for LLVM's own code."""
        if place is not None:
            return self.finalists[min(place, len(self.finalists) - 1)]
        best = self.finalists[0]
        outcome = FunctionOutcome(
            name=self.name,
            kept_because=best.outcome.kept_because,
            candidates=best.outcome.candidates,
        )
        baseline = best.candidate and best.candidate.lineage[0]
        return Finalist(outcome, baseline, None, best.cycles_if_not_kept)


def result_of(contest: Contest, winners: Sequence[Candidate]) -> FunctionResult:
    """All that is needed of a contest, so that its other candidates can be freed."""
    if not contest.fits(winners[0]):
        waves = contest.context.min_occupancy
        contest.remarks.warnings.append(f"found no way to reach {waves} waves without more scratch")
    return FunctionResult(
        contest.name, [_finalist(contest, one) for one in winners], contest.remarks
    )


def _finalist(contest: Contest, winner: Candidate) -> Finalist:
    name, recipe = contest.name, winner.recipe
    outcome = FunctionOutcome(
        name=name,
        speedup=speedup_of(contest.baseline.score, winner.score),
        verdict=contest.ruling(winner).verdict if winner.parent else "same",
        steps=[Step(name=c.step, cycles=c.score.cycles, function=name) for c in winner.lineage[1:]],
        llvm_option=_plain_option(contest, winner),
        candidates=len(contest.entries),
    )
    if isinstance(recipe, Restart):
        outcome.order_survived = order_survived(recipe.mir, winner.assembly, contest.machine)
    rewrites = (contest.xcnt_outcomes.get(one) for one in reversed(winner.lineage))
    fastest = min(c.score.cycles for c in [winner, *filter(contest.fits, contest.entries)])
    return Finalist(outcome, winner, next(filter(None, rewrites), None), fastest)


def _plain_option(contest: Contest, winner: Candidate) -> Step | None:
    """The best of LLVM's own options, if it gives half of the gain or more and lacks no wait."""
    baseline, names = contest.baseline, {option.name for option in LLVM_OPTIONS}
    half_of_gain = (baseline.score.cycles - winner.score.cycles) / 2
    for entry in takewhile(
        lambda c: c is not baseline, sorted(contest.entries, key=contest.standing)
    ):
        gain = baseline.score.cycles - entry.score.cycles
        is_enough = entry.step in names and gain >= half_of_gain > 0
        if is_enough and not contest.gate.code_faults(entry.program, contest.name):
            return Step(name=entry.step, cycles=entry.score.cycles, function=contest.name)
    return None


def speedup_of(before: KernelScore, after: KernelScore) -> float:
    return round(before.cycles / after.cycles, 4) if after.cycles else 1


def module_fields(
    results: Sequence[FunctionResult],
    place: int | None,
    before: KernelScore,
    after: KernelScore,
    pipelines: str,
    xcnt: Method | None,
) -> dict[str, Any]:
    """The fields of an `OptimizeResult` that sum up its functions."""
    finalists = [result.at(place) for result in results]
    outcomes = [finalist.outcome for finalist in finalists]
    changed = [outcome for outcome in outcomes if outcome.steps]
    survivals = [one.order_survived for one in outcomes if one.order_survived is not None]
    rewrites = [finalist.xcnt for finalist in finalists if finalist.xcnt]
    report = None
    if xcnt and rewrites:
        has_changed = any(one.after != one.before for one in rewrites)
        report = XcntReport(method=xcnt, changed=has_changed, kernels=rewrites)

    def remarks(kind: str) -> list[str]:
        lines = (
            f"{result.name}: " * (len(results) > 1) + line
            for result in results
            for line in getattr(result.remarks, kind)
        )
        return list(dict.fromkeys(lines))

    return {
        "speedup": speedup_of(before, after),
        "functions": outcomes,
        "steps": _module_steps([step for one in changed for step in one.steps], before),
        "llvm_option": _common_option(changed, before),
        "order_survived": all(survivals) if survivals else None,
        "pipelines": _filled_slots(finalists, after, pipelines),
        "xcnt": report,
        "candidates": 1 + sum(outcome.candidates - 1 for outcome in outcomes),
        **{kind: remarks(kind) for kind in ("warnings", "bugs", "skipped")},
    }


def _module_steps(steps: Sequence[Step], before: KernelScore) -> list[Step]:
    """The same steps, each with the cycles of the whole module once it is applied."""
    cycles, total, applied = (
        {name: f.cycles for name, f in before.functions.items()},
        before.cycles,
        [],
    )
    for step in steps:
        total += before.functions[step.function].runs * (step.cycles - cycles[step.function])
        cycles[step.function] = step.cycles
        applied.append(step.model_copy(update={"cycles": total}))
    return applied


def _common_option(changed: Sequence[FunctionOutcome], before: KernelScore) -> Step | None:
    """An option applies to a whole module, so it is named only where there is one function."""
    return changed[0].llvm_option if changed and len(before.functions) == 1 else None


def _filled_slots(
    finalists: Sequence[Finalist], after: KernelScore, mode: str
) -> FilledSlots | None:
    pairs = [(one, one.candidate) for one in finalists if one.candidate]
    filled_before = sum(winner.lineage[0].filled_slots for _, winner in pairs)
    filled_after = sum(winner.filled_slots for _, winner in pairs)
    if not filled_before + filled_after:
        return None
    price = sum(
        after.functions[one.outcome.name].runs * (winner.score.cycles - one.cycles_if_not_kept)
        for one, winner in pairs
    )
    return FilledSlots(
        mode=mode,
        filled_before=filled_before,
        filled_after=filled_after,
        cycles_if_not_kept=after.cycles - price,
    )
