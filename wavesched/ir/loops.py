"""The natural loops of a function, and how much each block is taken to matter."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wavesched.ir.code import Function

if TYPE_CHECKING:
    import networkx as nx

TRIPS_PER_LEVEL = 16  # trip counts are unknown, so each level of nesting weighs this much


def weight_at(depth: int) -> int:
    """How often code inside this many loops is taken to run."""
    return int(TRIPS_PER_LEVEL**depth)


@dataclass(frozen=True)
class Loop:
    """The blocks whose innermost loop this is, in layout order. Depth 0 is the code outside."""

    header: int
    depth: int
    blocks: tuple[int, ...]

    @property
    def weight(self) -> int:
        return weight_at(self.depth)


def flow_graph(function: Function) -> "nx.DiGraph[int]":
    """The blocks by index, with an edge to each successor."""
    import networkx as nx

    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(function.blocks)))
    for index, block in enumerate(function.blocks):
        graph.add_edges_from((index, successor) for successor in block.successors)
    return graph


def loops_of(function: Function) -> list[Loop]:
    """A partition of the function's blocks by innermost loop, in order of first block."""
    import networkx as nx

    graph = flow_graph(function)
    owner = dict.fromkeys(graph, (0, 0))
    # Peeling the header off each strongly connected part leaves the loops inside it.
    pending = [(graph, 1)]
    while pending:
        part, depth = pending.pop()
        for body in nx.strongly_connected_components(part):
            entries = [b for b in body if any(p not in body for p in graph.predecessors(b))]
            header = min(entries or body)
            if len(body) > 1 or part.has_edge(header, header):
                owner.update(dict.fromkeys(body, (header, depth)))
                pending.append((graph.subgraph(body - {header}), depth + 1))
    members: dict[tuple[int, int], list[int]] = {}
    for block, key in owner.items():
        members.setdefault(key, []).append(block)
    return [Loop(header, depth, tuple(blocks)) for (header, depth), blocks in members.items()]
