"""Heads and tails: how long each node must be from the start and from the end, in any order.

A node's ancestors share issue slots, units and the LDS pipe, so each resource's one-machine bound
over them delays it further than the longest path alone. Likewise its descendants.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wavesched.model.native import Ints, compiled, inner
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import Tables, lag_of
from wavesched.solver.preemption import reserve

MOST_PAIRED_NODES = 1600  # beyond this, distances between all pairs cost too much
UNRELATED = -(1 << 40)


@dataclass(frozen=True)
class Windows:
    head: Ints  # the earliest issue cycle
    tail: Ints  # the fewest cycles from its issue to the end
    distance: NDArray[np.int64] | None  # [later, earlier]; negative where neither must follow


def critical_paths(problem: Problem, tables: Tables) -> Windows:
    """Longest paths alone."""
    return _windows(problem, tables, paired=False)


def windows_of(problem: Problem, tables: Tables) -> Windows:
    return _windows(problem, tables, paired=problem.size <= MOST_PAIRED_NODES)


def _windows(problem: Problem, tables: Tables, paired: bool) -> Windows:
    size, node = problem.size, tables.node[:-1]
    targets = np.repeat(np.arange(size), np.diff(tables.node["predecessors_at"]))
    predecessors = tables.neighbour[: len(targets)]
    edges = np.column_stack([predecessors["other"], targets, predecessors["lag"]])
    order = np.array(problem.source_order, np.int64)

    # An LDS access has a second node, for its turn in the pipe, which nothing need wait for.
    piped = np.flatnonzero(node["lds_cycles"] * (paired and node["lds_cycles"].max(initial=0) > 1))
    turn = {i: size + k for k, i in enumerate(piped.tolist())}
    if turn:
        awaited = [
            (turn[d.source], d.target, lag_of(problem, d, counters_only=True))
            for d in problem.dependences
            if d.counters and d.source in turn and not d.carried
        ]
        edges = np.vstack([edges, [(i, k, 0) for i, k in turn.items()] + awaited])
        order = np.insert(order, np.argsort(order)[piped] + 1, list(turn.values()))

    work = np.zeros((2 + tables.unit_count, len(order)), np.int64)
    work[0, :size], work[1, size:] = node["issue_cycles"], node["lds_cycles"][piped]
    for unit in range(tables.unit_count):
        work[2 + unit, :size] = node["busy"] * (node["unit"] == unit)
    head, tail = np.zeros(len(order), np.int64), np.full(len(order), UNRELATED)
    head[:size], tail[:size] = node["open_states"] * (not tables.loop), node["issue_cycles"]

    distance = np.full((len(order) * paired,) * 2, UNRELATED)
    scratch = np.empty((2, len(order)), np.int64), np.empty((len(order) + 2, 2), np.int64)
    _push(order, *_grouped(edges, len(order)), work, distance, head, True, *scratch)
    backwards = _grouped(edges[:, [1, 0, 2]], len(order))
    _push(order[::-1].copy(), *backwards, work, distance, tail, False, *scratch)
    return Windows(head[:size], tail[:size], distance[:size, :size] if paired else None)


def _grouped(edges: Ints, count: int) -> tuple[Ints, Ints]:
    """The edges sorted by target, and where each target's begin."""
    edges = np.ascontiguousarray(edges[np.argsort(edges[:, 1], kind="stable")])
    return edges, np.searchsorted(edges[:, 1], np.arange(count + 1))


@compiled
def _push(
    order: Ints,
    edges: Ints,
    starts: Ints,
    work: Ints,
    distance: Ints,
    time: Ints,
    forward: bool,
    scratch: Ints,
    busy: Ints,
) -> None:
    """Raise each node's `time` by what comes before it. Going forward also fills `distance`."""
    count, jobs, lead = len(distance), scratch[0], scratch[1]
    for i in order:
        for edge in range(starts[i], starts[i + 1]):
            j, lag = edges[edge, 0], edges[edge, 2]
            time[i] = max(time[i], time[j] + lag)
            if forward and count:
                distance[i, j] = max(distance[i, j], lag)
                for k in range(count):
                    distance[i, k] = max(distance[i, k], distance[j, k] + lag)
        for resource in range(len(work) if count else 0):
            found = 0
            for j in range(count):
                apart = distance[i, j] if forward else distance[j, i]
                if work[resource, j] and apart >= 0 and time[j] >= 0:
                    if forward and resource > 1 and work[resource, i]:
                        apart = distance[i, j] = max(apart, work[resource, j])
                    lead[j] = apart - work[resource, j] if forward else apart
                    jobs[found] = j
                    found += 1
            _sort_by_falling(lead, jobs, found)
            busy[0, 0] = 0
            for k in range(found):
                j = jobs[k]
                release = time[j] if forward else time[j] - work[resource, j]
                time[i] = max(time[i], reserve(busy, release, work[resource, j]) + lead[j])


@inner
def _sort_by_falling(key: Ints, items: Ints, count: int) -> None:
    """A Shell sort, since NumPy's own would allocate."""
    for gap in (301, 57, 10, 4, 1):
        for place in range(gap, count):
            item = items[place]
            while place >= gap and key[items[place - gap]] < key[item]:
                items[place] = items[place - gap]
                place -= gap
            items[place] = item
