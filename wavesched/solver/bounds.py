"""Lower bounds on the cycles of every order, or of every order that begins a certain way."""

from typing import NamedTuple

import numpy as np

from wavesched.model.native import Ints, compiled, inner
from wavesched.model.problem import Problem
from wavesched.model.timing.simulator import (
    END_POSITION,
    NOW,
    POSITION,
    RETIRED,
    TICKET,
    TIME,
    UNIT_FREE,
    Wave,
    new_wave,
)
from wavesched.model.timing.tables import (
    AWAITS,
    BUSY,
    CARRIED,
    COUNTER_COUNT,
    IS_WAIT,
    LAG,
    LATENCY,
    OTHER,
    PREDECESSORS_AT,
    SLOTS,
    SOURCE,
    TIMED_AT,
    UNIT,
    WAIT_STATES,
    XCNT,
    Tables,
    lag_of,
)
from wavesched.solver.preemption import reserve
from wavesched.solver.windows import Windows

# Columns of Outlook.node. A chain of waits is a run of them that no single wait can stand for.
HEAD, TAIL, PLACED, EARLIEST, CHAIN_LENGTH, CHAIN_END, CHAIN_BEFORE, WAIT_RELEASE = range(8)


class BoundState(NamedTuple):
    node: Ints
    topological: Ints
    by_tail: (
        Ints  # per resource (issue, then each unit), the nodes by falling tail after their work
    )
    waits: Ints  # scratch: the consumers at which a chain of waits falls due
    busy: Ints
    written_waits: bool  # an explicit wait may do an inserted one's job in its own slot


def new_bound_state(problem: Problem, tables: Tables, windows: Windows) -> BoundState:
    size, node = problem.size, tables.node[:-1]
    known = np.zeros((size, WAIT_RELEASE + 1), np.int64)
    known[:, HEAD], known[:, TAIL] = windows.head, windows.tail
    after_work = [node[:, SLOTS], *[node[:, BUSY]] * tables.unit_count] - windows.tail
    return BoundState(
        known,
        np.array(problem.source_order, np.int64),
        np.argsort(after_work, kind="stable"),
        np.zeros(size, np.int64),
        np.zeros((2 * size + 2, 2), np.int64),
        bool(node[:, IS_WAIT].any()),
    )


def lower_bound(problem: Problem, tables: Tables, windows: Windows) -> int:
    once = bound_after(tables, new_bound_state(problem, tables, windows), new_wave(tables))
    if not tables.loop:
        return once
    # An iteration takes no less than a lone run of the body, nor than its work on any unit.
    node = tables.node[:-1]
    loads = [int(node[node[:, UNIT] == unit, BUSY].sum()) for unit in range(tables.unit_count)]
    return max(once, tables.lds_total, *loads, *_recurrences(problem, windows))


def _recurrences(problem: Problem, windows: Windows) -> list[int]:
    bounds = []
    for d in (dependence for dependence in problem.dependences if dependence.carried):
        lag = lag_of(problem, d)
        # The path from one iteration's start to the next one's end spans two intervals.
        bounds.append(-(-int(windows.head[d.source] + lag + windows.tail[d.target]) // 2))
        if d.source == d.target:
            bounds.append(lag)
        elif windows.distance is not None:
            bounds.append(lag + int(windows.distance[d.source, d.target]))
    return bounds


@compiled
def bound_after(tables: Tables, bound_state: BoundState, wave: Wave) -> int:
    """A bound on one pass over the region, once the nodes marked PLACED have issued on `wave`."""
    node, known, state = tables.node, bound_state.node, wave.state
    bound, deepest = state[NOW], -1
    for i in bound_state.topological:
        if not known[i, PLACED]:
            _look_ahead(tables, bound_state, wave, i)
            bound = max(bound, known[i, EARLIEST] + known[i, TAIL])
            if deepest < 0 or known[i, CHAIN_LENGTH] > known[deepest, CHAIN_LENGTH]:
                deepest = i
    waits = 0
    consumer = known[deepest, CHAIN_END] if deepest >= 0 and not bound_state.written_waits else -1
    while consumer >= 0:
        bound_state.waits[waits] = consumer
        waits, consumer = waits + 1, known[consumer, CHAIN_BEFORE]

    for resource in range(len(bound_state.by_tail)):
        bound_state.busy[0, 0] = 0
        for rank in range(len(known)):
            i = bound_state.by_tail[resource, rank]
            if known[i, PLACED] or (resource and node[i, UNIT] != resource - 1):
                continue
            work = node[i, BUSY if resource else SLOTS]
            while waits and known[bound_state.waits[waits - 1], TAIL] >= known[i, TAIL] - work:
                waits, consumer = waits - 1, bound_state.waits[waits - 1]
                end = reserve(bound_state.busy, known[consumer, WAIT_RELEASE], 1)
                bound = max(bound, end + known[consumer, TAIL])
            if work:
                end = reserve(bound_state.busy, known[i, EARLIEST], work)
                bound = max(bound, end - work + known[i, TAIL])
        waits = 0
    return int(bound)


@inner
def _look_ahead(tables: Tables, bound_state: BoundState, wave: Wave, i: int) -> None:
    """Work out the earliest issue of node `i`, and the longest chain of waits up to it."""
    node, known, state, timed = tables.node, bound_state.node, wave.state, tables.timed
    now, ring = state[NOW], wave.done.shape[1] - 1
    earliest, length, chain_end = max(now, known[i, HEAD]), 0, -1
    if node[i, UNIT] >= 0:
        earliest = max(earliest, state[UNIT_FREE + node[i, UNIT]])
    for edge in range(node[i, PREDECESSORS_AT], node[i + 1, PREDECESSORS_AT]):
        j = tables.predecessors[edge, OTHER]
        time = wave.trace[0, j, TIME] if known[j, PLACED] else known[j, EARLIEST]
        earliest = max(earliest, time + tables.predecessors[edge, LAG])
        if not known[j, PLACED] and known[j, CHAIN_LENGTH] > length:
            length, chain_end = known[j, CHAIN_LENGTH], known[j, CHAIN_END]

    for edge in range(node[i, TIMED_AT], node[i + 1, TIMED_AT]):
        j, awaits = timed[edge, SOURCE], timed[edge, AWAITS] & ~(1 << XCNT)
        if timed[edge, CARRIED]:
            continue
        release, needed, before = -1, 1, -1
        if known[j, PLACED]:
            owed = wave.trace[0, j, END_POSITION] + timed[edge, WAIT_STATES] - state[POSITION]
            earliest = max(earliest, now + owed)
            for counter in range(COUNTER_COUNT if awaits else 0):
                ticket = wave.trace[0, j, TICKET + counter]
                if awaits >> counter & 1 and ticket > state[RETIRED + counter]:
                    release = max(release, now, wave.done[counter, ticket & ring])
        elif awaits:
            release = known[j, EARLIEST] + node[j, LATENCY]
            needed, before = known[j, CHAIN_LENGTH] + 1, known[j, CHAIN_END]
        if release >= 0:
            earliest = max(earliest, release + 1 - node[i, IS_WAIT])
            if needed > length or (
                chain_end == i and needed == length and release > known[i, WAIT_RELEASE]
            ):
                length, chain_end = needed, i
                known[i, CHAIN_BEFORE], known[i, WAIT_RELEASE] = before, release
    known[i, EARLIEST], known[i, CHAIN_LENGTH], known[i, CHAIN_END] = earliest, length, chain_end
