"""What finished code costs."""

from wavesched.results.record import Record


class LoopScore(Record):
    """One iteration of a loop in steady state, or at depth 0 one run of all the other code."""

    function: str
    header: str
    depth: int
    cycles: int
    instructions: int  # those that do work: no waits, no-ops or branches
    unit_bound: int  # the busiest unit's time, which no number of waves can hide
    stalls: dict[str, int]
    nops: int
    waits: int


class FunctionScore(Record):
    """Cycles are one wave's, with each loop weighed by its depth."""

    cycles: float
    cycles_with_fast_memory: float  # memory latencies halved
    cycles_with_slow_memory: float  # and doubled
    cycles_at_occupancy: float  # a wave's share of the SIMD, if the others hid all that they can
    vgprs: int
    occupancy: int
    scratch_bytes: int


class KernelScore(FunctionScore):
    """All functions together. Counts are of the code as written, not as run."""

    stalls: dict[str, int]
    loop_instructions: int
    nops: int
    waits: int
    xcnt_waits: int
    vopd_pairs: int
    memory_clauses: int  # runs of adjacent loads of one kind
    loops: list[LoopScore]
    functions: dict[str, FunctionScore]
