"""Register pressure, as one cumulative constraint over live ranges per pool."""

from collections.abc import Mapping

from ortools.sat.python import cp_model

from wavesched.ir.region import Pool
from wavesched.model.values import ENTRY, Value
from wavesched.solver.encoding.timeline import Timeline


def limit_registers(timeline: Timeline, caps: Mapping[Pool, cp_model.LinearExprT]) -> None:
    """Defining: at no time are more registers of a pool live than its cap."""
    values = timeline.problem.values
    ranges: dict[int, cp_model.IntervalVar] = {}
    for pool, cap in caps.items():
        files = ("vgpr", "agpr") if pool == "vector" else (pool,)
        members = [index for index, value in enumerate(values) if value.file in files]
        widths = [values[index].width for index in members]
        if isinstance(cap, int) and sum(widths) <= cap:
            continue
        for index in members:
            if index not in ranges:
                ranges[index] = _live_range(timeline, values[index])
        timeline.model.add_cumulative([ranges[index] for index in members], widths, cap)


def _live_range(timeline: Timeline, value: Value) -> cp_model.IntervalVar:
    model, start, horizon = timeline.model, timeline.start, timeline.horizon
    born: cp_model.LinearExprT = -1 if value.writer == ENTRY else start[value.writer]
    if not value.readers and not value.live_out:
        return model.new_fixed_size_interval_var(born, min(1, timeline.length[value.writer]), "")
    dies: cp_model.LinearExprT = horizon
    if not value.live_out:
        readers = value.readers
        last = [
            a for a in readers if not any(timeline.known_before(a, b) for b in readers if b > a)
        ]
        dies = start[last[0]]
        if len(last) > 1:
            dies = model.new_int_var(0, horizon, "")
            model.add_max_equality(dies, [start[reader] for reader in last])
    return model.new_interval_var(born, model.new_int_var(0, horizon + 1, ""), dies, "")
