"""One region's pipelines: what LLVM filled, what can be filled, and what that costs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.ir.masks import mask_name
from wavesched.jobs.pipeline.hinted_regions import HintedRegion
from wavesched.jobs.pipeline.wording import clash_text, inversion_text, shortage_text
from wavesched.jobs.results import breaks_hard_limits
from wavesched.model.groups.matching import slot_bound
from wavesched.model.groups.patterns import Run, spelt
from wavesched.model.groups.pipelines import Assignment, Pipeline, seated
from wavesched.model.problem import Problem, UnsatisfiableError
from wavesched.model.timing.tables import tables_of
from wavesched.model.timing.timeline import timeline
from wavesched.results.pipeline import (
    GroupOutcome,
    OrderFigures,
    Patterns,
    PipelineOutcome,
    Verdict,
)
from wavesched.solver.groups.assignment import QUICK_WIDTHS, AssignmentSearch
from wavesched.solver.groups.conflicts import inversion, settled, shortages, smallest_clash
from wavesched.solver.groups.greedy import greedy_order
from wavesched.solver.groups.reach import linked, links_of
from wavesched.solver.rounds import run_rounds
from wavesched.solver.search import Search
from wavesched.verify.schedule import check_schedule, insist

STAND_IN = "greedy assignment"
EXPLAINING_SECONDS = 2.0  # for each clash


@dataclass
class PipelineAnalysis:
    """Verdicts go by dependences and hard limits. The occupancy target only adds a note."""

    problem: Problem
    orders: dict[str, list[int]]  # LLVM's, by phase; the last is final
    llvm_order: list[int]  # the final one, whole and legal
    assignment: AssignmentSearch
    is_compiled: bool
    conflicts: dict[int, list[str]] = field(default_factory=dict)
    capped: Search | None = None  # puts the occupancy target first, and then slots
    held: Search | None = None  # keeps the best seating, where `capped` falls short of it
    unconstrained: Search | None = None

    @classmethod
    def of(cls, subject: HintedRegion, machine: Machine) -> "PipelineAnalysis":
        region = subject.region
        try:
            problem = Problem.of(region, machine)
        except UnsatisfiableError as error:
            raise InputError(f"{region.name} has no legal order: {error}") from None
        orders = subject.orders
        if not orders and "llvm" in region.orders:
            orders = {"the stated order": [region.index[name] for name in region.orders["llvm"]]}
        elif not orders:
            orders = {STAND_IN: greedy_order(problem).tolist() if problem.size else []}
        order = problem.nearest_legal(_completed(list(orders.values())[-1], problem.source_order))
        assignment = AssignmentSearch(problem, problem.pipelines, order, keeps_each=True)
        return cls(problem, orders, order, assignment, is_compiled=bool(subject.orders))

    def start(self, deadline: Deadline) -> None:
        self.assignment.sweep_all(QUICK_WIDTHS, deadline)

    def settle(self, deadline: Deadline) -> None:
        self.assignment.settle(deadline)
        if self.problem.region.max_registers and self.problem.size:
            self._keep_hard_limits(deadline)

    def explain(self, deadline: Deadline) -> None:
        for index, pipeline in enumerate(self.problem.pipelines):
            if self._at_best(index) < pipeline.slots:
                lines = self._conflict(index, deadline.within(EXPLAINING_SECONDS))
                self.conflicts[index] = [*lines, *self.conflicts.get(index, ())]

    def searches(self, deadline: Deadline) -> list[Search]:
        """What is left to do for the figures in cycles."""
        problem, assignment = self.problem, self.assignment
        if not problem.size:
            return []
        self.capped = Search(problem, deadline)
        self.unconstrained = Search(replace(problem, pipelines=[]), deadline)
        for order in self.llvm_order, assignment.order:
            self.capped.best.offer(order)
        self.capped.best.raise_lower_bounds(unfilled=-sum(assignment.bounds))
        if len(problem.pipelines) > 1 or not self._is_seated(self.capped):
            held = linked(problem, links_of(assignment.assignments))
            self.held = Search(replace(held, pipelines=[]), deadline)
            self.held.best.offer(assignment.order)
        return [search for search in (self.capped, self.held, self.unconstrained) if search]

    def outcomes(self) -> Iterator[PipelineOutcome]:
        timings = dict.fromkeys(
            ("llvm", "best", "unconstrained"), OrderFigures(cycles=0, optimal=True)
        )
        order, notes = self.assignment.order, []
        if self.capped and self.unconstrained:
            best = self.capped if self._is_seated(self.capped) else self.held
            order = best.best.order.tolist() if best and not breaks_hard_limits(best) else order
            free = self.unconstrained.best
            for known in self.llvm_order, order:
                free.offer(known)
            timings = {
                "llvm": self._timing(self.llvm_order),
                "best": self._timing(order, best is self.capped and self.capped.best.is_optimal),
                "unconstrained": self._timing(free.order.tolist(), free.is_optimal),
            }
            over = self.capped.best.measure(np.array(order)).excess
            if over > self.capped.best.rank.excess:
                notes.append(
                    f"the best order is {over} registers over the occupancy target; the best found "
                    f"within it fills {-self.capped.best.rank.unfilled} of the region's slots"
                )
        for index in range(len(self.problem.pipelines)):
            yield self._outcome(index, order, timings, notes)

    def _outcome(
        self, index: int, order: list[int], timings: dict[str, OrderFigures], notes: list[str]
    ) -> PipelineOutcome:
        problem, pipeline = self.problem, self.problem.pipelines[index]
        filled_after = {
            phase: seated(self._seen(index, nodes)) for phase, nodes in self.orders.items()
        }
        by_llvm, at_best = self._seen(index, self._final), self._at_best(index)
        if at_best > pipeline.filled_by(order):
            order = self._final
            notes = [*notes, "LLVM's order crosses a dependence that wavesched keeps to be safe"]
        assignment = self.assignment
        bound = min(assignment.bounds[index], at_best + assignment.bound - assignment.filled)
        verdict = _verdict(pipeline.slots, seated(by_llvm), at_best, bound)
        return PipelineOutcome(
            region=problem.region.name,
            sync=pipeline.sync,
            iglp_opt=problem.region.iglp_opt,
            verdict=verdict,
            slots=pipeline.slots,
            filled_by_llvm=seated(by_llvm),
            filled_at_best=at_best,
            most_slots=max(bound, at_best),
            filled_after=filled_after,
            lost_in=_worst_phase(at_best, filled_after) if verdict == "missed" else None,
            conflict=self.conflicts.get(index, []),
            notes=notes,
            patterns=Patterns(
                asked=spelt(Run(stage.mask, stage.size) for stage in pipeline.stages),
                llvm=_pattern(pipeline, self._final),
                best=_pattern(pipeline, order),
            ),
            groups=[
                GroupOutcome(
                    mask=mask_name(stage.mask),
                    size=stage.size,
                    candidates=len(stage.candidates),
                    by_llvm=list(map(problem.name, theirs)),
                    at_best=list(map(problem.name, ours)),
                )
                for stage, theirs, ours in zip(
                    pipeline.stages, by_llvm, pipeline.assignment(order), strict=True
                )
            ],
            **timings,
        )

    @property
    def _final(self) -> list[int]:
        return list(self.orders.values())[-1]

    def _at_best(self, index: int) -> int:
        by_llvm = self.problem.pipelines[index].filled_by(self._final)
        return max(by_llvm, seated(self.assignment.assignments[index]))

    def _seen(self, index: int, order: list[int]) -> Assignment:
        """Who fills the slots in one of LLVM's orders.

        Its phases move the barriers and then assign afresh, so like instructions trade groups.
        That is no miss, as long as it shows no more than the source allows.
        """
        pipeline = self.problem.pipelines[index]
        if not self.is_compiled:
            return pipeline.assignment(order)
        assignment = pipeline.by_class().assignment(order)
        while seated(assignment) > self._at_best(index):
            next(members for members in reversed(assignment) if members).pop()
        return assignment

    def _is_seated(self, search: Search) -> bool:
        order = search.best.order.tolist()
        filled = [pipeline.filled_by(order) for pipeline in self.problem.pipelines]
        return filled == list(map(seated, self.assignment.assignments))

    def _keep_hard_limits(self, deadline: Deadline) -> None:
        """Where the limits cost slots, the search that knows about registers has the last word."""
        problem, limits = self.problem, self.problem.region.max_registers
        search = Search(replace(problem, caps=dict(limits)), deadline)
        best = search.best
        best.offer(self.assignment.order)
        best.raise_lower_bounds(unfilled=-sum(self.assignment.bounds))
        while best.rank[:2] > best.lower_bounds[:2] and search.promise and not deadline.passed:
            run_rounds([search], deadline, most_rounds=search.rounds + 1)
        if not best.rank.excess and -best.rank.unfilled < self.assignment.filled:
            self.assignment = AssignmentSearch(problem, problem.pipelines, best.order.tolist())
            self.assignment.joint_bound = -best.lower_bounds.unfilled
            stated = ", ".join(f"{count} {pool}" for pool, count in limits.items())
            text = f"max_registers ({stated}) rules out the orders that fill more"
            self.conflicts = {index: [text] for index in range(len(problem.pipelines))}

    def _conflict(self, index: int, deadline: Deadline) -> Iterator[str]:
        problem, assignment = self.problem, self.assignment
        pipeline, filled = problem.pipelines[index], self._at_best(index)
        if (most := slot_bound(pipeline)) < pipeline.slots:
            yield from (shortage_text(pipeline, shortage) for shortage in shortages(pipeline))
        if filled >= most:
            return
        alone = assignment
        if len(problem.pipelines) > 1 or index in self.conflicts:
            alone = settled(assignment, [pipeline], deadline.share(0.3))
        if alone.bound < most:
            clash = smallest_clash(assignment, [index], deadline)
            yield clash_text(problem, clash)
            if example := inversion(assignment, clash):
                yield inversion_text(problem, example)
        if alone.filled > filled and assignment.is_proved and index not in self.conflicts:
            everyone = range(len(problem.pipelines))
            yield clash_text(problem, smallest_clash(assignment, everyone, deadline))

    def _timing(self, order: list[int], optimal: bool = False) -> OrderFigures:
        problem = self.problem
        figures, schedule = timeline(problem, tables_of(problem), order)
        insist(problem.region, check_schedule(problem.region, problem.machine, schedule, figures))
        return OrderFigures(**dict(figures), optimal=optimal, schedule=schedule)


def _verdict(slots: int, by_llvm: int, at_best: int, bound: int) -> Verdict:
    if by_llvm >= slots:
        return "honoured"
    if at_best > by_llvm:
        return "missed"
    return "impossible" if bound <= at_best else "unknown"


def _worst_phase(at_best: int, filled_after: dict[str, int]) -> str:
    """Of the phases since every possible slot was last filled, the one that lost the most."""
    counts = [at_best, *filled_after.values()]
    losses = list(zip(filled_after, (was - now for was, now in pairwise(counts)), strict=True))
    since = max(index for index, count in enumerate(counts) if count >= at_best)
    return max(losses[since:], key=lambda loss: loss[1])[0]


def _pattern(pipeline: Pipeline, order: Sequence[int]) -> str:
    """Each candidate under the mask of the group that it fills, or else of the first it could."""
    stages = pipeline.stages
    mask_of = {node: s.mask for s in reversed(stages) if s.size for node in s.candidates}
    for stage, members in zip(stages, pipeline.assignment(order), strict=True):
        mask_of |= dict.fromkeys(members, stage.mask)
    return spelt(Run(mask_of[node], 1) for node in order if node in mask_of)


def _completed(order: list[int], source: list[int]) -> list[int]:
    """What LLVM dropped goes back behind the node that it followed."""
    place = {node: position for position, node in enumerate(order)}
    for before, node in pairwise([-1, *source]):
        place.setdefault(node, place.get(before, -1))
    return sorted(source, key=place.__getitem__)
