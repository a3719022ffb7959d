"""The owner's build, made safe to write."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from wavesched.checks.gate import Gate
from wavesched.checks.hazards import check_program
from wavesched.configs.machine import Machine
from wavesched.errors import InputError, ToolError
from wavesched.formats.llvm_ir.owner import owners_build
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.transforms.padding import pad_assembly


def owners_baseline(module: Module, llc: Llc, machine: Machine) -> tuple[Module, Gate]:
    """The module that stands for its owner's build, with notes on how, and a gate for its code."""
    compile_once = cache(llc.compile)
    module = owners_build(module, compile_once)
    gate, padded = gate_for(compile_once(module), machine, find_assembler(llc).assemble)
    return replace(module, notes=(*module.notes, *padded)), gate


def gate_for(
    assembly: str, machine: Machine, assemble: Callable[[str, str], bytes]
) -> tuple[Gate, list[str]]:
    """A gate whose baseline is `assembly` with any real hazard padded, and a line if one was.

    LLVM does not read inline asm, and has yet to learn some hazards.
    """
    gate = Gate(assembly, machine, assemble)
    if not (violations := check_program(gate.program, machine).violations):
        return gate, []
    first = f"{violations[0].rule}, at `{violations[0].later.text}`"
    try:
        padded = Gate(pad_assembly(assembly, machine), machine, assemble)
        for fault in gate.static_faults(padded.assembly, padded.program):
            raise InputError(fault)
    except InputError as error:
        raise ToolError(f"LLVM's own code has a hazard ({first}): {error}") from None
    hazards = f"{len(violations)} hazards" if violations[1:] else "a hazard"
    return padded, [f"padded {hazards} in LLVM's own code: {first}"]
