"""The search behind `optimize`: no proof is sought, and slack under slower memory counts."""

import random

from wavesched.clock import Deadline
from wavesched.model.timing.tables import with_memory_scaled
from wavesched.solver.groups.orders import fill_slots
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.local_search import LocalSearch
from wavesched.solver.search import offer_list_schedules

GROWTH = 1.5  # of the work, from one round to the next
WORK_PER_PAIR = 50  # simulated instructions in the first round, per pair of nodes
PATIENCE = 3  # rounds in a row that may gain next to nothing


class HeuristicSearch:
    """Improves one loop body, which runs `weight` times. `effort` scales the work of each round.

    `repairs` counts how often its order has had to fit under a lower cap.
    """

    def __init__(self, best: Incumbent, weight: float, effort: float, repairs: int) -> None:
        self.best, self.weight = best, weight
        self.rounds, self.idle_rounds = 0, int(repairs > 0)
        self.search = LocalSearch(best, random.Random(repairs), with_memory_scaled(best.tables, 2))
        # A good order just over its cap is worth mending before fresh ones can displace it.
        self.restart_round = int(repairs > 0)
        size = best.problem.size + 20
        self._work = max(1, effort * WORK_PER_PAIR * size * min(size, 400))

    @property
    def promise(self) -> float:
        best = self.best
        if self.idle_rounds >= PATIENCE or (best.is_optimal and self.rounds):
            return 0
        gap = max(1, best.rank.cycles - best.lower_bounds.cycles) * self.weight
        return float(gap**0.5 / GROWTH ** (2 * self.rounds) / self._work)

    @property
    def next_work(self) -> float:
        return self._work * GROWTH**self.rounds

    def step(self, deadline: Deadline) -> float:
        best, before, work = self.best, self.best.rank, self.next_work
        if self.rounds == self.restart_round:
            if best.problem.pipelines:
                fill_slots(best, deadline)
            offer_list_schedules(best)
        self.search.run(int(work), deadline)
        has_gained = best.rank[:2] < before[:2] or best.rank.cycles < 0.998 * before.cycles
        self.idle_rounds = 0 if has_gained else self.idle_rounds + 1
        self.rounds += 1
        return work
