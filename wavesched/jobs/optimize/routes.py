"""The two ways into `optimize`. Each reads its kind of file, and sets up the module's contests."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Literal

from wavesched.checks.gate import Gate, hazards_in
from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError, ToolError
from wavesched.files import errors_in
from wavesched.formats.llvm_ir.reader import explain_failure, load_module
from wavesched.jobs.analyze.inputs import Loaded, load_trace
from wavesched.jobs.optimize.baseline import owners_baseline
from wavesched.jobs.optimize.finished_file import FinishedFile
from wavesched.jobs.optimize.from_finished import FinishedContests
from wavesched.jobs.optimize.from_ir import IrContests
from wavesched.jobs.optimize.functions import Build, ModuleContests
from wavesched.jobs.optimize.output import Emit, Emitter
from wavesched.jobs.optimize.plan import finished_plan, llc_plan
from wavesched.jobs.target import Target
from wavesched.lsr.orders import load_order
from wavesched.results.optimize import OptimizeResult
from wavesched.results.xcnt import Method
from wavesched.toolchain.assembler import Assembler, find_assembler
from wavesched.toolchain.llc import find_llc
from wavesched.transforms.contest import Context, Pipelines
from wavesched.transforms.restart import Restarter

FINISHING_RUNS = 5  # under a time limit, the time of this many plain compiles is kept for the gate


@dataclass(frozen=True)
class Request:
    """The files and tools of one run of `optimize`."""

    path: Path
    output: Path | None
    target: Target
    emit: Emit
    lsr_order: str | None
    xcnt: Method | Literal["off"]
    llc: Path | None
    trace: Path | None
    progress: Callable[[str], None]

    def machine(self, target_id: str) -> Machine:
        return load_machine(target_id, self.target.get("machine_file"))

    def traces(self, machine: Machine) -> Loaded | None:
        target: Target = {**self.target, "cpu": machine.target_id}
        return None if self.trace is None else load_trace(self.trace, target)


class IrRoute:
    def __init__(self, request: Request) -> None:
        self.request, target = request, request.target
        self.module = load_module(request.path, target.get("cpu"), target.get("llvm_options") or ())
        self.machine = request.machine(self.module.target_id)
        order = load_order(request.lsr_order) if request.lsr_order else None
        self.plan = llc_plan(self.machine, order, request.xcnt, as_mir=request.emit == "mir")
        self.emitter = Emitter.of(request.output, request.emit, find_llc(request.llc))
        self.suffix = self.emitter.suffix

    def contests(self, context: Context) -> ModuleContests:
        request, emitter, traces = self.request, self.emitter, self.request.traces(self.machine)
        began = time.monotonic()
        try:
            module, gate = owners_baseline(self.module, emitter.llc, self.machine)
            emitter.content(module, Build(gate.assembly), gate)  # fail now, not after the search
        except ToolError as error:
            raise explain_failure(self.module, error) from None
        return IrContests(
            gate=gate,
            context=replace(context, restarter=Restarter(emitter.llc, module)),
            plan=self.plan,
            progress=request.progress,
            source=request.path,
            traces=traces,
            reserve=FINISHING_RUNS * (time.monotonic() - began),
            notes=list(module.notes),
            module=module,
            emitter=emitter,
            machine_file=request.target.get("machine_file"),
        )

    def warnings(self, result: OptimizeResult) -> list[str]:
        return []


class FinishedRoute:
    def __init__(self, request: Request, pipelines: Pipelines) -> None:
        needs_ir = {
            "--emit mir": request.emit == "mir",
            "--llvm-option": request.target.get("llvm_options"),
            "--lsr-order": request.lsr_order,
            "--pipelines enforce": pipelines == "enforce",
        }
        for option in filter(needs_ir.get, needs_ir):
            raise InputError(f"{request.path}: {option} needs LLVM IR, and this is finished code")
        self.request = request
        self.file = file = FinishedFile.read(request.path, request.target.get("cpu"))
        self.machine = request.machine(file.target_id)
        named = request.output or request.path
        self.suffix = ".hsaco" if request.emit == "hsaco" else named.suffix or ".s"
        self.gate = Gate(file.assembly, self.machine, self._assemble)

    def contests(self, context: Context) -> ModuleContests:
        request, file, plan = self.request, self.file, finished_plan(self.machine)
        as_object = request.emit == "hsaco"
        packaged = partial(file.content, output=request.output or request.path, as_object=as_object)
        packaged(file.assembly)  # fail now, not after the search
        if plan and self.gate.program.by_name.keys() - file.fixed.keys():
            with errors_in(request.path):
                self._assemble(file.assembly, file.target_id)  # every candidate must assemble too
        return FinishedContests(
            gate=self.gate,
            context=context,
            plan=plan,
            progress=request.progress,
            source=request.path,
            traces=request.traces(self.machine),
            packaged=packaged,
            fixed=file.fixed,
        )

    def warnings(self, result: OptimizeResult) -> list[str]:
        """A changed function has passed the gate. The others stay as they came."""
        hazards = (
            f"{outcome.name} has a hazard, which `wavesched hazards -o` can pad: {hazard}"
            for outcome in result.functions
            if not outcome.steps and not outcome.kept_because
            for hazard in hazards_in(self.gate.program, outcome.name, self.machine)
        )
        return [*islice(hazards, 1), *self.file.warnings(result.assembly)]

    @cached_property
    def _assembler(self) -> Assembler:
        """It is not needed for code that stays as it is."""
        return find_assembler(find_llc(self.request.llc) if self.request.llc else None)

    def _assemble(self, assembly: str, target_id: str) -> bytes:
        return self._assembler.assemble(assembly, target_id)
