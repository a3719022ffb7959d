"""Group barriers put into the IR, for LLVM's own scheduler to follow."""

from collections.abc import Iterator
from dataclasses import dataclass

from wavesched.clock import Deadline
from wavesched.ir.region import Group
from wavesched.llvm.hint_sites import HintSite
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest


@dataclass(frozen=True)
class GroupBarriers:
    """The candidate is what the user's own build would give, callees and all."""

    name: str
    site: HintSite
    groups: tuple[Group, ...]
    stage: Stage = "ir"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        module = self.site.filled_with(parent.module, self.groups)
        assembly = contest.compiler.llc.compile(module, seconds=deadline)
        yield contest.admit(self.name, self.stage, parent, module, assembly)
