"""What the rewrites share: new names, copies of arithmetic, and the shape of a masked load."""

import re
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

from wavesched.formats.llvm_ir.function import IrBlock, IrFunction, IrInstruction
from wavesched.ir.graphs import reachable

_PREFIX = "%tmp."  # `names.named` leaves no value with such a name
# These cannot trap, and give the same result each time. `freeze` does not, and floating-point
# arithmetic is left out because its place decides what LLVM fuses it with.
_SPECULATABLE = re.compile(
    r"(?:add|sub|mul|shl|[al]shr|and|or|xor|trunc|[sz]ext|fpext|bitcast|ptrtoint|inttoptr"
    r"|addrspacecast|getelementptr|icmp|select|(?:extract|insert)element|shufflevector) "
    r"|[us](?:div|rem) (?:exact )?i\d+ \S+, [1-9]"
    r"|(?:tail )?call [^@]*@llvm\.(?:[us]m(?:in|ax)|s(?:add|sub)\.sat|amdgcn\.make\.buffer\.rsrc)\."
)
_GLOBAL_LOAD = re.compile(r"load (?!volatile|atomic)(.+?), ptr addrspace\([147]\) %")
# The last operand is the cache policy. Only the default and "non-temporal" are plain loads.
_BUFFER_LOAD = re.compile(
    r"(?:tail )?call [^@]*?(<\d+ x \w+>|\w+) @llvm\.amdgcn\.raw(?:\.ptr)?\.buffer\.load"
    r"\.\w+\(.*, i32 [02]\)"
)
_PHI = re.compile(r"phi (?:(?:nnan|ninf|nsz|arcp|contract|afn|reassoc|fast) )*(.+?) \[ ")
_BRANCH = re.compile(r"br i1 (%[\w.]+), label (%[\w.]+), label (%[\w.]+)")


class Names:
    """Names for new values and blocks of one function."""

    def __init__(self, function: IrFunction) -> None:
        taken = (name for name in (*function.definitions, *function.blocks) if _PREFIX in name)
        last = max((int(name.removeprefix(_PREFIX)) for name in taken), default=0)
        self._numbers = count(last + 1)

    def fresh(self) -> str:
        return f"{_PREFIX}{next(self._numbers)}"


class Branch(NamedTuple):
    condition: str
    if_true: str
    if_false: str


class Triangle(NamedTuple):
    """An `if` without an `else`, whose body is one block."""

    fork: IrBlock
    body: IrBlock
    join: IrBlock
    condition: str
    runs_if: bool


def blocks_in_loops(function: IrFunction) -> set[str]:
    return {label for loop in function.cycles for label in loop.blocks}


def branch_of(block: IrBlock) -> Branch | None:
    """Its terminator, if that chooses between two blocks."""
    found = _BRANCH.match(block.terminator.text)
    return Branch(*found.groups()) if found and found[2] != found[3] else None


def triangle_around(body: IrBlock, function: IrFunction) -> Triangle | None:
    graph = function.graph
    if graph.in_degree(body.label) != 1 or graph.out_degree(body.label) != 1:
        return None
    (fork,), (join,) = graph.predecessors(body.label), graph.successors(body.label)
    branch = branch_of(function.blocks[fork])
    if not branch or set(graph.predecessors(join)) != {fork, body.label}:
        return None
    blocks, runs_if = function.blocks, branch.if_true == body.label
    return Triangle(blocks[fork], body, blocks[join], branch.condition, runs_if)


def loaded_type(instruction: IrInstruction) -> str | None:
    """The type that it yields, if it is a plain load from global memory."""
    found = _GLOBAL_LOAD.match(instruction.body) or _BUFFER_LOAD.match(instruction.body)
    return found[1] if found else None


def is_speculatable(instruction: IrInstruction) -> bool:
    return bool(_SPECULATABLE.match(instruction.body))


def is_record(instruction: IrInstruction) -> bool:
    """Whether it is debug information, which must not sway a rewrite."""
    return instruction.opcode.startswith("#dbg")


def users_in(function: IrFunction) -> dict[str, list[IrInstruction]]:
    users: dict[str, list[IrInstruction]] = {name: [] for name in function.definitions}
    for instruction in function.instructions():
        for operand in () if is_record(instruction) else dict.fromkeys(instruction.operands):
            users.get(operand, []).append(instruction)
    return users


def slice_of(
    values: Iterable[str], function: IrFunction, is_wanted: Callable[[IrInstruction], bool]
) -> set[IrInstruction]:
    """The wanted instructions that compute these values, directly or through one another."""

    def sources(names: Iterable[str]) -> list[IrInstruction]:
        return [one for name in names if (one := function.definitions.get(name)) and is_wanted(one)]

    return set(reachable(sources(values), lambda one: sources(one.operands)))


def select(condition: str, holds: bool, like: IrInstruction, chosen: str, otherwise: str) -> str:
    """An instruction that gives `chosen` if `condition == holds`, with the type of a phi."""
    typed = _PHI.match(like.body)
    assert typed
    if_true, if_false = (chosen, otherwise) if holds else (otherwise, chosen)
    return f"select i1 {condition}, {typed[1]} {if_true}, {typed[1]} {if_false}"


def renamed(instruction: IrInstruction, name: str, values: dict[str, str]) -> str:
    """The text of a copy that is called `name`, and reads `values` in place of their keys."""
    # It may run where the original did not, and there its result may be undefined.
    body = re.sub(r", !noundef !\d+|(?<= )noundef ", "", instruction.body)
    copy = IrInstruction(f"{name} = {body}", instruction.block)
    copy.substitute(lambda operand: values.get(operand, operand))
    return copy.text
