"""The search of one body: annealing on one wave with its share, then polishing on all waves."""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from wavesched.checks.schedule import check_schedule, insist
from wavesched.clock import Deadline
from wavesched.formats.edits import Edits
from wavesched.formats.waits import Waits
from wavesched.ir.opcodes import COUNTERS
from wavesched.model.cost import describe
from wavesched.model.groups.slots import filled_slots, new_row
from wavesched.model.native import Ints
from wavesched.model.throughput.lowering import Stream
from wavesched.model.timing.costs import LDS_PIPE, VMEM_PIPE
from wavesched.model.timing.simulator import new_wave, simulate
from wavesched.model.timing.tables import Tables, tables_of
from wavesched.solver.annealing import Pass, Walk, new_walk
from wavesched.transforms.reschedule.assignment import spread
from wavesched.transforms.reschedule.bodies import Kernel
from wavesched.transforms.reschedule.lifetimes import Counts, assignment_of
from wavesched.transforms.reschedule.lifting import Lifted
from wavesched.transforms.reschedule.rewrite import rewritten
from wavesched.transforms.reschedule.streams import StreamMaker
from wavesched.transforms.reschedule.walk import walk_on

HOTTEST, COLDEST, STAGES = 1.0, 0.1, 10  # temperatures are in cycles
SLOT_PRICE = 1.0  # cycles for an empty group slot at first; it rises steeply as the walk cools
STAGE_WORK = 10e6  # the most work between two looks at the clock
WINDOW, REACH = 160, 120  # nodes that may move at once in straight code, and that are timed after
NUDGE, NUDGE_HEAT = 100, 0.3  # the moves between two runs with all waves, and their temperature
RUN_WORK = 250e3  # what one of those runs counts for
# Real latencies vary, and an order that fits the mean exactly stalls half of the time. So loops
# are also timed with longer ones and with fewer loads in flight, and straight code only so.
SLOWER, FEWER_IN_FLIGHT = 1.5, 0.5


class BodySearch:
    """Work is counted in simulated instructions."""

    def __init__(
        self, lifted: Lifted, held: Counts, most: Counts, nop_price: float, seed: int
    ) -> None:
        self.nop_price = nop_price
        self.lifted, self.size, self.random = lifted, lifted.problem.size, Random(seed)
        self.exact = tables_of(lifted.problem)
        # With the floor of the busiest pipe, all good orders of such a loop would look alike.
        usual = self.exact._replace(least_interval=0)
        self.stress = _with_slower_memory(usual)
        self.tables = usual if usual.loop else self.stress
        self.wave, self.stress_wave = new_wave(usual), new_wave(usual)
        self.assignment, self.webs = assignment_of(lifted, held, most)
        self.first_bases = self.assignment.web["base"].copy()
        self.order, self.bases = np.arange(self.size), self.first_bases.copy()

    def anneal(self, work: float, deadline: Deadline) -> None:
        if self.tables.loop:  # each move runs two iterations, at two speeds of memory
            self._anneal(range(self.size), self.size, work / 4, deadline)
            return
        # Windows overlap by half, so that an instruction can travel from one to the next.
        starts = range(0, max(1, self.size - WINDOW // 2), WINDOW // 2)
        for start in [*reversed(starts), *starts]:
            window = range(self._border(start), self._border(start + WINDOW))
            horizon = min(self.size, window.stop + REACH)
            self._anneal(window, horizon, work / len(starts) / 2, deadline)

    def polish(self, clocks: Callable[[Stream], float], work: float, deadline: Deadline) -> None:
        """Many orders are about as fast on one wave. Wander among them, as `clocks` leads."""
        maker, record = StreamMaker.of(self.lifted, self.exact.node["is_wait"][:-1]), math.inf
        for trial in range(int(work / (RUN_WORK + 4 * NUDGE * self.size))):
            if deadline.passed:
                break
            walk, moves = self._new_walk(), NUDGE if trial else 1
            self._walk_on(walk, self.bases.copy(), range(self.size), self.size, moves, NUDGE_HEAT)
            if self.lacks_slots(walk.order):
                continue
            simulate(self.exact, self.wave, walk.order)
            if (found := clocks(maker.stream(walk.order, self.wave.padding))) <= record:
                record, self.order = found, walk.order
                self.bases = self.assignment.web["base"].copy()

    def lacks_slots(self, order: Ints) -> bool:
        return filled_slots(self.tables, new_row(self.tables), order) < self.tables.slots_wanted

    def edits(self, kernel: Kernel) -> Edits:
        problem, order = self.lifted.problem, self.order.tolist()
        figures, schedule = describe(problem, self.exact, order)
        insist(problem.region, check_schedule(problem.region, problem.machine, schedule, figures))
        self.assignment.web["base"] = self.bases
        spread(self.assignment, np.argsort(self.order), self.first_bases)
        distances = self.assignment.web["base"] - self.first_bases
        shifts = dict(zip(self.webs, distances.tolist(), strict=False))
        return rewritten(kernel, self.lifted, order, shifts, self._waits())

    def _waits(self) -> dict[int, Waits]:
        simulate(self.exact, self.wave, self.order)
        padding, is_wait = self.wave.padding, self.exact.node["is_wait"][:-1]
        counters, allowed = padding["waits_on"].tolist(), padding["allowed"].tolist()
        return {
            node: {
                name: allowed[node][k] for k, name in enumerate(COUNTERS) if counters[node] >> k & 1
            }
            for node in np.flatnonzero(padding["waits_on"] * (1 - is_wait)).tolist()
        }

    def _border(self, position: int) -> int:
        """The next position that is not inside a bundle."""
        joined = self.tables.node["bundle_previous"]
        while position < self.size and joined[self.order[position]] >= 0:
            position += 1
        return min(position, self.size)

    def _anneal(self, window: range, horizon: int, work: float, deadline: Deadline) -> None:
        if len(window) < 2:
            return
        walk, stages = self._new_walk(), max(STAGES, int(work / STAGE_WORK))
        moves = 2 + int(work / stages / (horizon - window.start))
        for temperature in np.geomspace(HOTTEST, COLDEST, stages).tolist():
            if deadline.passed:
                break
            self._walk_on(walk, self.bases, window, horizon, moves, temperature)
        self.order = walk.best.copy()

    def _new_walk(self) -> Walk:
        self.assignment.web["base"] = self.bases
        return new_walk(self.order, self.wave)

    def _walk_on(
        self, walk: Walk, best_bases: Ints, window: range, horizon: int, moves: int, heat: float
    ) -> None:
        seed, stressed = self.random.getrandbits(31), self.tables is not self.stress
        price, wanted = SLOT_PRICE / heat**2, self.tables.slots_wanted
        plan = Pass(
            window.start, window.stop, horizon, moves, heat, price, wanted, 0, stressed, seed
        )
        timers = self.tables, self.wave, self.stress, self.stress_wave
        walk_on(
            *timers, self.assignment, walk, best_bases, new_row(self.tables), plan, self.nop_price
        )


def _with_slower_memory(tables: Tables) -> Tables:
    node, pipe = tables.node.copy(), tables.pipe.copy()
    is_access = np.isin(node["pipe"], (LDS_PIPE, VMEM_PIPE))
    node["latency"][is_access] = np.rint(node["latency"][is_access] * SLOWER)
    pipe["room"][VMEM_PIPE] *= FEWER_IN_FLIGHT
    return tables._replace(node=node, pipe=pipe)
