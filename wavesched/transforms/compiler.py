"""Has LLVM turn the recipes of one function into assembly that can stand in for the baseline."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from wavesched.clock import Deadline
from wavesched.errors import ToolError
from wavesched.formats.asm.splice import launched_like, spliced
from wavesched.formats.logs.dag import Independence
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.transforms.candidate import Candidate, Recipe
from wavesched.transforms.counted_order import CountedOrder
from wavesched.transforms.restart import Point, Restart, Restarter


@dataclass
class Compiler:
    restarter: Restarter
    baseline: Candidate
    no_return: Collection[str]
    deadline: Deadline
    # What LLVM knows of aliasing, for each candidate whose IR a transform has asked about.
    independence: dict[Candidate, Independence] = field(default_factory=dict)
    splice: Callable[[str, Mapping[str, str]], str] = spliced

    @property
    def llc(self) -> Llc:
        return self.restarter.llc

    def stop(self, recipe: Recipe, point: Point) -> Restart:
        """The function's MIR at `point`, or an `UnrestartableError` that says why not."""
        if isinstance(recipe, Module):
            return self.restarter.stop(recipe, self.baseline.function.name, point, self.deadline)
        return recipe if recipe.point is point else recipe.advance(point, self.deadline)

    def finish(self, recipe: Recipe, parent: Candidate) -> str:
        """The function's new code, among the baseline's other functions."""
        name = self.baseline.function.name
        if not self._counted_order.is_kept_by(recipe, self.deadline):
            raise ToolError("dropped, as it reorders accesses that a hand-written wait counts")
        if isinstance(recipe, Module) and set(parent.function.callees) - set(self.no_return):
            # A plain compile would trust its own callees to leave registers alone.
            recipe = self.stop(recipe, Point.SCHEDULED)
        if isinstance(recipe, Module):
            assembly = self.llc.compile(recipe, seconds=self.deadline)
        else:
            is_allocated = recipe.point is Point.ALLOCATED
            finished = recipe.finish(self.deadline)
            assembly = launched_like(parent.assembly, finished, name, is_allocated)
        return self.splice(self.baseline.assembly, {name: assembly})

    @cached_property
    def _counted_order(self) -> CountedOrder:
        baseline = self.baseline
        name, machine = baseline.function.name, baseline.estimate.machine
        return CountedOrder(self.llc, baseline.module, name, machine)
