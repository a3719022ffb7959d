"""Gives names back to an interleaving of chains, which makes it an order of the region."""

import heapq
from collections.abc import Iterator, Sequence

from wavesched.model.problem import Problem


def orders_along(
    problem: Problem, chain_of: Sequence[int], sequence: Sequence[int], order: Sequence[int]
) -> Iterator[list[int]]:
    """Legal orders whose classes come as nearly as they can in `sequence`.

    The first pass goes down and prefers the nodes that are early in `order`. The second goes up and
    starts from the first one's result, so nodes that were in the way move to where they are needed.
    """
    down, up = problem.precedences, [(later, earlier) for earlier, later in problem.precedences]
    order = _follow(down, chain_of, sequence, order)
    yield problem.nearest_legal(order)
    yield problem.nearest_legal(_follow(up, chain_of, sequence[::-1], order[::-1])[::-1])


def _follow(
    edges: list[tuple[int, int]],
    chain_of: Sequence[int],
    places: Sequence[int],
    order: Sequence[int],
) -> list[int]:
    """Fills the first open place for which a node is ready, with the first such in `order`."""
    rank = {node: position for position, node in enumerate(order)}
    waiting, successors = [0] * len(order), [list[int]() for _ in order]
    for source, target in edges:
        waiting[target] += 1
        successors[source].append(target)
    ready: dict[int, list[int]] = {chain: [] for chain in chain_of}
    for node in order:
        if not waiting[node]:
            ready[chain_of[node]].append(rank[node])
    # What takes no time has no place, and goes as soon as it is ready.
    open_places, result = list(places), []
    for _ in order:
        chain = -1 if ready.get(-1) else next(filter(ready.__getitem__, open_places))
        if chain >= 0:
            open_places.remove(chain)
        result.append(node := order[heapq.heappop(ready[chain])])
        for successor in successors[node]:
            waiting[successor] -= 1
            if not waiting[successor]:
                heapq.heappush(ready[chain_of[successor]], rank[successor])
    return result
