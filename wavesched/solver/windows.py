"""Heads and tails: how long each node must be from the start and from the end, in any order.

A node's ancestors share issue slots, units, ports and pipes, so each resource's one-machine bound
over them delays it further than the longest path alone. Likewise its descendants.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavesched.model.native import Ints, compiled, inner
from wavesched.model.problem import Problem
from wavesched.model.throughput.timing import SCALAR
from wavesched.model.timing.costs import PIPES
from wavesched.model.timing.tables import Tables, lag_of
from wavesched.solver.preemption import last_entry, reserve
from wavesched.solver.resources import resource_work

MOST_PAIRED_NODES = 1600  # beyond this, distances between all pairs cost too much
UNRELATED = -(1 << 40)


@dataclass(frozen=True)
class Windows:
    head: Ints  # the earliest issue cycle
    tail: Ints  # the fewest cycles from its issue to the end
    turn_tail: Ints  # the same from an access's turn in its pipe; negative if nothing awaits it
    distance: NDArray[np.int64] | None  # [later, earlier]; negative where neither must follow


class _Graph(NamedTuple):
    """The nodes, and after them a node for each access's turn in its pipe."""

    work: Ints  # by resource and node; the pipes come last
    accesses: Ints  # whose turns those are
    distance: Ints
    jobs: Ints  # scratch, like the next two
    lead: Ints
    busy: Ints


def own_tails(tables: Tables) -> Ints:
    """The cycles from each node's issue to the end, if it comes last."""
    node = tables.node[:-1]
    gap_before_jump = tables.gaps[node["gaps"], SCALAR] * bool(tables.branch_cycles)
    tails: Ints = np.maximum(node["hold"], gap_before_jump) + tables.branch_cycles
    return tails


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

    accesses = np.flatnonzero(node["pipe"] >= 0)
    if turn := {i: size + k for k, i in enumerate(accesses.tolist())}:
        edges = np.vstack([edges, list(_turn_edges(problem, turn, paired))])
        order = np.insert(order, np.argsort(order)[accesses] + 1, list(turn.values()))

    count, shared = len(order), resource_work(tables)
    work = np.zeros((len(shared) + PIPES, count), np.int64)
    work[:-PIPES, :size] = shared
    work[node["pipe"][accesses] - PIPES, np.arange(size, count)] = node["service"][accesses]
    head, tail = np.zeros(count, np.int64), np.full(count, UNRELATED)
    head[:size] = node["open_states"] * (not tables.loop)
    tail[:size] = own_tails(tables)

    distance = np.full((count * paired,) * 2, UNRELATED)
    jobs, lead = np.empty((2, count), np.int64)
    graph = _Graph(work, accesses, distance, jobs, lead, np.empty((count + 2, 2), np.int64))
    _push(tables, graph, order, *_grouped(edges, count), head, True)
    _push(tables, graph, order[::-1].copy(), *_grouped(edges[:, [1, 0, 2]], count), tail, False)
    turn_tail = np.full(size, UNRELATED)
    turn_tail[accesses] = tail[size:]
    return Windows(head[:size], tail[:size], turn_tail, distance[:size, :size] if paired else None)


def _turn_edges(
    problem: Problem, turn: dict[int, int], paired: bool
) -> Iterator[tuple[int, int, int]]:
    """A turn follows its access and the turns of earlier ones, and a wait for it follows it."""
    yield from ((access, own, 0) for access, own in turn.items())
    for d in problem.dependences:
        if d.counters - {"x"} and d.source in turn and not d.carried:
            yield turn[d.source], d.target, lag_of(problem, d, counters_only=True)
    if not paired:
        return
    order, costs = problem.source_order, problem.costs
    place = {node: position for position, node in enumerate(order)}
    above, in_pipe = [0] * problem.size, [0] * PIPES  # sets of places, as bits
    for source, target in sorted(problem.precedences, key=lambda pair: place[pair[1]]):
        above[target] |= above[source] | 1 << place[source]
    for later in order:
        if access := costs[later].access:
            left = above[later] & in_pipe[access.pipe]
            in_pipe[access.pipe] |= 1 << place[later]
            while left:
                earlier = order[left.bit_length() - 1]
                left &= ~(above[earlier] | 1 << place[earlier])
                if first := costs[earlier].access:
                    yield turn[earlier], turn[later], first.service


