"""Puts CP-SAT to work on an incumbent: to improve its order, and to raise its lower bounds."""

from dataclasses import dataclass, replace

import numpy as np
from ortools.sat.python import cp_model

from wavesched.clock import Budget
from wavesched.lexicographic import Outcome, complete_hint, minimise_within
from wavesched.solver.encoding.cycles import cycle_model
from wavesched.solver.encoding.groups import count_filled_slots
from wavesched.solver.encoding.orders import order_model
from wavesched.solver.encoding.registers import limit_registers
from wavesched.solver.encoding.timeline import Timeline
from wavesched.solver.groups.assignment import AssignmentSearch
from wavesched.solver.groups.orders import schedule_along
from wavesched.solver.incumbent import Incumbent

MOST_MEMBERSHIPS = 20_000  # pairs of a group and a candidate


@dataclass(frozen=True)
class Effort:
    solver_time: float  # for each run of CP-SAT, in its deterministic seconds
    budget: Budget  # for all of them


@dataclass
class Prover:
    """Starts from the loosest model, and adds the parts that its solutions turn out to need."""

    best: Incumbent
    symmetric_nodes: list[list[int]]
    with_registers: bool = False
    with_groups: bool = False
    with_hazards: bool = False
    exhausted: bool = False  # the model is solved, and the simulator still disagrees with it

    def settle_order(self, effort: Effort) -> None:
        """Work on the objectives that come before cycles."""
        best = self.best
        if best.rank.excess == best.lower_bounds.excess and self._settle_assignment(effort):
            return
        timeline = order_model(best.problem, best.windows, self.symmetric_nodes)
        model = timeline.model
        over = {pool: model.new_int_var(0, best.rank.excess, "") for pool in best.problem.caps}
        excess = cp_model.LinearExpr.sum(list(over.values()))
        limit_registers(timeline, {p: cap + over[p] for p, cap in best.problem.caps.items()})
        objective, name = excess, "excess"
        if best.rank.excess == best.lower_bounds.excess:
            if self._memberships() > MOST_MEMBERSHIPS:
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
        while best.lower_bounds.cycles < best.rank.cycles and not effort.budget.is_spent:
            ceiling = min(best.lower_bounds.cycles + stride, best.rank.cycles) - 1
            if not self._minimise_cycles(ceiling, effort).infeasible:
                break
            best.raise_lower_bounds(cycles=ceiling + 1)
            stride *= 2
        if best.lower_bounds.cycles < best.rank.cycles and not (
            self.exhausted or effort.budget.is_spent
        ):
            self._minimise_cycles(
                best.rank.cycles, replace(effort, solver_time=effort.solver_time / 4)
            )

    def _minimise_cycles(self, ceiling: int, effort: Effort) -> Outcome:
        best, target = self.best, self.best.rank
        encoded = cycle_model(
            best.problem,
            best.windows,
            best.lower_bounds.cycles,
            ceiling,
            self.symmetric_nodes,
            best.tables if self.with_hazards else None,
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
            parts = self.with_registers, self.with_groups, self.with_hazards
            self.with_registers |= found.excess > target.excess
            self.with_groups |= (
                found.unfilled > target.unfilled and self._memberships() <= MOST_MEMBERSHIPS
            )
            has_nops = bool(best.scratch.wave.padding["nops"].any())
            self.with_hazards |= has_nops and found.cycles > outcome.value(encoded.cycles)
            is_complete = parts == (self.with_registers, self.with_groups, self.with_hazards)
            self.exhausted = bool(outcome.proved) and is_complete
        return outcome

    def _settle_assignment(self, effort: Effort) -> bool:
        """Slots alone, which is far easier than with registers. False if those are in the way."""
        best = self.best
        assignment = AssignmentSearch(best.problem, best.problem.pipelines, best.order.tolist())
        assignment.joint_bound = -best.lower_bounds.unfilled
        assignment.settle(effort.budget, effort.solver_time)
        best.raise_lower_bounds(unfilled=-assignment.bound)
        return schedule_along(best, assignment.assignments, effort.budget)

    def _memberships(self) -> int:
        pipelines = self.best.problem.pipelines
        return sum(len(group.candidates) for pipeline in pipelines for group in pipeline.groups)

    def _solve(
        self,
        timeline: Timeline,
        objective: cp_model.LinearExpr,
        times: list[int] | None,
        effort: Effort,
    ) -> Outcome:
        if times is not None:
            for family in self.symmetric_nodes:
                for node, time in zip(family, sorted(times[one] for one in family), strict=True):
                    times[node] = time
            timeline.hint(times)
            complete_hint(timeline.model, effort.budget.deadline)
        return minimise_within(timeline.model, objective, effort.budget, effort.solver_time)
