"""The assignments that fill the most slots as far as dependences go, with a bound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wavesched.clock import Deadline
from wavesched.model.groups.matching import slot_bound
from wavesched.model.groups.pipelines import Assignment, Pipeline, seated
from wavesched.model.problem import Problem
from wavesched.solver.groups.board import Board
from wavesched.solver.groups.reach import Reach, linked, links_of
from wavesched.solver.groups.sweep import sweep

# Beam widths, each to search and then to bound.
QUICK_WIDTHS = ((1, 8), (8, 32))
WIDE_WIDTHS = ((64, 512),)
SWEEPS_PER_WIDTH = 3
FIRST_WORK = 0.3  # of CP-SAT, which settles most small cases sooner than a wide beam
MOST_SEATS = 60_000  # pairs of a stage and a candidate that CP-SAT is given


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
        self._floors = [seated(assignment) * self.keeps_each for assignment in self.assignments]

    @property
    def filled(self) -> int:
        return sum(map(seated, self.assignments))

    @property
    def bound(self) -> int:
        return min(self.joint_bound, sum(self.bounds))

    @property
    def is_proved(self) -> bool:
        return self.filled >= self.bound

    def settle(self, deadline: Deadline, work: float | None = None, workers: int = 1) -> None:
        """Ever dearer methods until one proves the best. `work` limits CP-SAT's."""
        self.sweep_all(QUICK_WIDTHS, deadline)
        self.solve(deadline.share(0.3), min(work or FIRST_WORK, FIRST_WORK), workers)
        if work is None or work > FIRST_WORK:
            self.sweep_all(WIDE_WIDTHS, deadline.share(0.4))
            self.solve(deadline, work, workers)

    def sweep_all(self, widths: Sequence[tuple[int, int]], deadline: Deadline) -> None:
        for _ in self.sweeps(widths, deadline):
            pass

    def sweeps(self, widths: Sequence[tuple[int, int]], deadline: Deadline) -> Iterator[int]:
        """Improve each pipeline with the others held in place. Yields those that gained."""
        for width, bounding_width in widths:
            for index, pipeline in enumerate(self.pipelines):
                is_short = seated(self.assignments[index]) < self.bounds[index]
                if is_short and not self.is_proved and not deadline.passed:
                    if self._improve(index, pipeline, width, deadline):
                        yield index
                    self._tighten(index, pipeline, bounding_width, deadline)

    def solve(
        self, deadline: Deadline, work: float | None = None, workers: int = 1, plain: bool = False
    ) -> None:
        """CP-SAT on all pipelines at once. A `plain` model has only the defining constraints."""
        if self.is_proved or deadline.passed:
            return
        from wavesched.lexicographic import minimise
        from wavesched.solver.encoding.seats import narrowed, seat_model

        pipelines = self.pipelines
        if not plain:
            slack = sum(self.bounds) - self.filled
            pipelines = [
                narrowed(pipeline, self.reach, max(least, bound - slack))
                for pipeline, least, bound in zip(pipelines, self._floors, self.bounds, strict=True)
            ]
        if sum(len(stage.candidates) for p in pipelines for stage in p.stages) > MOST_SEATS:
            return
        encoded = seat_model(self.problem, pipelines, self._floors)
        if not plain:
            encoded.speed_up(self.reach, self.order, self.bounds)
        encoded.hint(self.assignments)
        parameters = {"max_deterministic_time": work} if work else {}
        outcome = minimise(
            encoded.model, [-encoded.filled], deadline, workers=workers, parameters=parameters
        )
        if outcome.values is not None:
            self._adopt(encoded.assignments(outcome))
        for bound in outcome.bounds:
            self.joint_bound = min(self.joint_bound, -bound)

    @cached_property
    def reach(self) -> Reach:
        return Reach.of(self.problem)

    def _improve(self, index: int, pipeline: Pipeline, width: int, deadline: Deadline) -> bool:
        """Sweep to and fro: each pass shows the next one whom it will need first."""
        others = links_of(self.assignments[:index] + self.assignments[index + 1 :])
        reach = Reach.of(linked(self.problem, others)) if others else self.reach
        board, best = Board.of(pipeline, reach, self.order), self.assignments[index]
        for _ in range(SWEEPS_PER_WIDTH):
            swept = sweep(board, max(0, seated(best) - 1), width, deadline)
            if len(swept.seats) > seated(best):
                best = [[] for _ in pipeline.stages]
                for stage, candidate in swept.seats:
                    best[stage].append(board.nodes[candidate])
            if seated(best) >= self.bounds[index] or deadline.passed:
                break
            board = board.preferring(swept.order).mirrored()
        return self._adopt([*self.assignments[:index], best, *self.assignments[index + 1 :]])

    def _tighten(self, index: int, pipeline: Pipeline, width: int, deadline: Deadline) -> None:
        filled = seated(self.assignments[index])
        if filled == self.bounds[index]:
            return
        for board in Board.of(pipeline, self.reach, self.order).refinements():
            for way in board, board.mirrored():
                if filled < self.bounds[index] and not deadline.passed:
                    known = self.bounds[index]
                    swept = sweep(way.relaxed(), filled, width, deadline, known)
                    self.bounds[index] = min(known, swept.bound)

    def _adopt(self, assignments: list[Assignment]) -> bool:
        if sum(map(seated, assignments)) <= self.filled:
            return False
        self.order = linked(self.problem, links_of(assignments)).nearest_legal(self.order)
        self.assignments = [pipeline.assignment(self.order) for pipeline in self.pipelines]
        return True
