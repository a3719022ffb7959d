"""Anneals an order together with its registers, on one wave with its share."""

import math

import numpy as np

from wavesched.model.groups.slots import filled_slots, same_pattern
from wavesched.model.native import Ints, Words, compiled, inner
from wavesched.model.timing.simulator import Wave
from wavesched.model.timing.tables import UNLIMITED, Tables
from wavesched.solver.annealing import (
    Pass,
    Walk,
    count_nops,
    cycles_of,
    enter,
    find_stalls,
    random_move,
)
from wavesched.transforms.reschedule.assignment import Assignment, begin, follow, refresh

SLOW_SHARE = 0.6  # of the iterations, that are taken to meet slower memory


@compiled
def walk_on(
    tables: Tables,
    wave: Wave,
    stress: Tables,
    stress_wave: Wave,
    assignment: Assignment,
    walk: Walk,
    best_bases: Ints,
    slot_row: Words,
    plan: Pass,
    nop_price: float,
) -> None:
    """Walk on from `walk.order`, keeping the best in `walk.best` and `best_bases`.

    Only a loop may be stressed. `plan.strictness` is what an empty group slot costs, in cycles.
    """
    np.random.seed(plan.seed)
    order = walk.order
    for position in range(len(order)):
        walk.place[order[position]], walk.mark[position] = position, -1
    begin(assignment, walk.place)
    enter(tables, wave, walk, plan, False)
    energy, stalls = math.inf, 0
    empty = max(0, plan.most_slots - filled_slots(tables, slot_row, order))

    for move in range(plan.moves):
        # The first move changes nothing, and so measures the starting order.
        first, last = random_move(tables, walk, plan, stalls, move) if move else (0, 0)
        if move and first == last:
            continue
        new_empty = empty
        if plan.most_slots and not same_pattern(tables, order, walk.accepted, first, last):
            new_empty = max(0, plan.most_slots - filled_slots(tables, slot_row, order))
        limit = energy - plan.temperature * math.log(np.random.random() + 1e-300)
        limit -= plan.strictness * (new_empty - empty)
        cycles = cycles_of(tables, wave, walk, plan, False, UNLIMITED)
        cost = cycles + nop_price * count_nops(wave, order, plan)
        if plan.stressed and cost <= limit:  # slower memory makes nothing faster
            cost += SLOW_SHARE * (
                cycles_of(stress, stress_wave, walk, plan, True, UNLIMITED) - cycles
            )
        if cost > limit or not _finds_registers(assignment, walk, first, last, move):
            for position in range(first, last):
                order[position] = walk.accepted[position]
            continue

        energy, empty = cost, new_empty
        for position in range(first, last):
            walk.accepted[position] = order[position]
        stalls = find_stalls(wave, walk, plan)
        if (float(empty), cost) < (walk.record[1], walk.record[2]):
            walk.record[1], walk.record[2] = empty, cost
            for position in range(plan.start, plan.stop):
                walk.best[position] = order[position]
            for web in range(len(best_bases)):
                best_bases[web] = assignment.web[web].base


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
