"""The seat model: group assignment alone, without cycles or registers.

Each node has a level, which never falls along a dependence. Nodes may share one, so the many
orders that seat the same members are a single solution. Sorting by level gives a legal order.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from ortools.sat.python import cp_model

from wavesched.lexicographic import Outcome
from wavesched.model.groups.matching import bits_of
from wavesched.model.groups.pipelines import Assignment, Pipeline
from wavesched.model.problem import Problem
from wavesched.solver.encoding.groups import Seats, add_seats, count, new_borders
from wavesched.solver.groups.reach import Reach


@dataclass
class SeatModel:
    model: cp_model.CpModel
    level: list[cp_model.IntVar]
    borders: list[list[cp_model.IntVar]]  # by pipeline
    seats: list[Seats]

    @property
    def filled(self) -> cp_model.LinearExpr:
        return cp_model.LinearExpr.sum(list(map(count, self.seats)))

    def speed_up(self, reach: Reach, order: Sequence[int], bounds: Sequence[int]) -> None:
        self._keep_within(bounds)
        self._number_the_stages()
        self._order_twins(reach, order)

    def hint(self, assignments: Sequence[Assignment]) -> None:
        for seats, assignment in zip(self.seats, assignments, strict=True):
            for stage, members in zip(seats, assignment, strict=True):
                for node, seat in stage.items():
                    self.model.add_hint(seat, node in members)

    def assignments(self, outcome: Outcome) -> list[Assignment]:
        return [
            [[node for node, seat in stage.items() if outcome.value(seat)] for stage in seats]
            for seats in self.seats
        ]

    def _keep_within(self, bounds: Sequence[int]) -> None:
        """Implied: no pipeline fills more than it could alone."""
        for seats, bound in zip(self.seats, bounds, strict=True):
            self.model.add(count(seats) <= bound)

    def _number_the_stages(self) -> None:
        """Dominance: a lone pipeline needs just one level per stage."""
        for number, border in enumerate(self.borders[0] if len(self.borders) == 1 else ()):
            self.model.add(border == number)

    def _order_twins(self, reach: Reach, order: Sequence[int]) -> None:
        """Dominance: candidates with the same seats and relatives can trade places."""
        stages = [stage for seats in self.seats for stage in seats]
        candidates = bits_of(node for stage in stages for node in stage)
        families = defaultdict(list)
        for node in (node for node in order if candidates >> node & 1):
            relatives = reach.ancestors[node] & candidates, reach.descendants[node] & candidates
            families[relatives, tuple(node in stage for stage in stages)].append(node)
        for family in families.values():
            for first, second in pairwise(family):
                self.model.add(self.level[first] <= self.level[second])


def seat_model(
    problem: Problem, pipelines: Sequence[Pipeline], least_filled: Sequence[int]
) -> SeatModel:
    """Defining: levels keep the dependences, and each pipeline fills at least its least number."""
    model, horizon = cp_model.CpModel(), sum(len(pipeline.stages) for pipeline in pipelines)
    level = [model.new_int_var(0, horizon, "") for _ in range(problem.size)]
    for source, target in problem.precedences:
        model.add(level[source] <= level[target])
    encoded = SeatModel(model, level, [new_borders(model, p, horizon) for p in pipelines], [])
    for pipeline, borders, least in zip(pipelines, encoded.borders, least_filled, strict=True):
        encoded.seats.append(add_seats(model, pipeline, borders, level, [1] * problem.size))
        model.add(count(encoded.seats[-1]) >= least)
    return encoded


def narrowed(pipeline: Pipeline, reach: Reach, wanted: int) -> Pipeline:
    """Implied: without the seats that would leave fewer than `wanted` slots fillable.

    A member's ancestors can fill no later slot, and its descendants no earlier one.
    """
    stages, nodes = pipeline.stages, list(pipeline.slots_of)
    most = np.zeros((len(stages), len(nodes)), np.int64)
    for mask in {stage.mask for stage in stages}:
        supply = bits_of(n for stage in stages if stage.mask == mask for n in stage.candidates)
        demand = np.array([stage.capacity * (stage.mask == mask) for stage in stages])
        limits = [
            slots[:, None] + np.array([(supply & ~side[n]).bit_count() for n in nodes], np.int64)
            for slots, side in (
                (demand.cumsum(), reach.ancestors),
                (demand[::-1].cumsum()[::-1], reach.descendants),
            )
        ]
        most += np.minimum(np.minimum(*limits), min(supply.bit_count(), demand.sum()))
    kept = ({nodes[k] for k in np.flatnonzero(row >= wanted)} for row in most)
    return replace(
        pipeline,
        stages=tuple(
            replace(stage, candidates=tuple(node for node in stage.candidates if node in allowed))
            for stage, allowed in zip(stages, kept, strict=True)
        ),
    )
