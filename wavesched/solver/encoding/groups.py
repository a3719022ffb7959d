"""Group pipelines: which candidate fills a slot of which stage."""

from itertools import pairwise

from ortools.sat.python import cp_model

from wavesched.model.pipelines import Pipeline
from wavesched.solver.encoding.timeline import Timeline


def count_filled_slots(timeline: Timeline) -> cp_model.LinearExpr:
    """Defining: the slots filled, where each stage's members lie between two ordered borders."""
    pipelines = timeline.problem.pipelines
    return cp_model.LinearExpr.sum([seat for p in pipelines for seat in _seats(timeline, p)])


def _seats(timeline: Timeline, pipeline: Pipeline) -> list[cp_model.IntVar]:
    model = timeline.model
    borders = [model.new_int_var(0, timeline.horizon, "") for _ in range(len(pipeline.stages) + 1)]
    seats_of: dict[int, list[cp_model.IntVar]] = {}
    for stage, (opens, closes) in zip(pipeline.stages, pairwise(borders), strict=True):
        seats = [model.new_bool_var("") for _ in stage.candidates]
        for node, seat in zip(stage.candidates, seats, strict=True):
            start = timeline.start[node]
            model.add(opens <= start).only_enforce_if(seat)
            model.add(start + timeline.length[node] <= closes).only_enforce_if(seat)
            seats_of.setdefault(node, []).append(seat)
        model.add(opens <= closes)
        model.add(cp_model.LinearExpr.sum(seats) <= stage.capacity)
    for seats in seats_of.values():
        model.add_at_most_one(seats)
    return [seat for seats in seats_of.values() for seat in seats]
