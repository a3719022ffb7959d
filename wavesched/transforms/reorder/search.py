"""Searches for better orders of one MIR text, and writes them back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.formats.edits import Edits, edited
from wavesched.formats.logs.dag import Independence
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.region import Pool
from wavesched.model.cost import describe
from wavesched.model.problem import Problem
from wavesched.model.regions.bodies import Body, GroupsIn, bodies_of
from wavesched.model.regions.function import FunctionRegions
from wavesched.solver.heuristic_search import HeuristicSearch
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.rounds import run_rounds
from wavesched.transforms.reorder.writeback import reordering
from wavesched.verify.schedule import check_schedule, insist

Caps = dict[Pool, int]


@dataclass(eq=False)
class Part:
    """One loop of one function, or its code outside loops."""

    regions: FunctionRegions
    body: Body
    best: Incumbent
    peaks: Caps  # under the order that it came with

    @property
    def function(self) -> str:
        return self.regions.function.name

    @property
    def depth(self) -> int:
        return self.body.region.depth

    @property
    def vgprs(self) -> int:
        """The peak under the best order so far."""
        return self.best.peaks["vgpr"]

    def edits(self, lines: list[str]) -> Edits:
        problem, order = self.best.problem, self.best.order.tolist()
        figures, schedule = describe(problem, self.best.tables, order)
        insist(problem.region, check_schedule(problem.region, problem.machine, schedule, figures))
        return reordering(lines, self.regions, self.body, order)


class Reordering:
    def __init__(
        self,
        mir: str,
        machine: Machine,
        independence: Mapping[str, Independence],
        groups_in: GroupsIn,
        effort: int = 0,
    ) -> None:
        self.lines = mir.split("\n")
        self.parts: list[Part] = []
        self._searches, self._effort = 0, effort
        self._edits: dict[tuple[Part, bytes], Edits] = {}
        for function in read_mir(mir):
            regions = FunctionRegions(
                function, machine, independence.get(function.name, Independence())
            )
            for body in bodies_of(regions, groups_in):
                if any(span.stop - span.start > 1 for span in body.spans):
                    best = Incumbent.of(Problem.of(body.region, machine), paired=False)
                    self.parts.append(Part(regions, body, best, best.peaks))

    def want_slots(self, wanted: Mapping[str, int]) -> None:
        """Fill this many group slots in each function. Its hottest pipelines make up the number."""
        for function, total in wanted.items():
            hinted = [p for p in self.parts if p.function == function and p.best.problem.pipelines]
            missing = total + sum(part.best.rank.unfilled for part in hinted)
            for part in sorted(hinted, key=lambda part: -part.depth):
                filled = -part.best.rank.unfilled
                target = min(max(0, filled + missing), -part.best.lower_bounds.unfilled)
                missing -= target - filled
                part.best = part.best.under(replace(part.best.problem, slots_wanted=target))

    def search(
        self, deadline: Deadline, cores: int | None, caps: Mapping[Part, Caps] | None = None
    ) -> None:
        """On a later call, only the parts that pass their new caps are searched again."""
        tunings = []
        for part in self.parts:
            own = dict(caps[part]) if caps else {}
            if is_tighter := own != part.best.problem.caps:
                part.best = part.best.under(replace(part.best.problem, caps=own))
            if not self._searches or (is_tighter and part.best.rank.excess):
                tunings.append(HeuristicSearch(part.best, self._searches, self._effort))
        self._searches += 1
        run_rounds(tunings, deadline, cores=cores)

    def text(self) -> str:
        edits: Edits = {}
        for part in self.parts:
            if (key := (part, part.best.order.tobytes())) not in self._edits:
                self._edits[key] = part.edits(self.lines)
            edits |= self._edits[key]
        return edited(self.lines, edits)
