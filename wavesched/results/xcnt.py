"""What the xcnt rewrite reports."""

from typing import Literal

from wavesched.results.record import Record
from wavesched.results.score import Allocation

Method = Literal["best", "rename", "convert", "greedy"]
Action = Literal["renamed", "converted", "skipped"]


class XcntFigures(Allocation):
    """Of finished assembly."""

    waits: int
    base_waits: int  # all but those that another register, or a scalar load, is known to cause
    weighted_waits: int  # each counted as often as its block is taken to run


class AccessOutcome(Record):
    """An access whose base is overwritten later."""

    instruction: str
    block: str
    base: str
    action: Action
    detail: str  # what was done, or why nothing was


class KernelOutcome(Record):
    name: str
    before: XcntFigures
    after: XcntFigures
    greedy: XcntFigures
    added_instructions: int
    greedy_added_instructions: int
    addresses_checked: int
    accesses: list[AccessOutcome]


class XcntReport(Record):
    method: Method
    changed: bool
    kernels: list[KernelOutcome]
