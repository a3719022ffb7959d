"""Group pipelines: which candidate fills a slot of which stage."""

from collections.abc import Sequence
from itertools import pairwise

from ortools.sat.python import cp_model

from wavesched.model.groups.pipelines import Pipeline
from wavesched.solver.encoding.timeline import Timeline

Seats = list[dict[int, cp_model.IntVar]]  # by stage and candidate: whether it sits there


def count_filled_slots(timeline: Timeline) -> cp_model.LinearExpr:
    """Defining: the slots filled in all pipelines."""
    model, counts = timeline.model, []
    for pipeline in timeline.problem.pipelines:
        borders = new_borders(model, pipeline, timeline.horizon)
        counts.append(count(add_seats(model, pipeline, borders, timeline.start, timeline.length)))
    return cp_model.LinearExpr.sum(counts)


def new_borders(model: cp_model.CpModel, pipeline: Pipeline, horizon: int) -> list[cp_model.IntVar]:
    """Defining: each stage opens where the one before it closes."""
    borders = [model.new_int_var(0, horizon, "") for _ in range(len(pipeline.stages) + 1)]
    for opens, closes in pairwise(borders):
        model.add(opens <= closes)
    return borders


def add_seats(
    model: cp_model.CpModel,
    pipeline: Pipeline,
    borders: Sequence[cp_model.IntVar],
    start: Sequence[cp_model.IntVar],
    length: Sequence[int],
) -> Seats:
    """Defining: members lie between their stage's borders, fit its size, and sit only once."""
    seats: Seats = []
    for stage, (opens, closes) in zip(pipeline.stages, pairwise(borders), strict=True):
        seats.append({node: model.new_bool_var("") for node in stage.candidates if stage.size})
        for node, seat in seats[-1].items():
            model.add(opens <= start[node]).only_enforce_if(seat)
            model.add(start[node] + length[node] <= closes).only_enforce_if(seat)
        model.add(count(seats[-1:]) <= stage.capacity)
    for node in pipeline.slots_of:
        model.add_at_most_one(stage[node] for stage in seats if node in stage)
    return seats


def count(seats: Seats) -> cp_model.LinearExpr:
    return cp_model.LinearExpr.sum([seat for stage in seats for seat in stage.values()])
