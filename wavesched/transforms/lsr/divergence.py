"""Finds the loops that LLVM 22 may compile wrongly: a scalar value leaves by a divergent exit.

Lanes that leave a loop in different iterations each need their own copy of such a value. LLVM
makes one in a VGPR, inside the loop. But once the peephole pass has removed the exit's phi,
`SIFoldOperands` folds that copy into its users after the loop, and all lanes read the SGPR's last
value (mended after 22, by LLVM PR 203256). Strength reduction decides which values leave a loop.
"""

import re

from wavesched.clock import Deadline
from wavesched.formats.llvm_ir.function import IrFunction
from wavesched.formats.llvm_ir.values import divergent_values
from wavesched.ir.loops import find_loops
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.module import Module

_DEFINITION = re.compile(r"(?m)^    (?:\S+ )?(%\d+):(\w+) = (.*)")
_BLOCK = re.compile(r"(?m)^  bb\.(\d+)\b.*:\n")
_REGISTER = re.compile(r"%\d+\b")
_MOVES = ("COPY", "REG_SEQUENCE", "INSERT_SUBREG", "EXTRACT_SUBREG", "V_MOV_B", "V_ACCVGPR_")


def may_exit_divergently(function: IrFunction) -> bool:
    """Whether lanes could leave some loop in different iterations. It errs towards yes."""
    divergent = divergent_values(function) if function.cycles else set()
    for loop in function.cycles:
        forks = {
            b for b in loop.blocks if divergent.intersection(function.blocks[b].terminator.operands)
        }
        exiting = {b for b in loop.blocks if not loop.blocks.issuperset(function.graph[b])}
        if not loop.is_reducible or forks & exiting:
            return True
        # A uniform exit is divergent too, if only some lanes come by it.
        if forks and not all(
            function.dominates(b, latch) for b in exiting for latch in loop.latches
        ):
            return True
    return False


def scalar_leaves_divergent_loop(module: Module, deadline: Deadline) -> bool:
    """Whether the module, as LLVM selects its instructions, is open to that fault."""
    mir = compile_embedded(module, "-stop-after=amdgpu-isel", seconds=deadline).text
    bodies = (document.partition("\nbody:")[2] for document in mir.split("\n...\n"))
    return any(_is_exposed(body) for body in bodies if "SI_LOOP" in body)


def _is_exposed(body: str) -> bool:
    """Whether a phi in this MIR carries a copy of a loop's scalar out by a divergent exit."""
    _, *pieces = _BLOCK.split(body)
    index = {number: position for position, number in enumerate(pieces[::2])}
    blocks = pieces[1::2]
    successors = ("".join(re.findall(r"(?m)^    successors: .*", block)) for block in blocks)
    tree = find_loops([[index[n] for n in re.findall(r"%bb\.(\d+)", s)] for s in successors])
    definitions = {
        name: (position, register_class, text)
        for position, block in enumerate(blocks)
        for name, register_class, text in _DEFINITION.findall(block)
    }

    def holds_scalar(name: str, inside: frozenset[int]) -> bool:
        pending, seen = [name], set()
        while pending:
            if (name := pending.pop()) in seen or name not in definitions:
                continue
            seen.add(name)
            position, register_class, text = definitions[name]
            if position not in inside or register_class == "vreg_1":  # Lane masks are merged.
                continue
            is_phi = text.startswith("PHI")
            if text.startswith(_MOVES) or (is_phi and len(set(_REGISTER.findall(text))) == 1):
                pending += _REGISTER.findall(text)
            elif register_class.startswith("s") and _REGISTER.search(text):
                return True
        return False

    vector_phis = [
        (position, _REGISTER.findall(text))
        for position, register_class, text in definitions.values()
        if text.startswith("PHI") and register_class[0] != "s" and register_class != "vreg_1"
    ]
    return any(
        holds_scalar(source, loop.all_blocks)
        for loop in tree.root.nest()
        if loop.depth and any("SI_LOOP" in blocks[position] for position in loop.blocks)
        for position, sources in vector_phis
        if position not in loop.all_blocks
        for source in sources
    )
