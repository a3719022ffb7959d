"""LLVM's own options as candidates. They are the easiest gain to ship."""

from collections.abc import Iterator
from dataclasses import dataclass

from wavesched.clock import Deadline
from wavesched.formats.llvm_ir.owner import attribute_variants
from wavesched.llvm.kernel import ALTERNATIVES
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest

NO_POST_RA_SCHEDULER = "-enable-post-misched=0"


@dataclass(frozen=True)
class LlvmOption:
    name: str  # the option itself
    stage: Stage

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        yield contest.build(self.name, self.stage, parent, parent.module.with_options(self.name))


STRATEGIES = tuple(LlvmOption(option, "pre-ra") for option in ALTERNATIVES["pre-ra"].values())
POST_RA_OPTIONS = tuple(
    LlvmOption(option, "post-ra")
    for option in (*ALTERNATIVES["post-ra"].values(), NO_POST_RA_SCHEDULER)
)
LSR_OPTIONS = (LlvmOption("-disable-lsr", "ir"), LlvmOption("-lsr-drop-solution", "ir"))
LLVM_OPTIONS = (*STRATEGIES, *POST_RA_OPTIONS, *LSR_OPTIONS)


@dataclass(frozen=True)
class OtherAttributes:
    """Function attributes that steer allocation, and leave the kernel's interface as it is."""

    name: str = "other attributes"
    stage: Stage = "ir"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        for label, module in attribute_variants(parent.module, contest.name):
            yield contest.build(label, self.stage, parent, module)
