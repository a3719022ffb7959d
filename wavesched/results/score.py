"""What finished code costs."""

from wavesched.results.record import Record


class LoopScore(Record):
    """One iteration of a loop in steady state, or at depth 0 one run of all the other code."""

    function: str
    id: str = ""  # the same in every form of the function: "2.1" is the first loop in the second
    header: str
    depth: int
    trips: float = 1  # iterations each time that it is entered
    trips_known: bool = False
    weight: float = 1  # iterations in one run of the function
    clocks: float | None = None  # one wave's, beside the other waves
    limit: float | None = None  # the clocks that its busiest unit needs
    cycles: int  # one wave's, alone
    instructions: int  # those that do work: no waits, no-ops or branches
    unit_bound: int  # the busiest unit's time, which no number of waves can hide
    stalls: dict[str, int]
    nops: int
    waits: int


class Allocation(Record):
    """What register allocation came to."""

    vgprs: int
    occupancy: int  # waves per SIMD
    scratch_bytes: int  # per lane


class FunctionScore(Allocation):
    """Each loop counts as often as it runs.

    Clocks are the SIMD's for each wave that it runs, with all waves resident. Cycles are those of
    one wave alone.
    """

    clocks: float
    clocks_with_fast_memory: float  # the times of vector memory halved
    clocks_with_slow_memory: float  # and doubled
    limit: float  # no order of these instructions takes fewer clocks
    bound_by: str  # the unit that sets most of the limit
    waves_per_simd: int  # of the launch
    cycles: float
    cycles_with_fast_memory: float  # memory latencies halved
    cycles_with_slow_memory: float  # and doubled
    cycles_at_occupancy: float  # a wave's share of the SIMD, if the others hid all that they can
    instructions_run: float = 0
    nops_run: float = 0
    calls: dict[str, float] = {}  # how often one run calls each callee
    returns: bool = True
    runs: float = 1  # how often it counts in the total


class KernelScore(FunctionScore):
    """One or more functions together. Counts are of the code as written, not as run.

    Cold loops are not listed.
    """

    stalls: dict[str, int]
    loop_instructions: int
    nops: int
    waits: int
    xcnt_waits: int
    vopd_pairs: int
    memory_clauses: int  # runs of adjacent loads of one kind
    loops: list[LoopScore]
    functions: dict[str, FunctionScore]

    def hottest_loops(self) -> list[LoopScore]:
        def cycles(loop: LoopScore) -> float:
            return loop.cycles * loop.weight * self.functions[loop.function].runs

        return sorted(self.loops, key=cycles, reverse=True)

    def loop(self, function: str, loop_id: str) -> LoopScore | None:
        return next(
            (one for one in self.loops if (one.function, one.id) == (function, loop_id)), None
        )
