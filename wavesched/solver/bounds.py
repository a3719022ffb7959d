"""Lower bounds on the cycles of every order, or of every order that begins a certain way."""

from typing import NamedTuple

import numpy as np

from wavesched.model.native import Ints, Table, compiled, inner, new_table
from wavesched.model.problem import Problem
from wavesched.model.timing.costs import PIPES
from wavesched.model.timing.simulator import (
    NOW,
    PIPE_FREE,
    PORT_OPENS,
    POSITION,
    QUEUE_EMPTY,
    QUEUE_OPENS,
    RETIRED,
    UNIT_FREE,
    Wave,
    new_wave,
)
from wavesched.model.timing.tables import COUNTER_COUNT, XCNT, Tables, lag_of, neighbours
from wavesched.solver.preemption import last_entry, reserve
from wavesched.solver.resources import resource_work
from wavesched.solver.windows import Windows


class NodeBound:
    """A chain of waits is a run of them that no single wait can stand for."""

    head: int
    tail: int
    turn_tail: int
    placed: int
    earliest: int
    earliest_turn: int  # for what uses no pipe, the same as `earliest`
    chain_length: int
    chain_end: int
    chain_before: int
    wait_release: int
    waited_load: int


class BoundState(NamedTuple):
    node: Table[NodeBound]
    topological: Ints
    work: Ints  # by resource and node
    by_tail: Ints  # per resource: the nodes by falling tail after their work
    accesses: Ints  # by falling tail after their turn; and again, by falling tail after their issue
    waits: Ints  # scratch: the consumers at which a chain of waits falls due
    busy: Ints
    written_waits: bool  # an explicit wait may do an inserted one's job in its own slot


def new_bound_state(problem: Problem, tables: Tables, windows: Windows) -> BoundState:
    size, node = problem.size, tables.node[:-1]
    known = new_table(NodeBound, size)
    known["head"], known["tail"] = windows.head, windows.tail
    known["turn_tail"] = windows.turn_tail
    work, accesses = resource_work(tables), np.flatnonzero(node["pipe"] >= 0)
    keys = np.array([node["service"] - windows.turn_tail, -windows.tail])[:, accesses]
    return BoundState(
        known,
        np.array(problem.source_order, np.int64),
        work,
        np.argsort(work - windows.tail, kind="stable"),
        np.ascontiguousarray(accesses[np.argsort(keys, kind="stable")]),
        np.zeros(size, np.int64),
        np.zeros((2 * size + 2, 2), np.int64),
        bool(node["is_wait"].any()),
    )


def lower_bound(problem: Problem, tables: Tables, windows: Windows) -> int:
    bound_state = new_bound_state(problem, tables, windows)
    once = bound_after(tables, bound_state, new_wave(tables))
    if not tables.loop:
        return once
    # An iteration takes no less than a lone run of the body, nor than its work on any resource.
    loads = bound_state.work.sum(axis=1).tolist()
    return int(max(once, tables.least_interval, *loads, *_recurrences(problem, windows)))


def needed_waits(problem: Problem, tables: Tables, windows: Windows) -> list[tuple[int, int, int]]:
    """Distinct waits that every order has: each one's load, consumer and earliest cycle."""
    bound_state = new_bound_state(problem, tables, windows)
    bound_state.waits[:] = -1
    bound_after(tables, bound_state, new_wave(tables))
    known, consumers = bound_state.node, bound_state.waits[bound_state.waits >= 0].tolist()
    return [(known[i].waited_load, i, known[i].wait_release) for i in consumers]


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
    """A bound on one pass over the region, once the placed nodes have issued on `wave`."""
    known, state = bound_state.node, wave.state
    bound, deepest = state[NOW], -1
    for i in bound_state.topological:
        if not known[i].placed:
            _look_ahead(tables, bound_state, wave, i)
            bound = max(bound, known[i].earliest + known[i].tail)
            if deepest < 0 or known[i].chain_length > known[deepest].chain_length:
                deepest = i
    waits = 0
    consumer = known[deepest].chain_end if deepest >= 0 and not bound_state.written_waits else -1
    while consumer >= 0:
        bound_state.waits[waits] = consumer
        waits, consumer = waits + 1, known[consumer].chain_before

    for resource in range(len(bound_state.by_tail)):
        bound_state.busy[0, 0] = 0
        for rank in range(len(known)):
            i = bound_state.by_tail[resource, rank]
            work = bound_state.work[resource, i]
            if known[i].placed or (resource and not work):
                continue
            while waits and known[bound_state.waits[waits - 1]].tail >= known[i].tail - work:
                waits, consumer = waits - 1, bound_state.waits[waits - 1]
                end = reserve(bound_state.busy, known[consumer].wait_release, 1)
                bound = max(bound, end + known[consumer].tail)
            if work:
                end = reserve(bound_state.busy, known[i].earliest, work)
                bound = max(bound, end - work + known[i].tail)
        waits = 0
    for pipe in range(PIPES):
        bound = max(bound, _pipe_bound(tables, bound_state, pipe))
    return int(bound)


