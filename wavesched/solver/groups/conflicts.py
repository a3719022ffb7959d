"""Why slots stay empty: too few candidates, or a few groups that no order can satisfy."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from wavesched.clock import MICROSECOND, Budget
from wavesched.model.groups.matching import bits_of, each_bit, largest_matching, slot_bound
from wavesched.model.groups.pipelines import Pipeline
from wavesched.model.problem import Problem
from wavesched.solver.groups.assignment import AssignmentSearch

Place = tuple[int, int]  # a pipeline and one of its groups
TRIAL_SOLVE = 0.2  # deterministic seconds of CP-SAT, for each subset of groups that is tried
WORK_PER_NODE = 20 * MICROSECOND  # to set such a trial up


@dataclass(frozen=True)
class Shortage:
    """Groups that have more slots than they have candidates between them."""

    groups: list[int]
    slots: int
    candidates: int


@dataclass(frozen=True)
class Clash:
    """Groups that have the candidates, but no legal order for them."""

    places: list[Place]
    is_minimal: bool  # without any one of them, the rest can be met


@dataclass(frozen=True)
class Inversion:
    """A chain of dependences that leads from a later group's member to an earlier one's."""

    earlier: int
    later: int
    path: list[int]


def shortages(pipeline: Pipeline) -> list[Shortage]:
    """From a vacancy, follow each candidate to the group that has it, until none is left."""
    groups, assignment = pipeline.groups, largest_matching(pipeline)
    group_of = {node: index for index, members in enumerate(assignment) for node in members}
    vacant = [k for k, group in enumerate(groups) if group.mask and len(assignment[k]) < group.size]
    found: list[set[int]] = []
    for mask in dict.fromkeys(groups[index].mask for index in vacant):
        rivals = [index for index in vacant if groups[index].mask == mask]
        for index in rivals:
            rivals += {group_of[node] for node in groups[index].candidates}.difference(rivals)
        touching = [other for other in found if other.intersection(rivals)]
        found = [other for other in found if other not in touching] + [set(rivals).union(*touching)]
    return [
        Shortage(
            sorted(rivals),
            sum(groups[index].size for index in rivals),
            sum(len(assignment[index]) for index in rivals),
        )
        for rivals in found
    ]


def smallest_clash(assignment: AssignmentSearch, involved: Sequence[int], budget: Budget) -> Clash:
    """Shrinks pipelines that are known to clash: one with itself, or several with each other."""
    pipelines, is_certain = assignment.pipelines, True

    def clashes(places: list[Place]) -> bool:
        nonlocal is_certain
        parts = [part for index in involved if (part := _part(pipelines, index, places)).groups]
        if len(involved) == 1:
            wanted = slot_bound(*parts)
        else:
            wanted = sum(settled(assignment, [part], budget, TRIAL_SOLVE).filled for part in parts)
        together = settled(assignment, parts, budget, TRIAL_SOLVE)
        is_certain &= together.bound < wanted or together.filled >= wanted
        return together.bound < wanted

    places = [(p, k) for p in involved for k, s in enumerate(pipelines[p].groups) if s.capacity]
    for mask in dict.fromkeys(pipelines[p].groups[k].mask for p, k in reversed(places)):
        fewer = [(p, k) for p, k in places if pipelines[p].groups[k].mask != mask]
        places = fewer if fewer and not budget.is_spent and clashes(fewer) else places
    places = _shrunk(places, clashes, budget)
    return Clash(places, is_certain and not budget.is_spent)


def settled(
    like: AssignmentSearch,
    pipelines: Sequence[Pipeline],
    budget: Budget,
    solver_time: float = math.inf,
) -> AssignmentSearch:
    """The best for other pipelines over the same instructions."""
    trial = AssignmentSearch(like.problem, pipelines, like.order)
    trial.reach = like.reach
    budget.spend(WORK_PER_NODE * like.problem.size)
    trial.settle(budget, solver_time)
    return trial


def inversion(assignment: AssignmentSearch, clash: Clash) -> Inversion | None:
    """What stops the natural attempt at one pipeline's clash: filling its groups in turn."""
    part = _part(assignment.pipelines, clash.places[0][0], clash.places)
    attempt = largest_matching(part, assignment.order)
    group_of = {node: index for index, members in enumerate(attempt) for node in members}
    for index, members in enumerate(attempt):
        later = bits_of(node for others in attempt[index + 1 :] for node in others)
        paths = [
            _shortest_path(assignment.problem, blockers, node)
            for node in members
            if (blockers := assignment.reach.ancestors[node] & later)
        ]
        if paths:
            path = min(paths, key=len)
            return Inversion(clash.places[index][1], clash.places[group_of[path[0]]][1], path)
    return None


def _part(pipelines: Sequence[Pipeline], index: int, places: list[Place]) -> Pipeline:
    groups = tuple(pipelines[index].groups[group] for owner, group in places if owner == index)
    return replace(pipelines[index], groups=groups)


def _shrunk(
    places: list[Place], clashes: Callable[[list[Place]], bool], budget: Budget
) -> list[Place]:
    """Drop ever smaller runs, and then single places until none can go."""
    for length in _halvings(len(places)):
        while True:
            before = len(places)
            for start in range(0, before, length)[::-1]:
                fewer = places[:start] + places[start + length :]
                if fewer and not budget.is_spent and clashes(fewer):
                    places = fewer
            if length > 1 or len(places) == before:
                break
    return places


def _halvings(count: int) -> Iterator[int]:
    while count > 1:
        yield (count := (count + 1) // 2)


def _shortest_path(problem: Problem, sources: int, target: int) -> list[int]:
    successors: dict[int, list[int]] = {}
    for source, successor in problem.precedences:
        successors.setdefault(source, []).append(successor)
    paths = {node: [node] for node in each_bit(sources)}
    queue = deque(paths)
    while target not in paths:
        node = queue.popleft()
        for successor in successors.get(node, ()):
            if successor not in paths:
                paths[successor] = [*paths[node], successor]
                queue.append(successor)
    return paths[target]
