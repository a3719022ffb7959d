"""What makes one order better than another, and the schedule that an order stands for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wavesched.ir.opcodes import COUNTERS
from wavesched.ir.region import FILES, POOLS
from wavesched.model.groups.slots import filled_slots, new_row
from wavesched.model.native import Ints, Words, columns, compiled, inner
from wavesched.model.pressure import Pressure, excess, new_pressure, trace
from wavesched.model.problem import Problem
from wavesched.model.timing.costs import PIPE_NAMES
from wavesched.model.timing.simulator import BY_PORT, BY_QUEUE, Wave, new_wave, simulate
from wavesched.model.timing.tables import SGPR, VECTOR, Tables
from wavesched.results.schedule import Figures, Issue, Stall

SGPRS_PER_VGPR = 1024  # in the last objective, vector registers come first
SLACK_PRICE = 0.125  # what a cycle counts for when it is lost only under slower memory
NOP_PRICE = 0.03  # cycles that a no-op costs beyond its own, since it also makes the code longer


class Rank(NamedTuple):
    """The objectives, most important first. Less is better."""

    excess: int  # registers over the caps
    unfilled: int  # minus the slots filled
    cycles: int
    registers: int


@inner
def objective(cycles: float, cycles_with_slow_memory: float, nops: float) -> float:
    """What chooses between orders and between candidates. Bounds and proofs are of `Rank`."""
    return cycles + NOP_PRICE * nops + SLACK_PRICE * cycles_with_slow_memory


class Scratch(NamedTuple):
    """Working memory for measuring orders. One thread uses it at a time."""

    wave: Wave
    pressure: Pressure
    row: Words


def new_scratch(tables: Tables) -> Scratch:
    return Scratch(new_wave(tables), new_pressure(tables), new_row(tables))


@compiled
def rank_of(tables: Tables, scratch: Scratch, order: Ints) -> tuple[int, int, int, int]:
    trace(tables, scratch.pressure, order)
    return (
        excess(tables, scratch.pressure),
        -min(filled_slots(tables, scratch.row, order), tables.slots_wanted),
        simulate(tables, scratch.wave, order),
        scratch.pressure.peak[VECTOR] * SGPRS_PER_VGPR + scratch.pressure.peak[SGPR],
    )


def describe(problem: Problem, tables: Tables, order: Sequence[int]) -> tuple[Figures, list[Issue]]:
    """An order's figures, and its schedule with the cause of each stall."""
    scratch, nodes = new_scratch(tables), np.array(order, np.int64)
    cycles = rank_of(tables, scratch, nodes)[2]
    padding, times = columns(scratch.wave.padding, "waits_on", "nops"), scratch.wave.times.tolist()
    stalls = _stalls(problem, scratch.wave)
    is_wait, live = tables.node["is_wait"].tolist(), scratch.pressure.live.tolist()
    peaks = dict(zip(POOLS, scratch.pressure.peak.tolist(), strict=True))
    files = [(column, file) for column, file in enumerate(FILES) if peaks[file]]
    schedule = []
    for position, node in enumerate(order):
        instruction, (waits_on, nops) = problem.region.instructions[node], padding[node]
        schedule.append(
            Issue(
                id=instruction.id,
                cycle=times[node],
                wait=bool(waits_on) and not is_wait[node],
                nops=nops,
                stalls=stalls[node],
                kind=problem.region.ops[node].kind.value,
                text=instruction.text or instruction.opcode or "",
                place=problem.region.ops[node].place,
                live={file: live[position + 1][column] for column, file in files},
            )
        )
    occupancy = problem.machine.occupancy(peaks["vgpr"], peaks["agpr"], peaks["sgpr"])
    figures = Figures(
        cycles=cycles,
        nops=sum(issue.nops or 0 for issue in schedule),
        waits=sum(issue.wait for issue in schedule),
        filled_slots=filled_slots(tables, scratch.row, nodes) if problem.pipelines else None,
        registers={file: peaks[file] for _, file in files},
        occupancy=occupancy if files else None,
    )
    return figures, schedule


def _stalls(problem: Problem, wave: Wave) -> list[list[Stall]]:
    """By node."""
    waits = columns(wave.padding, "wait_stall", "waited_counter", "waited_for")
    stalls = [
        [Stall(cycles=cycles, cause=f"{COUNTERS[counter]}cnt", on=problem.name(load))]
        if cycles
        else []
        for cycles, counter, load in waits
    ]
    rest = columns(wave.padding, "nops", "issue_stall", "stalled_by")
    for node, (own, (nops, cycles, source)) in enumerate(zip(stalls, rest, strict=True)):
        if nops:
            own.append(Stall(cycles=nops, cause="hazard"))
        if cycles:
            on = problem.name(source) if source >= 0 else None
            own.append(Stall(cycles=cycles, cause=stall_cause(problem, node, source), on=on))
    return stalls


def stall_cause(problem: Problem, node: int, stalled_by: int) -> str:
    """The name of what `Padding.stalled_by` holds."""
    if stalled_by == BY_QUEUE and (access := problem.costs[node].access):
        return f"{PIPE_NAMES[access.pipe]} queue"
    return "latency" if stalled_by >= 0 else "issue gap" if stalled_by == BY_PORT else "unit"
