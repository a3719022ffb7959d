"""Times finished assembly on the simulator, with its waits and no-ops as they are written.

Each loop's blocks count as one body, with every branch arm taken. So does the code outside loops.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np

from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import read_assembly
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import Loop, loops_of, weight_at
from wavesched.ir.opcodes import COUNTERS, VECTOR_ALU, Kind
from wavesched.ir.opcodes import Counter as WaitCounter
from wavesched.ir.region import Instruction, Region
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import nop_states
from wavesched.model.problem import Problem
from wavesched.model.timing import simulator
from wavesched.model.timing.tables import tables_of, with_memory_scaled
from wavesched.results.score import FunctionScore, KernelScore, LoopScore

_CLAUSED = (Kind.VMEM_READ, Kind.SMEM)
_HINTS = ("s_clause", "s_delay_alu")  # these take no issue slot


def score_assembly(assembly: str, machine: Machine) -> KernelScore:
    return score_functions(read_assembly(assembly, machine.wave_size), machine)


def score_functions(functions: Sequence[Function], machine: Machine) -> KernelScore:
    scored = {function.name: _score_function(function, machine) for function in functions}
    totals = [total for total, _ in scored.values()]
    loops = [loop for _, own in scored.values() for loop in own]
    stalls: Counter[str] = Counter()
    for loop in loops:
        stalls.update({cause: n * weight_at(loop.depth) for cause, n in loop.stalls.items()})
    ops = [op for function in functions for op in function.ops() if op.mnemonic not in _HINTS]
    runs = [len(list(run)) for kind, run in groupby(op.kind for op in ops) if kind in _CLAUSED]
    return KernelScore(
        cycles=sum(one.cycles for one in totals),
        cycles_with_fast_memory=sum(one.cycles_with_fast_memory for one in totals),
        cycles_with_slow_memory=sum(one.cycles_with_slow_memory for one in totals),
        cycles_at_occupancy=sum(one.cycles_at_occupancy for one in totals),
        vgprs=max(one.vgprs for one in totals),
        occupancy=min(one.occupancy for one in totals),
        scratch_bytes=max(one.scratch_bytes for one in totals),
        stalls=dict(stalls.most_common()),
        loop_instructions=sum(loop.instructions for loop in loops if loop.depth),
        nops=sum(loop.nops for loop in loops),
        waits=sum(loop.waits for loop in loops),
        xcnt_waits=sum(op.mnemonic == "s_wait_xcnt" for op in ops),
        vopd_pairs=sum(op.mnemonic.startswith("v_dual_") for op in ops),
        memory_clauses=sum(length > 1 for length in runs),
        loops=loops,
        functions={name: total for name, (total, _) in scored.items()},
    )


def _score_function(function: Function, machine: Machine) -> tuple[FunctionScore, list[LoopScore]]:
    scored = [_score_loop(function, loop, machine) for loop in loops_of(function)]
    loops, fast, slow = zip(*scored, strict=True)
    weights = [weight_at(loop.depth) for loop in loops]
    waves = function.facts.get("occupancy", machine.family.registers.max_waves)
    shared = [max(loop.unit_bound, loop.cycles // max(1, waves)) for loop in loops]
    total = FunctionScore(
        cycles=_weighed(weights, [loop.cycles for loop in loops]),
        cycles_with_fast_memory=_weighed(weights, fast),
        cycles_with_slow_memory=_weighed(weights, slow),
        cycles_at_occupancy=_weighed(weights, shared),
        vgprs=function.facts.get("vgprs", 0),
        occupancy=waves,
        scratch_bytes=function.facts.get("scratch_bytes", 0),
    )
    return total, list(loops)


def finished_problem(function: Function, loop: Loop, machine: Machine) -> Problem:
    """A loop's finished code, or that outside loops, as the simulator reads it."""
    ops = [
        op
        for block in loop.blocks
        for op in function.blocks[block].ops
        if op.kind is not Kind.BRANCH and op.mnemonic not in _HINTS
    ]
    instructions = [_as_written(op, machine) for op in ops]
    return Problem.finished(Region.of_ops(ops, instructions, loop=loop.depth > 0), machine)


def _weighed(weights: Sequence[int], cycles: Sequence[float]) -> float:
    return float(sum(weight * part for weight, part in zip(weights, cycles, strict=True)))


def _as_written(op: Op, machine: Machine) -> Instruction:
    """Only no-ops and waits have numbers that their class does not give."""
    if op.kind is Kind.NOP:
        return _instruction(nop_states(op, rules_for(machine).rule_set.longest_nop), ())
    waits = wait_counts(op, machine) if op.kind is Kind.WAIT else {}
    return _instruction(None, tuple(waits.items()))


@cache
def _instruction(slots: int | None, waits: tuple[tuple[WaitCounter, int], ...]) -> Instruction:
    return Instruction(id="", kind=Kind.UNKNOWN, slots=slots, waits=dict(waits))


def _score_loop(function: Function, loop: Loop, machine: Machine) -> tuple[LoopScore, int, int]:
    """Its score, and its cycles with memory latencies halved and doubled."""
    problem = finished_problem(function, loop, machine)
    tables, ops = tables_of(problem), problem.region.ops
    wave, order = simulator.new_wave(tables), np.arange(len(ops))
    fast, slow, cycles = (
        simulator.simulate(with_memory_scaled(tables, scale), wave, order) for scale in (0.5, 2, 1)
    )
    nops = sum(c.slots for op, c in zip(ops, problem.costs, strict=True) if op.kind is Kind.NOP)
    waits = sum(op.kind is Kind.WAIT for op in ops)
    stalls = Counter({"no-ops": nops, "wait slots": waits})
    for pad in wave.padding.tolist():
        stalls[f"{COUNTERS[pad[simulator.WAITED_COUNTER]]}cnt"] += pad[simulator.WAIT_STALL]
        stalls["unit" if pad[simulator.STALLED_BY] < 0 else "latency"] += pad[simulator.ISSUE_STALL]
    score = LoopScore(
        function=function.name,
        header=function.blocks[loop.header].name,
        depth=loop.depth,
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
        work["lds"] += cost.lds_cycles
        work["valu"] += op.kind in VECTOR_ALU
        if op.kind in (Kind.MFMA, Kind.SALU):
            work[op.kind] += cost.busy
    return max(work.values(), default=0)
