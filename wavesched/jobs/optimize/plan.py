"""Which transforms a function's contest tries, in what order, and on which candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.jobs.optimize import choices
from wavesched.lsr.orders import Order
from wavesched.results.xcnt import Method
from wavesched.transforms.base import Search, Transform
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.ir.transform import RewriteIr
from wavesched.transforms.llvm_options import (
    COMBINABLE,
    POST_RA_OPTIONS,
    STRATEGIES,
    OtherAttributes,
)
from wavesched.transforms.lsr.transform import StrengthReduction
from wavesched.transforms.reorder.transform import (
    OrderAfterAllocation,
    OrderBeforeAllocation,
    WaitBeforeLoops,
)
from wavesched.transforms.reschedule.transform import Reschedule
from wavesched.transforms.xcnt.transform import FreeAddressRegisters

_KEEP_THE_COMPILE = ("post-ra", "finished")  # stages whose result can be proved


@dataclass(frozen=True)
class Round:
    """Applies each transform to each parent. The parents share the work of a search."""

    activity: str
    transforms: Sequence[Transform]
    parents: Callable[[Contest], list[Candidate]]
    time_share: float  # of what is left, if the user set a time limit
    # The transform as one parent should get it, or None to leave that parent out.
    tailored: Callable[[Contest, Transform, Candidate], Transform | None] = choices.if_it_may_help


def llc_plan(
    machine: Machine,
    lsr_order: Order | None = None,
    xcnt: Method | Literal["off"] = "best",
    *,
    as_mir: bool = False,
) -> list[Round]:
    """A result that is wanted `as_mir` cannot come from an edit of finished code."""
    finishing = [] if as_mir else finished_plan(machine)
    reduction = StrengthReduction(lsr_order)
    late_options = () if finishing else POST_RA_OPTIONS
    first: list[Transform] = [
        RewriteIr(),
        reduction,
        OtherAttributes(),
        *COMBINABLE,
        *late_options,
    ]
    combining = Round(
        "combining the best options",
        COMBINABLE,
        choices.best_compiles,
        0.1,
        choices.if_it_won_alone,
    )
    early = [OrderBeforeAllocation(work=1 if finishing else 2)]
    rewrite = [] if xcnt == "off" else [FreeAddressRegisters(xcnt)]
    late = [OrderAfterAllocation(work=2)]
    return [
        Round("trying other options and strength reductions", first, choices.plain_compile, 0.3),
        Round("reducing the rewritten loops", [reduction], choices.best_rewrite, 0.15),
        combining,
        combining,  # for a third option
        Round("ordering before allocation", early, choices.sources, 0.3 if finishing else 0.7),
        Round("freeing reused address registers", rewrite, choices.with_xcnt, 0.3),
        *(finishing or [Round("ordering after allocation", late, choices.two_leaders, 1)]),
    ]


def finished_plan(machine: Machine) -> list[Round]:
    """Empty if no transform of finished code covers the CPU."""
    if not Reschedule.covers(machine):
        return []
    trial, search = Reschedule(work=1.2, is_trial=True), Reschedule(work=1.5)
    return [
        Round("trying to reschedule the finished code", [trial], choices.most_promising, 0.3),
        Round("rescheduling the best of it", [search], choices.best_tried, 1),
    ]


def triton_plan() -> list[Round]:
    """Triton's LLVM can restart only before allocation. Our order comes first, as it gains most."""
    ordering = [OrderBeforeAllocation()]
    return [
        Round("ordering before register allocation", ordering, choices.plain_compile, 0.8),
        Round("trying LLVM's options", STRATEGIES, choices.plain_compile, 0.5),
        Round("ordering again", ordering, choices.best_strategy, 0.8),
        Round("trying a wait before loops", [WaitBeforeLoops()], choices.two_leaders, 1),
    ]


def run_plan(
    plan: Sequence[Round], contest: Contest, deadline: Deadline, progress: Callable[[str], None]
) -> None:
    can_recompile = True
    if any(one.stage not in _KEEP_THE_COMPILE for turn in plan for one in turn.transforms):
        progress("executing the baseline")
        can_recompile = _is_executable(contest)
    for turn in plan:
        transforms = [t for t in turn.transforms if can_recompile or t.stage in _KEEP_THE_COMPILE]
        parents = turn.parents(contest) if transforms else []
        jobs = [
            (own.scaled(1 / len(parents)) if isinstance(own, Search) else own, parent)
            for transform, parent in product(transforms, parents)
            if (own := turn.tailored(contest, transform, parent))
        ]
        if jobs:
            progress(turn.activity)
            for candidate in contest.run(jobs, deadline.share(turn.time_share)):
                if choices.is_dead_end(contest, candidate):
                    contest.entries.remove(candidate)


def _is_executable(contest: Contest) -> bool:
    """The gate would reject a new allocation that it cannot execute, so none is tried there."""
    obstacle = contest.gate.why_not_executable(contest.name)
    if obstacle and contest.baseline.function.is_kernel:
        contest.remarks.warnings.append(f"LLVM's registers are kept, as {obstacle}")
    return not obstacle
