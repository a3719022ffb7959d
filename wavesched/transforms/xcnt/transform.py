"""The xcnt rewrite as a transform."""

from collections.abc import Iterator
from dataclasses import dataclass

from wavesched.clock import Deadline
from wavesched.results.xcnt import Method
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest
from wavesched.transforms.restart import Point
from wavesched.transforms.xcnt.search import STEP, BaseSearch


@dataclass(frozen=True)
class FreeAddressRegisters:
    method: Method = "best"
    name: str = STEP
    stage: Stage = "pre-ra"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        start = contest.compiler.stop(parent.recipe, Point.SGPRS_ALLOCATED)
        outcome, made = BaseSearch(contest, parent, start).run(self.method, deadline)
        contest.xcnt_outcomes[made or parent] = outcome
        if made:
            yield made
