"""The order model: positions in place of cycles. It is exact for registers and group slots."""

from collections.abc import Sequence

from ortools.sat.python import cp_model

from wavesched.model.problem import Problem
from wavesched.solver.encoding.cycles import order_symmetric_nodes
from wavesched.solver.encoding.timeline import Timeline
from wavesched.solver.windows import Windows


def order_model(
    problem: Problem, windows: Windows, symmetric_nodes: Sequence[Sequence[int]]
) -> Timeline:
    """Defining: distinct positions that keep every precedence and bundle."""
    size, model = problem.size, cp_model.CpModel()
    earliest, latest = [0] * size, [size - 1] * size
    if windows.distance is not None:  # implied: ancestors and descendants need room
        follows = windows.distance >= 0
        earliest, latest = follows.sum(1).tolist(), (size - 1 - follows.sum(0)).tolist()
    timeline = Timeline(model, problem, windows, earliest, latest, [1] * size, size)
    start = timeline.start
    model.add_no_overlap(model.new_fixed_size_interval_var(at, 1, "") for at in start)
    for source, target in problem.precedences:
        model.add(start[source] < start[target])
    for bundle in problem.bundles:
        for offset, member in enumerate(bundle):
            model.add(start[member] == start[bundle[0]] + offset)
    order_symmetric_nodes(timeline, symmetric_nodes)
    return timeline
