"""Times finished assembly on the simulator, with its waits and no-ops as they are written.

Each loop's blocks count as one body, with every branch arm taken. So does the code outside loops.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function, Op
from wavesched.ir.cold import never_returning
from wavesched.ir.graphs import reachable
from wavesched.ir.loops import Loop
from wavesched.ir.opcodes import COUNTERS, ISSUE_HINTS, VECTOR_ALU, Kind
from wavesched.ir.opcodes import Counter as WaitCounter
from wavesched.ir.profile import Profile, runs_of
from wavesched.ir.region import Instruction, Region
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import nop_states
from wavesched.model.native import columns
from wavesched.model.problem import Problem
from wavesched.model.throughput.estimate import FAST_MEMORY, SLOW_MEMORY, Estimate, Workload
from wavesched.model.timing import simulator
from wavesched.model.timing.costs import PIPE_NAMES
from wavesched.model.timing.tables import tables_of, with_memory_scaled
from wavesched.results.score import FunctionScore, KernelScore, LoopScore

_CLAUSED = (Kind.VMEM_READ, Kind.SMEM)
_WEIGHED = (
    "clocks",
    "clocks_with_fast_memory",
    "clocks_with_slow_memory",
    "limit",
    "cycles",
    "cycles_with_fast_memory",
    "cycles_with_slow_memory",
    "cycles_at_occupancy",
    "instructions_run",
    "nops_run",
)
_COUNTS = ("loop_instructions", "nops", "waits", "xcnt_waits", "vopd_pairs", "memory_clauses")


def score_assembly(assembly: str, machine: Machine, like: str | None = None) -> KernelScore:
    """`like` is the baseline's assembly."""
    baseline = read_program(like, machine.target_id).functions if like else ()
    return score_functions(read_program(assembly, machine.target_id).functions, machine, baseline)


def score_functions(
    functions: Sequence[Function], machine: Machine, like: Sequence[Function] = ()
) -> KernelScore:
    no_return, baseline = never_returning(functions), {one.name: one for one in like}
    return total_score(
        [score_function(one, machine, baseline.get(one.name), no_return) for one in functions]
    )


def score_function(
    function: Function,
    machine: Machine,
    like: Function | None = None,
    no_return: Collection[str] = (),
) -> KernelScore:
    """One function without its callees. It inherits the trip counts of the baseline, `like`."""
    workload = Workload(like or function, machine, no_return=no_return)
    return score_estimate(workload.estimate(function))


def score_estimate(estimate: Estimate) -> KernelScore:
    """The clocks of a function with all its waves, beside the cycles of one wave alone."""
    function = estimate.profile.function
    own, loops = _score_alone(estimate)
    if estimate.floor:
        floor, _ = _score_alone(estimate.floor)
        for figure in _WEIGHED:
            setattr(own, figure, max(getattr(own, figure), getattr(floor, figure)))
    stalls: Counter[str] = Counter()
    for loop in loops:
        stalls.update({cause: round(n * loop.weight) for cause, n in loop.stalls.items()})
    ops = [op for op in function.ops() if op.mnemonic not in ISSUE_HINTS]
    runs = [len(list(run)) for kind, run in groupby(op.kind for op in ops) if kind in _CLAUSED]
    return KernelScore(
        **dict(own),
        stalls=dict(stalls.most_common()),
        loop_instructions=sum(loop.instructions for loop in loops if loop.depth),
        nops=sum(loop.nops for loop in loops),
        waits=sum(loop.waits for loop in loops),
        xcnt_waits=sum(op.mnemonic == "s_wait_xcnt" for op in ops),
        vopd_pairs=sum(op.mnemonic.startswith("v_dual_") for op in ops),
        memory_clauses=sum(length > 1 for length in runs),
        loops=loops,
        functions={function.name: own},
    )


def total_score(scores: Sequence[KernelScore]) -> KernelScore:
    """The sum of what `score_function` gave. A callee counts as often as it is called."""
    functions = {name: one for score in scores for name, one in score.functions.items()}
    runs = _runs_of(functions)
    stalls: Counter[str] = Counter()
    for score in scores:
        times = max(runs[name] for name in score.functions)
        stalls.update({cause: round(n * times) for cause, n in score.stalls.items()})
    counted = [score for score in scores if any(runs[name] for name in score.functions)]
    figures: dict[str, Any] = {
        figure: sum(runs[name] * getattr(one, figure) for name, one in functions.items())
        for figure in _WEIGHED
    }
    figures |= {count: sum(getattr(score, count) for score in counted) for count in _COUNTS}
    slowest = max(functions, key=lambda name: runs[name] * functions[name].clocks)
    return KernelScore(
        **figures,
        bound_by=functions[slowest].bound_by,
        waves_per_simd=min(score.waves_per_simd for score in scores),
        vgprs=max(score.vgprs for score in scores),
        occupancy=min(score.occupancy for score in scores),
        scratch_bytes=max(score.scratch_bytes for score in scores),
        stalls=dict((+stalls).most_common()),
        loops=[loop for score in counted for loop in score.loops],
        functions={
            name: one.model_copy(update={"runs": runs[name]}) for name, one in functions.items()
        },
    )


def _runs_of(functions: dict[str, FunctionScore]) -> dict[str, float]:
    """A function that nothing here leads to runs once, unless it can only trap."""
    calls = {name: function.calls for name, function in functions.items()}
    called = {callee for name, own in calls.items() for callee in own if callee != name}
    roots = [name for name in calls if name not in called]
    reached = set(reachable(roots, lambda name: calls.get(name, ())))
    all_trap = not any(function.returns for function in functions.values())
    entries = [*roots, *(name for name in calls if name not in reached)]
    return runs_of({name: float(functions[name].returns or all_trap) for name in entries}, calls)


