"""Drives the walk for one body: its temperatures, and windows over long straight code."""

from dataclasses import dataclass, field
from random import Random

import numpy as np

from wavesched.clock import Deadline
from wavesched.formats.edits import Edits
from wavesched.formats.waits import Waits
from wavesched.ir.opcodes import COUNTERS
from wavesched.model.cost import describe
from wavesched.model.native import Ints, columns
from wavesched.model.throughput.launch import Residents
from wavesched.model.timing.costs import LDS_PIPE, VMEM_PIPE
from wavesched.model.timing.simulator import new_wave, simulate
from wavesched.model.timing.tables import Tables, tables_of
from wavesched.solver.annealing import Pass, new_walk
from wavesched.transforms.reschedule.all_waves import all_waves_of
from wavesched.transforms.reschedule.assignment import assignment_of, spread
from wavesched.transforms.reschedule.bodies import Kernel
from wavesched.transforms.reschedule.lifting import Lifted
from wavesched.transforms.reschedule.rewrite import rewritten
from wavesched.transforms.reschedule.walk import Blend, walk_on
from wavesched.verify.schedule import check_schedule, insist

STAGES = 10  # temperatures per walk
STAGE_WORK = 10e6  # the most work between two looks at the clock
WINDOW, REACH = 160, 120  # nodes that may move at once in straight code, and that are timed after
ITERATIONS = 6  # that each wave is timed for
HOPELESS = 1.03  # an order that slows one wave by this much is not timed with all waves
LDS_MARGIN, MEMORY_MARGIN, ROOM = 1.5, 1.5, 0.5
ONE_WAVE, ALL_WAVES = Blend(1.0, 0.0), Blend(0.1, 1.0)


@dataclass(eq=False)
class BodySearch:
    """Work is counted in simulated instructions."""

    lifted: Lifted
    residents: Residents
    budget: tuple[int, int, int]  # VGPRs, AGPRs and SGPRs
    random: Random
    order: Ints = field(init=False)

    def __post_init__(self) -> None:
        self.tables = _with_margins(tables_of(self.lifted.problem))
        self.wave, self.size = new_wave(self.tables), self.lifted.problem.size
        self.assignment, self.webs = assignment_of(self.lifted, self.budget)
        self.model = all_waves_of(self.lifted, self.residents, ITERATIONS)
        self.order, self.first_bases = np.arange(self.size), self.assignment.web["base"].copy()
        self.bases = self.first_bases.copy()

    def anneal(self, work: float, heat: float, deadline: Deadline) -> None:
        """On one wave with its share."""
        if self.tables.loop:
            self._walk(range(self.size), self.size, work / 2, heat, ONE_WAVE, deadline)
            return
        # Windows overlap by half, so that an instruction can travel from one to the next.
        starts = range(0, max(1, self.size - WINDOW // 2), WINDOW // 2)
        for start in [*reversed(starts), *starts]:
            window = range(self._border(start), self._border(start + WINDOW))
            horizon = min(self.size, window.stop + REACH)
            self._walk(window, horizon, work / len(starts) / 2, heat, ONE_WAVE, deadline)

    def polish(self, work: float, heat: float, deadline: Deadline) -> None:
        """On all waves."""
        runs = self.residents.waves * (ITERATIONS + 2)
        self._walk(range(self.size), self.size, work / runs, heat, ALL_WAVES, deadline)

    def edits(self, kernel: Kernel) -> Edits:
        problem, order = self.lifted.problem, self.order.tolist()
        figures, schedule = describe(problem, tables_of(problem), order)
        insist(problem.region, check_schedule(problem.region, problem.machine, schedule, figures))
        self.assignment.web["base"] = self.bases
        spread(self.assignment, np.argsort(self.order), self.first_bases)
        distances = self.assignment.web["base"] - self.first_bases
        shifts = dict(zip(self.webs, distances.tolist(), strict=False))
        return rewritten(kernel, self.lifted, order, shifts, self._waits())

    def _waits(self) -> dict[int, Waits]:
        simulate(self.tables, self.wave, self.order)
        padding, is_wait = (
            columns(self.wave.padding, "waits_on", "allowed"),
            self.tables.node["is_wait"],
        )
        return {
            node: {name: allowed[k] for k, name in enumerate(COUNTERS) if counters >> k & 1}
            for node, (counters, allowed) in enumerate(padding)
            if counters and not is_wait[node]
        }

    def _border(self, position: int) -> int:
        """The next position that is not inside a bundle."""
        joined = self.tables.node["bundle_previous"]
        while position < self.size and joined[self.order[position]] >= 0:
            position += 1
        return min(position, self.size)

    def _walk(
        self,
        window: range,
        horizon: int,
        work: float,
        heat: float,
        blend: Blend,
        deadline: Deadline,
    ) -> None:
        if len(window) < 2:
            return
        walk, stages = new_walk(self.order, self.wave), max(STAGES, int(work / STAGE_WORK))
        moves = 2 + int(work / stages / (horizon - window.start))
        self.assignment.web["base"] = self.bases
        for stage in range(stages):
            if deadline.passed:
                break
            temperature, seed = heat / 10 ** (stage / (stages - 1)), self.random.getrandbits(31)
            plan = Pass(
                window.start, window.stop, horizon, moves, temperature, HOPELESS, 0, 0, False, seed
            )
            walk_on(
                self.tables, self.wave, self.model, self.assignment, walk, self.bases, plan, blend
            )
        self.order = walk.best.copy()


def _with_margins(tables: Tables) -> Tables:
    """Real latencies vary, and an order that fits the mean exactly stalls half of the time."""
    node, pipe = tables.node.copy(), tables.pipe.copy()
    for which, margin in ((LDS_PIPE, LDS_MARGIN), (VMEM_PIPE, MEMORY_MARGIN)):
        chosen = node["pipe"] == which
        node["latency"][chosen] = np.rint(node["latency"][chosen] * margin)
    pipe["room"][VMEM_PIPE] *= ROOM
    return tables._replace(node=node, pipe=pipe, least_interval=0)