def _grouped(edges: Ints, count: int) -> tuple[Ints, Ints]:
    """The edges sorted by target, and where each target's begin."""
    edges = np.ascontiguousarray(edges[np.argsort(edges[:, 1], kind="stable")])
    return edges, np.searchsorted(edges[:, 1], np.arange(count + 1))


@compiled
def _push(
    tables: Tables, graph: _Graph, order: Ints, edges: Ints, starts: Ints, time: Ints, forward: bool
) -> None:
    """Raise each node's `time` by what comes before it. Going forward also fills `distance`."""
    distance, work, jobs, lead = graph.distance, graph.work, graph.jobs, graph.lead
    count, size = len(distance), len(tables.node) - 1
    for i in order:
        for edge in range(starts[i], starts[i + 1]):
            j, lag = edges[edge, 0], edges[edge, 2]
            time[i] = max(time[i], time[j] + lag)
            if forward and count:
                distance[i, j] = max(distance[i, j], lag)
                for k in range(count):
                    distance[i, k] = max(distance[i, k], distance[j, k] + lag)
        if not count:
            continue
        if forward:
            _leave_gaps(tables, graph, i)
        for resource in range(len(work)):
            found = 0
            for j in range(count):
                apart = distance[i, j] if forward else distance[j, i]
                if work[resource, j] and apart >= 0 and time[j] >= 0:
                    lead[j] = apart - work[resource, j] if forward else apart
                    jobs[found] = j
                    found += 1
            _sort_by_falling(lead, jobs, found)
            graph.busy[0, 0] = 0
            for k in range(found):
                j = jobs[k]
                release = time[j] if forward else time[j] - work[resource, j]
                time[i] = max(time[i], reserve(graph.busy, release, work[resource, j]) + lead[j])
        if i < size and not forward:
            _queue_descendants(tables, graph, time, i)
        elif i < size and tables.node[i].pipe >= 0:
            _queue_ancestors(tables, graph, time, i)


@inner
def _leave_gaps(tables: Tables, graph: _Graph, i: int) -> None:
    """A gap or a busy unit counts from every ancestor, and not only from those next to a node."""
    node, distance, size = tables.node, graph.distance, len(tables.node) - 1
    for j in range(size if i < size else 0):
        if distance[i, j] >= 0:
            distance[i, j] = max(distance[i, j], tables.gaps[node[j].gaps, node[i].port])
            if node[i].unit == node[j].unit >= 0:
                distance[i, j] = max(distance[i, j], node[j].busy)


@inner
def _queue_ancestors(tables: Tables, graph: _Graph, head: Ints, i: int) -> None:
    """An access cannot issue until enough of those before it have left the queue."""
    node, size, service = tables.node, len(tables.node) - 1, 0
    graph.busy[0, 0] = 0
    for k in range(len(graph.accesses)):
        j = graph.accesses[k]
        if node[j].pipe == node[i].pipe and graph.distance[i, j] >= 0:
            reserve(graph.busy, head[size + k], node[j].service)
            service += node[j].service
    head[i] = max(head[i], last_entry(graph.busy, tables.pipe[node[i].pipe], service))


@inner
def _queue_descendants(tables: Tables, graph: _Graph, tail: Ints, i: int) -> None:
    """Of the accesses from a node on, the last to issue waits for room in the queue."""
    node, jobs = tables.node, graph.jobs
    for index in range(PIPES):
        pipe, found, service = tables.pipe[index], 0, 0
        for j in graph.accesses:
            if node[j].pipe == index and (j == i or graph.distance[j, i] >= 0):
                jobs[found] = j
                found += 1
        _sort_by_falling(tail, jobs, found)
        graph.busy[0, 0], longest = 0, tail[i]
        for k in range(found):
            j = jobs[k]
            reserve(graph.busy, max(0, graph.distance[j, i]), node[j].service)
            service += node[j].service
            entry = last_entry(graph.busy, pipe, service - pipe.longest_service)
            longest = max(longest, entry + tail[j])
        tail[i] = longest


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
