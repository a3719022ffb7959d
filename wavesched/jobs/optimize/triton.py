"""`optimize` for one Triton kernel: the same contest, with Triton's LLVM as the compiler."""

import time
from functools import partial
from pathlib import Path

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError
from wavesched.formats.mir.reader import read_mir
from wavesched.jobs.optimize import GRACE_SECONDS
from wavesched.jobs.optimize.candidates import Candidate, Contest, Recipe
from wavesched.jobs.optimize.stages import ENTRY_WAIT, PRE_RA, Route
from wavesched.llvm.kernel import ALTERNATIVES
from wavesched.model.groups.hints import Hints
from wavesched.model.regions.hand_waits import hides_loads
from wavesched.results.record import Record
from wavesched.solver.warm_up import warm_up
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import COMPILE_SECONDS
from wavesched.toolchain.triton.compiler import TritonLlvm
from wavesched.verify.launch import launch_changes

FINISHING_RUNS = 4  # compiles that follow the last search
LEAST_SPEEDUP = 1.005  # anything less is within the error of the estimate


class Rescheduled(Record):
    assembly: str
    cycles_before: float
    cycles_after: float
    steps: list[str]


def reschedule(
    ir: str,
    normal_assembly: str,
    cpu: str,
    fuses_floats: bool,
    time_limit: float,
    machine_file: str | None = None,
) -> Rescheduled:
    """Code that beats Triton's normal build, or a `WaveschedError` that says why there is none."""
    machine = load_machine(cpu, Path(machine_file) if machine_file else None)
    llvm, module = TritonLlvm(fuses_floats=fuses_floats), Module(Path("kernel.llir"), ir, cpu)
    warm_up(lambda _: None)
    deadline = Deadline.after(time_limit)

    started = time.monotonic()
    plain = llvm.compile(module)
    compile_seconds = time.monotonic() - started
    _check_fit(llvm, module, normal_assembly, plain)  # if this is unfit, no search can help

    grace = GRACE_SECONDS + FINISHING_RUNS * compile_seconds
    contest = Contest(llvm, machine, Hints(), "keep", None, lambda: deadline.left + grace)
    baseline = contest.admit("Triton", None, Recipe(module), normal_assembly)
    _search(contest, deadline)
    (winner,) = contest.winners()
    if winner.score.cycles * LEAST_SPEEDUP >= baseline.score.cycles:
        raise ToolError(_why_no_gain(contest))
    _check_fit(llvm, module, normal_assembly, winner.assembly)
    return Rescheduled(
        assembly=winner.assembly,
        cycles_before=baseline.score.cycles,
        cycles_after=winner.score.cycles,
        steps=[candidate.step for candidate in winner.lineage[1:]],
    )


def _search(contest: Contest, deadline: Deadline) -> None:
    """Our order comes first. LLVM's other strategies get the time that it leaves."""
    baseline = contest.baseline
    route = Route(contest, baseline)
    functions = read_mir(route.scheduled)
    if len(functions) > 1:
        raise ToolError("a swap can lose the register saves of a function that is not inlined")
    if any(map(hides_loads, functions)):
        raise ToolError("inline asm loads into registers, which a new allocation could copy early")

    def reorder(parent: Candidate, part: Deadline) -> None:
        if not part.passed:
            known = len(contest.entries)
            contest.attempt(PRE_RA, partial(route.before_allocation, parent, part))
            if best := min(contest.entries[known:], key=contest.standing, default=None):
                contest.attempt(ENTRY_WAIT, partial(route.wait_before_loops, best))

    reorder(baseline, deadline.share(0.8))
    options, part = [], deadline.share(0.5)
    for option in ALTERNATIVES["pre-ra"].values():
        enter = partial(contest.enter, option, baseline, baseline.recipe.with_options(option))
        if not part.passed and (made := contest.attempt(option, enter)):
            options.append(made)
    if (best := min([baseline, *options], key=contest.standing)) is not baseline:
        reorder(best, deadline)


def _why_no_gain(contest: Contest) -> str:
    problem = next(iter(contest.bugs + contest.notes), None)
    if tried := len(contest.entries) - 1:
        return f"none of {tried} candidates is clearly faster" + (f"; {problem}" if problem else "")
    return problem or "the time ran out before any candidate was made"


def _check_fit(llvm: TritonLlvm, module: Module, normal: str, assembly: str) -> None:
    """Triton's normal build comes from a second LLVM, which may disagree with this one."""
    if changes := launch_changes(normal, assembly):
        raise ToolError(f"Triton's two compilers disagree: {changes[0]}")
    llvm.check_assembles(module, assembly, COMPILE_SECONDS)
