"""What `optimize` reports."""

from pydantic import Field

from wavesched.results.record import Record
from wavesched.results.score import KernelScore
from wavesched.results.xcnt import XcntReport


class Step(Record):
    name: str
    cycles: float  # once it is applied


class FilledSlots(Record):
    mode: str
    filled_before: int
    filled_after: int
    cycles_if_not_kept: float  # of the fastest candidate, whatever it fills


class Measurement(Record):
    """What the user's harness made of one candidate."""

    steps: list[str]  # none for LLVM's own code
    cycles: float  # our estimate
    time: float
    unit: str  # as the harness printed it
    kept: bool


class OptimizeResult(Record):
    file: str
    cpu: str
    output: str | None
    before: KernelScore
    after: KernelScore
    speedup: float
    steps: list[Step]  # from plain `llc -O3` to the result; empty if nothing beat it
    llvm_option: Step | None  # a plain option that gives most of the gain
    order_survived: bool | None  # whether LLVM's later passes left our last order alone
    pipelines: FilledSlots | None
    xcnt: XcntReport | None
    timings: list[Measurement] = Field(default_factory=list)  # with `--measure`; LLVM's comes first
    candidates: int
    seconds: float
    warnings: list[str]
    bugs: list[str]  # candidates that failed our own checks, and were discarded
    assembly: str = Field("", exclude=True)
    baseline_assembly: str = Field("", exclude=True)
