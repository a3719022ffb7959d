"""Who must precede whom, and the edges that hold an assignment in place."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise, product

from wavesched.model.dependences import Dependence
from wavesched.model.groups.pipelines import Assignment
from wavesched.model.problem import Problem

Link = tuple[int, int]


@dataclass(frozen=True)
class Reach:
    """By node, a bit for each node that precedes it, or follows it, in every legal order."""

    ancestors: list[int]
    descendants: list[int]

    @classmethod
    def of(cls, problem: Problem) -> "Reach":
        place = {node: position for position, node in enumerate(problem.source_order)}
        edges = sorted(problem.precedences, key=lambda edge: place[edge[0]])
        ancestors, descendants = [0] * problem.size, [0] * problem.size
        for source, target in edges:
            ancestors[target] |= ancestors[source] | 1 << source
        for source, target in reversed(edges):
            descendants[source] |= descendants[target] | 1 << target
        return cls(ancestors, descendants)


def links_of(assignments: Iterable[Assignment]) -> list[Link]:
    """Edges from each occupied group to the next."""
    neighbours = (pair for assignment in assignments for pair in pairwise(filter(None, assignment)))
    return [link for earlier, later in neighbours for link in product(earlier, later)]


def linked(problem: Problem, links: Iterable[Link]) -> Problem:
    """The problem with more edges. Its legal orders are all legal in the original."""
    added = [Dependence(source, target, False, "group order") for source, target in links]
    return replace(problem, dependences=added + problem.dependences) if added else problem
