"""`optimize`: code that is faster than the baseline, or else the baseline itself."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

from wavesched.checks.gate import Gate
from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError as ToolError
from wavesched.files import check_writable, errors_in, write_whole
from wavesched.formats.llvm_ir.reader import explain_failure as explain_failure
from wavesched.formats.llvm_ir.reader import load_module as load_module
from wavesched.formats.load import FileKind, expect
from wavesched.jobs.optimize.baseline import owners_baseline as owners_baseline
from wavesched.jobs.optimize.from_both import ContestsWithIr
from wavesched.jobs.optimize.from_finished import FinishedContests
from wavesched.jobs.optimize.from_ir import IrContests as IrContests
from wavesched.jobs.optimize.functions import Build as Build
from wavesched.jobs.optimize.measure import RUN_SECONDS, Harness
from wavesched.jobs.optimize.outcome import outcome_of
from wavesched.jobs.optimize.output import Emit
from wavesched.jobs.optimize.output import Emitter as Emitter
from wavesched.jobs.optimize.plan import finished_plan
from wavesched.jobs.optimize.plan import llc_plan as llc_plan
from wavesched.jobs.optimize.routes import FinishedRoute, IrRoute, Request
from wavesched.jobs.solve import started
from wavesched.jobs.target import Target, check_keywords
from wavesched.lsr.orders import load_order as load_order
from wavesched.model.throughput.launch import Launch
from wavesched.model.values import occupancy_budget
from wavesched.names import symbol_for
from wavesched.results.optimize import OptimizeResult
from wavesched.results.xcnt import Method
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.llc import find_llc as find_llc
from wavesched.transforms.contest import Context, Pipelines
from wavesched.transforms.restart import Restarter as Restarter

_INPUTS = FileKind.IR, FileKind.ASSEMBLY, FileKind.OBJECT


def optimize(
    source: str | Path,
    output: str | Path | None = None,
    *,
    function: str | None = None,
    effort: float = 1,
    time_limit: float | Deadline | None = None,
    waves: int | None = None,
    workgroup_size: int | None = None,
    lds_bytes: int | None = None,
    barrier_lag: int | None = None,
    trace: str | Path | None = None,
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
    """Make other versions of each function, and keep the fastest that passes the gate.

    `source` is LLVM IR, assembly or a code object. The result holds the assembly as well. With no
    `time_limit`, it is the same on every run.
    """
    check_keywords(target, Target)
    began, path = time.monotonic(), Path(source)
    written, traced = (None if one is None else Path(one) for one in (output, trace))
    kind = expect(path, "expected LLVM IR, assembly or a code object", *_INPUTS)
    request = Request(path, written, target, emit, lsr_order, xcnt, llc, traced, progress)
    route = IrRoute(request) if kind is FileKind.IR else FinishedRoute(request, pipelines)
    with errors_in("--min-occupancy"):
        occupancy_budget(route.machine, min_occupancy or 1)
    if written:
        check_writable(written, inputs=[path, *filter(None, [traced])])
    harness = None if measure is None else Harness.of(measure, measure_limit, route.suffix)
    launch = Launch(waves, workgroup_size, lds_bytes, barrier_lag)

    with started(time_limit, effort, progress) as deadline:
        contests = route.contests(Context(None, deadline, pipelines, min_occupancy, effort, launch))
        if function is not None:
            with errors_in(path):
                program = contests.gate.program
                function = program.function(symbol_for(function, program.by_name)).name
        outcome = outcome_of(contests, function, harness, None if xcnt == "off" else xcnt)
    if written:
        write_whole(written, outcome.content)
    result = outcome.result
    result.file, result.output = str(path), None if output is None else str(output)
    result.warnings += route.warnings(result)
    result.seconds = round(time.monotonic() - began, 2)
    return result


def optimize_assembly(
    text: str,
    cpu: str,
    *,
    ir: str | None = None,
    llvm_options: Sequence[str] = (),
    launch: Launch | None = None,
    function: str | None = None,
    effort: float = 1,
    time_limit: float | Deadline | None = None,
    machine_file: Path | None = None,
    assemble: Callable[[str, str], bytes] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> OptimizeResult:
    """Optimize assembly as a compiler prints it, in memory. The result holds the new text.

    With the `ir` that it was compiled from under `llvm_options`, llc adds further candidates.
    `assemble` turns text and a target id into an object. By default an installed LLVM does.
    """
    began, machine = time.monotonic(), load_machine(cpu, machine_file)
    gate = Gate(text, machine, assemble or find_assembler().assemble)
    with started(time_limit, effort, progress) as deadline:
        context = Context(None, deadline, effort=effort, launch=launch or Launch())
        plan = finished_plan(machine)
        kind = partial(ContestsWithIr, ir=ir, llvm_options=llvm_options) if ir else FinishedContests
        contests = kind(gate=gate, context=context, plan=plan, progress=progress)
        result = outcome_of(contests, function).result
    result.seconds = round(time.monotonic() - began, 2)
    return result
