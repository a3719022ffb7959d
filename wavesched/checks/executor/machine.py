"""Runs the workgroups of one launch under one schedule."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wavesched.checks.executor.barriers import Barriers
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.code import Code, not_understood
from wavesched.checks.executor.faults import Fault, OutOfWork, Stop
from wavesched.checks.executor.launch import Dispatch, Launch, Triple
from wavesched.checks.executor.memory import GlobalMemory, Lds
from wavesched.checks.executor.metadata import why_unlaunchable
from wavesched.checks.executor.registers import Unsupported
from wavesched.checks.executor.shortcuts import Shortcut, Shortcuts
from wavesched.checks.executor.wave import Log, Schedule, Wave, Workgroup
from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError
from wavesched.ir.code import Op
from wavesched.ir.opcodes import Kind
from wavesched.ir.program import Program

MOST_INSTRUCTIONS = 1_000_000  # of one run, over all its waves
MOST_SCRATCH = 256 << 20  # bytes of one workgroup
_TURN = 100_000  # after this many instructions, a wave that spins lets the others run

Tracer = Callable[[Wave, Op], None]  # called before each instruction


@dataclass
class Run:
    memory: GlobalMemory
    record: Log = field(default_factory=Log)
    stop: Stop | None = None  # why it did not finish
    instructions: int = 0
    visits: Counter[int] = field(default_factory=Counter)  # by segment, with some lane active
    unwritten_scratch_reads: int = 0


class Kernel:
    """One kernel of a program, ready to run."""

    def __init__(self, program: Program, name: str, machine: Machine | None = None) -> None:
        self.function = function = program.function(name)
        if problem := why_unlaunchable(function):
            raise InputError(f"{name} {problem}, so it cannot be launched")
        if not (target_id := machine.target_id if machine else program.target_id):
            raise InputError(f"the CPU of {name} is not known")
        self.machine = machine or load_machine(target_id)
        settings = (program.target_id or "").partition(":")[2]
        self.chip = Chip.of(
            f"{target_id}:{settings}", function.wave_size, function.descriptor or {}
        )
        self.code = Code(program, function, self.chip)

    @cached_property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts(self.code)

    def run(
        self,
        launch: Launch,
        schedule: Schedule = Schedule(),  # noqa: B008
        *,
        limit: int = MOST_INSTRUCTIONS,
        tracer: Tracer | None = None,
        skips_matrices: bool = False,
    ) -> Run:
        """Whatever goes wrong is in the run's `stop`. A search for coverage may skip matrices."""
        dispatch = Dispatch(self.function, launch, self.chip, self.machine.family.lds_bytes)
        image = self.code.image
        contents, data = image.contents | dict(launch.contents), image.data | dispatch.data()
        run = Run(GlobalMemory(contents, data | dict(launch.data)))
        cuts = self.shortcuts.by_segment if launch.cuts_loops else {}
        runner = _Runner(self.code, dispatch, schedule, run, limit, tracer, skips_matrices, cuts)
        try:
            with np.errstate(all="ignore"):
                for place, workgroup in enumerate(launch.workgroups):
                    runner.run_workgroup(place, workgroup)
        except Stop as stop:
            run.stop = stop.with_traceback(None)
        return run


@dataclass
class _Runner:
    code: Code
    dispatch: Dispatch
    schedule: Schedule
    run: Run
    limit: int
    tracer: Tracer | None
    skips_matrices: bool
    shortcuts: dict[int, Shortcut]

    def run_workgroup(self, place: int, workgroup: Triple) -> None:
        waves = self._start_waves(place, workgroup)
        barriers = waves[0].group.barriers
        live = waves[::-1] if self.schedule.backwards else waves
        while live := [wave for wave in live if not wave.ended]:
            for wave in live:
                if wave.awaited is not None and barriers.passes(wave.awaited, wave.index):
                    wave.awaited = None
            if not (ready := [wave for wave in live if wave.awaited is None]):
                barrier = self.code.segments[live[0].pc - 1].ops[-1]
                raise Fault("deadlock", "waits for a barrier that never completes", barrier)
            for wave in ready:
                self._take_turn(wave)
        self.run.unwritten_scratch_reads += sum(wave.scratch.unwritten_reads for wave in waves)

    def _start_waves(self, place: int, workgroup: Triple) -> list[Wave]:
        dispatch, size = self.dispatch, self.code.chip.target.wave_size
        count = dispatch.launch.wave_count(size)
        indices = dispatch.launch.waves or range(count)
        if dispatch.scratch_bytes * size * len(indices) > MOST_SCRATCH:
            raise OutOfWork(f"it needs more than {MOST_SCRATCH >> 20} MiB of scratch")
        lds, barriers = Lds(dispatch.lds_bytes), Barriers(len(indices))
        group = Workgroup(self.run.memory, lds, barriers, self.schedule, self.run.record)
        # One schedule plays the firmware that does not preload, so that the header runs too.
        has_old_firmware = self.schedule.late and self.schedule.backwards
        preloads = bool(dispatch.descriptor["user_sgpr_kernarg_preload_length"]) and not (
            has_old_firmware and self.code.has_loading_header
        )
        waves = []
        for index in indices:
            wave = Wave(group, index, place * count + index, size, dispatch.scratch_bytes)
            waves.append(wave)
            dispatch.start(wave, workgroup, preloads)
            wave.pc = self.code.preloaded_entry() if preloads else 0
        return waves

    def _take_turn(self, wave: Wave) -> None:
        run, segments, tracer = self.run, self.code.segments, self.tracer
        turn_ends = run.instructions + _TURN
        wave.running, op = True, None
        try:
            while wave.running and run.instructions < turn_ends:
                segment = segments[wave.pc]
                steps = self.code.decode(segment) if segment.steps is None else segment.steps
                run.instructions += len(segment.ops)
                if run.instructions > self.limit:
                    raise OutOfWork(f"it does not finish within {self.limit:,} instructions")
                if wave.exec or not segment.needs_lanes:
                    run.visits[wave.pc] += 1
                wave.pc += 1
                if self.skips_matrices:
                    steps = [pair for pair in steps if pair[0].kind is not Kind.MFMA]
                for op, step in steps:
                    if tracer:
                        tracer(wave, op)
                    step(wave)
                if segment.number in self.shortcuts:
                    _count_trip(wave, segment.number, self.shortcuts[segment.number])
        except Unsupported as error:
            assert op is not None
            raise not_understood(op, error) from None
        except Fault as fault:
            fault.op = fault.op or op
            raise


def _count_trip(wave: Wave, loop: int, shortcut: Shortcut) -> None:
    wave.trips[loop] += 1
    if wave.pc == shortcut.exit or wave.trips[loop] == shortcut.kept_trips:
        wave.pc, wave.trips[loop] = shortcut.exit, 0
