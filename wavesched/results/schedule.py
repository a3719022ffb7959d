"""What `solve` and `compare` return and store."""

from typing import Literal

from pydantic import Field

from wavesched.ir.region import Phase
from wavesched.results.record import Record

Status = Literal["optimal", "feasible", "infeasible", "unknown"]
TIMING_MODEL = 2  # raise it whenever a change to the model or its numbers changes any cycles


class Stall(Record):
    cycles: int
    cause: str  # a counter's name, "latency", "unit", "issue gap", "hazard", or a pipe's queue
    on: str | None = None  # the instruction that is waited for


class Issue(Record):
    """One instruction of a schedule, and what is inserted before it."""

    id: str
    cycle: int
    wait: bool = False
    nops: int | None = None  # None leaves it open: any idle cycle may hold a no-op
    stalls: list[Stall] = []
    kind: str = ""
    text: str = ""
    place: str = Field("", exclude=True)  # for reports: its source line, or its line in the input
    live: dict[str, int] = {}  # registers in use after it, by file
    busy: int = 0  # cycles for which it holds its unit
    latency: int = 0
    group: str | None = None  # the group of which it fills a slot


class Figures(Record):
    """What one order costs."""

    cycles: int | None = None
    nops: int = 0
    waits: int = 0
    filled_slots: int | None = None
    registers: dict[str, int] = {}
    occupancy: int | None = None


class HeuristicResult(Figures):
    # Whether it is legal, within the register cap, and fills as many slots as the best order.
    meets_constraints: bool = True
    note: str = ""
    schedule: list[Issue] = Field([], exclude=True)  # for timelines; too long for JSON


class RegionResult(Figures):
    name: str = ""
    file: str = ""
    cpu: str = ""
    size: int = 0
    status: Status = "feasible"
    lower_bound: int | None = None
    seconds: float = 0
    # "bounds", "local search", "interleaving", "enumeration" or "cp-sat"
    closed_by: str | None = None
    loop: bool = False
    depth: int = 0
    slots: int = 0
    most_slots: int = 0  # no order fills more without using more registers over the cap
    register_cap: dict[str, int] = {}
    over_cap: int = 0  # registers by which even the best order misses the occupancy target
    conflict: list[str] = []  # what cannot all hold, in the region's own terms
    heuristics: dict[str, HeuristicResult] = {}
    # One iteration of the loop around it in finished code: the input, or LLVM's for `compare`.
    llvm_loop_cycles: int | None = None
    schedule: list[Issue] = []

    @property
    def baseline(self) -> str:
        """The heuristic that stands for what the user has today."""
        return "llvm" if "llvm" in self.heuristics else "source"


class SolveResult(Record):
    version: Literal[1] = 1
    timing_model: int | None = None  # the first release stated none
    file: str = ""
    cpu: str = ""
    phase: Phase = "pre-ra"
    occupancy_target: int | None = None  # if one was given
    regions: list[RegionResult]
    warnings: list[str] = []
    cut_short: bool = False  # by the time limit or Ctrl-C, so another run may differ
    skipped: list[str] = []  # what was left undone for that reason

    @property
    def is_of_another_model(self) -> bool:
        """Whether another release timed it. Ours state every `nops`; one typed by hand need not."""
        if self.timing_model is None:
            return all(issue.nops is not None for one in self.regions for issue in one.schedule)
        return self.timing_model != TIMING_MODEL
