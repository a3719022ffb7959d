"""Keeps the order of the accesses that a hand-written wait counts.

`s_waitcnt vmcnt(2)` means "all but the last two", but LLVM is free to change which two those are.
Finished code no longer tells accesses apart, so the order is read from MIR.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.formats.mir.reader import read_mir
from wavesched.model.regions.hand_waits import counted_sequence
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.transforms.candidate import Recipe
from wavesched.transforms.restart import Point

_MAY_WAIT = re.compile(r"\basm\b|@llvm\.amdgcn\.s\.wait")


@dataclass
class CountedOrder:
    llc: Llc
    baseline: Module
    function: str
    machine: Machine

    def is_kept_by(self, recipe: Recipe, deadline: Deadline) -> bool:
        return not self._original or self._sequence(recipe, deadline) == self._original

    @cached_property
    def _original(self) -> object:
        may_wait = _MAY_WAIT.search(self.baseline.text)
        return may_wait and self._sequence(self.baseline, Deadline.of(None))

    def _sequence(self, recipe: Recipe, deadline: Deadline) -> object:
        stop = f"-stop-after={Point.ALLOCATED}"
        if isinstance(recipe, Module):
            mir = self.llc.compile(recipe, stop, seconds=deadline)
        elif recipe.point is Point.ALLOCATED:
            mir = recipe.mir
        else:
            text = recipe.text()
            mir = self.llc.compile(recipe.module, recipe.option, stop, mir=text, seconds=deadline)
        (function,) = (one for one in read_mir(mir) if one.name == self.function)
        return counted_sequence(function, self.machine)
