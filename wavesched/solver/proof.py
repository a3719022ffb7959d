"""Puts CP-SAT to work on an incumbent: to improve its order, and to raise its lower bounds."""

from dataclasses import dataclass, replace

import numpy as np
from ortools.sat.python import cp_model

from wavesched.clock import Deadline
from wavesched.lexicographic import Outcome, complete_hint, minimise
from wavesched.solver.encoding.cycles import cycle_model
from wavesched.solver.encoding.groups import count_filled_slots
from wavesched.solver.encoding.orders import order_model
from wavesched.solver.encoding.registers import limit_registers
from wavesched.solver.encoding.timeline import Timeline
from wavesched.solver.groups.assignment import AssignmentSearch
from wavesched.solver.groups.orders import schedule_along
from wavesched.solver.incumbent import Incumbent

MOST_SEATS = 20_000  # pairs of a stage and a candidate


@dataclass(frozen=True)
class Effort:
    work: float  # CP-SAT's deterministic time, of which a unit is roughly a second
    workers: int
    deadline: Deadline


@dataclass
class Prover:
    """Starts from the loosest model, and adds the parts that its solutions turn out to need."""

    best: Incumbent
    symmetric_nodes: list[list[int]]
    with_registers: bool = False
    with_groups: bool = False
    exhausted: bool = False  # the model is solved, and the simulator still disagrees with it

    def settle_order(self, effort: Effort) -> None:
        """Work on the objectives that come before cycles."""
        best = self.best
        if best.rank.excess == best.lower_bounds.excess and self._settle_seats(effort):
            return
        timeline = order_model(best.problem, best.windows, self.symmetric_nodes)
        model = timeline.model
        over = {pool: model.new_int_var(0, best.rank.excess, "") for pool in best.problem.caps}
        excess = cp_model.LinearExpr.sum(list(over.values()))
        limit_registers(timeline, {p: cap + over[p] for p, cap in best.problem.caps.items()})
        objective, name = excess, "excess"
        if best.rank.excess == best.lower_bounds.excess:
            if self._seats() > MOST_SEATS:
                return
            objective, name = -count_filled_slots(timeline), "unfilled"
            model.add(excess <= best.rank.excess)
        model.add(objective >= getattr(best.lower_bounds, name))
        outcome = self._solve(timeline, objective, np.argsort(best.order).tolist(), effort)
        if outcome.values is not None:
            best.offer(timeline.order(outcome))
        for bound in outcome.bounds:
            best.raise_lower_bounds(**{name: bound})

    def settle_cycles(self, effort: Effort) -> None:
        """Probe just above the bound, where domains are tightest; then search the whole gap."""
        best, stride = self.best, 1
        while best.lower_bounds.cycles < best.rank.cycles and not effort.deadline.passed:
            ceiling = min(best.lower_bounds.cycles + stride, best.rank.cycles) - 1
            if not self._minimise_cycles(ceiling, effort).infeasible:
                break
            best.raise_lower_bounds(cycles=ceiling + 1)
            stride *= 2
        if best.lower_bounds.cycles < best.rank.cycles and not (
            self.exhausted or effort.deadline.passed
        ):
            self._minimise_cycles(best.rank.cycles, replace(effort, work=effort.work / 4))

    def _minimise_cycles(self, ceiling: int, effort: Effort) -> Outcome:
        best, target = self.best, self.best.rank
        encoded = cycle_model(
            best.problem, best.windows, best.lower_bounds.cycles, ceiling, self.symmetric_nodes
        )
        timeline = encoded.timeline
        if self.with_registers:
            caps = best.problem.caps
            limit_registers(timeline, {pool: cap + target.excess for pool, cap in caps.items()})
        if self.with_groups:
            timeline.model.add(count_filled_slots(timeline) >= -target.unfilled)
        best.measure(best.order)
        hint = best.scratch.wave.times.tolist() if ceiling == target.cycles else None
        outcome = self._solve(timeline, encoded.cycles, hint, effort)
        for bound in outcome.bounds:
            best.raise_lower_bounds(cycles=min(bound, ceiling + 1))
        if outcome.values is not None:
            found = best.offer(timeline.order(outcome))
            parts = self.with_registers, self.with_groups
            self.with_registers |= found.excess > target.excess
            self.with_groups |= found.unfilled > target.unfilled and self._seats() <= MOST_SEATS
            is_complete = parts == (self.with_registers, self.with_groups)
            self.exhausted = bool(outcome.proved) and is_complete
        return outcome

    def _settle_seats(self, effort: Effort) -> bool:
        """Slots alone, which is far easier than with registers. False if those are in the way."""
        best = self.best
        assignment = AssignmentSearch(best.problem, best.problem.pipelines, best.order.tolist())
        assignment.joint_bound = -best.lower_bounds.unfilled
        assignment.settle(effort.deadline, effort.work, effort.workers)
        best.raise_lower_bounds(unfilled=-assignment.bound)
        return schedule_along(best, assignment.assignments, effort.deadline)

    def _seats(self) -> int:
        pipelines = self.best.problem.pipelines
        return sum(len(stage.candidates) for pipeline in pipelines for stage in pipeline.stages)

    def _solve(
        self,
        timeline: Timeline,
        objective: cp_model.LinearExpr,
        times: list[int] | None,
        effort: Effort,
    ) -> Outcome:
        if times is not None:
            for family in self.symmetric_nodes:
                for node, time in zip(family, sorted(times[twin] for twin in family), strict=True):
                    times[node] = time
            timeline.hint(times)
            complete_hint(timeline.model, effort.deadline)
        parameters = {"max_deterministic_time": effort.work}
        return minimise(
            timeline.model,
            [objective],
            effort.deadline,
            workers=effort.workers,
            parameters=parameters,
        )
