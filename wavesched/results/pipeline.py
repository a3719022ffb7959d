"""What `pipeline` returns."""

from typing import Literal

from pydantic import Field

from wavesched.ir.region import Phase
from wavesched.results.record import Record
from wavesched.results.schedule import Figures, Issue
from wavesched.results.score import KernelScore

Verdict = Literal["honoured", "missed", "impossible", "unknown"]


class GroupOutcome(Record):
    """One group, and the ids of the instructions that fill it."""

    mask: str
    size: int
    candidates: int
    by_llvm: list[str]
    at_best: list[str]


class OrderFigures(Figures):
    """One order of a region."""

    optimal: bool = False
    # Set if `cycles` is that of LLVM's finished loop: what the model gives the same order.
    order_cycles: int | None = None
    schedule: list[Issue] = Field([], exclude=True)  # for timelines; too long for JSON


class Patterns(Record):
    """Class letters with repeats folded, such as `R4 (M2 R)x8`."""

    asked: str
    llvm: str
    best: str


class PipelineOutcome(Record):
    region: str
    depth: int = Field(0, exclude=True)  # for reports, which put the hottest region first
    sync: int
    iglp_opt: int | None = None
    verdict: Verdict
    rests_on_aliasing: bool = False  # more might be filled if some accesses were known not to alias
    compiled: bool = False  # LLVM's figures are from its assembly, not from a stand-in
    slots: int
    filled_by_llvm: int
    filled_at_best: int
    most_slots: int  # no order fills more without a loss to the region's other pipelines
    filled_after: dict[str, int]  # by LLVM, after each of its phases
    lost_in: str | None = None  # the phase that lost the most, if the verdict is "missed"
    conflict: list[str] = Field([])
    notes: list[str] = Field([])
    patterns: Patterns
    groups: list[GroupOutcome]
    # The region's figures, which its pipelines share.
    llvm: OrderFigures
    best: OrderFigures
    unconstrained: OrderFigures
    llvm_loop_cycles: int | None = None  # of the loop around the region, in LLVM's finished code


class Suggestion(Record):
    """Group barriers that describe a region's best schedule, and what LLVM makes of them."""

    region: str
    pattern: str
    hip: list[str]
    ir: list[str]
    ir_line: int | None = None  # where the calls were put, in place of the region's own
    slots: int
    filled_by_llvm: int | None = None  # None if they could not be tried
    target_cycles: int  # of the schedule that they describe
    cycles: int | None = None  # for input that is not IR: the region's, under the greedy stand-in
    before: KernelScore | None = None  # for IR: the kernel as compiled without them, and with
    after: KernelScore | None = None


class PipelineResult(Record):
    version: Literal[1] = 1
    file: str = ""
    cpu: str = ""
    phase: Phase = "pre-ra"
    compiled: bool = False  # the input was IR, and LLVM finished all of it
    pipelines: list[PipelineOutcome]
    warnings: list[str] = Field([])
    suggestions: list[Suggestion] = Field([])
    cut_short: bool = False  # by the time limit or Ctrl-C, so another run may differ
    skipped: list[str] = Field([])  # what was left undone for that reason
