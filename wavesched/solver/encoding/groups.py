"""Group pipelines: which candidate fills a slot of which group."""

from collections.abc import Sequence
from itertools import pairwise

from ortools.sat.python import cp_model

from wavesched.model.groups.pipelines import Pipeline
from wavesched.solver.encoding.timeline import Timeline

Memberships = list[dict[int, cp_model.IntVar]]  # by group and candidate: whether it is a member


def count_filled_slots(timeline: Timeline) -> cp_model.LinearExpr:
    """Defining: the slots filled in all pipelines."""
    model, counts = timeline.model, []
    for pipeline in timeline.problem.pipelines:
        borders = new_borders(model, pipeline, timeline.horizon)
        counts.append(
            count(add_memberships(model, pipeline, borders, timeline.start, timeline.length))
        )
    return cp_model.LinearExpr.sum(counts)


def new_borders(model: cp_model.CpModel, pipeline: Pipeline, horizon: int) -> list[cp_model.IntVar]:
    """Defining: each group opens where the one before it closes."""
    borders = [model.new_int_var(0, horizon, "") for _ in range(len(pipeline.groups) + 1)]
    for opens, closes in pairwise(borders):
        model.add(opens <= closes)
    return borders


def add_memberships(
    model: cp_model.CpModel,
    pipeline: Pipeline,
    borders: Sequence[cp_model.IntVar],
    start: Sequence[cp_model.IntVar],
    length: Sequence[int],
) -> Memberships:
    """Defining: members lie between their group's borders, fit its size, and join no other."""
    memberships: Memberships = []
    for group, (opens, closes) in zip(pipeline.groups, pairwise(borders), strict=True):
        memberships.append(
            {node: model.new_bool_var("") for node in group.candidates if group.size}
        )
        for node, membership in memberships[-1].items():
            model.add(opens <= start[node]).only_enforce_if(membership)
            model.add(start[node] + length[node] <= closes).only_enforce_if(membership)
        model.add(count(memberships[-1:]) <= group.capacity)
    for node in pipeline.slots_of:
        model.add_at_most_one(group[node] for group in memberships if node in group)
    return memberships


def count(memberships: Memberships) -> cp_model.LinearExpr:
    return cp_model.LinearExpr.sum(
        [membership for group in memberships for membership in group.values()]
    )
