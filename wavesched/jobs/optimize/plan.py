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
from wavesched.transforms.base import Transform
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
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
from wavesched.transforms.xcnt.transform import FreeAddressRegisters

_KEEP_THE_COMPILE = ("post-ra", "finished")  # stages whose result can be proved


@dataclass(frozen=True)
class Round:
    """Applies each transform to each parent. Rounds run one after another."""

    activity: str
    transforms: Sequence[Transform]
    parents: Callable[[Contest], list[Candidate]]
    time_share: float  # of what is left, if the user set a time limit
    # The transform as one parent should get it, or None to leave that parent out.
    tailored: Callable[[Contest, Transform, Candidate], Transform | None] = choices.if_it_may_help


def llc_plan(lsr_order: Order | None, xcnt: Method | Literal["off"]) -> list[Round]:
    first: list[Transform] = [
        StrengthReduction(lsr_order),
        OtherAttributes(),
        *COMBINABLE,
        *POST_RA_OPTIONS,
    ]
    rewrite = [] if xcnt == "off" else [FreeAddressRegisters(xcnt)]
    combining = Round(
        "combining the best options",
        COMBINABLE,
        choices.best_compiles,
        0.1,
        choices.if_it_won_alone,
    )
    return [
        Round(
            "trying LLVM's options and other strength reductions", first, choices.plain_compile, 0.3
        ),
        combining,
        combining,
        Round(
            "ordering before register allocation", [OrderBeforeAllocation()], choices.sources, 0.7
        ),
        Round("freeing reused address registers", rewrite, choices.with_xcnt, 0.3),
        Round(
            "ordering after register allocation", [OrderAfterAllocation()], choices.two_leaders, 1
        ),
    ]


def finished_plan(machine: Machine) -> list[Round]:
    """Empty if no transform of finished code covers the CPU."""
    return []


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
        pairs = product(transforms, turn.parents(contest) if transforms else ())
        jobs = [
            (own, parent) for one, parent in pairs if (own := turn.tailored(contest, one, parent))
        ]
        if jobs:
            progress(turn.activity)
            contest.run(jobs, deadline.share(turn.time_share))


def _is_executable(contest: Contest) -> bool:
    """The gate would reject a new allocation that it cannot execute, so none is tried there."""
    obstacle = contest.gate.why_not_executable(contest.name)
    if obstacle and contest.baseline.function.is_kernel:
        contest.remarks.warnings.append(f"LLVM's registers are kept, as {obstacle}")
    return not obstacle
