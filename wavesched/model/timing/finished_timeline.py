"""Finished assembly as schedules, one for each part that `score` times."""

from collections.abc import Iterator
from dataclasses import replace

from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import read_program
from wavesched.ir.code import Function, Op
from wavesched.ir.cold import never_returning
from wavesched.ir.liveness import live_before, liveness_of
from wavesched.ir.profile import profile_of
from wavesched.ir.region import Region
from wavesched.model.timing.score import finished_problem
from wavesched.model.timing.tables import tables_of
from wavesched.model.timing.timeline import timeline
from wavesched.results.schedule import Issue

_FILES = {"v": "vgpr", "a": "agpr", "s": "sgpr"}


def finished_schedules(assembly: str, machine: Machine) -> Iterator[list[Issue]]:
    """In the order of the score's `loops`. An instruction's id is its line."""
    functions = read_program(assembly, machine.target_id).functions
    no_return = never_returning(functions)
    for function in functions:
        live, profile = _live_after(function), profile_of(function, no_return=no_return)
        for loop in profile.warm_loops:
            problem = finished_problem(profile, loop, machine)
            ops = problem.region.ops
            named = (
                instruction.model_copy(update={"id": f"line {op.line}", "text": op.text})
                for instruction, op in zip(problem.region.instructions, ops, strict=True)
            )
            problem = replace(problem, region=Region.of_ops(ops, named, loop=problem.region.loop))
            _, schedule = timeline(problem, tables_of(problem), range(len(ops)))
            for op, issue in zip(ops, schedule, strict=True):
                issue.live = live[op]
            yield schedule


def _live_after(function: Function) -> dict[Op, dict[str, int]]:
    counts = {}
    for block, live in zip(function.blocks, liveness_of(function).live_out, strict=True):
        for op in reversed(block.ops):
            names = [name for name, _ in live]
            counts[op] = {file: names.count(name) for name, file in _FILES.items() if name in names}
            live = live_before([op], live)
    return counts
