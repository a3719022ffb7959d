"""Simulated annealing on the simulator itself.

A move takes one node up with the predecessors in its way, or down with the successors, so every
order tried is legal. Half of the moves aim at a stall.
"""

import math
from typing import NamedTuple

import numpy as np

from wavesched.model.cost import Scratch, objective
from wavesched.model.groups.slots import filled_slots, same_pattern
from wavesched.model.native import Ints, compiled, inner
from wavesched.model.pressure import retrace, trace
from wavesched.model.timing.simulator import Wave, advance, estimate
from wavesched.model.timing.tables import UNLIMITED, Tables, bundle_mate, neighbours


class Walk(NamedTuple):
    """The annealer's memory."""

    order: Ints  # the one being tried
    accepted: Ints
    best: Ints
    place: Ints  # by node: its position in `accepted`
    mark: Ints  # by node: the last move that had to carry it
    carried: Ints
    stalled: Ints  # the nodes that lose cycles
    culprit: Ints  # and what each of them waits for
    entry_states: Ints  # of the wave and of the stressed wave, where the window starts
    record: np.ndarray  # the best order's (lanes over the caps, empty slots, energy)


def new_walk(order: Ints, wave: Wave) -> Walk:
    return Walk._make(
        [*np.tile(order, (8, 1)), np.zeros((2, len(wave.state)), np.int64), np.full(3, math.inf)]
    )


class Pass(NamedTuple):
    """One stretch of a walk, at one temperature."""

    start: int  # moves stay within start..stop
    stop: int
    horizon: int  # the simulation ends here
    moves: int
    temperature: float
    strictness: float  # what one lane over a cap at one position costs; an empty slot costs more
    most_slots: int
    lower_bound: int  # stop on reaching this many cycles
    stressed: bool
    seed: int


@compiled
def anneal(
    tables: Tables, scratch: Scratch, stress: Tables, stress_wave: Wave, walk: Walk, plan: Pass
) -> bool:
    """Walk on from `walk.order`, keeping the best in `walk.best`. True at the lower bound."""
    np.random.seed(plan.seed)
    order, wave = walk.order, scratch.wave
    for position in range(len(order)):
        walk.place[order[position]], walk.mark[position] = position, -1
    enter(tables, wave, walk, plan, False)
    if plan.stressed:
        enter(stress, stress_wave, walk, plan, True)
    limited = min(tables.caps[0], tables.caps[1], tables.caps[2], tables.caps[3]) < UNLIMITED
    over = trace(tables, scratch.pressure, order) if limited else 0
    empty = max(0, plan.most_slots - filled_slots(tables, scratch.row, order))
    slot_price = 8 * plan.strictness
    energy, stalls = math.inf, 0

    for move in range(plan.moves):
        # The first move changes nothing, and so measures the starting order.
        first, last = random_move(tables, walk, plan, stalls, move) if move else (0, 0)
        if move and first == last:
            continue
        limit = energy - plan.temperature * math.log(np.random.random() + 1e-300)
        new_over = over + (retrace(tables, scratch.pressure, order, first, last) if limited else 0)
        cycles, nops, cost, new_empty = 0, 0, math.inf, empty
        if plan.most_slots and not same_pattern(tables, order, walk.accepted, first, last):
            new_empty = max(0, plan.most_slots - filled_slots(tables, scratch.row, order))
        room = limit - plan.strictness * new_over - slot_price * new_empty
        # Slower memory makes nothing faster, so most moves fail before it has to be simulated.
        most_cycles = room / objective(1, plan.stressed, 0)
        if most_cycles >= plan.lower_bound or (room > 0 and plan.horizon < len(order)):
            cycles = cycles_of(
                tables, wave, walk, plan, False, int(min(most_cycles, UNLIMITED)) + 1
            )
            nops = count_nops(wave, order, plan)
            cost = objective(cycles, cycles * plan.stressed, nops)
        if plan.stressed and cost <= room:
            slow = cycles_of(stress, stress_wave, walk, plan, True, UNLIMITED)
            cost = objective(cycles, slow, nops)
        if cost > room:
            for position in range(first, last):
                order[position] = walk.accepted[position]
            if limited:
                retrace(tables, scratch.pressure, order, first, last)
            continue

        over, empty = new_over, new_empty
        energy = cost + plan.strictness * over + slot_price * empty
        for position in range(first, last):
            walk.accepted[position], walk.place[order[position]] = order[position], position
        stalls = find_stalls(wave, walk, plan)
        if (float(over), float(empty), cost) < (walk.record[0], walk.record[1], walk.record[2]):
            walk.record[0], walk.record[1], walk.record[2] = over, empty, cost
            for position in range(plan.start, plan.stop):
                walk.best[position] = order[position]
            if over == empty == 0 and plan.horizon == len(order) and cycles <= plan.lower_bound:
                return True
    return False


