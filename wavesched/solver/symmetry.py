"""Symmetric nodes: those that nothing in a problem tells apart."""

from collections import Counter, defaultdict

import numpy as np

from wavesched.model.problem import Problem
from wavesched.model.timing.tables import Tables


def symmetric_nodes_of(problem: Problem, tables: Tables) -> list[list[int]]:
    """Families with equal numbers, edges, operands, results and slots, each in listing order."""
    marks: list[list[object]] = [[] for _ in range(problem.size)]
    for d in problem.dependences:
        distances = d.carried, d.latency, d.wait_states, d.valu_states, d.counters
        marks[d.source].append(("to", d.target if d.target != d.source else None, distances))
        marks[d.target].append(("from", d.source if d.target != d.source else None, distances))
    for index, value in enumerate(problem.values):
        for reader in value.readers:
            marks[reader].append(index)
        if value.writer >= 0:
            marks[value.writer].append((value.file, value.width, value.readers, value.live_out))
    families: dict[object, list[int]] = defaultdict(list)
    node = tables.node.copy()
    for start in ("timed_at", "predecessors_at", "successors_at", "uses_at"):
        node[start] = 0
    rows = np.asarray(node)
    bundled = {i for bundle in problem.bundles if bundle[1:] for i in bundle}
    for i, op in enumerate(problem.region.ops):
        if i not in bundled:
            numbers = rows[i].tobytes(), tables.slot_masks[i].tobytes()
            counted = frozenset(Counter(marks[i]).items())
            families[op.kind, numbers, counted].append(i)
    return [family for family in families.values() if len(family) > 1]
