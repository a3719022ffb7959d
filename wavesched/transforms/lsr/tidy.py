"""Edits around a rewrite: dropping what it left unused, and keeping LLVM from undoing it."""

import re
from collections.abc import Container, Mapping

from wavesched.formats.llvm_ir.function import (
    SCALAR,
    IrFunction,
    IrInstruction,
    read_functions,
    with_functions,
)
from wavesched.ir.graphs import reachable
from wavesched.transforms.lsr.expand import PREFIX

_HIDDEN = f"{PREFIX}hidden."
_PHI = re.compile(rf"phi ({SCALAR}) \[")
_INCREMENT = re.compile(r"(?:add|getelementptr) (?:(?:nuw|nsw|nusw|inbounds) )*(.*?)(?:, !.*)?")
_PURE = re.compile(
    r"phi|add|sub|mul|shl|[al]shr|[us](div|rem)|and|or|xor|trunc|[sz]ext|ptrtoint|getelementptr"
    r"|icmp|select|freeze"
)


def replace_everywhere(function: IrFunction, new_names: Mapping[str, str]) -> None:
    for instruction in function.instructions():
        if not new_names.keys().isdisjoint(instruction.operands):
            instruction.substitute(lambda name: new_names.get(name, name))


def merge_equal_phis(function: IrFunction) -> None:
    """Let each new phi stand in for an old one with the same start and step.

    The new one has no wrap flags, so it is the old one or a refinement of it.
    """

    def recurrence(phi: IrInstruction, entry: str, latch: str) -> tuple[str, str] | None:
        increment = function.definitions.get(phi.incoming[latch])
        if not increment or not (added := _INCREMENT.fullmatch(increment.body)):
            return None
        own = re.sub(rf"{re.escape(phi.name or '')}(?![\w.])", "self", added[1])
        return phi.incoming[entry], own

    for loop in function.loops.values():
        if loop.is_simple:
            phis = [phi for phi in function.blocks[loop.header].phis if _PHI.match(phi.body)]
            keys = {phi.name or "": recurrence(phi, *loop.entries, *loop.latches) for phi in phis}
            new = {key: name for name, key in keys.items() if key and name.startswith(PREFIX)}
            merged = {old: new[key] for old, key in keys.items() if key in new and new[key] != old}
            if merged:
                replace_everywhere(function, merged)


def remove_dead_code(function: IrFunction) -> None:
    """Remove arithmetic that nothing needs, cycles through phis included."""
    records = {i for i in function.instructions() if i.opcode.startswith("#dbg")}
    needed = {i for i in function.instructions() if not _PURE.fullmatch(i.opcode)} - records
    live = reachable(needed, lambda i: filter(None, map(function.definitions.get, i.operands)))
    dead = {name: i for name, i in function.definitions.items() if i not in live}
    for instruction in dead.values():
        function.remove(instruction)
    for record in records:
        record.substitute(lambda name: "poison" if name in dead else name)


def hide_recurrences(text: str, headers: Container[str]) -> str:
    """Pass these loops' phis through opaque calls, so that LLVM finds nothing to reduce in them."""
    functions = read_functions(text)
    for function in functions:
        for loop in (loop for loop in function.loops.values() if loop.header in headers):
            for phi in function.blocks[loop.header].phis:
                if not (scalar := _PHI.match(phi.body)):
                    continue
                for latch in loop.latches:
                    name, value = f"{_HIDDEN}{len(function.definitions)}", phi.incoming[latch]
                    call = f'{name} = call {scalar[1]} asm "", "=v,0"({scalar[1]} {value})'
                    function.insert(call, function.blocks[latch].terminator)
                    phi.set_incoming(latch, name)
    return with_functions(text, functions)


def reveal_recurrences(text: str) -> str:
    """Undo `hide_recurrences`."""
    functions = read_functions(text)
    for function in functions:
        calls = [i for i in function.instructions() if i.opcode == "call" and _is_hidden(i)]
        values = {}
        for call in calls:
            argument = re.search(rf'"=v,0"\((?:{SCALAR}) (.*)\)', call.text)
            assert argument and call.name
            values[call.name] = argument[1]
            function.remove(call)
        replace_everywhere(function, values)
    return with_functions(text, functions)


def _is_hidden(instruction: IrInstruction) -> bool:
    return (instruction.name or "").startswith(_HIDDEN)
