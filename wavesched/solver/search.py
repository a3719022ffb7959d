"""The search on one problem: cheap methods first, then rounds of ever more work."""

import hashlib
import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from wavesched.clock import MICROSECOND, Budget, Deadline
from wavesched.ir.loops import weight_at
from wavesched.model.native import Ints
from wavesched.model.problem import Problem
from wavesched.solver.bounds import new_bound_state
from wavesched.solver.enumeration import explore, new_tree
from wavesched.solver.groups.greedy import GREEDY, greedy_order
from wavesched.solver.groups.orders import fill_slots, schedule_along
from wavesched.solver.heuristics import DIRECTIONS, by_criticality, heuristic_orders
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.interleaving import Interleaver
from wavesched.solver.listing import list_schedule
from wavesched.solver.local_search import LocalSearch, shed_registers
from wavesched.solver.symmetry import symmetric_nodes_of

if TYPE_CHECKING:
    from wavesched.solver.proof import Prover

GROWTH = 3  # of the work, from one round to the next
MOST_ENUMERATED = 250  # nodes
MOST_ENUMERATED_IN_LOOP = 24
MOST_ENCODED = 1200
MOST_INTERLEAVED = 1200
FIRST_INTERLEAVING_STEPS = 2_000_000
FIRST_CP_SAT_ROUND = 2
FIRST_SOLVER_TIME = 0.06  # CP-SAT's deterministic seconds, before any growth
ENUMERATION_WORK = 0.006 * MICROSECOND  # per step and node


