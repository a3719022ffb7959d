"""Other strength reductions as candidates: ours, and those that LLVM's options give."""

from collections.abc import Iterator
from dataclasses import dataclass

from wavesched.clock import Deadline
from wavesched.lsr.orders import Order
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest
from wavesched.transforms.llvm_options import LSR_OPTIONS
from wavesched.transforms.lsr.variants import LsrChoices


@dataclass(frozen=True)
class StrengthReduction:
    order: Order | None = None  # the user's own cost order, which is tried first
    name: str = "strength reduction"
    stage: Stage = "ir"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        choices = LsrChoices(parent.module, deadline)
        for option in LSR_OPTIONS:
            if choices.allows(option.name):
                yield from option.apply(parent, contest, deadline)
        for label, module in choices.variants(self.order, contest.context.effort):
            yield contest.build(label, self.stage, parent, module)
