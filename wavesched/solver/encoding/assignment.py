"""The assignment model: group assignment alone, without cycles or registers.

Each node has a level, which never falls along a dependence. Nodes may share one, so the many
orders with the same assignment are a single solution. Sorting by level gives a legal order.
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
from wavesched.solver.encoding.groups import Memberships, add_memberships, count, new_borders
from wavesched.solver.groups.reach import Reach


@dataclass
class AssignmentModel:
    model: cp_model.CpModel
    level: list[cp_model.IntVar]
    borders: list[list[cp_model.IntVar]]  # by pipeline
    memberships: list[Memberships]

    @property
    def filled(self) -> cp_model.LinearExpr:
        return cp_model.LinearExpr.sum(list(map(count, self.memberships)))

    def speed_up(self, reach: Reach, order: Sequence[int], bounds: Sequence[int]) -> None:
        self._keep_within(bounds)
        self._number_the_groups()
        self._order_symmetric_nodes(reach, order)

    def hint(self, assignments: Sequence[Assignment]) -> None:
        for memberships, assignment in zip(self.memberships, assignments, strict=True):
            for group, members in zip(memberships, assignment, strict=True):
                for node, membership in group.items():
                    self.model.add_hint(membership, node in members)

    def assignments(self, outcome: Outcome) -> list[Assignment]:
        return [
            [
                [node for node, membership in group.items() if outcome.value(membership)]
                for group in memberships
            ]
            for memberships in self.memberships
        ]

    def _keep_within(self, bounds: Sequence[int]) -> None:
        """Implied: no pipeline fills more than it could alone."""
        for memberships, bound in zip(self.memberships, bounds, strict=True):
            self.model.add(count(memberships) <= bound)

    def _number_the_groups(self) -> None:
        """Dominance: a lone pipeline needs just one level per group."""
        for number, border in enumerate(self.borders[0] if len(self.borders) == 1 else ()):
            self.model.add(border == number)

    def _order_symmetric_nodes(self, reach: Reach, order: Sequence[int]) -> None:
        """Dominance: candidates with the same memberships and relatives can trade places."""
        groups = [group for memberships in self.memberships for group in memberships]
        candidates = bits_of(node for group in groups for node in group)
        families = defaultdict(list)
        for node in (node for node in order if candidates >> node & 1):
            relatives = reach.ancestors[node] & candidates, reach.descendants[node] & candidates
            families[relatives, tuple(node in group for group in groups)].append(node)
        for family in families.values():
            for first, second in pairwise(family):
                self.model.add(self.level[first] <= self.level[second])


def assignment_model(
    problem: Problem, pipelines: Sequence[Pipeline], least_filled: Sequence[int]
) -> AssignmentModel:
    """Defining: levels keep the dependences, and each pipeline fills at least its least number."""
    model, horizon = cp_model.CpModel(), sum(len(pipeline.groups) for pipeline in pipelines)
    level = [model.new_int_var(0, horizon, "") for _ in range(problem.size)]
    for source, target in problem.precedences:
        model.add(level[source] <= level[target])
    encoded = AssignmentModel(model, level, [new_borders(model, p, horizon) for p in pipelines], [])
    for pipeline, borders, least in zip(pipelines, encoded.borders, least_filled, strict=True):
        encoded.memberships.append(
            add_memberships(model, pipeline, borders, level, [1] * problem.size)
        )
        model.add(count(encoded.memberships[-1]) >= least)
    return encoded


def narrowed(pipeline: Pipeline, reach: Reach, wanted: int) -> Pipeline:
    """Implied: without the memberships that would leave fewer than `wanted` slots fillable.

    A member's ancestors can fill no later slot, and its descendants no earlier one.
    """
    groups, nodes = pipeline.groups, list(pipeline.slots_of)
    most = np.zeros((len(groups), len(nodes)), np.int64)
    for mask in {group.mask for group in groups}:
        supply = bits_of(n for group in groups if group.mask == mask for n in group.candidates)
        demand = np.array([group.capacity * (group.mask == mask) for group in groups])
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
        groups=tuple(
            replace(group, candidates=tuple(node for node in group.candidates if node in allowed))
            for group, allowed in zip(groups, kept, strict=True)
        ),
    )
