"""Anneals an order together with its registers, on one wave with its share or on all waves."""

import math
from typing import NamedTuple

import numpy as np

from wavesched.model.cost import NOP_PRICE
from wavesched.model.native import Ints, compiled, inner
from wavesched.model.timing.simulator import Wave, advance, estimate
from wavesched.model.timing.tables import UNLIMITED, Tables
from wavesched.solver.annealing import Pass, Walk, count_nops, find_stalls, random_move
from wavesched.transforms.reschedule.all_waves import AllWaves, cycles_with_all_waves
from wavesched.transforms.reschedule.assignment import Assignment, begin, follow, refresh


class Blend(NamedTuple):
    """What the cycles of each model count for."""

    one_wave: float
    all_waves: float


@compiled
def walk_on(
    tables: Tables,
    wave: Wave,
    model: AllWaves,
    assignment: Assignment,
    walk: Walk,
    best_bases: Ints,
    plan: Pass,
    blend: Blend,
) -> int:
    """Walk on from `walk.order`, keeping the best in `walk.best` and `best_bases`."""
    np.random.seed(plan.seed)
    order, refused = walk.order, 0
    for position in range(len(order)):
        walk.place[order[position]], walk.mark[position] = position, -1
    begin(assignment, walk.place)
    for entry in range(len(wave.state)):
        wave.state[entry] = 0
    advance(tables, wave, order, 0, plan.start, 0)
    for entry in range(len(wave.state)):
        walk.entry_states[0, entry] = wave.state[entry]
    energy, alone, stalls = math.inf, math.inf, 0

    for move in range(plan.moves):
        # The first move changes nothing, and so measures the starting order.
        first, last = random_move(tables, walk, plan, stalls, move) if move else (0, 0)
        if move and first == last:
            continue
        limit = energy - plan.temperature * math.log(np.random.random() + 1e-300)
        if tables.loop:
            cycles = estimate(tables, wave, order, UNLIMITED)
        else:
            for entry in range(len(wave.state)):
                wave.state[entry] = walk.entry_states[0, entry]
            cycles = advance(tables, wave, order, plan.start, plan.horizon, 0)
        cost = blend.one_wave * (cycles + NOP_PRICE * count_nops(wave, order, plan))
        if blend.all_waves:
            is_hopeless = cycles > alone * plan.strictness
            cost += (
                math.inf
                if is_hopeless
                else blend.all_waves * cycles_with_all_waves(model, order, wave.padding)
            )
        if cost > limit or not _finds_registers(assignment, walk, first, last, move):
            refused += cost <= limit
            for position in range(first, last):
                order[position] = walk.accepted[position]
            continue

        energy, alone = cost, cycles
        for position in range(first, last):
            walk.accepted[position] = order[position]
        stalls = find_stalls(wave, walk, plan)
        if cost < walk.record[2]:
            walk.record[2] = cost
            for position in range(plan.start, plan.stop):
                walk.best[position] = order[position]
            for web in range(len(best_bases)):
                best_bases[web] = assignment.web[web].base
    return refused


@inner
def _finds_registers(assignment: Assignment, walk: Walk, first: int, last: int, move: int) -> bool:
    """If so, the nodes' places are those of the new order. Otherwise nothing has changed."""
    moved = 0
    for position in range(first, last):
        node = walk.order[position]
        walk.place[node] = position
        if walk.mark[node] == move:
            walk.carried[moved] = node
            moved += 1
    if follow(assignment, walk.place, walk.carried, moved):
        return True
    for position in range(first, last):
        walk.place[walk.accepted[position]] = position
    refresh(assignment, walk.place, walk.carried, moved)
    return False
