"""What makes one order better than another, and the schedule that an order stands for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wavesched.ir.opcodes import COUNTERS
from wavesched.ir.region import FILES, POOLS
from wavesched.model.groups.slots import filled_slots, new_row
from wavesched.model.native import Ints, Words, compiled
from wavesched.model.pressure import Pressure, excess, new_pressure, trace
from wavesched.model.problem import Problem
from wavesched.model.timing import simulator
from wavesched.model.timing.simulator import Wave, new_wave, simulate
from wavesched.model.timing.tables import IS_WAIT, SGPR, VECTOR, Tables
from wavesched.results.schedule import Figures, Issue, Stall

SGPRS_PER_VGPR = 1024  # in the last objective, vector registers come first


class Rank(NamedTuple):
    """The objectives, most important first. Less is better."""

    excess: int  # registers over the caps
    unfilled: int  # minus the slots filled
    cycles: int
    registers: int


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
    padding, times = scratch.wave.padding.tolist(), scratch.wave.times.tolist()
    is_wait, live = tables.node[:, IS_WAIT].tolist(), scratch.pressure.live.tolist()
    peaks = dict(zip(POOLS, scratch.pressure.peak.tolist(), strict=True))
    files = [(column, file) for column, file in enumerate(FILES) if peaks[file]]
    schedule = []
    for position, node in enumerate(order):
        instruction, pad = problem.region.instructions[node], padding[node]
        schedule.append(
            Issue(
                id=instruction.id,
                cycle=times[node],
                wait=bool(pad[simulator.WAITS_ON]) and not is_wait[node],
                nops=pad[simulator.NOPS],
                stalls=_stalls(problem, pad),
                kind=problem.region.ops[node].kind.value,
                text=instruction.text or instruction.opcode or "",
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


def _stalls(problem: Problem, pad: list[int]) -> list[Stall]:
    stalls = []
    if cycles := pad[simulator.WAIT_STALL]:
        counter, load = COUNTERS[pad[simulator.WAITED_COUNTER]], pad[simulator.WAITED_FOR]
        stalls.append(Stall(cycles=cycles, cause=f"{counter}cnt", on=problem.name(load)))
    if cycles := pad[simulator.NOPS]:
        stalls.append(Stall(cycles=cycles, cause="hazard"))
    if cycles := pad[simulator.ISSUE_STALL]:
        source = pad[simulator.STALLED_BY]
        on = problem.name(source) if source >= 0 else None
        stalls.append(Stall(cycles=cycles, cause="unit" if on is None else "latency", on=on))
    return stalls
