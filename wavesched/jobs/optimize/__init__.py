"""`optimize`: code that is faster than the baseline, or else the baseline itself."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError
from wavesched.files import check_writable, errors_in, write_whole
from wavesched.formats.llvm_ir.reader import explain_failure, load_module
from wavesched.formats.load import FileKind, expect
from wavesched.jobs.optimize.baseline import owners_baseline
from wavesched.jobs.optimize.from_both import ContestsWithIr
from wavesched.jobs.optimize.from_finished import FinishedContests
from wavesched.jobs.optimize.from_ir import IrContests
from wavesched.jobs.optimize.functions import Build
from wavesched.jobs.optimize.measure import RUN_SECONDS, Harness
from wavesched.jobs.optimize.outcome import outcome_of
from wavesched.jobs.optimize.output import Emit, Emitter
from wavesched.jobs.optimize.plan import finished_plan, llc_plan
from wavesched.jobs.solve import started
from wavesched.jobs.target import Target, check_keywords
from wavesched.lsr.orders import load_order
from wavesched.model.throughput.launch import Launch
from wavesched.model.values import occupancy_budget
from wavesched.results.optimize import OptimizeResult
from wavesched.results.xcnt import Method
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.llc import find_llc
from wavesched.transforms.contest import Context, Pipelines
from wavesched.transforms.restart import Restarter
from wavesched.verify.gate import Gate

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
    compiler = find_llc(llc)
    emitter = Emitter.of(output, emit, compiler)
    harness = None if measure is None else Harness.of(measure, measure_limit, emitter.suffix)

    with started(time_limit, effort, progress) as deadline:
        compile_began = time.monotonic()
        try:
            module, gate = owners_baseline(module, compiler, machine)
            emitter.content(module, Build(gate.assembly), gate)  # fail now, not after the search
        except ToolError as error:
            raise explain_failure(module, error) from None
        reserve = FINISHING_RUNS * (time.monotonic() - compile_began)

        context = Context(Restarter(compiler, module), deadline, pipelines, min_occupancy, effort)
        contests = IrContests(
            gate=gate,
            context=context,
            plan=plan,
            progress=progress,
            module=module,
            emitter=emitter,
            machine_file=machine_file,
        )
        with errors_in(path):
            outcome = outcome_of(
                contests, function, harness, None if xcnt == "off" else xcnt, reserve
            )
    if output is not None:
        write_whole(Path(output), outcome.content)
    result = outcome.result
    result.file, result.output = str(path), None if output is None else str(output)
    result.warnings[:0] = module.notes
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
