"""Takes `readfirstlane` out of loops, so that LLVM can hoist all that is computed from it.

Kernels use it to tell LLVM that a value, such as the number of the wave, is the same in all lanes.
Its result depends on which lanes are active, so LLVM never moves it. But it depends on nothing
else, and so it may move to any place that has its operand and the same active lanes.

A block has the same lanes as its immediate dominator if every lane that leaves the dominator comes
to it, or if no branch between the two can send lanes different ways. Both hold only if lanes go
round each loop together, so a function in which they may not is left alone.
"""

import re
from functools import cached_property

import networkx as nx

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction
from wavesched.formats.llvm_ir.values import branch_operands_between, divergent_values
from wavesched.transforms.ir.editing import renamed
from wavesched.transforms.lsr.divergence import may_exit_divergently
from wavesched.transforms.lsr.tidy import replace_everywhere

_READ = re.compile(r"@llvm\.amdgcn\.readfirstlane\.\w+\([^%]*(%[\w.]+)\)")
# Ways to change or name the active lanes that the branches do not show.
_HIDDEN_CONTROL = re.compile(
    r"@llvm\.amdgcn\.(kill|wqm|softwqm|wwm|strict|set\.inactive|init\.)|convergencectrl"
    r"|\basm\b.*(?i:exec|cmpx)|@llvm\.write_register"
)
_END = "end"


def hoist_lane_reads(function: IrFunction) -> bool:
    """Hoist and merge the calls, if one can leave a loop. Returns whether anything changed."""
    calls = {one: found for one in function.instructions() if (found := _READ.search(one.text))}
    if not calls or may_exit_divergently(function):
        return False
    if any(len(loop.latches) > 1 for loop in function.cycles):
        return False
    if any(_HIDDEN_CONTROL.search(one.text) for one in function.instructions()):
        return False
    lanes = _Lanes(function)
    homes = {call: lanes.highest_place(call, found[1]) for call, found in calls.items()}
    if all(
        lanes.loops_of(home) == lanes.loops_of(call.block.label) for call, home in homes.items()
    ):
        return False

    kept: dict[tuple[str, str], str] = {}
    merged: dict[str, str] = {}
    # A call that is at home already may have users there, so it is the one to keep.
    for call in sorted(calls, key=lambda call: homes[call] != call.block.label):
        assert call.name
        first = kept.setdefault((homes[call], calls[call][0]), call.name)
        if first != call.name:
            function.remove(call)
            merged[call.name] = first
        elif homes[call] != call.block.label:
            function.remove(call)
            function.insert(renamed(call, call.name, {}), function.blocks[homes[call]].terminator)
    replace_everywhere(function, merged)
    return True


class _Lanes:
    def __init__(self, function: IrFunction) -> None:
        self._function = function
        self._divergent = divergent_values(function)

    def loops_of(self, label: str) -> set[str]:
        return {loop.header for loop in self._function.cycles if label in loop.blocks}

    def highest_place(self, call: IrInstruction, operand: str) -> str:
        """The highest block with the call's lanes and its operand that is in no further loop."""
        function = self._function
        definition = function.definitions.get(operand)
        best = label = call.block.label
        while label in function.dominator and not (definition and definition.block.label == label):
            if not self._has_lanes_of_dominator(label):
                break
            label = function.dominator[label]
            if self.loops_of(label) <= self.loops_of(best):
                best = label
        return best

    def _has_lanes_of_dominator(self, label: str) -> bool:
        later = self._function.dominator[label]
        while later != label and self._post_dominator.get(later, _END) != _END:
            later = self._post_dominator[later]
        if later == label:
            return True
        return self._divergent.isdisjoint(branch_operands_between(label, self._function))

    @cached_property
    def _post_dominator(self) -> dict[str, str]:
        graph = self._function.graph
        backward = graph.reverse()
        backward.add_node(_END)
        backward.add_edges_from((_END, label) for label in graph if not graph[label])
        return dict(nx.immediate_dominators(backward, _END))
