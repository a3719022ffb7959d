"""The assignments that fill the most slots as far as dependences go, with a bound."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wavesched.clock import MICROSECOND, Budget
from wavesched.model.groups.matching import slot_bound
from wavesched.model.groups.pipelines import Assignment, Pipeline, member_count
from wavesched.model.problem import Problem
from wavesched.solver.groups.candidate_graph import CandidateGraph
from wavesched.solver.groups.reach import Reach, linked, links_of
from wavesched.solver.groups.sweep import sweep

# Beam widths, each to search and then to bound.
QUICK_WIDTHS = ((1, 8), (8, 32))
WIDE_WIDTHS = ((64, 512),)
SWEEPS_PER_WIDTH = 3
FIRST_SOLVE = 0.3  # deterministic seconds; CP-SAT settles most small cases sooner than a wide beam
WORK_PER_CLASS_PAIR = 60 * MICROSECOND  # to relax a graph
MOST_MEMBERSHIPS = 60_000  # pairs of a group and a candidate that CP-SAT is given


@dataclass
class AssignmentSearch:
    """`order` is always legal. With `keeps_each`, no pipeline gives up a slot for another."""

    problem: Problem
    pipelines: Sequence[Pipeline]
    order: list[int]
    keeps_each: bool = False
    assignments: list[Assignment] = field(init=False)
    bounds: list[int] = field(init=False)  # for each pipeline, were it alone
    joint_bound: int = field(init=False)

    def __post_init__(self) -> None:
        self.assignments = [pipeline.assignment(self.order) for pipeline in self.pipelines]
        self.bounds = list(map(slot_bound, self.pipelines))
        self.joint_bound = sum(self.bounds)
        self._floors = [
            member_count(assignment) * self.keeps_each for assignment in self.assignments
        ]

    @property
    def filled(self) -> int:
        return sum(map(member_count, self.assignments))

    @property
    def bound(self) -> int:
        return min(self.joint_bound, sum(self.bounds))

    @property
    def is_proved(self) -> bool:
        return self.filled >= self.bound

    def offer(self, order: Sequence[int]) -> None:
        """Take a legal order that was found elsewhere, if it fills more slots."""
        assignments = [pipeline.assignment(order) for pipeline in self.pipelines]
        filled = list(map(member_count, assignments))
        if sum(filled) > self.filled and all(map(operator.ge, filled, self._floors)):
            self.order, self.assignments = list(order), assignments

    def settle(self, budget: Budget, solver_time: float = math.inf) -> None:
        """Ever dearer methods until one proves the best. CP-SAT gets `solver_time` at most."""
        self.sweep_all(QUICK_WIDTHS, budget)
        self.solve(budget.share(0.3), min(solver_time, FIRST_SOLVE))
        if solver_time > FIRST_SOLVE:
            self.sweep_all(WIDE_WIDTHS, budget.share(0.4))
            self.solve(budget, solver_time)

    def sweep_all(self, widths: Sequence[tuple[int, int]], budget: Budget) -> None:
        for _ in self.sweeps(widths, budget):
            pass

    def sweeps(self, widths: Sequence[tuple[int, int]], budget: Budget) -> Iterator[int]:
        """Improve each pipeline with the others held in place. Yields those that gained."""
        for width, bounding_width in widths:
            for index, pipeline in enumerate(self.pipelines):
                is_short = member_count(self.assignments[index]) < self.bounds[index]
                if is_short and not self.is_proved and not budget.is_spent:
                    if self._improve(index, pipeline, width, budget):
                        yield index
                    self._tighten(index, pipeline, bounding_width, budget)

    def solve(self, budget: Budget, solver_time: float = math.inf, plain: bool = False) -> None:
        """CP-SAT on all pipelines at once. A `plain` model has only the defining constraints."""
        if self.is_proved or budget.is_spent:
            return
        from wavesched.lexicographic import minimise_within
        from wavesched.solver.encoding.assignment import assignment_model, narrowed

        pipelines = self.pipelines
        if not plain:
            slack = sum(self.bounds) - self.filled
            pipelines = [
                narrowed(pipeline, self.reach, max(least, bound - slack))
                for pipeline, least, bound in zip(pipelines, self._floors, self.bounds, strict=True)
            ]
        if sum(len(group.candidates) for p in pipelines for group in p.groups) > MOST_MEMBERSHIPS:
            return
        encoded = assignment_model(self.problem, pipelines, self._floors)
        if not plain:
            encoded.speed_up(self.reach, self.order, self.bounds)
        encoded.hint(self.assignments)
        outcome = minimise_within(encoded.model, -encoded.filled, budget, solver_time)
        if outcome.values is not None:
            self._adopt(encoded.assignments(outcome))
        for bound in outcome.bounds:
            self.joint_bound = min(self.joint_bound, -bound)

    @cached_property
    def reach(self) -> Reach:
        return Reach.of(self.problem)

    def _improve(self, index: int, pipeline: Pipeline, width: int, budget: Budget) -> bool:
        """Sweep to and fro: each pass shows the next one whom it will need first."""
        others = links_of(self.assignments[:index] + self.assignments[index + 1 :])
        reach = Reach.of(linked(self.problem, others)) if others else self.reach
        graph, best = CandidateGraph.of(pipeline, reach, self.order), self.assignments[index]
        for _ in range(SWEEPS_PER_WIDTH):
            swept = sweep(graph, max(0, member_count(best) - 1), width, budget)
            if len(swept.memberships) > member_count(best):
                best = [[] for _ in pipeline.groups]
                for group, candidate in swept.memberships:
                    best[group].append(graph.nodes[candidate])
            if member_count(best) >= self.bounds[index] or budget.is_spent:
                break
            graph = graph.preferring(swept.order).mirrored()
        return self._adopt([*self.assignments[:index], best, *self.assignments[index + 1 :]])

    def _tighten(self, index: int, pipeline: Pipeline, width: int, budget: Budget) -> None:
        filled = member_count(self.assignments[index])
        if filled == self.bounds[index]:
            return
        for graph in CandidateGraph.of(pipeline, self.reach, self.order).refinements():
            for way in graph, graph.mirrored():
                if filled < self.bounds[index] and not budget.is_spent:
                    known = self.bounds[index]
                    budget.spend(WORK_PER_CLASS_PAIR * len(way.classes) ** 2)
                    swept = sweep(way.relaxed(), filled, width, budget, known)
                    self.bounds[index] = min(known, swept.bound)

    def _adopt(self, assignments: list[Assignment]) -> bool:
        if sum(map(member_count, assignments)) <= self.filled:
            return False
        self.order = linked(self.problem, links_of(assignments)).nearest_legal(self.order)
        self.assignments = [pipeline.assignment(self.order) for pipeline in self.pipelines]
        return True
