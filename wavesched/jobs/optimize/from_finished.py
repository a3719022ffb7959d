"""The contests of a module that comes as finished code. No compiler takes part."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from wavesched.checks.gate import Gate
from wavesched.checks.values import is_same_code
from wavesched.errors import InputError, ToolError
from wavesched.formats.asm.parts import Edit, Part, Parts
from wavesched.jobs.optimize.functions import Build, ModuleContests
from wavesched.model.groups.hints import Hints
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest


@dataclass(kw_only=True)
class FinishedContests(ModuleContests):
    """`gate` holds exactly what the user ships."""

    baseline = "input"
    packaged: Callable[[str], str | bytes] = lambda assembly: assembly  # as the output's content
    fixed: Mapping[str, str] = field(default_factory=dict)  # why a function must not be edited
    _entered: dict[str, Part] = field(default_factory=dict, init=False)

    def contest_for(self, name: str) -> Contest:
        if not self.plan:
            cpu = self.gate.machine.cpu
            raise ToolError(f"rescheduling finished code does not cover {cpu}; optimize its IR")
        if name in self.fixed:
            raise ToolError(self.fixed[name])
        self._entered[name], gate = self._part_for(name)
        workload = self.workload_of(gate.program.function(name))
        return Contest(name, None, gate, Hints(), self.context, workload)

    def joined(self, picks: Mapping[str, Candidate]) -> str:
        edits = [
            Edit(self._entered[name], pick.lineage[0].function, pick.assembly, pick.function)
            for name, pick in picks.items()
        ]
        return self._parts.joined(edits)

    def content(self, build: Build) -> str | bytes:
        return self.packaged(build.assembly)

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self.gate.assembly)

    def _part_for(self, name: str) -> tuple[Part, Gate]:
        """The function and its callees alone, if they mean the same apart from the others."""
        needed = self.gate.program.with_callees(name)
        if len(needed) < len(self.gate.program.functions):
            part = self._parts.with_only([function.name for function in needed])
            gate = Gate(part.text, self.gate.machine, self.gate.assemble)
            try:
                gate.assemble(part.text, gate.machine.target_id)
                pairs = [(one, gate.program.function(one.name)) for one in needed]
            except (InputError, ToolError):
                return self._parts.whole, self.gate
            if all(is_same_code(a, b) and a.descriptor == b.descriptor for a, b in pairs):
                return part, gate
        return self._parts.whole, self.gate
