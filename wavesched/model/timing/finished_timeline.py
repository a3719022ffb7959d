"""Finished code as schedules, one for each loop that `score` times."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op
from wavesched.ir.liveness import Liveness, live_after_each, liveness_of
from wavesched.ir.loops import Loop
from wavesched.ir.profile import Profile
from wavesched.ir.region import Region
from wavesched.model.timing.score import finished_problem
from wavesched.model.timing.tables import tables_of
from wavesched.model.timing.timeline import timeline
from wavesched.results.schedule import Issue

_FILES = {"v": "vgpr", "a": "agpr", "s": "sgpr"}


class FinishedTimelines:
    """Those of one function. An instruction's id is its line."""

    def __init__(self, profile: Profile, machine: Machine) -> None:
        self.profile, self.machine = profile, machine.with_wave_size(profile.function.wave_size)
        self._loops = {counts.id: loop for loop, counts in profile.loops.items()}

    def schedule(self, loop_id: str) -> list[Issue]:
        loop = self._loops[loop_id]
        problem = finished_problem(self.profile, loop, self.machine)
        ops, live = problem.region.ops, self._live_counts(loop)
        named = (
            instruction.model_copy(update={"id": f"line {op.line}", "text": op.text})
            for instruction, op in zip(problem.region.instructions, ops, strict=True)
        )
        problem = replace(problem, region=Region.of_ops(ops, named, loop=problem.region.loop))
        _, schedule = timeline(problem, tables_of(problem), range(len(ops)))
        for op, issue in zip(ops, schedule, strict=True):
            issue.live = {file: live[op][name] for name, file in _FILES.items() if live[op][name]}
        return schedule

    @cached_property
    def _liveness(self) -> Liveness:
        return liveness_of(self.profile.function)

    def _live_counts(self, loop: Loop) -> dict[Op, Counter[str]]:
        blocks, live_out = self.profile.function.blocks, self._liveness.live_out
        return {
            op: Counter(name for name, _ in live)
            for block in loop.blocks
            for op, live in live_after_each(blocks[block].ops, set(live_out[block]))
        }
