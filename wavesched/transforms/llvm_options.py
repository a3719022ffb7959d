"""LLVM's own options as candidates. They are the easiest gain to ship."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from wavesched.clock import Deadline
from wavesched.formats.llvm_ir.owner import attribute_variants
from wavesched.ir.code import Function
from wavesched.llvm.kernel import ALTERNATIVES
from wavesched.toolchain.module import Module
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest

NO_POST_RA_SCHEDULER = "-enable-post-misched=0"
_FEATURE = "-mattr="
_PACKED_FP32 = re.compile(r"v_pk_\w+_f32")


@dataclass(frozen=True)
class LlvmOption:
    name: str  # the option itself
    stage: Stage
    suits: Callable[[Function], bool] = lambda _: True  # judged by LLVM's code without it

    @property
    def only_reorders(self) -> bool:
        return self.stage != "ir"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        yield contest.build(self.name, self.stage, parent, self._applied_to(parent.module))

    def _applied_to(self, module: Module) -> Module:
        """A feature is added to the module's own, which an `-mattr` option would replace."""
        if not self.name.startswith(_FEATURE):
            return module.with_options(self.name)
        features = module.features, self.name.removeprefix(_FEATURE)
        return replace(module, mattr=",".join(filter(None, features)))


def _spills(function: Function) -> bool:
    return function.resources.scratch_bytes > 0


def _packs_floats(function: Function) -> bool:
    return any(_PACKED_FP32.match(op.mnemonic) for op in function.ops())


def _branches(function: Function) -> bool:
    return len(function.blocks) > 1


STRATEGIES = tuple(LlvmOption(option, "pre-ra") for option in ALTERNATIVES["pre-ra"].values())
# Packed FP32 cannot run beside a matrix instruction. Without it, LLVM may fuse other products.
UNPACKED = LlvmOption(f"{_FEATURE}-packed-fp32-ops", "ir", _packs_floats)
SWITCHES = (
    LlvmOption("-misched-prera-direction=bottomup", "pre-ra"),
    LlvmOption("-misched-prera-direction=topdown", "pre-ra"),
    LlvmOption("-misched-cluster=0", "pre-ra"),
    LlvmOption("-amdgpu-schedule-metric-bias=0", "pre-ra"),
    # Another order of allocation may save a spill, or the registers for another wave.
    LlvmOption("-greedy-regclass-priority-trumps-globalness", "pre-ra"),
    LlvmOption("-greedy-reverse-local-assignment", "pre-ra", _spills),
    UNPACKED,
    LlvmOption("-disable-machine-sink", "ir", _branches),
    # These passes lengthen live ranges.
    LlvmOption(f"{_FEATURE}-load-store-opt", "ir", _spills),
    LlvmOption("-amdgpu-sdwa-peephole=0", "ir", _spills),
    LlvmOption("-disable-machine-licm", "ir", _spills),
)
COMBINABLE = (*STRATEGIES, *SWITCHES)
POST_RA_OPTIONS = tuple(
    LlvmOption(option, "post-ra")
    for option in (*ALTERNATIVES["post-ra"].values(), NO_POST_RA_SCHEDULER)
)
LSR_OPTIONS = (LlvmOption("-disable-lsr", "ir"), LlvmOption("-lsr-drop-solution", "ir"))
OPTION_NAMES = frozenset(option.name for option in (*COMBINABLE, *POST_RA_OPTIONS, *LSR_OPTIONS))


@dataclass(frozen=True)
class OtherAttributes:
    """Function attributes that steer allocation, and leave the kernel's interface as it is."""

    name: str = "other attributes"
    stage: Stage = "ir"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        for label, module in attribute_variants(parent.module, contest.name):
            yield contest.build(label, self.stage, parent, module)
