"""The contests of finished code that comes with the IR from which it was compiled.

The baseline is still the code of the user's own compiler, which may be another LLVM than ours.
What llc makes of the IR only adds candidates, and a function for which that fails does without.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from wavesched.checks.values import is_same_code
from wavesched.errors import InputError, ToolError
from wavesched.formats.asm.splice import places_of, spliced_into
from wavesched.formats.asm.transplant import transplanted
from wavesched.formats.llvm_ir.entities import Entities
from wavesched.formats.llvm_ir.reader import module_of
from wavesched.formats.llvm_ir.split import split_module
from wavesched.jobs.optimize.from_finished import FinishedContests
from wavesched.jobs.optimize.from_ir import affordable_hints
from wavesched.jobs.optimize.plan import Round, llc_plan
from wavesched.toolchain.embedded import LLVM_VERSION
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.module import Module
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.restart import Restarter

_RULES_OUT = {
    "user_sgpr_flat_scratch_init": '"amdgpu-no-flat-scratch-init"',
    "system_sgpr_workgroup_id_y": '"amdgpu-no-cluster-id-y"',
    "system_sgpr_workgroup_id_z": '"amdgpu-no-cluster-id-z"',
}


@dataclass(kw_only=True)
class ContestsWithIr(FinishedContests):
    """`plan` is for the functions that cannot use the IR."""

    ir: str
    llvm_options: Sequence[str] = ()
    _module: Module | ToolError = field(init=False)

    def __post_init__(self) -> None:
        try:
            cpu = self.gate.machine.target_id
            self._module = module_of(self.ir, Path("the IR"), cpu, self.llvm_options)
            self.context = replace(self.context, restarter=Restarter(find_llc(), self._module))
        except (InputError, ToolError) as error:
            self._module = ToolError(str(error))

    def contest_for(self, name: str) -> Contest:
        try:
            return self._contest_with_ir(name)
        except ToolError as error:
            if not self.plan:
                raise ToolError(f"its IR cannot be used: {error}") from None
            contest = super().contest_for(name)
            contest.remarks.warnings.append(f"its IR was not used: {error}")
            return contest

    def plan_for(self, contest: Contest) -> Sequence[Round]:
        return llc_plan(contest.machine) if contest.baseline.compiled_from else self.plan

    def joined(self, picks: Mapping[str, Candidate]) -> str:
        compiled = {name: one.assembly for name, one in picks.items() if one.last_compiled.parent}
        edited = super().joined({name: one for name, one in picks.items() if name not in compiled})
        return spliced_into(edited, compiled) if compiled else edited

    def _contest_with_ir(self, name: str) -> Contest:
        if name not in self._modules:
            raise ToolError("it is not a function of the IR")
        self._entered[name], gate = self._part_for(name)
        module = _with_inputs_of(gate.assembly, self._modules[name], name)
        hints = affordable_hints(module, self.context.effort)
        workload = self.workload_of(gate.program.function(name))
        contest = Contest(name, module, gate, hints, self.context, workload)
        contest.compiler.splice = transplanted
        start = contest.build(f"LLVM {LLVM_VERSION}", "ir", contest.baseline, module)
        if is_same_code(start.function, contest.baseline.function):
            faults = gate.object_faults(start.assembly)
        else:
            # Another LLVM may fuse other operations, and so round differently. Every candidate
            # from the IR would then fail the gate, after taking the search from the baseline.
            faults = contest.ruling(contest.mended(start)).faults
            contest.start = start
            contest.entries.append(start)
        if faults:
            raise ToolError(f"llc's plain code does not pass the gate: {faults[0]}")
        return contest

    @cached_property
    def _modules(self) -> Mapping[str, Module]:
        if isinstance(self._module, ToolError):
            raise self._module
        return split_module(self._module)


def _with_inputs_of(assembly: str, module: Module, name: str) -> Module:
    """The kernel, marked as doing without the SGPRs that its descriptor in `assembly` leaves out.

    IR from an earlier LLVM lacks the attributes that say so now, and llc would expect them.
    """
    place, entities = places_of(assembly).get(name), Entities(module.text)
    left_out = re.findall(r"\.amdhsa_(\w+) 0\n", assembly[place.code]) if place else []
    attributes = [_RULES_OUT[field] for field in left_out if field in _RULES_OUT]
    pieces = {entity: entity.text for entity in entities.all}
    for kernel in (one for one in entities.functions if one.symbol == name):
        if missing := [one for one in attributes if one not in entities.attributes(kernel)]:
            pieces[kernel] = kernel.with_attributes(" ".join(missing), dropped="")
    return replace(module, text="".join(pieces.values()))
