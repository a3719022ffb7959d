"""The searches on one region's pipelines: what can be filled, what it costs, and why no more."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from wavesched.clock import Budget, Deadline
from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.jobs.pipeline.hinted_regions import HintedRegion
from wavesched.jobs.pipeline.wording import (
    aliasing_text,
    clash_text,
    inversion_text,
    register_limit_text,
    shortage_text,
)
from wavesched.jobs.results import breaks_hard_limits
from wavesched.model.dependences import Dependence
from wavesched.model.groups.matching import slot_bound
from wavesched.model.groups.pipelines import member_count
from wavesched.model.problem import Problem, UnsatisfiableError
from wavesched.solver.groups.assignment import QUICK_WIDTHS, AssignmentSearch
from wavesched.solver.groups.conflicts import inversion, settled, shortages, smallest_clash
from wavesched.solver.groups.greedy import GREEDY, greedy_order
from wavesched.solver.groups.orders import FILL_WORK
from wavesched.solver.groups.reach import linked, links_of
from wavesched.solver.search import Search

STAND_IN = "greedy assignment"


@dataclass
class PipelineAnalysis:
    """Verdicts go by dependences and hard limits. The occupancy target only adds a note."""

    hinted: HintedRegion
    problem: Problem
    orders: dict[str, list[int]]  # LLVM's, by phase; the last is final
    llvm_order: list[int]  # the final one, whole and legal
    assignment: AssignmentSearch
    conflicts: dict[int, list[str]] = field(default_factory=dict)  # by pipeline
    aliasing: dict[int, str] = field(default_factory=dict)  # where a bound rests on a guess at it
    capped: Search | None = None  # puts the occupancy target first, and then slots
    held: Search | None = None  # keeps the best assignment, where `capped` falls short of it
    unconstrained: Search | None = None

    @classmethod
    def of(cls, hinted: HintedRegion, machine: Machine) -> "PipelineAnalysis":
        region = hinted.region
        try:
            problem = Problem.of(region, machine)
        except UnsatisfiableError as error:
            raise InputError(f"{region.name} has no legal order: {error}") from None
        orders = hinted.orders
        if not orders and "llvm" in region.orders:
            orders = {"the stated order": [region.index[name] for name in region.orders["llvm"]]}
        elif not orders:
            orders = {STAND_IN: greedy_order(problem).tolist() if problem.size else []}
            # It is slow on long pipelines, and the searches take it from here if it is stated.
            region.orders = {**region.orders, GREEDY: tuple(map(problem.name, orders[STAND_IN]))}
        *earlier, final = (_made_legal(problem, order) for order in orders.values())
        assignment = AssignmentSearch(problem, problem.pipelines, final, keeps_each=True)
        for order in *earlier, problem.source_order:
            assignment.offer(order)
        return cls(hinted, problem, orders, final, assignment)

    @property
    def final_order(self) -> list[int]:
        """As LLVM left it. It may lack nodes, or cross a dependence that only we keep."""
        return list(self.orders.values())[-1]

    @property
    def needs_settling(self) -> bool:
        return not self.assignment.is_proved or bool(self.problem.region.max_registers)

    @property
    def has_empty_slots(self) -> bool:
        pipelines = enumerate(self.problem.pipelines)
        return any(
            self.filled_at_best(index) < pipeline.group_slots for index, pipeline in pipelines
        )

    def filled_by_llvm(self, index: int) -> int:
        pipeline = self.problem.pipelines[index]
        if delivery := self.hinted.delivery:
            return delivery.filled(pipeline.sync)
        return pipeline.filled_by(self.final_order)

    def filled_at_best(self, index: int) -> int:
        return max(self.filled_by_llvm(index), member_count(self.assignment.assignments[index]))

    def fills_the_most(self, order: list[int]) -> bool:
        filled = [pipeline.filled_by(order) for pipeline in self.problem.pipelines]
        return filled == list(map(member_count, self.assignment.assignments))

    def start(self, deadline: Deadline) -> None:
        """The quick methods, which every region gets whatever the effort."""
        self.assignment.sweep_all(QUICK_WIDTHS, Budget(FILL_WORK, deadline))

    def settle(self, budget: Budget) -> None:
        has_limits = self.problem.region.max_registers and self.problem.size
        self.assignment.settle(budget.share(0.5) if has_limits else budget)
        if has_limits:
            self._keep_hard_limits(budget)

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
        if len(problem.pipelines) > 1 or not self.fills_the_most(self.capped.best.order.tolist()):
            held = linked(problem, links_of(assignment.assignments))
            self.held = Search(replace(held, pipelines=[]), deadline)
            self.held.best.offer(assignment.order)
        return [search for search in (self.capped, self.held, self.unconstrained) if search]

    def found_orders(self) -> list[list[int]]:
        """Those of the searches for cycles that are within the hard limits."""
        searches = filter(None, (self.capped, self.held, self.unconstrained))
        return [one.best.order.tolist() for one in searches if not breaks_hard_limits(one)]

    def learn_from_searches(self) -> None:
        """A search for cycles may come upon an order that fills more slots."""
        for order in self.found_orders():
            self.assignment.offer(order)

    def explain(self, budget: Budget) -> None:
        pipelines = self.problem.pipelines
        for index, pipeline in enumerate(pipelines):
            if self.filled_at_best(index) < pipeline.group_slots:
                share = budget.share(1 / (len(pipelines) - index))
                self._question_aliasing(index, share.share(0.4))
                lines = list(self._conflict(index, share))
                self.conflicts[index] = [*lines, *self.conflicts.get(index, ())]

    def _keep_hard_limits(self, budget: Budget) -> None:
        """Where the limits cost slots, the search that knows about registers has the last word."""
        problem, limits = self.problem, self.problem.region.max_registers
        search = Search(replace(problem, caps=dict(limits)), budget.deadline, budget.left)
        best = search.best
        best.offer(self.assignment.order)
        best.raise_lower_bounds(unfilled=-sum(self.assignment.bounds))
        while best.rank[:2] > best.lower_bounds[:2] and search.promise and not budget.is_spent:
            budget.spend(search.step(budget.deadline))
        if not best.rank.excess and -best.rank.unfilled < self.assignment.filled:
            self.assignment = AssignmentSearch(problem, problem.pipelines, best.order.tolist())
            self.assignment.joint_bound = -best.lower_bounds.unfilled
            text = register_limit_text(limits, self.assignment.is_proved)
            self.conflicts = {index: [text] for index in range(len(problem.pipelines))}

    def _question_aliasing(self, index: int, budget: Budget) -> None:
        """Search again with only the memory order that is certain, to see if the bound holds."""
        filled = self.filled_at_best(index)
        if filled >= slot_bound(self.problem.pipelines[index]):
            return
        if (problem := self._without_guesses()) is None:
            return
        freed = AssignmentSearch(problem, problem.pipelines, self.assignment.order, keeps_each=True)
        freed.settle(budget)
        if min(freed.bounds[index], filled + freed.bound - self.assignment.filled) > filled:
            reached = member_count(freed.assignments[index])
            self.aliasing[index] = aliasing_text(reached if reached > filled else None)

    def _without_guesses(self) -> Problem | None:
        """The problem if accesses that may alias never did, or None if it has no such pairs."""
        dependences, certain = self.problem.dependences, self.hinted.certain_order
        memory = {(one.source, one.target) for one in dependences if one.reason == "edge"}
        if certain is None or memory <= certain:
            return None
        ancestors = self.assignment.reach.ancestors
        kept = [one for one in dependences if one.reason != "edge"]
        kept += [
            Dependence(a, b, False, "edge") for a, b in sorted(certain) if ancestors[b] >> a & 1
        ]
        return replace(self.problem, dependences=kept)

    def _conflict(self, index: int, budget: Budget) -> Iterator[str]:
        problem, assignment = self.problem, self.assignment
        pipeline, filled = problem.pipelines[index], self.filled_at_best(index)
        if (most := slot_bound(pipeline)) < pipeline.group_slots:
            yield from (shortage_text(pipeline, shortage) for shortage in shortages(pipeline))
        if filled >= most:
            return
        alone = assignment
        if len(problem.pipelines) > 1 or index in self.conflicts:
            alone = settled(assignment, [pipeline], budget.share(0.3))
        if alone.bound < most:
            clash = smallest_clash(assignment, [index], budget)
            yield clash_text(problem, clash)
            if example := inversion(assignment, clash):
                yield inversion_text(problem, example)
        if alone.filled > filled and assignment.is_proved and index not in self.conflicts:
            everyone = range(len(problem.pipelines))
            yield clash_text(problem, smallest_clash(assignment, everyone, budget))


def _made_legal(problem: Problem, order: list[int]) -> list[int]:
    """What LLVM dropped goes back behind the node that it followed."""
    place = {node: position for position, node in enumerate(order)}
    for before, node in pairwise([-1, *problem.source_order]):
        place.setdefault(node, place.get(before, -1))
    return problem.nearest_legal(sorted(problem.source_order, key=place.__getitem__))
