"""The timing model: the fewest cycles, or for a loop body the shortest repeating interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ortools.sat.python import cp_model

from wavesched.ir.opcodes import Kind
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import Tables, lag_of
from wavesched.solver.encoding.hazards import count_wait_states, new_nops, unmodelled_waits
from wavesched.solver.encoding.sharing import leave_gaps, queue_in_pipes, share_units
from wavesched.solver.encoding.timeline import Counts, Timeline
from wavesched.solver.encoding.waits import require_waits
from wavesched.solver.windows import Windows


@dataclass(frozen=True)
class CycleModel:
    timeline: Timeline
    cycles: cp_model.IntVar


def cycle_model(
    problem: Problem,
    windows: Windows,
    lower_bound: int,
    ceiling: int,
    symmetric_nodes: Sequence[Sequence[int]],
    hazards_in: Tables | None = None,
) -> CycleModel:
    """Schedules of `lower_bound` to `ceiling` cycles. No head plus tail may exceed the former.

    Given the problem's tables as `hazards_in`, it counts wait states exactly.
    """
    lengths = [cost.hold for cost in problem.costs]
    earliest, latest = windows.head.tolist(), (ceiling - windows.tail).tolist()
    timeline = Timeline(cp_model.CpModel(), problem, windows, earliest, latest, lengths, ceiling)
    cycles = timeline.model.new_int_var(lower_bound, ceiling, "cycles")

    _end_in_time(timeline, cycles)
    complete = queue_in_pipes(timeline, cycles)
    _keep_distances(timeline, cycles, complete)
    nops = new_nops(timeline, hazards_in) if hazards_in else {}
    waits = require_waits(timeline, complete, nops)
    if hazards_in:
        waits |= unmodelled_waits(timeline, waits)
        count_wait_states(timeline, hazards_in, waits, nops)
    _issue_one_at_a_time(timeline, waits, nops)
    share_units(timeline, cycles)
    leave_gaps(timeline)
    _keep_bundles(timeline)
    order_symmetric_nodes(timeline, symmetric_nodes)
    return CycleModel(timeline, cycles)


def _end_in_time(timeline: Timeline, cycles: cp_model.IntVar) -> None:
    """Defining for a node's own slots; implied for the rest of its tail."""
    for start, tail in zip(timeline.start, timeline.windows.tail.tolist(), strict=True):
        timeline.model.add(start + tail <= cycles)


def _keep_distances(
    timeline: Timeline, cycles: cp_model.IntVar, complete: dict[int, cp_model.LinearExprT]
) -> None:
    """Defining: latencies. A hazard takes at least as many cycles as it needs wait states."""
    problem, model, start = timeline.problem, timeline.model, timeline.start
    for d in problem.dependences:
        target = start[d.target] + cycles if d.carried else start[d.target]
        model.add(start[d.source] + lag_of(problem, d) <= target)
        if d.counters - {"x"} and problem.costs[d.source].access:
            wait_slot = problem.region.ops[d.target].kind is not Kind.WAIT
            model.add(complete[d.source] + wait_slot <= target)


def _issue_one_at_a_time(timeline: Timeline, waits: Counts, nops: Counts) -> None:
    """Defining: instructions, and the waits and no-ops just before them, issue alone."""
    model = timeline.model
    slots = [
        model.new_fixed_size_interval_var(start, length, "")
        for start, length in zip(timeline.start, timeline.length, strict=True)
        if length
    ]
    for node in sorted({*waits, *nops}):
        start = timeline.start[node]
        if node in nops:
            size = model.new_int_var(0, nops[node].domain.max() + 1, "")
            model.add(size == nops[node] + waits.get(node, 0))
            is_padded, begins = model.new_bool_var(""), model.new_int_var(0, timeline.horizon, "")
            model.add(size == 0).only_enforce_if(~is_padded)
            model.add(size > 0).only_enforce_if(is_padded)
            model.add(begins + size == start)
            slots.append(model.new_optional_interval_var(begins, size, start, is_padded, ""))
        else:
            model.add(start >= 1).only_enforce_if(waits[node])
            slots.append(model.new_optional_fixed_size_interval_var(start - 1, 1, waits[node], ""))
    model.add_no_overlap(slots)


def _keep_bundles(timeline: Timeline) -> None:
    """Defining: nothing issues between the members of a bundle."""
    problem, model = timeline.problem, timeline.model
    start, length = timeline.start, timeline.length
    if not problem.bundles:
        return
    bundled = {node for bundle in problem.bundles for node in bundle}
    spans = [
        model.new_fixed_size_interval_var(start[node], length[node], "")
        for node in range(problem.size)
        if node not in bundled and length[node]
    ]
    for bundle in problem.bundles:
        for first, second in pairwise(bundle):
            model.add(timeline.end(first) <= start[second])
        if any(length[node] for node in bundle):
            size, end = model.new_int_var(0, timeline.horizon, ""), timeline.end(bundle[-1])
            spans.append(model.new_interval_var(start[bundle[0]], size, end, ""))
    model.add_no_overlap(spans)


def order_symmetric_nodes(timeline: Timeline, symmetric_nodes: Sequence[Sequence[int]]) -> None:
    """Dominance: symmetric nodes can be swapped freely, so they may as well keep one order."""
    for family in symmetric_nodes:
        for first, second in pairwise(family):
            timeline.model.add(timeline.end(first) <= timeline.start[second])
