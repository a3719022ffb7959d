"""A relaxation in which instructions that are timed alike lose their names.

Each such class becomes a chain: its first to issue, its second, and so on. Heads, tails and
distances carry over as order statistics. For example, if every store has at least four VALU
ancestors, then the first store follows the fourth VALU instruction, whichever those are. Any legal
order is an interleaving of the chains, so the best interleaving is a lower bound. It sees what
issue gaps cost, which the bounds on single resources cannot.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import accumulate, pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavesched.model.groups.matching import slot_bound
from wavesched.model.native import Ints, Table, new_table
from wavesched.model.problem import Problem
from wavesched.model.timing.costs import IssueCost
from wavesched.model.timing.tables import Pipe, Tables
from wavesched.solver.bounds import needed_waits
from wavesched.solver.windows import UNRELATED, Windows

MOST_CHAINS = 24
MOST_COSTS = 200  # distinct ones, which are compared in pairs

_WAIT = IssueCost(issue_cycles=1, hold=1, latency=0, busy=1, counters=(), in_order=True)
_WHOLE = 1 << 20  # shares are counted in integers


class Chain:
    first: int  # its members are the links from here on
    length: int
    hold: int
    pipe: int  # -1 for none
    service: int


class Link:
    """The instruction that is so-manyth of its class to issue."""

    head: int
    tail: int
    turn_tail: int


class Chains(NamedTuple):
    chain: Table[Chain]
    link: Table[Link]
    chain_of: Ints  # by node, with the waits last; -1 for a node that takes no time
    gap: Ints  # [earlier chain, later chain]: the least distance between any two members
    lag: Ints  # [earlier link, later link]; negative if they may come in either order
    needs: Ints  # [link, chain]: how many of the chain must have issued before it
    pipe: Table[Pipe]
    next_slot: Ints  # [slot, chain]: the first slot from there on that the chain may fill
    own_slots: Ints  # [slot, chain]: how many from there on no other chain may fill
    spare_slots: int  # how many may stay empty
    branch_cycles: int


def chains_of(problem: Problem, tables: Tables, windows: Windows, filled: int) -> Chains | None:
    """For the orders that fill at least `filled` group slots. None if there are too many.

    `windows` must have distances.
    """
    timed = _with_waits(problem, tables, windows)
    assert timed.distance is not None
    waits = len(timed.head) - problem.size
    costs = _without_idle_pipes(problem, tables, windows) + [_WAIT] * waits
    units = tables.node["unit"][:-1].tolist() + [-1] * waits
    slots, spare = _slots(problem, filled)
    if len(set(costs)) > MOST_COSTS or len(classes := _classes(costs, units, slots)) > MOST_CHAINS:
        return None
    starts = list(accumulate(map(len, classes), initial=0))
    spans = [slice(*pair) for pair in pairwise(starts)]

    chain, link = new_table(Chain, len(classes)), new_table(Link, starts[-1])
    chain["first"], chain["length"] = starts[:-1], np.diff(starts)
    for own, members, span in zip(chain, classes, spans, strict=True):
        cost = costs[members[0]]
        own.hold = cost.hold
        own.pipe, own.service = (cost.access.pipe, cost.access.service) if cost.access else (-1, 0)
        link["head"][span] = np.sort(timed.head[members])
        link["tail"][span] = np.sort(timed.tail[members])[::-1]
        link["turn_tail"][span] = np.sort(timed.turn_tail[members])[::-1]

    gap = np.zeros((len(classes),) * 2, np.int64)
    lag, needs = np.zeros((len(link),) * 2, np.int64), np.zeros((len(link), len(chain)), np.int64)
    for a, b in product(range(len(classes)), repeat=2):
        first, second = classes[a][0], classes[b][0]
        gap[a, b] = _gap(costs[first], costs[second], units[first] == units[second] >= 0)
        ranked = _by_rank(timed.distance[np.ix_(classes[b], classes[a])])
        lag[spans[a], spans[b]], needs[spans[b], a] = ranked.T, (ranked >= 0).sum(axis=1)
    chain_of = np.full(len(costs), -1)
    for index, members in enumerate(classes):
        chain_of[members] = index
    slot_tables = _slot_tables(slots, classes)
    return Chains(
        chain,
        link,
        chain_of,
        gap,
        lag,
        needs,
        tables.pipe,
        *slot_tables,
        spare,
        tables.branch_cycles,
    )


def _with_waits(problem: Problem, tables: Tables, windows: Windows) -> Windows:
    """Waits that every order needs become nodes of their own, after the others.

    Each comes right before a node that waits on its counter, so it follows what all of those do.
    """
    assert windows.distance is not None
    size, waits, among = problem.size, needed_waits(problem, tables, windows), windows.distance
    counters = tables.node["drains"][:-1].copy()  # by node: those that it may wait on
    targets = np.repeat(np.arange(size), np.diff(tables.node["timed_at"]))
    np.bitwise_or.at(counters, targets, tables.timed["awaits"])

    distance = np.pad(among, (0, len(waits)), constant_values=UNRELATED)
    head, tail = (np.pad(times, (0, len(waits))) for times in (windows.head, windows.tail))
    for wait, (load, consumer, release) in enumerate(waits, size):
        is_between = (among[load] < 0) & (among[:, consumer] < 0)
        waiters = np.flatnonzero(is_between & (counters & tables.node[load].raises != 0))
        least = among[waiters].min(axis=0)
        distance[wait, :size] = np.where(least > 0, least - 1, least)
        after_load = np.where(np.arange(size) == load, 0, among[load]) + tables.node[load].latency
        distance[wait, :size] = np.maximum(distance[wait, :size], after_load)
        distance[:size, wait] = np.where(np.arange(size) == consumer, 0, among[:, consumer]) + 1
        head[wait], tail[wait] = max(release, head[waiters].min() - 1), tail[consumer] + 1
    turn_tail = np.pad(windows.turn_tail, (0, len(waits)), constant_values=UNRELATED)
    return Windows(head, tail, turn_tail, distance)


def _without_idle_pipes(problem: Problem, tables: Tables, windows: Windows) -> list[IssueCost]:
    """A pipe that nothing awaits, and whose queue cannot fill, would only multiply the labels."""
    node, idle = tables.node[:-1], set()
    for index, pipe in enumerate(tables.pipe):
        service, tails = (
            column[node["pipe"] == index] for column in (node["service"], windows.turn_tail)
        )
        if len(service) and service.sum() - service.min() <= pipe.most_queued and tails.max() < 0:
            idle.add(index)
    return [
        replace(cost, access=None) if cost.access and cost.access.pipe in idle else cost
        for cost in problem.costs
    ]


def _gap(first: IssueCost, second: IssueCost, share_unit: bool) -> int:
    return max(first.hold, first.gaps[second.port], first.busy * share_unit)


def _classes(costs: list[IssueCost], units: list[int], slots: list[set[int]]) -> list[list[int]]:
    """The nodes that take time or may fill a slot, split wherever this region tells them apart."""
    alike: dict[tuple[IssueCost, int, bool], list[int]] = defaultdict(list)
    candidates = set().union(*slots)
    for node, (cost, unit) in enumerate(zip(costs, units, strict=True)):
        if cost.hold or node in candidates:
            alike[cost, unit, node in candidates].append(node)
    classes: dict[object, list[int]] = defaultdict(list)
    for (cost, unit, is_candidate), members in alike.items():
        after = [_gap(cost, other, unit == theirs >= 0) for other, theirs, _ in alike]
        before = [_gap(other, cost, unit == theirs >= 0) for other, theirs, _ in alike]
        served = cost.access and (cost.access.pipe, cost.access.service)
        classes[cost.hold, *after, *before, served, is_candidate and cost.port] += members
    return list(classes.values())


def _by_rank(distance: Ints) -> Ints:
    """From distances [later, earlier] between nodes to those between places in their chains.

    A node whose k-th largest distance from the earlier class is d issues at least d after that
    class's k-th member. Among the first m of the later class, one has at least the m-th smallest
    such d. The same holds from the other end.
    """
    from_start = np.sort(np.sort(distance, axis=1)[:, ::-1], axis=0)
    from_end = np.sort(np.sort(distance, axis=0), axis=1)[:, ::-1]
    ranked, related = np.maximum(from_start, from_end), distance >= 0
    later, earlier = np.arange(len(distance))[:, None], np.arange(distance.shape[1])[None, :]
    follows = earlier < _least_union(related)[later]
    follows |= later[::-1] < _least_union(related.T)[earlier[:, ::-1]]
    return np.where(follows, np.maximum(ranked, 0), ranked)


def _least_union(sets: NDArray[np.bool_]) -> Ints:
    """By m - 1: a lower bound on the size of the union of any m rows.

    An element is in at most m of them, and in no more than hold it at all. So each row is charged
    that share of each of its elements.
    """
    holders, sizes = sets.sum(axis=0), np.zeros(len(sets), np.int64)
    most = 1
    while most < 2 * len(sets):
        charges = (sets * (_WHOLE // np.clip(holders, 1, most))).sum(axis=1)
        sizes[most // 2 : most] = -(-np.sort(charges).cumsum() // _WHOLE)[most // 2 : most]
        most *= 2
    return np.maximum.accumulate(sizes)


def _slots(problem: Problem, filled: int) -> tuple[list[set[int]], int]:
    """The candidates of each slot of the longest pipeline, and how many slots may stay empty."""
    if not problem.pipelines:
        return [], 0
    longest = max(problem.pipelines, key=slot_bound)
    wanted = filled - sum(slot_bound(other) for other in problem.pipelines if other is not longest)
    slots = [own for group in longest.groups for own in [set(group.candidates)] * group.capacity]
    return (slots, len(slots) - wanted) if wanted > 0 else ([], 0)


def _slot_tables(slots: list[set[int]], classes: list[list[int]]) -> tuple[Ints, Ints]:
    may_fill = np.zeros((len(slots) + 1, len(classes)), np.bool_)
    for slot, candidates in enumerate(slots):
        may_fill[slot] = [not candidates.isdisjoint(members) for members in classes]
    places = np.where(may_fill, np.arange(len(may_fill))[:, None], len(slots))
    is_own = may_fill & (may_fill.sum(axis=1, keepdims=True) == 1)
    next_slot, own_slots = np.minimum.accumulate(places[::-1]), is_own[::-1].cumsum(axis=0)
    return next_slot[::-1].copy(), own_slots[::-1].copy()