class Search:
    """Work is counted, not timed, so a round that the deadline does not cut is repeatable."""

    def __init__(
        self, problem: Problem, deadline: Deadline | None = None, work: float = math.inf
    ) -> None:
        """`work` is the most that its rounds may take together."""
        self.seconds, self.rounds, self._work_left, self._last_work = 0.0, 0, work, 0.0
        started = time.perf_counter()
        self.best = best = Incumbent.of(problem)
        self.random = random.Random(0)
        self._interleaver = Interleaver(best)
        # Registers and slots are better served by trying every heuristic first.
        if not (problem.values or problem.pipelines):
            offer_list_schedules(best)
        if problem.values or not best.is_optimal:
            self._start_from_heuristics(Deadline.of(deadline))
        best.closed_by = "bounds" if best.is_optimal else None
        self.seconds = time.perf_counter() - started

    @cached_property
    def heuristics(self) -> dict[str, Ints]:
        problem = self.best.problem
        orders = heuristic_orders(problem, self.best.tables)
        if problem.pipelines and GREEDY not in orders:
            orders[GREEDY] = greedy_order(problem)
        return orders

    def _start_from_heuristics(self, deadline: Deadline) -> None:
        best = self.best
        for order in self.heuristics.values():
            best.offer(order)
        if pipelines := best.problem.pipelines:
            fill_slots(best, deadline)
            assignments = [pipeline.assignment(best.order.tolist()) for pipeline in pipelines]
            schedule_along(best, assignments, Budget(math.inf, deadline))
        offer_list_schedules(best)

    @property
    def promise(self) -> float:
        """Hot regions with wide gaps go first, but cheap rounds soon overtake dear ones."""
        best = self.best
        is_infeasible = (
            best.lower_bounds.excess and best.problem.caps == best.problem.region.max_registers
        )
        if best.is_optimal or is_infeasible or self._work_left <= 0:
            return 0
        gap = max(1, best.rank.cycles - best.lower_bounds.cycles) + 16 * (
            best.rank[:2] != best.lower_bounds[:2]
        )
        at_stake = gap * weight_at(best.problem.region.depth)
        return float(at_stake**0.25 / GROWTH**self.rounds / (best.problem.size + 16))

    @property
    def next_work(self) -> float:
        return min(self._work_left, max(self._annealing_work, GROWTH * self._last_work))

    @property
    def _annealing_work(self) -> int:
        size = self.best.problem.size
        return int(80 * size * min(size, 100) * GROWTH**self.rounds)

    def step(self, deadline: Deadline) -> float:
        """One more round. Returns the work that it took."""
        best, scale, budget = self.best, GROWTH**self.rounds, Budget(self._work_left, deadline)
        size = best.problem.size
        with self._credit("local search"):
            work = int(min(self._annealing_work, budget.left / 2))
            LocalSearch(best, self.random).run(work, deadline)
            budget.spend(work)
        # Without issue gaps, it sees little that the first bounds do not.
        if size <= MOST_INTERLEAVED and len(best.tables.gaps) > 1:
            with self._credit("interleaving"):
                self._interleaver.settle(FIRST_INTERLEAVING_STEPS * scale, budget)
        if size <= (MOST_ENUMERATED_IN_LOOP if best.tables.loop else MOST_ENUMERATED):
            with self._credit("enumeration"):
                # On long regions it succeeds at once or not at all.
                self._enumerate(5000 * (scale if size <= 100 else self.rounds + 1), budget)
        if self.rounds >= FIRST_CP_SAT_ROUND and size <= MOST_ENCODED:
            with self._credit("cp-sat"):
                self._prove(FIRST_SOLVER_TIME * scale, budget)
        is_last = work < self._annealing_work
        self._work_left, self._last_work = 0 if is_last else budget.left, budget.spent
        self.rounds += 1
        return budget.spent

    @cached_property
    def signature(self) -> bytes:
        """Equal for problems that differ only in their names."""
        parts = (np.asarray(part).tobytes() for part in self.best.tables)
        return hashlib.sha256(b"|".join(parts)).digest()

    def learn_from(self, other: "Search") -> None:
        """Take over what a search with the same signature has found."""
        if other is not self:
            self.best.offer(other.best.order)
            self.best.raise_lower_bounds(**other.best.lower_bounds._asdict())
            self.best.closed_by = other.best.closed_by or "bounds" if self.best.is_optimal else None

    def polish(self, deadline: Deadline) -> None:
        """Go for the last objective, the fewest registers."""
        best = self.best
        if best.problem.values and best.problem.region.phase == "pre-ra":
            with self._credit("local search"):
                shed_registers(best, self.random, 200 * min(best.problem.size, 150) ** 2, deadline)
                if best.problem.size <= 16:
                    self._enumerate(20_000, Budget(math.inf, deadline), by_registers=True)

    @contextmanager
    def _credit(self, method: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started
        if self.best.is_optimal:
            self.best.closed_by = self.best.closed_by or method

    @cached_property
    def _symmetric_nodes(self) -> list[list[int]]:
        return symmetric_nodes_of(self.best.problem, self.best.tables)

    @cached_property
    def _prover(self) -> "Prover":
        from wavesched.solver.proof import Prover

        return Prover(self.best, self._symmetric_nodes)

    def _enumerate(self, steps: int, budget: Budget, by_registers: bool = False) -> None:
        best = self.best
        if (best.is_optimal and not by_registers) or budget.is_spent:
            return
        symmetric_before = np.full(best.problem.size, -1)
        for family in self._symmetric_nodes:
            symmetric_before[family[1:]] = family[:-1]
        tree = new_tree(best.tables, best.order, symmetric_before, min(21, steps.bit_length()))
        bound_state = new_bound_state(best.problem, best.tables, best.windows)
        while steps > 0 and tree.depth[0] >= 0 and not budget.is_spent:
            ranks = best.lower_bounds[:], best.rank[:]
            if explore(best.tables, bound_state, tree, *ranks, by_registers, min(steps, 5000)):
                best.offer(tree.order)
            else:
                steps -= 5000
                budget.spend(5000 * ENUMERATION_WORK * (best.problem.size + 16))
        if tree.depth[0] < 0:
            best.lower_bounds = best.rank._replace(registers=0)

    def _prove(self, solver_time: float, budget: Budget) -> None:
        if self.best.is_optimal or budget.is_spent:
            return
        from wavesched.solver.proof import Effort

        best, effort = self.best, Effort(solver_time, budget)
        if best.rank[:2] != best.lower_bounds[:2]:
            self._prover.settle_order(effort)
        if best.rank.cycles > best.lower_bounds.cycles and not self._prover.exhausted:
            self._prover.settle_cycles(effort)


def offer_list_schedules(best: Incumbent) -> None:
    """List schedules on resource-aware paths, then ones that stay near the best order so far."""
    for direction in DIRECTIONS:
        if not best.is_optimal:
            best.offer(
                list_schedule(best.tables, direction, *by_criticality(best.order, best.windows))
            )
    for window in (4, 16, 64):
        for direction in DIRECTIONS[:2]:
            if not best.is_optimal:
                order = best.order
                best.offer(list_schedule(best.tables, direction, order, order[::-1], window=window))
