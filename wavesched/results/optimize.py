"""What `optimize` reports."""

from pydantic import Field

from wavesched.results.record import Record
from wavesched.results.score import KernelScore
from wavesched.results.verify import Verdict
from wavesched.results.xcnt import XcntReport

NOT_SELECTED = "it was not selected"


class Step(Record):
    name: str
    cycles: float  # once it is applied
    function: str = ""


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


class FunctionOutcome(Record):
    """The result of one function's contest. Cycles are the function's own."""

    name: str
    speedup: float = 1
    verdict: Verdict = "same"  # of executing it beside LLVM's code, if it has changed
    coverage: float | None = None  # the share of its instructions that ran then
    steps: list[Step] = []  # empty if it keeps LLVM's code
    kept_because: str | None = None  # why it had no contest
    llvm_option: Step | None = None  # a plain option that gives most of the gain
    order_survived: bool | None = None  # whether LLVM's later passes left our last order alone
    candidates: int = 1


class OptimizeResult(Record):
    file: str
    cpu: str
    output: str | None
    before: KernelScore
    after: KernelScore
    speedup: float
    functions: list[FunctionOutcome] = []
    steps: list[Step]  # those of all functions, with the cycles of the whole module
    llvm_option: Step | None  # if one option serves every function that has changed
    order_survived: bool | None
    pipelines: FilledSlots | None
    xcnt: XcntReport | None
    timings: list[Measurement] = []  # with `--measure`; LLVM's comes first
    candidates: int
    seconds: float
    cut_short: bool = False  # by a time limit or Ctrl-C
    skipped: list[str] = []  # what was not finished then
    warnings: list[str]
    bugs: list[str]  # candidates that failed our own checks, and were discarded
    assembly: str = Field("", exclude=True)
    baseline_assembly: str = Field("", exclude=True)
