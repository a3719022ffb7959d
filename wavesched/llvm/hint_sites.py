"""Puts group barriers into IR, so that they land at the end of one scheduling region."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Op, nodes_in
from wavesched.ir.region import Group
from wavesched.model.groups.barriers import barriers_in
from wavesched.model.groups.hints import landmarks
from wavesched.model.regions.function import FunctionRegions
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.hint_calls import hint_calls
from wavesched.toolchain.module import Module

_ENDS_REGION = re.compile(
    r"\s*(br|ret|switch|unreachable)\b|[^;]*\bcall\b[^;@]*"
    r"@llvm\.amdgcn\.(s\.setprio\(|sched\.barrier\(\s*i32 (?:[a-z]+ )*0\))"
)
_DOES_WORK = re.compile(r"[^;]*\b(load|store|call)\b")


@dataclass(frozen=True)
class HintSite:
    """Lines of IR, counted from 0."""

    before: int  # the new barriers go above this one
    replaces: frozenset[int]  # the region's own hints

    def filled_with(self, module: Module, groups: Sequence[Group]) -> Module:
        lines = module.text.split("\n")
        for line in self.replaces:
            lines[line] = ""
        lines[self.before : self.before] = map(barrier_call, groups)
        return replace(module, text="\n".join(lines))


def barrier_call(group: Group) -> str:
    arguments = f"i32 {group.mask}, i32 {group.size}, i32 {group.sync}"
    return f"call void @llvm.amdgcn.sched.group.barrier({arguments})"


def site_of(
    module: Module, machine: Machine, function_name: str, ops: Sequence[Op], deadline: Deadline
) -> HintSite | None:
    """Compiles a copy with an empty group on each likely line, to see which reach the region."""
    lines = module.text.split("\n")
    own = {call.line for call in hint_calls(module.text) if call.name != "sched_barrier"}
    has_work = False
    for index, line in enumerate(lines):
        probe = barrier_call(Group(mask=0, size=0, sync=index))
        if index in own:
            lines[index] = probe
        elif _ENDS_REGION.match(line):
            lines[index], has_work = f"{probe}\n" * has_work + line, False
        else:
            has_work = has_work or (line[:1].isspace() and bool(_DOES_WORK.match(line)))
    probed = replace(module, text="\n".join(lines))
    mir = compile_embedded(probed, "-stop-before=machine-scheduler", seconds=deadline).text
    (function,) = (one for one in read_mir(mir) if one.name == function_name)
    regions = FunctionRegions(function, machine)
    wanted = landmarks(nodes_in(ops))
    for run in map(regions.ops_in, sorted(regions.spans, key=lambda span: -span.depth)):
        probes = {group.sync for group in barriers_in(run)}
        if probes and landmarks(nodes_in(run)) == wanted:
            return HintSite(max(probes), frozenset(probes & own))
    return None
