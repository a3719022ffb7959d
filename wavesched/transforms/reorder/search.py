"""Searches for better orders of one function's MIR, and writes them back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from wavesched.checks.schedule import check_schedule, insist
from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.formats.edits import Edits, edited
from wavesched.formats.logs.dag import Independence
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.profile import LoopProfile, Profile, profile_of
from wavesched.ir.region import Pool
from wavesched.model.cost import describe
from wavesched.model.problem import Problem
from wavesched.model.regions.bodies import Body, GroupsIn, bodies_of
from wavesched.model.regions.function import FunctionRegions
from wavesched.solver.heuristic_search import HeuristicSearch
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.rounds import run_rounds
from wavesched.transforms.reorder.writeback import reordering

Caps = dict[Pool, int]


@dataclass(eq=False)
class BodyOrder:
    """The best order so far of one loop, or of the code outside loops."""

    body: Body
    loop: LoopProfile
    best: Incumbent
    first_peaks: Caps  # under the order that it came with

    @property
    def vgprs(self) -> int:
        return self.best.peaks["vgpr"]


class Reordering:
    """`mir` holds one function. Its loops are weighed as they are in `baseline`."""

    def __init__(
        self,
        mir: str,
        machine: Machine,
        independence: Independence,
        groups_in: GroupsIn,
        baseline: Profile,
    ) -> None:
        self.lines = mir.split("\n")
        (function,) = read_mir(mir)
        self.regions = FunctionRegions(function, machine, independence)
        self.orders: list[BodyOrder] = []
        self._searches = 0
        self._edits: dict[tuple[BodyOrder, bytes], Edits] = {}
        profile = profile_of(function, baseline)
        for body in bodies_of(self.regions, groups_in):
            if any(span.stop - span.start > 1 for span in body.spans):
                best = Incumbent.of(Problem.of(body.region, machine), paired=False)
                loop = profile.of_block(body.spans[0].block)
                self.orders.append(BodyOrder(body, loop, best, best.peaks))

    def want_slots(self, total: int) -> None:
        """Fill this many group slots. The hottest pipelines make up the number."""
        hinted = [order for order in self.orders if order.best.problem.pipelines]
        missing = total + sum(order.best.rank.unfilled for order in hinted)
        for order in sorted(hinted, key=lambda order: -order.loop.weight):
            filled = -order.best.rank.unfilled
            target = min(max(0, filled + missing), -order.best.lower_bounds.unfilled)
            missing -= target - filled
            order.best = order.best.under(replace(order.best.problem, slots_wanted=target))

    def search(
        self,
        work: float,
        effort: float,
        deadline: Deadline,
        caps: Mapping[BodyOrder, Caps] | None = None,
    ) -> None:
        """On a later call, only the bodies that pass their new caps are searched again."""
        searches = []
        for order in self.orders:
            own = dict(caps[order]) if caps else {}
            if is_tighter := own != order.best.problem.caps:
                order.best = order.best.under(replace(order.best.problem, caps=own))
            if not self._searches or (is_tighter and order.best.rank.excess):
                weight = order.loop.weight
                searches.append(HeuristicSearch(order.best, weight, effort, self._searches))
        self._searches += 1
        run_rounds(searches, deadline, work=work * effort)

    def text(self) -> str:
        edits: Edits = {}
        for order in self.orders:
            if (key := (order, order.best.order.tobytes())) not in self._edits:
                self._edits[key] = self._checked_edits(order)
            edits |= self._edits[key]
        return edited(self.lines, edits)

    def _checked_edits(self, order: BodyOrder) -> Edits:
        problem, nodes = order.best.problem, order.best.order.tolist()
        figures, schedule = describe(problem, order.best.tables, nodes)
        insist(problem.region, check_schedule(problem.region, problem.machine, schedule, figures))
        return reordering(self.lines, self.regions, order.body, nodes)
