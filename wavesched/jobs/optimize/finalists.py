"""What is kept of a function's contest once it is over."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wavesched.results.optimize import FunctionOutcome, Step
from wavesched.results.xcnt import KernelOutcome
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.llvm_options import OPTION_NAMES
from wavesched.transforms.remarks import Remarks, is_our_bug
from wavesched.transforms.reorder.writeback import order_survived
from wavesched.transforms.restart import Restart


@dataclass(frozen=True)
class Finalist:
    outcome: FunctionOutcome
    candidate: Candidate | None = None  # None if the function had no contest
    xcnt: KernelOutcome | None = None
    fastest: Candidate | None = None  # whatever slots it fills


@dataclass(frozen=True)
class FunctionResult:
    name: str
    finalists: list[Finalist]  # the best first
    remarks: Remarks = field(default_factory=Remarks)

    @classmethod
    def kept(cls, name: str, reason: str, skipped: Sequence[str] = ()) -> "FunctionResult":
        outcome = FunctionOutcome(name=name, kept_because=reason)
        return cls(name, [Finalist(outcome)], Remarks(skipped=list(skipped)))

    @classmethod
    def failed(cls, name: str, step: str, error: Exception) -> "FunctionResult":
        """An error costs the function its gain, and the rest of the module nothing."""
        if not is_our_bug(error):
            return cls.kept(name, str(error))
        result = cls.kept(name, f"{step} failed")
        result.remarks.add_failure(step, error)
        return result

    def at(self, place: int | None) -> Finalist:
        """The finalist of this rank, or the last. None stands for the baseline."""
        if place is not None:
            return self.finalists[min(place, len(self.finalists) - 1)]
        best = self.finalists[0]
        outcome = FunctionOutcome(
            name=self.name,
            kept_because=best.outcome.kept_because,
            candidates=best.outcome.candidates,
        )
        baseline = best.candidate and best.candidate.lineage[0]
        return Finalist(outcome, baseline, None, best.fastest)


def result_of(contest: Contest, winners: Sequence[Candidate]) -> FunctionResult:
    """All that is needed of a contest, so that its other candidates can be freed."""
    if not contest.fits(winners[0]):
        waves = contest.context.min_occupancy
        contest.remarks.warnings.append(f"found no way to reach {waves} waves without more scratch")
    return FunctionResult(
        contest.name, [_finalist(contest, one) for one in winners], contest.remarks
    )


def _finalist(contest: Contest, winner: Candidate) -> Finalist:
    name, recipe = contest.name, winner.compiled_from
    outcome = FunctionOutcome(
        name=name,
        speedup=speedup_of(contest.baseline.estimate.clocks(), winner.estimate.clocks()),
        steps=[_step(one) for one in winner.lineage[1:]],
        llvm_option=_plain_option(contest, winner),
        candidates=len(contest.entries),
    )
    if winner.parent:
        ruling = contest.ruling(winner)
        outcome.verdict, outcome.coverage = ruling.verdict, ruling.coverage
    if isinstance(recipe, Restart):
        outcome.order_survived = order_survived(recipe.mir, winner.assembly, contest.machine)
    rewrites = (contest.xcnt_outcomes.get(one) for one in reversed(winner.lineage))
    rivals = [
        one
        for one in contest.entries
        if contest.fits(one) and one.filled_slots < winner.filled_slots
    ]
    fastest = min([winner, *rivals], key=lambda one: one.estimate.clocks())
    return Finalist(outcome, winner, next(filter(None, rewrites), None), fastest)


def _step(candidate: Candidate) -> Step:
    score, function = candidate.score, candidate.function.name
    return Step(name=candidate.step, clocks=score.clocks, cycles=score.cycles, function=function)


def _plain_option(contest: Contest, winner: Candidate) -> Step | None:
    """The best of LLVM's own options, if it gives half of the gain or more and lacks no wait."""
    baseline = contest.baseline
    half_of_gain = (baseline.estimate.clocks() - winner.estimate.clocks()) / 2
    for entry in sorted(contest.entries, key=contest.standing):
        if entry is baseline:
            break
        gain = baseline.estimate.clocks() - entry.estimate.clocks()
        options = [one.step for one in entry.lineage[1:]]
        is_enough = OPTION_NAMES.issuperset(options) and gain >= half_of_gain > 0
        if is_enough and not contest.gate.code_faults(entry.program, contest.name):
            return _step(entry).model_copy(update={"name": " ".join(options)})
    return None


def speedup_of(before: float, after: float) -> float:
    return round(before / after, 4) if after else 1
