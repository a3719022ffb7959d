"""Drives the annealer: temperatures, windows over long regions, and the clock."""

import random
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wavesched.clock import Deadline
from wavesched.model.cost import Rank, objective
from wavesched.model.native import Ints
from wavesched.model.timing.simulator import Wave, new_wave, simulate
from wavesched.model.timing.tables import SGPR, VECTOR, Tables
from wavesched.solver.annealing import Pass, anneal, new_walk
from wavesched.solver.incumbent import Incumbent, least_excess

STAGES = 12  # temperatures per walk
STAGE_WORK = 2_000_000  # the most simulated instructions between two looks at the clock
WHOLE_UP_TO = 250  # longer straight-line regions are also walked a window at a time
HARD = 1e6


class _Measured(NamedTuple):
    order: Ints
    rank: Rank
    merit: tuple[float, ...]


@dataclass
class LocalSearch:
    """`stress` is the same problem with slower memory; orders with slack to spare win ties."""

    best: Incumbent
    random: random.Random
    stress: Tables | None = None
    _held: _Measured | None = field(default=None, init=False)  # the incumbent, as last measured

    def run(self, work: int, deadline: Deadline) -> None:
        """Spend about `work` simulated instructions on improving the incumbent."""
        size = self.best.problem.size
        if size < 2:
            return
        if self.best.tables.loop or size <= WHOLE_UP_TO:
            self._walk(0, size, size, work, deadline)
            return
        reach = min(int(self.best.tables.node["latency"].max()), 350) + 32
        while work > 0 and not deadline.passed and not self.best.is_optimal:
            width = min(size, self.random.choice((64, 128, 128, 256, 512, 1024)))
            start = max(
                0, min(self._stalled_position() - self.random.randrange(width), size - width)
            )
            start, stop = self._bundle_border(start), self._bundle_border(start + width)
            horizon = min(size, stop + reach)
            share = min(work, 12 * width * (horizon - start))
            self._walk(start, stop, horizon, share, deadline)
            work -= share + STAGES * size

    def _stalled_position(self) -> int:
        best = self.best
        simulate(best.tables, best.scratch.wave, best.order)
        padding = best.scratch.wave.padding
        losses = padding["nops"] | padding["waits_on"] | padding["issue_stall"]
        stalled = np.flatnonzero(losses[best.order])
        if best.rank[:2] > best.lower_bounds[:2] or not len(stalled):
            return self.random.randrange(len(best.order))
        return int(self.random.choice(stalled))

    def _bundle_border(self, position: int) -> int:
        order, node = self.best.order, self.best.tables.node
        while position < len(order) and node["bundle_previous"][order[position]] >= 0:
            position += 1
        return position

    def _walk(self, start: int, stop: int, horizon: int, work: int, deadline: Deadline) -> None:
        best, stress = self.best, self.stress or self.best.tables
        if stop - start < 2:
            return
        walk = new_walk(best.order, self._stress_wave)
        stages = max(STAGES, work // STAGE_WORK)
        moves = 2 + work // stages // ((horizon - start) * (1 + best.tables.loop) + 16)
        hottest = self.random.choice((0.15, 0.3, 0.6, 1.2))
        # A lenient start lets the walk cross a cap, or empty a slot, on its way to a better order.
        leniency = self.random.choice(
            (0.05, 1.0, HARD if best.rank[:2] == best.lower_bounds[:2] else 0.3)
        )
        for stage in range(stages):
            progress = stage / (stages - 1)
            plan = Pass(
                start,
                stop,
                horizon,
                moves,
                hottest * (0.08 / hottest) ** progress,
                min(HARD, leniency * 1000 ** (progress**2)),
                -best.lower_bounds.unfilled,
                best.lower_bounds.cycles if horizon == len(best.order) else 0,
                self.stress is not None,
                self.random.getrandbits(31),
            )
            if (
                anneal(best.tables, best.scratch, stress, self._stress_wave, walk, plan)
                or deadline.passed
            ):
                break
        self._adopt(walk.best)

    @cached_property
    def _stress_wave(self) -> Wave:
        return new_wave(self.best.tables)

    def _adopt(self, order: Ints) -> None:
        """An equally good order is taken too, so that the search drifts along a plateau."""
        best = self.best
        if np.array_equal(order, best.order):
            return
        if self._held is None or self._held.order is not best.order:
            self._held = self._measure(best.order)
        if (offered := self._measure(order.copy())).merit <= self._held.merit:
            best.order, best.rank, self._held = offered.order, offered.rank, offered

    def _measure(self, order: Ints) -> _Measured:
        rank = self.best.measure(order)
        nops = int(self.best.scratch.wave.padding["nops"].sum())
        if self.stress is None:  # a proof is of cycles, so no number of no-ops is worth one
            return _Measured(order, rank, (*rank[:3], objective(rank.cycles, 0, nops)))
        slow = simulate(self.stress, self._stress_wave, order)
        return _Measured(order, rank, (*rank[:2], objective(rank.cycles, slow, nops)))


def shed_registers(best: Incumbent, rng: random.Random, work: int, deadline: Deadline) -> None:
    """Walk under ever lower caps for as long as that costs no cycles."""
    for pool in (VECTOR, SGPR):
        while not deadline.passed:
            before = best.measure(best.order)
            caps = best.tables.caps.copy()
            caps[VECTOR] = min(caps[VECTOR], best.scratch.pressure.peak[VECTOR])
            caps[pool] = min(caps[pool], best.scratch.pressure.peak[pool] - 1)
            tables = best.tables._replace(caps=caps)
            trial = replace(best, tables=tables, lower_bounds=before._replace(excess=0))
            trial.rank = trial.measure(trial.order)
            if least_excess(tables) > before.excess:
                break
            LocalSearch(trial, rng).run(work, deadline)
            if best.offer(trial.order) >= before:
                break
