"""`optimize`: assembly that is faster than LLVM's, or else LLVM's own."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Unpack

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError
from wavesched.files import check_writable, errors_in, write_whole
from wavesched.formats.llvm_ir.reader import explain_failure, load_module
from wavesched.formats.load import FileKind, expect
from wavesched.jobs.optimize.baseline import owners_baseline
from wavesched.jobs.optimize.finalists import FunctionResult
from wavesched.jobs.optimize.functions import ModuleContests
from wavesched.jobs.optimize.measure import MEASURED_CANDIDATES, RUN_SECONDS, Harness, measured
from wavesched.jobs.optimize.output import Build, Emit, Emitter
from wavesched.jobs.optimize.plan import llc_plan
from wavesched.jobs.optimize.summary import module_fields
from wavesched.jobs.solve import started
from wavesched.jobs.target import Target, check_keywords
from wavesched.lsr.orders import load_order
from wavesched.model.values import occupancy_budget
from wavesched.results.optimize import NOT_SELECTED, OptimizeResult
from wavesched.results.score import KernelScore
from wavesched.results.xcnt import Method
from wavesched.toolchain.llc import find_llc
from wavesched.transforms.contest import Context, Pipelines
from wavesched.transforms.restart import Restarter

FINISHING_RUNS = 5  # under a time limit, the time of this many plain compiles is kept for the gate


def optimize(
    source: str | Path,
    output: str | Path | None = None,
    *,
    function: str | None = None,
    effort: float = 1,
    time_limit: float | Deadline | None = None,
    pipelines: Pipelines = "keep",
    min_occupancy: int | None = None,
    emit: Emit = "asm",
    measure: str | None = None,
    measure_limit: float = RUN_SECONDS,
    lsr_order: str | None = None,
    xcnt: Method | Literal["off"] = "best",
    llc: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
    **target: Unpack[Target],
) -> OptimizeResult:
    """Compile each function of LLVM IR many ways, and keep its fastest that passes the gate.

    The result holds the assembly as well. With no `time_limit`, it is the same on every run.
    """
    check_keywords(target, Target)
    began, path, machine_file = time.monotonic(), Path(source), target.get("machine_file")
    expect(path, "expected LLVM IR, as a .ll or .bc file", FileKind.IR)
    module = load_module(path, target.get("cpu"), target.get("llvm_options") or ())
    machine = load_machine(module.target_id, machine_file)
    with errors_in("--min-occupancy"):
        occupancy_budget(machine, min_occupancy or 1)
    if output is not None:
        check_writable(Path(output), inputs=[path])
    plan = llc_plan(load_order(lsr_order) if lsr_order else None, xcnt)
    harness = None if measure is None else Harness.of(measure, measure_limit)
    compiler = find_llc(llc)
    emitter = Emitter.of(output, emit, compiler)

    with started(time_limit, effort, progress) as deadline:
        compile_began = time.monotonic()
        try:
            module, gate = owners_baseline(module, compiler, machine)
            emitter.content(Build(module, gate.assembly), gate)  # fail now, not after the search
        except ToolError as error:
            raise explain_failure(module, error) from None
        reserve = FINISHING_RUNS * (time.monotonic() - compile_began)

        context = Context(Restarter(compiler, module), deadline, pipelines, min_occupancy, effort)
        contests = ModuleContests(module, gate, context, plan, emitter, machine_file, progress)
        before = contests.score(Build(module, gate.assembly))
        with errors_in(path):
            kept = _kept_functions(before, function and gate.program.function(function).name)
        searching = deadline.within(max(deadline.left - reserve, deadline.left / 2))
        entrants = [name for name in before.functions if name not in kept]
        held = contests.run(entrants, searching, MEASURED_CANDIDATES if harness else 1)
        by_name = kept | {result.name: result for result in held}
        results = [by_name[name] for name in before.functions]

        place, timings = measured(contests, results, harness) if harness else (0, [])
        build = contests.build(results, place)
        content = emitter.content(build, gate)
    if output is not None:
        write_whole(Path(output), content)
    after = contests.score(build)
    fields = module_fields(
        results, place, before, after, pipelines, None if xcnt == "off" else xcnt
    )
    fields["warnings"][:0] = module.notes
    return OptimizeResult(
        file=str(path),
        cpu=machine.target_id,
        output=None if output is None else str(output),
        before=before,
        after=after,
        timings=timings,
        seconds=round(time.monotonic() - began, 2),
        cut_short=deadline.cut_short,
        assembly=build.assembly,
        baseline_assembly=gate.assembly,
        **fields,
    )


def _kept_functions(before: KernelScore, selected: str | None) -> dict[str, FunctionResult]:
    """Those that get no contest."""
    kept = {}
    for name, score in before.functions.items():
        if selected and name != selected:
            kept[name] = FunctionResult.kept(name, NOT_SELECTED)
        elif not selected and not score.runs:
            kept[name] = FunctionResult.kept(name, "it runs only on the way to a trap")
    return kept
