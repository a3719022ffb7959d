"""`optimize`: assembly that is faster than LLVM's, or else LLVM's own."""

import time
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Literal

from wavesched.clock import DEFAULT_SECONDS, Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import InputError, ToolError
from wavesched.files import check_writable, errors_in, write_whole
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES, explain_failure, load_module
from wavesched.jobs.optimize.candidates import Candidate, Contest, Pipelines, Recipe
from wavesched.jobs.optimize.measure import RUN_SECONDS, Harness, fastest
from wavesched.jobs.optimize.output import Emit, Emitter
from wavesched.jobs.optimize.plan import LLVM_OPTIONS, Plan
from wavesched.llvm.strategies import hints_of
from wavesched.lsr.orders import load_order
from wavesched.model.values import occupancy_budget
from wavesched.results.optimize import FilledSlots, Measurement, OptimizeResult, Step
from wavesched.results.xcnt import Method
from wavesched.solver.warm_up import warm_up
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.process import COMPILE_SECONDS
from wavesched.transforms.reorder.writeback import order_survived

GRACE_SECONDS = 3.0  # a compile that starts near the end of the time limit may still finish
FINISHING_RUNS = 5  # writing back, checking and scoring take about this many plain compiles


def optimize(
    source: str | Path,
    output: str | Path | None = None,
    *,
    cpu: str | None = None,
    pipelines: Pipelines = "keep",
    min_occupancy: int | None = None,
    emit: Emit = "asm",
    measure: str | None = None,
    measure_limit: float = RUN_SECONDS,
    lsr_order: str | None = None,
    xcnt: Method | Literal["off"] = "best",
    time_limit: float | Deadline = DEFAULT_SECONDS,
    llvm_options: Sequence[str] | None = None,
    llc: Path | None = None,
    machine_file: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> OptimizeResult:
    """Compile LLVM IR many ways and keep the fastest. The result holds the assembly as well."""
    started, deadline, path = time.monotonic(), Deadline.of(time_limit), Path(source)
    if path.suffix.lower() not in IR_SUFFIXES:
        raise InputError(f"{path}: expected LLVM IR, as a .ll or .bc file")
    module = load_module(path, cpu, llvm_options or ())
    machine = load_machine(module.target_id, machine_file)
    with errors_in("--min-occupancy"):
        occupancy_budget(machine, min_occupancy or 1)
    if output is not None:
        check_writable(Path(output), inputs=[path])
    order = load_order(lsr_order) if lsr_order else None
    harness = None if measure is None else Harness.of(measure, measure_limit)
    compiler = find_llc(llc)
    emitter = Emitter.of(output, emit, compiler)
    deadline = deadline.extended(warm_up(progress))

    def compile_seconds() -> float:
        return deadline.left + GRACE_SECONDS if contest.entries else COMPILE_SECONDS

    try:
        contest = Contest(
            compiler, machine, hints_of(module), pipelines, min_occupancy, compile_seconds
        )
        before_compile = time.monotonic()
        contest.enter("llc -O3", None, Recipe(module))
        emitter.check(contest.baseline)
    except ToolError as error:
        raise explain_failure(module, error) from None
    reserve = FINISHING_RUNS * (time.monotonic() - before_compile)
    plan = Plan(contest, order, xcnt, progress)
    plan.run(deadline.within(max(deadline.left - reserve, deadline.left / 2)))

    winner, timings = (
        fastest(contest, emitter, harness, progress) if harness else (contest.winners()[0], [])
    )
    if output is not None:
        write_whole(Path(output), emitter.content(winner))
    return _result(plan, winner, timings, output, time.monotonic() - started)


def _result(
    plan: Plan,
    winner: Candidate,
    timings: list[Measurement],
    output: str | Path | None,
    seconds: float,
) -> OptimizeResult:
    contest, baseline = plan.contest, plan.contest.baseline
    before, after = baseline.score, winner.score
    fair = [entry for entry in contest.entries if not contest.spoilt_functions(entry)]
    pipelines = FilledSlots(
        mode=contest.pipelines,
        filled_before=sum(baseline.filled_slots.values()),
        filled_after=sum(winner.filled_slots.values()),
        cycles_if_not_kept=min(entry.score.cycles for entry in [winner, *fair]),
    )
    warnings = list(dict.fromkeys(contest.notes))
    if contest.spoilt_functions(winner):
        warnings.append(f"found no way to reach {contest.min_occupancy} waves without more scratch")
    reports = (plan.xcnt_reports.get(one) for one in reversed(winner.lineage))
    mir = winner.recipe.mir
    survived = None if mir is None else order_survived(mir, winner.assembly, contest.machine)
    return OptimizeResult(
        file=str(baseline.recipe.module.path),
        cpu=contest.machine.target_id,
        output=None if output is None else str(output),
        before=before,
        after=after,
        speedup=round(before.cycles / after.cycles, 4) if after.cycles else 1,
        steps=[Step(name=one.step, cycles=one.score.cycles) for one in winner.lineage[1:]],
        llvm_option=_plain_option(contest, winner),
        order_survived=survived,
        pipelines=pipelines if baseline.filled_slots else None,
        xcnt=next(filter(None, reports), None),
        timings=timings,
        candidates=len(contest.entries),
        seconds=round(seconds, 2),
        warnings=warnings,
        bugs=list(dict.fromkeys(contest.bugs)),
        assembly=winner.assembly,
        baseline_assembly=baseline.assembly,
    )


def _plain_option(contest: Contest, winner: Candidate) -> Step | None:
    """The best of LLVM's own options, if it is acceptable and gives half of the gain or more."""
    before = contest.baseline.score.cycles
    acceptable = takewhile(lambda entry: entry is not contest.baseline, contest.ranking())
    option = next((entry for entry in acceptable if entry.step in LLVM_OPTIONS), None)
    if option and before - option.score.cycles >= (before - winner.score.cycles) / 2 > 0:
        return Step(name=option.step, cycles=option.score.cycles)
    return None