@inner
def _pipe_bound(tables: Tables, bound_state: BoundState, index: int) -> int:
    """Accesses take turns before what awaits them, and the last of any set waits for room."""
    node, known, busy, pipe = tables.node, bound_state.node, bound_state.busy, tables.pipe[index]
    bound = 0
    for by_issue in range(2):
        busy[0, 0] = service = 0
        for rank in range(bound_state.accesses.shape[1]):
            i = bound_state.accesses[by_issue, rank]
            if node[i].pipe == index and not known[i].placed:
                end = reserve(busy, known[i].earliest_turn, node[i].service)
                service += node[i].service
                if by_issue:
                    entry = last_entry(busy, pipe, service - pipe.longest_service)
                    bound = max(bound, entry + known[i].tail)
                else:
                    bound = max(bound, end - node[i].service + known[i].turn_tail)
    return int(bound)


@inner
def _look_ahead(tables: Tables, bound_state: BoundState, wave: Wave, i: int) -> None:
    """Work out the earliest issue of node `i`, and the longest chain of waits up to it."""
    node, known, state, timed = tables.node, bound_state.node, wave.state, tables.timed
    now, ring = state[NOW], wave.done.shape[1] - 1
    earliest, length, chain_end = max(now, known[i].head), 0, -1
    earliest, pipe = max(earliest, state[PORT_OPENS + node[i].port]), node[i].pipe
    if pipe >= 0:
        earliest = max(earliest, state[QUEUE_OPENS + pipe])
    if node[i].unit >= 0:
        earliest = max(earliest, state[UNIT_FREE + node[i].unit])
    for edge in neighbours(tables, i, False):
        j = tables.neighbour[edge].other
        time = wave.trace[j].time if known[j].placed else known[j].earliest
        earliest = max(earliest, time + tables.neighbour[edge].lag)
        if not known[j].placed and known[j].chain_length > length:
            length, chain_end = known[j].chain_length, known[j].chain_end

    for edge in range(node[i].timed_at, node[i + 1].timed_at):
        j, awaits = timed[edge].source, timed[edge].awaits & ~(1 << XCNT)
        if timed[edge].carried:
            continue
        release, needed, before = -1, 1, -1
        if known[j].placed:
            owed = wave.trace[j].end_position + timed[edge].wait_states - state[POSITION]
            earliest = max(earliest, now + owed)
            for counter in range(COUNTER_COUNT if awaits else 0):
                ticket = wave.trace[j].ticket[counter]
                if awaits >> counter & 1 and ticket > state[RETIRED + counter]:
                    release = max(release, now, wave.done[counter, ticket & ring])
        elif awaits:
            release = known[j].earliest_turn + node[j].latency
            if node[j].pipe >= 0:
                release = max(release, state[QUEUE_EMPTY + node[j].pipe])
            needed, before = known[j].chain_length + 1, known[j].chain_end
        if release >= 0:
            earliest = max(earliest, release + 1 - node[i].is_wait)
            if needed > length or (
                chain_end == i and needed == length and release > known[i].wait_release
            ):
                length, chain_end = needed, i
                known[i].chain_before, known[i].wait_release = before, release
                known[i].waited_load = j
    known[i].earliest, known[i].chain_length, known[i].chain_end = earliest, length, chain_end
    known[i].earliest_turn = max(earliest, state[PIPE_FREE + pipe]) if pipe >= 0 else earliest
