"""A schedule with all that a picture of it needs."""

from collections.abc import Sequence

from wavesched.ir.masks import mask_name
from wavesched.model.cost import describe
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import Tables
from wavesched.results.schedule import Figures, Issue


def timeline(problem: Problem, tables: Tables, order: Sequence[int]) -> tuple[Figures, list[Issue]]:
    """As `describe`, with how long each instruction takes and which group it fills."""
    figures, schedule = describe(problem, tables, order)
    groups: dict[int, str] = {}
    for pipeline in problem.pipelines:
        for index, members in enumerate(pipeline.assignment(order)):
            mask = mask_name(pipeline.groups[index].mask)
            groups |= dict.fromkeys(members, f"{index + 1} of sync {pipeline.sync} ({mask})")
    for node, issue in zip(order, schedule, strict=True):
        cost = problem.costs[node]
        issue.busy = max(cost.busy, cost.hold) if cost.issue_cycles else 0
        issue.latency, issue.group = cost.latency, groups.get(node)
    return figures, schedule
