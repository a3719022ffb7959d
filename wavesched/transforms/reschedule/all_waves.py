"""Times an order with all resident waves, quickly enough to do so for each move of a search."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavesched.ir.opcodes import COUNTERS
from wavesched.model.native import Ints, Table, inner, new_table
from wavesched.model.throughput import timing
from wavesched.model.throughput.clocks import run_settings, starting_waves, with_memory_times
from wavesched.model.throughput.launch import Residents
from wavesched.model.throughput.lowering import lower
from wavesched.model.throughput.steps import COUNTERS as TIMED_COUNTERS
from wavesched.model.timing.simulator import Padding
from wavesched.transforms.reschedule.lifting import Lifted

assert COUNTERS[: len(TIMED_COUNTERS)] == TIMED_COUNTERS


class AllWaves(NamedTuple):
    templates: Table[timing.Step]  # the steps of each node, then the end marker, then a blank one
    templates_at: Ints  # by node
    steps: Table[timing.Step]
    fresh_waves: Table[timing.Wave]
    waves: Table[timing.Wave]
    fresh_units: Table[timing.Shared]
    units: Table[timing.Shared]
    issued: Ints
    no_tally: Table[timing.Tally]


def all_waves_of(lifted: Lifted, residents: Residents, iterations: int) -> AllWaves:
    machine, ops = lifted.problem.machine, lifted.originals
    nodes = np.array([node for node, op in enumerate(ops) if op.mnemonic])
    path = replace(lifted.path, ops=[ops[node] for node in nodes], shares=[1.0] * len(nodes))
    stream = lower(path, machine)
    lowered = with_memory_times(stream, machine, residents.waves, 1)
    templates = new_table(timing.Step, len(lowered) + 1)
    np.asarray(templates)[:-1] = lowered
    templates["hold"][-1], templates["share"][-1] = machine.family.simd.issue, timing.ALWAYS
    counts = np.bincount(nodes[stream.owners[:-1]], minlength=len(ops))
    units, room = run_settings(len(lowered), machine, 1), len(templates) + 2 * len(ops)
    units["warm_up"], units["measured"] = 2, iterations
    waves = starting_waves(lowered, machine, residents)
    return AllWaves(
        templates,
        np.cumsum([0, *counts]),
        new_table(timing.Step, room),
        waves,
        waves.copy(),
        units,
        units.copy(),
        np.zeros(room * residents.waves, np.int64),
        new_table(timing.Tally, 0),
    )


@inner
def cycles_with_all_waves(model: AllWaves, order: Ints, padding: Table[Padding]) -> float:
    """The SIMD's cycles for one iteration of one wave. `padding` has the waits and no-ops."""
    steps, blank, count = model.steps, model.templates[len(model.templates) - 1], 0
    for node in order:
        pad = padding[node]
        first, end = model.templates_at[node], model.templates_at[node + 1]
        is_wait = first < end and model.templates[first].waits.sum() > 0
        if pad.waits_on and not is_wait:
            steps[count] = blank
            for counter in range(timing.COUNTERS):
                steps[count].waits[counter] = (pad.allowed[counter] + 1) * (
                    pad.waits_on >> counter & 1
                )
            count += 1
        if pad.nops:
            steps[count] = blank
            steps[count].hold *= pad.nops
            count += 1
        for template in range(first, end):
            steps[count] = model.templates[template]
            count += 1
    steps[count] = model.templates[len(model.templates) - 2]
    for index in range(len(model.waves)):
        model.waves[index] = model.fresh_waves[index]
        model.waves[index].port = steps[0].port
    model.units[0] = model.fresh_units[0]
    clocks = timing.run_waves(
        steps[: count + 1], model.waves, model.units, model.issued, model.no_tally
    )
    return clocks / (len(model.waves) ** 2 * model.units[0].measured * blank.hold)
