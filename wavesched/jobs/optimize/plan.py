"""Which transforms a function's contest tries, in what order, and on which candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.lsr.orders import Order
from wavesched.results.xcnt import Method
from wavesched.transforms.base import Transform
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.llvm_options import POST_RA_OPTIONS, STRATEGIES, OtherAttributes
from wavesched.transforms.lsr.transform import StrengthReduction
from wavesched.transforms.ranking import cost_of
from wavesched.transforms.reorder.transform import (
    OrderAfterAllocation,
    OrderBeforeAllocation,
    WaitBeforeLoops,
)
from wavesched.transforms.xcnt.transform import FreeAddressRegisters

# In instructions. Below each, it is cheap enough to reorder one more rewrite of the kernel.
SMALL_KERNEL, LARGE_KERNEL = 700, 2500


@dataclass(frozen=True)
class Round:
    """Applies each transform to each parent. Rounds run one after another."""

    activity: str
    transforms: Sequence[Transform]
    parents: Callable[[Contest], list[Candidate]]
    time_share: float  # of what is left, if the user set a time limit


def llc_plan(lsr_order: Order | None, xcnt: Method | Literal["off"]) -> list[Round]:
    options: list[Transform] = [
        StrengthReduction(lsr_order),
        OtherAttributes(),
        *STRATEGIES,
        *POST_RA_OPTIONS,
    ]
    rewrite = [] if xcnt == "off" else [FreeAddressRegisters(xcnt)]
    return [
        Round("trying LLVM's options and other strength reductions", options, _baseline, 0.3),
        Round("ordering before register allocation", [OrderBeforeAllocation()], _sources, 0.7),
        Round("freeing reused address registers", rewrite, _leader_and_baseline, 0.3),
        Round("ordering after register allocation", [OrderAfterAllocation()], _two_leaders, 1),
    ]


def finished_plan(machine: Machine) -> list[Round]:
    """Empty if no transform of finished code covers the CPU."""
    return []


def triton_plan() -> list[Round]:
    """Triton's LLVM can restart only before allocation. Our order comes first, as it gains most."""
    return [
        Round("ordering before register allocation", [OrderBeforeAllocation()], _baseline, 0.8),
        Round("trying LLVM's options", STRATEGIES, _baseline, 0.5),
        Round("ordering again", [OrderBeforeAllocation()], _best_strategy, 0.8),
        Round("trying a wait before loops", [WaitBeforeLoops()], _two_leaders, 1),
    ]


def run_plan(
    plan: Sequence[Round], contest: Contest, deadline: Deadline, progress: Callable[[str], None]
) -> None:
    """The gate would reject a new allocation that it cannot execute, so none is tried there."""
    progress("executing the baseline")
    obstacle = contest.gate.why_not_executable(contest.name)
    if obstacle and contest.baseline.function.is_kernel:
        contest.remarks.warnings.append(f"LLVM's registers are kept, as {obstacle}")
    for turn in plan:
        transforms = [
            one for one in turn.transforms if one.stage in ("post-ra", "finished") or not obstacle
        ]
        if transforms:
            progress(turn.activity)
            contest.run(product(transforms, turn.parents(contest)), deadline.share(turn.time_share))


def _baseline(contest: Contest) -> list[Candidate]:
    return [contest.start]


def _sources(contest: Contest) -> list[Candidate]:
    """The user's own IR, and the rewrites of it whose loops have the least to do."""
    baseline = contest.start
    distinct = {one.assembly: one for one in reversed(contest.entries) if one.stage == "ir"}
    lighter = [one for one in distinct.values() if _work(one) < _work(baseline)]
    best = distinct[min(contest.entries, key=contest.standing).source.assembly]
    sources = dict.fromkeys([best, baseline, *sorted(lighter, key=_work)])
    size = contest.size / max(1, contest.context.effort)
    return list(sources)[: 1 + sum(size < limit for limit in (SMALL_KERNEL, LARGE_KERNEL))]


def _work(candidate: Candidate) -> float:
    return candidate.estimate.issued.instructions


def _two_leaders(contest: Contest) -> list[Candidate]:
    """The best, and the fastest that fits: reordering can mend slots, but not occupancy."""
    fastest = contest.best(2, lambda one: (not contest.fits(one), cost_of(one.estimate)))
    distinct = {one.assembly: one for one in [*contest.best(1), *fastest]}
    return list(distinct.values())[:2]


def _leader_and_baseline(contest: Contest) -> list[Candidate]:
    if not contest.machine.family.xcnt_cycles:
        return []
    is_small = contest.size < SMALL_KERNEL
    return list(dict.fromkeys(contest.best(1) + [contest.baseline] * is_small))


def _best_strategy(contest: Contest) -> list[Candidate]:
    names = {strategy.name for strategy in STRATEGIES}
    plain = [one for one in contest.entries if one is contest.baseline or one.step in names]
    best = min(plain, key=contest.standing)
    return [] if best is contest.baseline else [best]
