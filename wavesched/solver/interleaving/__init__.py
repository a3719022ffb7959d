"""Bounds and orders from the best way to interleave a region's classes of instructions."""

from dataclasses import dataclass

from wavesched.clock import MICROSECOND, Budget
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.interleaving.chains import Chains, chains_of
from wavesched.solver.interleaving.labels import Interleaving, least_cycles
from wavesched.solver.interleaving.orders import orders_along

WORK_PER_STEP = 0.03 * MICROSECOND
WORK_PER_PAIR = 0.15 * MICROSECOND  # of nodes, to build the chains


@dataclass
class Interleaver:
    """Works on an incumbent whose windows have distances."""

    best: Incumbent
    _filled: int | None = None  # the slots that `_chains` must fill
    _chains: Chains | None = None  # None once they have given all that they can

    def settle(self, steps: int, budget: Budget) -> None:
        """Try ever higher ceilings, since the work grows quickly with the cycles to spare."""
        best, stride = self.best, 1
        while best.lower_bounds.cycles < best.rank.cycles and not budget.is_spent:
            if self._filled != -best.rank.unfilled:
                self._filled = -best.rank.unfilled
                self._chains = chains_of(best.problem, best.tables, best.windows, self._filled)
                budget.spend(WORK_PER_PAIR * best.problem.size**2)
            allowed = int(min(steps, budget.left / WORK_PER_STEP))
            if self._chains is None or allowed <= 0:
                return
            ceiling = min(best.lower_bounds.cycles + stride, best.rank.cycles) - 1
            found = least_cycles(self._chains, ceiling, allowed)
            budget.spend(found.steps * WORK_PER_STEP)
            steps -= found.steps
            if found.bound is None and stride == 1 and found.steps <= allowed:
                self._chains = None  # it lacked room, and more work would not help
            elif found.bound is None:
                stride = 1
            else:
                best.raise_lower_bounds(cycles=found.bound)
                stride *= 2
                if found.bound <= ceiling:
                    self._follow(self._chains, found)
                    self._chains = None

    def _follow(self, chains: Chains, found: Interleaving) -> None:
        best, chain_of = self.best, chains.chain_of.tolist()
        for order in orders_along(best.problem, chain_of, found.sequence, best.order.tolist()):
            best.offer(order)
