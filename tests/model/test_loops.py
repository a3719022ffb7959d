"""The loop tree, against the definitions of a loop and under other layouts of the same graph."""

import random

import networkx as nx
import pytest

from wavesched.ir.loops import find_loops


def random_graph(rng):
    size = rng.randint(1, 12)
    graph = [[block + 1] for block in range(size - 1)] + [[]]
    for _ in range(rng.randint(0, size)):
        graph[rng.randrange(size)].append(rng.randrange(size))
    return graph


def digraph(graph):
    return nx.DiGraph(dict(enumerate(graph)))


@pytest.mark.parametrize("seed", range(4))
def test_loops_are_the_cycles_left_as_headers_are_removed(seed):
    rng = random.Random(seed)
    for graph in (random_graph(rng) for _ in range(100)):
        whole, tree = digraph(graph), find_loops(graph)
        for loop in tree.root.nest():
            inside = whole.subgraph(loop.all_blocks - ({loop.header} if loop.depth else set()))
            cycles = {
                frozenset(part)
                for part in nx.strongly_connected_components(inside)
                if inside.subgraph(part).number_of_edges()
            }
            assert {child.all_blocks for child in loop.children} == cycles, graph
            entered = {b for a, b in nx.edge_boundary(whole, set(whole) - loop.all_blocks)}
            assert loop.is_reducible == (entered <= {loop.header}), graph


def test_ids_do_not_depend_on_layout():
    rng = random.Random(0)
    # Two loops in a row, the second holding two more, and an exit that passes them all.
    graph = [[1, 7], [1, 2], [3], [3, 4], [5], [5, 6], [2, 7], []]
    for _ in range(50):
        place = [0, *rng.sample(range(1, 8), 7)]
        moved = [[] for _ in graph]
        for block, successors in enumerate(graph):
            moved[place[block]] = [place[s] for s in rng.sample(successors, len(successors))]
        tree = find_loops(moved)
        ids = [tree.innermost[place[block]].id for block in range(8)]
        assert ids == ["0", "1", "2", "2.1", "2", "2.2", "2", "0"]


def test_a_nest_deeper_than_python_can_recurse():
    depth = 3000
    graph = [[b + 1] for b in range(depth)] + [[depth - 1 - k, depth + k + 1] for k in range(depth)]
    tree = find_loops([*graph, []])
    assert max(loop.depth for loop in tree.loops) == depth
