"""What `compare` adds to a `SolveResult` about the user's own builds of llc."""

from typing import Literal

from wavesched.results.record import Record
from wavesched.results.schedule import SolveResult


class Standing(Record):
    """One build's order of one region."""

    build: str  # the name of its row
    cycles: int
    gap: int  # its cycles beyond the region's lower bound
    meets_constraints: bool


class Change(Record):
    """A region on which two builds differ."""

    file: str
    region: str
    depth: int
    verdict: Literal["better", "worse"]  # by cycles, and among equals by the constraints
    before: Standing
    after: Standing
    lower_bound: int
    optimal: bool  # whether the bound is proved to be the optimum


class Comparison(SolveResult):
    builds: list[str] = []  # the names of their rows, in the order given
    changes: list[Change] = []  # the largest first, weighted by the depth of loops
