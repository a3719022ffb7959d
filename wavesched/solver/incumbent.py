"""The best order found so far for one problem, and what is known to be unreachable."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavesched.model.cost import Bench, Rank, new_bench, rank_of
from wavesched.model.native import Ints
from wavesched.model.pressure import over_caps
from wavesched.model.problem import Problem
from wavesched.model.tables import FILE, FILE_COUNT, LIVE_OUT, WIDTH, Tables, tables_of
from wavesched.solver.bounds import lower_bound
from wavesched.solver.filling import slot_bound
from wavesched.solver.windows import Windows, windows_of


@dataclass(eq=False)
class Incumbent:
    """Each entry of `floor` holds for every order that is as good as this one before that entry."""

    problem: Problem
    tables: Tables
    windows: Windows
    bench: Bench
    order: Ints
    rank: Rank
    floor: Rank
    closed_by: str | None = None

    @classmethod
    def of(cls, problem: Problem) -> "Incumbent":
        tables = tables_of(problem)
        windows, bench = windows_of(problem, tables), new_bench(tables)
        order = np.array(problem.source_order, np.int64)
        most_slots = min(slot_bound(problem), tables.slots_wanted)
        floor = Rank(least_excess(tables), -most_slots, lower_bound(problem, tables, windows), 0)
        rank = Rank(*rank_of(tables, bench, order))
        return cls(problem, tables, windows, bench, order, rank, floor)

    @property
    def is_optimal(self) -> bool:
        return self.rank[:3] == self.floor[:3]

    def measure(self, order: Ints) -> Rank:
        return Rank(*rank_of(self.tables, self.bench, order))

    def offer(self, order: Ints | Sequence[int]) -> Rank:
        """Keep a legal order if it is better. Returns its rank."""
        nodes = np.array(order, np.int64)
        rank = self.measure(nodes)
        if rank < self.rank:
            self.order, self.rank = nodes, rank
        return rank

    def raise_floor(self, **entries: int) -> None:
        higher = {name: max(value, getattr(self.floor, name)) for name, value in entries.items()}
        self.floor = self.floor._replace(**higher)


def least_excess(tables: Tables) -> int:
    """What is live on entry, or on exit, is so in every order."""
    value = tables.value
    on_exit = np.bincount(value[:, FILE], value[:, WIDTH] * value[:, LIVE_OUT], FILE_COUNT)
    ends = tables.live_on_entry.tolist(), on_exit.astype(np.int64).tolist()
    return max(over_caps(tables.caps, *live) for live in ends)
