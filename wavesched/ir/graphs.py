"""Reachability in any graph: of blocks, calls, values or globals."""

from collections.abc import Callable, Hashable, Iterable, KeysView
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(starts: Iterable[Node], steps: Callable[[Node], Iterable[Node]]) -> KeysView[Node]:
    """The starts and all that `steps` leads to from them, as a set in breadth-first order."""
    reached = dict.fromkeys(starts)
    queue = list(reached)
    for node in queue:  # the queue grows
        for other in steps(node):
            if other not in reached:
                reached[other] = None
                queue.append(other)
    return reached.keys()
