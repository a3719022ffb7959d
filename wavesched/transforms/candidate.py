"""One finished version of a function, and how it was made."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from wavesched.errors import ToolError
from wavesched.ir.code import Function
from wavesched.ir.program import Program
from wavesched.model.groups.finished import read_hinted_assembly
from wavesched.model.groups.hints import Delivery, Hints
from wavesched.model.throughput.estimate import Estimate
from wavesched.model.timing.score import score_estimate
from wavesched.results.score import KernelScore
from wavesched.toolchain.module import Module
from wavesched.transforms.restart import Restart

# The earliest thing that a transform changes. At "post-ra", the allocation stays as it is.
# At "finished", the assembly itself is edited, and no compiler runs.
Stage = Literal["ir", "pre-ra", "post-ra", "finished"]
# What LLVM finishes to get a candidate: IR, or MIR from the middle of a compile.
Recipe = Module | Restart


@dataclass(frozen=True, eq=False)
class Code:
    """Finished code and its figures. Candidates that come out the same share one."""

    assembly: str  # a module that holds the function, and the baseline's callees
    program: Program
    function: Function
    estimate: Estimate
    hints: Hints

    @cached_property
    def score(self) -> KernelScore:
        return score_estimate(self.estimate)

    @cached_property
    def filled_slots(self) -> int:
        return sum(delivery.filled() for delivery in self.deliveries)

    @cached_property
    def deliveries(self) -> list[Delivery]:
        """The regions in which the IR asks for a group pipeline."""
        if not any(self.hints.requests()):
            return []
        name, functions = self.function.name, read_hinted_assembly(self.assembly)
        return [one for own in functions if own.name == name for one in self.hints.deliveries(own)]


@dataclass(frozen=True, eq=False)
class Candidate:
    step: str  # what made it from its parent
    stage: Stage
    parent: "Candidate | None"
    compiled_from: Recipe | None  # None if it was edited as finished code, or came that way
    code: Code
    keeps_order: bool = False  # it only adds to its parent's instructions

    @property
    def assembly(self) -> str:
        return self.code.assembly

    @property
    def program(self) -> Program:
        return self.code.program

    @property
    def function(self) -> Function:
        return self.code.function

    @property
    def estimate(self) -> Estimate:
        """Its clocks, which are what ranks it."""
        return self.code.estimate

    @property
    def score(self) -> KernelScore:
        """Every figure that a report shows. It takes far longer than `estimate`."""
        return self.code.score

    @property
    def filled_slots(self) -> int:
        """Of its group pipelines. An added `s_setprio` cuts a region in two, but empties none."""
        if self.parent and self.keeps_order:
            return self.parent.filled_slots
        return self.code.filled_slots

    @property
    def recipe(self) -> Recipe:
        if self.compiled_from is None:
            raise ToolError("finished code cannot be compiled again")
        return self.compiled_from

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

    @property
    def last_compiled(self) -> "Candidate":
        """This candidate before any edit of its finished code."""
        return self.parent.last_compiled if self.parent and self.stage == "finished" else self

    def is_dearer_than(self, other: "Candidate") -> bool:
        """Whether it has fewer waves or more scratch."""
        new, old = self.estimate, other.estimate
        return (
            new.occupancy < old.occupancy
            or new.residents.waves < old.residents.waves
            or self.function.resources.scratch_bytes > other.function.resources.scratch_bytes
        )
