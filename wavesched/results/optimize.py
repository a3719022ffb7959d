"""What `optimize` reports."""

from typing import Literal

from pydantic import Field

from wavesched.results.record import Record
from wavesched.results.score import KernelScore
from wavesched.results.verify import Verdict
from wavesched.results.xcnt import XcntReport

NOT_SELECTED = "it was not selected"


class Step(Record):
    name: str
    clocks: float  # once it is applied
    cycles: float
    function: str = ""


class FilledSlots(Record):
    mode: str
    filled_before: int
    filled_after: int
    clocks_if_not_kept: float  # of the fastest candidate, whatever it fills
    cycles_if_not_kept: float


class Measurement(Record):
    """What the user's harness made of one candidate."""

    steps: list[str]  # none for LLVM's own code
    clocks: float  # our estimate
    cycles: float
    time: float
    unit: str  # as the harness printed it
    kept: bool


class FunctionOutcome(Record):
    """The result of one function's contest. Figures are the function's own."""

    name: str
    speedup: float = 1  # in clocks
    verdict: Verdict = "same"  # of executing it beside LLVM's code, if it has changed
    coverage: float | None = None  # the share of its instructions that ran then
    steps: list[Step] = []  # empty if it keeps LLVM's code
    kept_because: str | None = None  # why it had no contest
    llvm_option: Step | None = None  # a plain option that gives most of the gain
    order_survived: bool | None = None  # whether LLVM's later passes left our last order alone
    candidates: int = 1


class OptimizeResult(Record):
    file: str = ""
    cpu: str
    baseline: Literal["llvm", "input"] = "llvm"  # what `before` is of: our compile, or given code
    output: str | None = None
    before: KernelScore
    after: KernelScore
    speedup: float
    functions: list[FunctionOutcome] = []
    steps: list[Step]  # those of all functions, with the figures of the whole module
    llvm_option: Step | None  # if one option serves every function that has changed
    order_survived: bool | None
    pipelines: FilledSlots | None
    xcnt: XcntReport | None
    timings: list[Measurement] = []  # with `--measure`; LLVM's comes first
    candidates: int
    seconds: float = 0
    cut_short: bool = False  # by a time limit or Ctrl-C
    skipped: list[str] = []  # what was not finished then
    warnings: list[str]
    bugs: list[str]  # candidates that failed our own checks, and were discarded
    assembly: str = Field("", exclude=True)
    baseline_assembly: str = Field("", exclude=True)