def loop_scores(profile: Profile, machine: Machine) -> list[LoopScore]:
    """One wave's figures alone, without any clocks."""
    machine = machine.with_wave_size(profile.function.wave_size)
    return [_score_loop(profile, loop, machine)[0] for loop in profile.warm_loops]


def _score_alone(estimate: Estimate) -> tuple[FunctionScore, list[LoopScore]]:
    profile, machine = estimate.profile, estimate.machine
    scored = [_score_loop(profile, loop, machine) for loop in profile.warm_loops]
    loops, fast, slow = zip(*scored, strict=True)
    timed = {one.path.name: one for one in estimate.loops()}
    for loop in loops:
        if one := timed.get(loop.header):
            loop.clocks, loop.limit = round(one.clocks, 1), round(max(one.units.values()), 1)
    resources = profile.function.resources
    waves = resources.occupancy or machine.family.registers.max_waves

    def weighed(figures: Iterable[int]) -> float:
        return float(sum(loop.weight * n for loop, n in zip(loops, figures, strict=True)))

    total = FunctionScore(
        clocks=round(estimate.clocks(), 1),
        clocks_with_fast_memory=round(estimate.clocks(FAST_MEMORY), 1),
        clocks_with_slow_memory=round(estimate.clocks(SLOW_MEMORY), 1),
        limit=round(estimate.limit, 1),
        bound_by=estimate.bound_by,
        waves_per_simd=estimate.residents.waves,
        cycles=weighed(loop.cycles for loop in loops),
        cycles_with_fast_memory=weighed(fast),
        cycles_with_slow_memory=weighed(slow),
        cycles_at_occupancy=weighed(max(loop.unit_bound, loop.cycles // waves) for loop in loops),
        instructions_run=weighed(loop.instructions for loop in loops),
        nops_run=weighed(loop.nops for loop in loops),
        vgprs=resources.vgprs,
        occupancy=waves,
        scratch_bytes=resources.scratch_bytes,
        calls=profile.calls,
        returns=profile.returns,
    )
    return total, list(loops)


def finished_problem(profile: Profile, loop: Loop, machine: Machine) -> Problem:
    """A loop's finished code, or that outside loops, as the simulator reads it."""
    ops = [
        op
        for op in profile.body(loop)
        if op.kind is not Kind.BRANCH and op.mnemonic not in ISSUE_HINTS
    ]
    instructions = [_as_written(op, machine) for op in ops]
    return Problem.finished(Region.of_ops(ops, instructions, loop=loop.depth > 0), machine)


def _as_written(op: Op, machine: Machine) -> Instruction:
    """Only no-ops and waits have numbers that their class does not give."""
    if op.kind is Kind.NOP:
        return _instruction(nop_states(op, rules_for(machine).rule_set.longest_nop), ())
    waits = wait_counts(op, machine) if op.kind is Kind.WAIT else {}
    return _instruction(None, tuple(waits.items()))


@cache
def _instruction(
    issue_cycles: int | None, waits: tuple[tuple[WaitCounter, int], ...]
) -> Instruction:
    return Instruction(id="", kind=Kind.UNKNOWN, issue_cycles=issue_cycles, waits=dict(waits))


def _score_loop(profile: Profile, loop: Loop, machine: Machine) -> tuple[LoopScore, int, int]:
    """Its score, and its cycles with memory latencies halved and doubled."""
    function, counts = profile.function, profile.loops[loop]
    problem = finished_problem(profile, loop, machine)
    tables, ops = tables_of(problem), problem.region.ops
    wave, order = simulator.new_wave(tables), np.arange(len(ops))
    fast, slow, cycles = (
        simulator.simulate(with_memory_scaled(tables, scale), wave, order) for scale in (0.5, 2, 1)
    )
    nops = sum(
        c.issue_cycles for op, c in zip(ops, problem.costs, strict=True) if op.kind is Kind.NOP
    )
    waits = sum(op.kind is Kind.WAIT for op in ops)
    stalls = Counter({"no-ops": nops, "wait slots": waits})
    for stall, counter in columns(wave.padding, "wait_stall", "waited_counter"):
        stalls[f"{COUNTERS[counter]}cnt"] += stall
    for stall, source in columns(wave.padding, "issue_stall", "stalled_by"):
        stalls["unit" if source < 0 else "latency"] += stall
    score = LoopScore(
        function=function.name,
        header=function.blocks[loop.header].name,
        id=counts.id,
        depth=loop.depth,
        trips=counts.trips,
        trips_known=counts.is_counted,
        weight=counts.weight,
        cycles=cycles,
        instructions=sum(op.kind not in (Kind.NOP, Kind.WAIT) for op in ops),
        unit_bound=_busiest_unit(problem, ops),
        stalls=dict((+stalls).most_common()),
        nops=nops,
        waits=waits,
    )
    return score, fast, slow


def _busiest_unit(problem: Problem, ops: list[Op]) -> int:
    """Different waves can issue to different units at once. Matrix work issues as VALU."""
    work: Counter[str] = Counter()
    for op, cost in zip(ops, problem.costs, strict=True):
        if cost.access:
            work[PIPE_NAMES[cost.access.pipe]] += cost.access.service
        work["valu"] += op.kind in VECTOR_ALU
        if op.kind in (Kind.MFMA, Kind.SALU):
            work[op.kind] += cost.busy
    return max(work.values(), default=0)
