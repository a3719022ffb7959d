"""What instructions share besides the wave's issue: units, ports, pipes and queues."""

import math
from collections.abc import Mapping
from itertools import combinations

from ortools.sat.python import cp_model

from wavesched.ir.opcodes import Kind
from wavesched.model.timing.costs import PORTS, Access, queue_rooms
from wavesched.solver.encoding.timeline import Timeline

MOST_ORDERED_ACCESSES = 64


def share_units(timeline: Timeline, cycles: cp_model.IntVar) -> None:
    """Defining: a class's unit serves one instruction at a time."""
    problem = timeline.problem
    users: dict[Kind, list[tuple[cp_model.IntVar, int]]] = {}
    contended = set()
    for start, op, cost in zip(timeline.start, problem.region.ops, problem.costs, strict=True):
        if cost.issue_cycles:
            users.setdefault(op.kind, []).append((start, max(cost.busy, cost.hold)))
            contended |= {op.kind} if cost.busy > cost.hold else set()
    for kind, turns in users.items():
        if kind in contended:
            _take_turns(timeline, cycles, turns)


def leave_gaps(timeline: Timeline) -> None:
    """Defining: nothing issues at a port during a gap that an earlier instruction left there.

    Gaps may overlap one another, so each takes one unit of a capacity of which an issue takes all.
    Those that reach into a loop's next iteration are left out, which is a relaxation.
    """
    model, costs, start = timeline.model, timeline.problem.costs, timeline.start
    for port in range(1, PORTS):
        users = [i for i, cost in enumerate(costs) if cost.port == port]
        gaps = {i: cost.gaps[port] - cost.hold for i, cost in enumerate(costs) if cost.gaps[port]}
        if users and gaps:
            capacity = max(gaps.values())
            spans = [(start[i], 1) for i in users] + [(timeline.end(i), gaps[i]) for i in gaps]
            intervals = [model.new_fixed_size_interval_var(at, size, "") for at, size in spans]
            model.add_cumulative(intervals, [capacity] * len(users) + [1] * len(gaps), capacity)


def queue_in_pipes(timeline: Timeline, cycles: cp_model.IntVar) -> dict[int, cp_model.LinearExprT]:
    """Defining: accesses take turns in their pipe. Returns when each counted node completes."""
    costs, turns = timeline.problem.costs, dict(enumerate(timeline.start))
    for pipe, room in enumerate(queue_rooms(timeline.problem.machine)):
        own = {i: c.access for i, c in enumerate(costs) if c.access and c.access.pipe == pipe}
        if any(access.service > timeline.length[i] for i, access in own.items()):
            turns |= _serve_in_order(timeline, cycles, own)
        if own:
            _limit_queue(timeline, own, turns, room)
    return {i: turns[i] + cost.latency for i, cost in enumerate(costs) if cost.counters}


def _serve_in_order(
    timeline: Timeline, cycles: cp_model.IntVar, accesses: Mapping[int, Access]
) -> dict[int, cp_model.IntVar]:
    """Returns when each access's turn starts. Among very many, any order of turns is allowed."""
    model, backlog = timeline.model, sum(access.service for access in accesses.values())
    turn = {
        i: model.new_int_var(timeline.earliest[i], timeline.latest[i] + backlog, "")
        for i in accesses
    }
    for i in accesses:
        model.add(turn[i] >= timeline.start[i])
    _take_turns(timeline, cycles, [(turn[i], access.service) for i, access in accesses.items()])
    for a, b in combinations(accesses, 2) if len(accesses) <= MOST_ORDERED_ACCESSES else ():
        for first, second in (a, b), (b, a):
            if (is_first := timeline.before(first, second)) is not False:
                served = turn[first] + accesses[first].service
                model.add(served <= turn[second]).only_enforce_if(is_first)
    return turn


def _limit_queue(
    timeline: Timeline,
    accesses: Mapping[int, Access],
    turns: Mapping[int, cp_model.IntVar],
    room: int,
) -> None:
    """A queue may pass its room by the last access to enter, which is taken to be the largest."""
    model, loads = timeline.model, [access.load for access in accesses.values()]
    step = math.gcd(*loads)
    capacity = (room - 1) // step * step + max(loads)
    if sum(loads) > capacity:
        longest = timeline.horizon + sum(one.service + one.stay for one in accesses.values())
        stays = [
            model.new_interval_var(
                timeline.start[i], model.new_int_var(one.stay, longest, ""), turns[i] + one.stay, ""
            )
            for i, one in accesses.items()
        ]
        model.add_cumulative(stays, loads, capacity)


def _take_turns(
    timeline: Timeline, cycles: cp_model.IntVar, turns: list[tuple[cp_model.IntVar, int]]
) -> None:
    """In a loop, the last turn must also end before the next iteration's first begins."""
    model = timeline.model
    model.add_no_overlap(model.new_fixed_size_interval_var(at, busy, "") for at, busy in turns)
    if timeline.problem.region.loop:
        first = model.new_int_var(0, 2 * timeline.horizon, "")
        for at, busy in turns:
            model.add(first <= at)
            model.add(at + busy <= first + cycles)
