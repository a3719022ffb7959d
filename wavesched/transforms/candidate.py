"""One finished version of a function, and how it was made."""

from dataclasses import dataclass
from typing import Literal

from wavesched.ir.code import Function
from wavesched.ir.program import Program
from wavesched.model.cost import objective
from wavesched.results.score import KernelScore
from wavesched.toolchain.module import Module
from wavesched.transforms.restart import Restart

# The earliest thing that a transform changes. At "post-ra", the allocation stays as it is.
Stage = Literal["ir", "pre-ra", "post-ra"]
# What LLVM finishes to get a candidate: IR, or MIR from the middle of a compile.
Recipe = Module | Restart

INSTRUCTION_PRICE = 0.5  # in cycles; instructions take their time even where waves hide every stall


@dataclass(frozen=True, eq=False)
class Candidate:
    step: str  # what made it from its parent
    stage: Stage
    parent: "Candidate | None"
    recipe: Recipe
    assembly: str  # a module that holds the function, and the baseline's callees
    program: Program
    function: Function
    score: KernelScore
    filled_slots: int  # of its group pipelines

    @property
    def module(self) -> Module:
        return self.recipe if isinstance(self.recipe, Module) else self.recipe.module

    @property
    def lineage(self) -> list["Candidate"]:
        """From the baseline to this candidate."""
        return [*(self.parent.lineage if self.parent else []), self]

    @property
    def source(self) -> "Candidate":
        """LLVM's own compile of the IR that this candidate comes from."""
        return next(one for one in reversed(self.lineage) if one.stage == "ir")


def is_dearer(new: KernelScore, old: KernelScore) -> bool:
    return new.occupancy < old.occupancy or new.scratch_bytes > old.scratch_bytes


def cost_of(candidate: Candidate) -> float:
    score = candidate.score
    cost = objective(score.cycles, score.cycles_with_slow_memory, score.nops_run)
    return cost + INSTRUCTION_PRICE * score.instructions_run
