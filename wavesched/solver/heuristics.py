"""The textbook heuristics that `compare` shows, and that every search starts from."""

import numpy as np

from wavesched.model.native import Ints
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import Tables
from wavesched.solver.listing import Direction, list_schedule
from wavesched.solver.windows import Windows, critical_paths

DIRECTIONS: tuple[Direction, ...] = ("top-down", "bottom-up", "bidirectional")


def heuristic_orders(problem: Problem, tables: Tables) -> dict[str, Ints]:
    """By name: the orders that the region brings, made legal if need be, and then our own."""
    region = problem.region
    source = np.array(problem.source_order, np.int64)
    orders = {
        name: np.array(problem.nearest_legal(map(region.index.__getitem__, ids)), np.int64)
        for name, ids in region.orders.items()
    }
    ours = {"source": source}
    priorities = by_criticality(source, critical_paths(problem, tables))
    ours |= {way: list_schedule(tables, way, *priorities) for way in DIRECTIONS}
    if problem.values and region.phase == "pre-ra":
        ours["min-registers"] = list_schedule(
            tables, "bottom-up", source, source[::-1], frugal=True
        )
    return orders | {name: order for name, order in ours.items() if name not in orders}


def by_criticality(order: Ints, windows: Windows) -> tuple[Ints, Ints]:
    """Priorities from the top and from the bottom: longest path first, ties as in `order`."""
    backwards = order[::-1]
    return (
        order[np.argsort(-windows.tail[order], kind="stable")],
        backwards[np.argsort(-windows.head[backwards], kind="stable")],
    )