@inner
def enter(tables: Tables, wave: Wave, walk: Walk, plan: Pass, stressed: bool) -> None:
    for entry in range(len(wave.state)):
        wave.state[entry] = 0
    advance(tables, wave, walk.order, 0, plan.start, 0)
    for entry in range(len(wave.state)):
        walk.entry_states[int(stressed), entry] = wave.state[entry]


@inner
def cycles_of(
    tables: Tables, wave: Wave, walk: Walk, plan: Pass, stressed: bool, limit: int
) -> int:
    if tables.loop:
        return estimate(tables, wave, walk.order, limit)
    for entry in range(len(wave.state)):
        wave.state[entry] = walk.entry_states[int(stressed), entry]
    return advance(tables, wave, walk.order, plan.start, plan.horizon, 0)


@inner
def count_nops(wave: Wave, order: Ints, plan: Pass) -> int:
    nops = 0
    for position in range(plan.start, plan.horizon):
        nops += wave.padding[order[position]].nops
    return nops


@inner
def find_stalls(wave: Wave, walk: Walk, plan: Pass) -> int:
    """List the nodes that lose cycles, each with the node that it waits for, or else itself."""
    padding, found = wave.padding, 0
    for position in range(plan.start, plan.horizon):
        i = walk.order[position]
        if padding[i].waits_on or padding[i].nops or padding[i].issue_stall:
            culprit = padding[i].stalled_by if padding[i].issue_stall else -1
            culprit = padding[i].waited_for if padding[i].wait_stall else culprit
            if position < plan.stop or plan.start <= walk.place[max(culprit, 0)] < plan.stop:
                walk.stalled[found], walk.culprit[found] = i, i if culprit < 0 else culprit
                found += 1
    return found


@inner
def random_move(tables: Tables, walk: Walk, plan: Pass, stalls: int, stamp: int) -> tuple[int, int]:
    """Make a random move. Returns the range of positions that changed."""
    width = plan.stop - plan.start
    reach = int(math.pow(width, np.random.random()))  # short moves are the likelier
    kind = int(np.random.random() * 8)
    position = plan.start + int(np.random.random() * width)
    step = 1 if kind & 1 else -1
    if stalls and kind < 4:
        stall = int(np.random.random() * stalls)
        position = walk.place[walk.stalled[stall]]
        if kind == 0:  # start what it waits for sooner
            position = walk.place[walk.culprit[stall]]
        elif kind > 1:  # bring other work in front of it, from below or from above
            position, reach = position - step * reach, reach - (kind & 1)
    if not plan.start <= position < plan.stop:
        return 0, 0
    target = min(max(position + step * reach, plan.start), plan.stop - 1)
    return _carry(tables, walk, position, target, step, stamp)


@inner
def _carry(
    tables: Tables, walk: Walk, origin: int, target: int, step: int, stamp: int
) -> tuple[int, int]:
    """Take a node to `target`, along with whatever in between must stay on its far side."""
    node, order = tables.node, walk.order
    while bundle_mate(tables, order[origin], step < 0) >= 0:
        origin -= step
    walk.mark[order[origin]] = stamp
    position = free = origin
    carried = 0
    while not node[order[position]].is_pinned:
        i = order[position]
        if walk.mark[i] == stamp:
            walk.carried[carried] = i
            carried += 1
            for edge in neighbours(tables, i, step > 0):
                walk.mark[tables.neighbour[edge].other] = stamp
        else:
            order[free] = i
            free += step
        if (target - position) * step <= 0 and bundle_mate(tables, i, step > 0) < 0:
            break
        position += step
    for index in range(carried):
        order[free + index * step] = walk.carried[index]
    if free == origin:
        return 0, 0
    end = free + (carried - 1) * step
    return min(origin, end), max(origin, end) + 1
