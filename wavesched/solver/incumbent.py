"""The best order found so far for one problem, and what is known to be unreachable."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavesched.ir.region import POOLS, Pool
from wavesched.model.cost import Rank, Scratch, new_scratch, rank_of
from wavesched.model.groups.matching import slot_bound
from wavesched.model.native import Ints
from wavesched.model.pressure import live_on_exit, over_caps
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import (
    Tables,
    tables_of,
    with_targets,
)
from wavesched.solver.bounds import lower_bound
from wavesched.solver.windows import Windows, critical_paths, windows_of


@dataclass(eq=False)
class Incumbent:
    """The best order so far, with a lower bound on each objective.

    A bound holds for the orders that do as well as this one on the objectives ahead of it.
    """

    problem: Problem
    tables: Tables
    windows: Windows
    scratch: Scratch
    order: Ints
    rank: Rank
    lower_bounds: Rank
    closed_by: str | None = None

    @classmethod
    def of(cls, problem: Problem, paired: bool = True) -> "Incumbent":
        """Without `paired`, the bounds rest on plain critical paths, which are quicker to find."""
        tables = tables_of(problem)
        windows = (windows_of if paired else critical_paths)(problem, tables)
        return cls._start(problem, tables, windows, np.array(problem.source_order, np.int64))

    @classmethod
    def _start(cls, problem: Problem, tables: Tables, windows: Windows, order: Ints) -> "Incumbent":
        scratch, most_slots = (
            new_scratch(tables),
            min(slot_bound(*problem.pipelines), tables.slots_wanted),
        )
        lower_bounds = Rank(
            least_excess(tables), -most_slots, lower_bound(problem, tables, windows), 0
        )
        return cls(
            problem,
            tables,
            windows,
            scratch,
            order,
            Rank(*rank_of(tables, scratch, order)),
            lower_bounds,
        )

    def under(self, problem: Problem) -> "Incumbent":
        """The same order, for the same problem with other caps or slots wanted."""
        return self._start(problem, with_targets(self.tables, problem), self.windows, self.order)

    @property
    def is_optimal(self) -> bool:
        return self.rank[:3] == self.lower_bounds[:3]

    @property
    def peaks(self) -> dict[Pool, int]:
        self.measure(self.order)
        return dict(zip(POOLS, self.scratch.pressure.peak.tolist(), strict=True))

    def measure(self, order: Ints) -> Rank:
        return Rank(*rank_of(self.tables, self.scratch, order))

    def offer(self, order: Ints | Sequence[int]) -> Rank:
        """Keep a legal order if it is better. Returns its rank."""
        nodes = np.array(order, np.int64)
        rank = self.measure(nodes)
        if rank < self.rank:
            self.order, self.rank = nodes, rank
        return rank

    def raise_lower_bounds(self, **entries: int) -> None:
        higher = {
            name: max(value, getattr(self.lower_bounds, name)) for name, value in entries.items()
        }
        self.lower_bounds = self.lower_bounds._replace(**higher)


def least_excess(tables: Tables) -> int:
    """What is live on entry, or on exit, is so in every order."""
    ends = tables.live_on_entry.tolist(), live_on_exit(tables).tolist()
    return max(over_caps(tables.caps, *live) for live in ends)
