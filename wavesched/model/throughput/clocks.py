"""The clocks of a loop or a kernel with all resident waves, and where they go."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wavesched.configs.machine import Machine
from wavesched.formats.waits import counter_name
from wavesched.ir.opcodes import Kind
from wavesched.model.native import Table, new_table
from wavesched.model.throughput import timing
from wavesched.model.throughput.launch import Residents, waves_together
from wavesched.model.throughput.lowering import Stream, lower
from wavesched.model.throughput.paths import LoopPath
from wavesched.model.throughput.steps import COUNTERS, SIMDS
from wavesched.model.throughput.timing import Shared, Step, Tally, Wave

Floats = NDArray[np.float64]

_LEAST_LIVES, _MOST_LIVES = 6, 48
_STEPS = 16_000  # a short loop runs more lives, up to this many steps, so that the queues fill
# By port, and then the other causes in the order of `timing`.
_CAUSES = ("", "salu", "valu", "valu", "valu", "matrix", "lds", "vmem", "dependence", "barrier")


@dataclass(frozen=True, eq=False)
class LoopClocks:
    """One wave's clocks in one iteration, beside the other waves."""

    path: LoopPath
    issue: Floats  # by instruction
    stalls: dict[str, Floats]  # by cause and instruction
    units: dict[str, float]  # how long all the waves together keep each unit busy

    @property
    def by_instruction(self) -> Floats:
        return sum(self.stalls.values(), self.issue)

    @property
    def clocks(self) -> float:
        return max(float(self.by_instruction.sum()), *self.units.values())


def time_loop(
    path: LoopPath,
    machine: Machine,
    residents: Residents,
    memory_scale: float = 1,
    length: int = 1,
) -> LoopClocks:
    """`memory_scale` multiplies all times of vector memory, and the latency of the LDS.

    `length` multiplies that of the run.
    """
    return time_stream(lower(path, machine), path, machine, residents, memory_scale, length)


def time_stream(
    stream: Stream,
    path: LoopPath,
    machine: Machine,
    residents: Residents,
    memory_scale: float = 1,
    length: int = 1,
) -> LoopClocks:
    """As `time_loop`, for a path that is already lowered."""
    steps = with_memory_times(stream, path, machine, residents.waves, memory_scale)
    shared = run_settings(len(steps), machine, length)
    tally = new_table(Tally, len(steps))
    issued = np.zeros(residents.waves * len(steps), np.int64)
    timing.run(steps, starting_waves(steps, machine, residents), shared, issued, tally)

    def per_instruction(totals: NDArray[np.int64]) -> Floats:
        iterations = residents.waves * shared[0].measured
        return np.bincount(stream.owners, totals / iterations, len(path.ops)).astype(np.float64)

    stalls: dict[str, Floats] = {}
    names = (*_CAUSES, *(counter_name(counter, machine) for counter in COUNTERS))
    for name, totals in zip(names, tally["stalls"].T, strict=True):
        if totals.any():
            stalls[name] = per_instruction(totals) + stalls.get(name, 0)
    issue = per_instruction(tally["runs"] * steps["hold"])
    kinds = np.array([op.kind.value for op in path.ops])
    for name, kind in (("no-ops", Kind.NOP), ("branch", Kind.BRANCH)):
        stalls[name] = issue * (kinds == kind.value)
        issue = issue - stalls[name]
    is_needed = ~np.isin(kinds, (Kind.NOP.value, Kind.WAIT.value))[stream.owners]
    return LoopClocks(path, issue, stalls, _unit_loads(steps, is_needed, residents.waves))


def with_memory_times(
    stream: Stream, path: LoopPath, machine: Machine, waves: int, scale: float
) -> Table[Step]:
    """Spills come back from L2 as long as those of all waves fit there."""
    simd, steps = machine.family.simd, stream.steps.copy()
    if stream.spilled_bytes * waves * SIMDS <= simd.l2_bytes:
        steps["latency"][stream.spills] = simd.l2_latency
    is_memory = steps["port"] == timing.VMEM
    for field in ("latency", "service", "stream_service"):
        steps[field][is_memory] = np.rint(steps[field][is_memory] * path.memory_scale * scale)
    is_local = steps["port"] == timing.LDS
    steps["latency"][is_local] = np.rint(steps["latency"][is_local] * scale)
    return steps


def run_settings(steps: int, machine: Machine, length: int) -> Table[Shared]:
    simd, table = machine.family.simd, new_table(Shared, 1)
    lives = min(max(_LEAST_LIVES, _STEPS // (steps * timing.LIFE)), _MOST_LIVES)
    table["warm_up"], table["measured"] = lives // 3 * timing.LIFE, lives * length * timing.LIFE
    table["barrier"], table["lds_queue"] = simd.barrier, simd.lds_queue
    table["room"], table["drift"] = max(1, simd.bytes_in_flight // SIMDS), simd.latency_drift
    table["burst"] = simd.bytes_in_flight // simd.stream_bandwidth
    return table


def starting_waves(steps: Table[Step], machine: Machine, residents: Residents) -> Table[Wave]:
    """Workgroups start spread over an iteration, with the priority that an iteration leaves."""
    together = waves_together(residents.workgroup_size, machine)
    waves, index = new_table(Wave, residents.waves), np.arange(residents.waves)
    waves["group"] = groups = index // together
    start = steps["hold"].sum() * groups // (groups[-1] + 1)
    waves["born"], waves["free"], waves["ready"] = index - len(index), start, start
    if (steps["signals"] * steps["share"]).any():
        waves["signalled"] = residents.barrier_lag * (2 * (index % together) >= together)
    waves["at"] = first = np.argmax(steps["share"] > 0)
    waves["port"] = steps["port"][first]
    if len(priorities := steps["priority"][steps["priority"] > 0]):
        waves["priority"] = priorities[-1] - 1
    return waves


def _unit_loads(steps: Table[Step], is_needed: NDArray[np.bool_], waves: int) -> dict[str, float]:
    """Bounds that no order of these instructions can beat. `issue` is one wave's own."""
    share, port, closes = steps["share"] / timing.ALWAYS, steps["port"], steps["closes"]

    def load(clocks: NDArray[np.int64], *ports: int) -> float:
        return float(waves * (clocks * share)[np.isin(port, ports)].sum())

    vector = (timing.VECTOR, timing.TRANSCENDENTAL, timing.PACKED, timing.MATRIX)
    matrix = load(closes[:, timing.MATRIX], timing.MATRIX)
    return {
        # Packed FP32 cannot run beside a matrix instruction.
        "matrix": matrix and matrix + load(closes[:, timing.MATRIX], timing.PACKED),
        "valu": max(
            load(closes[:, timing.VECTOR], *vector),
            load(closes[:, timing.TRANSCENDENTAL], timing.TRANSCENDENTAL),
        ),
        "salu": load(closes[:, timing.SCALAR], timing.SCALAR),
        "lds": max(load(steps["service"], timing.LDS), load(closes[:, timing.LDS], timing.LDS)),
        "vmem": max(load(steps[path], timing.VMEM) for path in ("service", "stream_service")),
        "issue": float((steps["hold"] * share)[is_needed].sum()),
    }
