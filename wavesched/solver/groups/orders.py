"""From assignments to orders that are also quick and fit the registers."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from wavesched.clock import MICROSECOND, SECOND, Budget, Deadline
from wavesched.model.groups.pipelines import Assignment
from wavesched.model.native import Ints
from wavesched.model.timing.tables import tables_of
from wavesched.solver.groups.assignment import QUICK_WIDTHS, AssignmentSearch
from wavesched.solver.groups.reach import linked, links_of
from wavesched.solver.heuristics import DIRECTIONS, by_criticality
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.listing import list_schedule
from wavesched.solver.local_search import LocalSearch
from wavesched.solver.windows import critical_paths

SPLICES = 8
REPAIR_WORK = 3000  # simulated instructions per node, to bring an order back under the caps
FILL_WORK = 5 * SECOND  # the most that one call of `fill_slots` may take
SCHEDULING_WORK = 300 * MICROSECOND  # per node, for the list schedules along an assignment


def fill_slots(best: Incumbent, deadline: Deadline) -> float:
    """Fill as many slots as quick methods can, with no more registers over the caps than before.

    It also lowers the incumbent's bound on slots where dependences rule some out.
    Returns the work that it took.
    """
    if best.rank.unfilled <= best.lower_bounds.unfilled:
        return 0
    budget = Budget(FILL_WORK, deadline)
    assignment = AssignmentSearch(best.problem, best.problem.pipelines, best.order.tolist())
    for index in assignment.sweeps(QUICK_WIDTHS, budget):
        if (
            not schedule_along(best, assignment.assignments, budget)
            and len(assignment.assignments) > 1
        ):
            # Registers have held back some pipeline, which need not stop this one.
            schedule_along(best, [assignment.assignments[index]], budget)
        if best.rank.unfilled <= best.lower_bounds.unfilled:
            break
    best.raise_lower_bounds(unfilled=-assignment.bound)
    return budget.spent


def schedule_along(best: Incumbent, assignments: Iterable[Assignment], budget: Budget) -> bool:
    """Offer orders that keep these assignments. False if registers stood in the way."""
    before = best.order
    budget.spend(SCHEDULING_WORK * len(before))
    trials = [(best.offer(order), order) for order in _orders_along(best, assignments)]
    rank, order = min(trials, key=lambda trial: trial[0])
    if rank.excess <= best.rank.excess:
        return True
    repaired = replace(
        best, order=order, rank=rank, lower_bounds=rank._replace(excess=best.rank.excess)
    )
    LocalSearch(repaired, random.Random(0)).run(REPAIR_WORK * len(order), budget.deadline)
    budget.spend(REPAIR_WORK * len(order))
    best.offer(repaired.order)
    for spliced in () if budget.deadline.passed else _splices(before, order):
        best.offer(best.problem.nearest_legal(spliced))
    return best.rank.unfilled <= rank.unfilled


def _orders_along(best: Incumbent, assignments: Iterable[Assignment]) -> Iterator[Ints]:
    held = linked(best.problem, links_of(assignments))
    tables = tables_of(held)
    near = np.array(held.nearest_legal(best.order.tolist()), np.int64)
    yield near
    priorities = by_criticality(near, critical_paths(held, tables))
    for direction in DIRECTIONS:
        yield list_schedule(tables, direction, *priorities)
    for direction in DIRECTIONS[:2]:
        yield list_schedule(tables, direction, near, near[::-1], window=16)
        if best.problem.caps:
            yield list_schedule(tables, direction, near, near[::-1], frugal=True)


def _splices(old: Ints, new: Ints) -> Iterator[list[int]]:
    """Orders that begin like one of the two and go on like the other."""
    for part in range(1, SPLICES):
        for first, second in (old, new), (new, old):
            head = first[: len(old) * part // SPLICES]
            yield list(dict.fromkeys([*head.tolist(), *second.tolist()]))
