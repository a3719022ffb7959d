"""The contests of a module that comes as LLVM IR. Each function is compiled by itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wavesched.checks.gate import Gate
from wavesched.checks.values import is_same_code
from wavesched.configs.machine import load_machine
from wavesched.errors import ToolError
from wavesched.formats.asm.splice import spliced
from wavesched.formats.llvm_ir.split import split_module
from wavesched.jobs.optimize.baseline import gate_for
from wavesched.jobs.optimize.functions import Build, ModuleContests
from wavesched.jobs.optimize.output import Emitter
from wavesched.llvm.stand_ins import is_too_slow_for_llvm
from wavesched.llvm.strategies import hints_of
from wavesched.model.groups.hints import Hints
from wavesched.toolchain.module import Module
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest


@dataclass(kw_only=True)
class IrContests(ModuleContests):
    """`gate` holds the owner's build of `module`."""

    baseline = "llvm"
    module: Module
    emitter: Emitter
    machine_file: Path | None = None
    _parts: dict[str, Module] = field(init=False)

    def __post_init__(self) -> None:
        is_alone = len(self.gate.program.functions) == 1
        self._parts = {} if is_alone else split_module(self.module)

    def contest_for(self, name: str) -> Contest:
        part, gate = self._part_for(name) if self._parts else (self.module, self.gate)
        hints = affordable_hints(part, self.context.effort)
        workload = self.workload_of(gate.program.function(name))
        contest = Contest(name, part, gate, hints, self.context, workload)
        contest.objection = lambda candidate: self.emitter.objection(
            part, Build(candidate.assembly, {name: candidate}), gate
        )
        return contest

    def joined(self, picks: Mapping[str, Candidate]) -> str:
        return spliced(self.gate.assembly, {name: one.assembly for name, one in picks.items()})

    def content(self, build: Build) -> str | bytes:
        return self.emitter.content(self.module, build, self.gate)

    def _part_for(self, name: str) -> tuple[Module, Gate]:
        if name not in self._parts:
            raise ToolError("it is not a function of the IR")
        part = self._parts[name]
        machine = load_machine(part.target_id, self.machine_file)
        gate, _ = gate_for(self.emitter.llc.compile(part), machine, self.gate.assemble)
        for function in self.gate.program.with_callees(name):
            alone = gate.program.by_name.get(function.name)
            if alone is None or not is_same_code(function, alone):
                raise ToolError("LLVM compiles it differently apart from the other functions")
        return part, gate


def affordable_hints(module: Module, effort: float) -> Hints:
    """Raises a `ToolError` if they would make each of a contest's compiles too slow."""
    hints = hints_of(module)
    if any(is_too_slow_for_llvm(request.pipelines, effort) for _, request in hints.requests()):
        raise ToolError("LLVM is too slow on its group pipelines; a larger --effort tries anyway")
    return hints
