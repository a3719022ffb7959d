"""Times one kernel with its callees, and says where the clocks go."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from wavesched.ir.profile import runs_of
from wavesched.jobs.analyze.inputs import Subject
from wavesched.model.throughput.clocks import LoopClocks, time_stream
from wavesched.model.throughput.drains import CAUSES, early_drains
from wavesched.model.throughput.launch import Launch, Residents, residents_of, waves_together
from wavesched.model.throughput.lives import Lives
from wavesched.model.throughput.lowering import Stream, lower
from wavesched.model.throughput.measured import Measurement
from wavesched.model.throughput.paths import LoopPath
from wavesched.model.throughput.steps import SIMDS, is_spill
from wavesched.results.analyze import (
    EarlyWait,
    InstructionCost,
    KernelAnalysis,
    LoopAnalysis,
    NextWave,
)

_LEAST_SHOWN = 0.05  # clocks; less rounds to nothing


@dataclass(frozen=True, eq=False)
class _Part:
    """A loop, or the code outside loops, of the kernel or of a callee."""

    subject: Subject
    path: LoopPath
    stream: Stream
    iterations: float  # in one run of the kernel
    measured: Measurement | None

    def timed(self, residents: Residents) -> LoopClocks:
        return time_stream(self.stream, self.path, self.subject.machine, residents)


def analyze_kernel(
    kernel: Subject, callees: Mapping[str, Subject], launch: Launch
) -> KernelAnalysis:
    function, machine = kernel.function, kernel.machine
    residents = residents_of(function, machine, launch)
    subjects = {**callees, function.name: kernel}
    runs = runs_of({function.name: 1}, {name: one.calls for name, one in subjects.items()})
    parts = [
        _Part(
            subjects[name],
            _as_measured(path, measured),
            lower(path, machine),
            count * path.weight,
            measured,
        )
        for name, count in runs.items()
        for path, measured in subjects[name].paths.items()
        if count * path.weight and path.ops
    ]
    timed = [part.timed(residents) for part in parts]
    total = sum(part.iterations * one.clocks for part, one in zip(parts, timed, strict=True))
    loops = [_loop(part, one, total, residents) for part, one in zip(parts, timed, strict=True)]
    loops.sort(key=lambda loop: -loop.share)
    clocks, limit, bound_by = _whole(parts, residents)
    measured = sum(loop.iterations * (loop.measured_clocks or 0) for loop in loops)
    return KernelAnalysis(
        name=function.name,
        cpu=machine.target_id,
        waves_per_simd=residents.waves,
        workgroup_size=residents.workgroup_size,
        barrier_lag=residents.barrier_lag,
        vgprs=function.resources.vgprs,
        lds_bytes=function.resources.lds_bytes + (launch.lds_bytes or 0),
        clocks=round(clocks, 1),
        limit=round(limit, 1),
        bound_by=bound_by,
        measured_clocks=round(measured / (kernel.mean_waves or residents.waves), 1) or None,
        next_wave=_next_wave(kernel, launch, residents, parts, clocks),
        loops=[loop for loop in loops if loop.depth],
        outside_loops=[loop for loop in loops if not loop.depth],
    )


def _as_measured(path: LoopPath, measured: Measurement | None) -> LoopPath:
    return replace(path, memory_scale=(measured and measured.memory_scale) or 1)


def _whole(parts: list[_Part], residents: Residents) -> tuple[float, float, str]:
    """The clocks of the kernel with its callees, their limit, and the unit that sets most of it."""
    clocks, limits = 0.0, Counter[str]()
    for subject, group in groupby(parts, lambda part: part.subject):
        own = list(group)
        paths, streams = [part.path for part in own], [part.stream for part in own]
        lives, runs = (
            Lives(paths, streams, subject.machine, residents),
            own[0].iterations / paths[0].weight,
        )
        clocks += runs * lives.clocks()
        limits.update({lives.bound_by: runs * lives.limit})
    return clocks, limits.total(), max(limits, key=limits.__getitem__, default="issue")


def _loop(part: _Part, timed: LoopClocks, total: float, residents: Residents) -> LoopAnalysis:
    path, measured = part.path, part.measured
    instructions = _instructions(part, timed)
    stalls = {cause: float(clocks.sum()) for cause, clocks in timed.stalls.items()}
    waits = [
        EarlyWait(
            instruction=at,
            cause=cause,
            explanation=CAUSES[cause],
            pending=pending,
            clocks=round(sum(instructions[at].stalls.values()), 1),
        )
        for at, cause, pending in early_drains(path, part.subject.machine)
    ]
    return LoopAnalysis(
        name=path.name,
        function=part.subject.function.name,
        depth=path.depth,
        trips=round(path.trips, 2),
        trips_known=path.trips_known,
        iterations=part.iterations,
        share=round(part.iterations * timed.clocks / (total or 1), 4),
        clocks=round(timed.clocks, 1),
        limit=round(max(timed.units.values()), 1),
        bound_by=max(timed.units, key=timed.units.__getitem__),
        units=_largest_first(timed.units),
        stalls=_largest_first(stalls),
        spills=len(part.stream.spills),
        clocks_without_spills=_without_spills(part, residents),
        measured_clocks=round(measured.clocks, 1) if measured else None,
        memory_scale=measured.memory_scale if measured else None,
        early_waits=sorted(waits, key=lambda wait: -wait.clocks),
        instructions=instructions,
    )


def _without_spills(part: _Part, residents: Residents) -> float | None:
    if not part.stream.spills:
        return None
    shares = [
        share * (not is_spill(op))
        for op, share in zip(part.path.ops, part.path.shares, strict=True)
    ]
    stream = lower(replace(part.path, shares=shares), part.subject.machine)
    return round(replace(part, stream=stream).timed(residents).clocks, 1)


def _instructions(part: _Part, timed: LoopClocks) -> list[InstructionCost]:
    clocks = timed.by_instruction.tolist()
    stalls: list[dict[str, float]] = [{} for _ in clocks]
    for cause, column in timed.stalls.items():
        for index in column.nonzero()[0].tolist():
            stalls[index][cause] = float(column[index])
    measured = part.measured.by_instruction if part.measured else None
    return [
        InstructionCost(
            text=" ".join(op.text.split()),
            line=op.line or None,
            address=op.address,
            source=part.subject.source_of(op),
            kind=op.kind.value,
            clocks=round(clocks[index], 1),
            stalls=_largest_first(stalls[index]),
            measured_clocks=round(measured[index], 1) if measured else None,
        )
        for index, op in enumerate(part.path.ops)
    ]


def _largest_first(clocks: Mapping[str, float]) -> dict[str, float]:
    ranked = sorted(clocks.items(), key=lambda item: -item[1])
    return {name: round(value, 1) for name, value in ranked if value >= _LEAST_SHOWN}


def _next_wave(
    kernel: Subject, launch: Launch, residents: Residents, parts: list[_Part], clocks: float
) -> NextWave | None:
    """Waves come in whole workgroups. None if they were given, or no more can fit."""
    function, machine, size = kernel.function, kernel.machine, residents.workgroup_size
    together = waves_together(size, machine)
    waves = (residents.waves // together + 1) * together
    if launch.waves or not clocks or waves > machine.workgroup_occupancy(0, [size]):
        return None
    used = function.resources
    lds_bytes = used.lds_bytes + (launch.lds_bytes or 0)
    groups = -(-((waves - 1) * SIMDS + 1) // -(-size // machine.wave_size))
    savings = {
        "fewer_vgprs": max(0, used.vgprs - machine.vector_budget(waves)),
        "fewer_sgprs": max(0, min(used.sgprs, machine.sgpr_budget(1)) - machine.sgpr_budget(waves)),
        "fewer_lds_bytes": max(0, lds_bytes - machine.family.lds_bytes // groups),
    }
    if not any(savings.values()):  # the kernel's attributes ask for no more waves
        return None
    speedup = round(clocks / _whole(parts, replace(residents, waves=waves))[0], 3)
    return NextWave(waves_per_simd=waves, speedup=speedup, **savings)
