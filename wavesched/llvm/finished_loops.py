"""Finds what a loop of MIR costs once LLVM has finished it."""

from dataclasses import dataclass, field

from wavesched.configs.machine import Machine
from wavesched.ir.code import Function
from wavesched.ir.profile import profile_of
from wavesched.ir.program import Program
from wavesched.model.timing.score import loop_scores
from wavesched.results.score import LoopScore


@dataclass
class FinishedLoops:
    """A function is scored when it is first asked about, by the call that `optimize` uses too."""

    finished: Program
    machine: Machine
    _scores: dict[Function, dict[int, LoopScore]] = field(default_factory=dict)

    def around(self, mir: Function, block: int) -> LoopScore | None:
        """The innermost loop that holds a block, if there is one and it is not cold."""
        if mir not in self._scores:
            self._scores[mir] = self._by_block(mir)
        return self._scores[mir].get(block)

    def _by_block(self, mir: Function) -> dict[int, LoopScore]:
        if (finished := self.finished.by_name.get(mir.name)) is None:
            return {}
        own = profile_of(finished)
        loops = {loop.id: loop for loop in loop_scores(own, self.machine) if loop.depth}
        profile = profile_of(mir, like=own)
        ids = (profile.of_block(block).id for block in range(len(mir.blocks)))
        return {block: loops[name] for block, name in enumerate(ids) if name in loops}
