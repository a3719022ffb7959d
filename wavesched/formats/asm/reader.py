"""Reads assembly as compilers print it, with no outside tool.

What only an assembler can work out, such as a macro, stands in the code as an instruction of
unknown kind. `formats.load` reads those files too.
"""

import re
from collections.abc import Mapping
from typing import Any

from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError
from wavesched.formats.asm.expressions import Symbols
from wavesched.formats.asm.flow import build_blocks, callees_of
from wavesched.formats.asm.high_vgprs import name_high_vgprs
from wavesched.formats.asm.instruction import read_instruction
from wavesched.formats.asm.statements import (
    FunctionBody,
    Listing,
    adds_code,
    code_lines,
    sort_statements,
    split_directive,
    split_labels,
)
from wavesched.formats.asm.wave_size import wave_size_of
from wavesched.formats.descriptor import from_kernel_code, with_defaults
from wavesched.formats.metadata import entries_by_function, read_metadata
from wavesched.formats.mir.reader import mir_physical_register, register_operand
from wavesched.formats.resources import resources_of
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import Kind
from wavesched.ir.program import Program
from wavesched.ir.traits import HAND_WRITTEN
from wavesched.toolchain.assembler import TARGET_DIRECTIVE


def read_program(text: str, target_id: str | None = None) -> Program:
    """Every function that has instructions. Code before any label is a function with no name.

    `target_id` overrides the file's own. With neither, descriptors and resources are left out.
    """
    return with_instructions(program_of(sort_statements(text), target_id or target_id_in(text)))


def with_instructions(program: Program) -> Program:
    if all(op.kind is Kind.UNKNOWN for function in program.functions for op in function.ops()):
        raise InputError("no AMD GPU instruction found; expected assembly")
    return program


def program_of(listing: Listing, target_id: str | None) -> Program:
    machine = load_machine(target_id) if target_id else None
    symbols = Symbols(machine, listing.definitions)
    values = ((name, symbols.value_of(name)) for name in listing.definitions)
    constants = {name: value for name, value in values if value is not None}
    entries: dict[str, dict[str, Any]] = {}
    for document in listing.metadata:
        entries |= entries_by_function(read_metadata(document))
    program = Program(target_id, [], listing.data.symbols, constants=constants)
    program.sections = [section for section in listing.data.sections.values() if section.size]
    for body in listing.bodies:
        if any(statement.role == "op" for statement in body.statements):
            function = Function(body.name, metadata=entries.get(body.name, {}))
            if machine:
                function.descriptor = _descriptor(body, listing, symbols, machine)
            add_function(program, function, body, machine)
    link_calls(program)
    return program


def add_function(
    program: Program, function: Function, body: FunctionBody, machine: Machine | None
) -> None:
    """Give `function`, which has its descriptor and metadata, its code and its resources."""
    function.wave_size = wave_size_of(function, body, machine)
    ops = []
    for statement in body.statements:
        if statement.role == "op":
            ops.append(op := read_instruction(statement.text, statement.line, function.wave_size))
            op.address, op.own_line = statement.address, statement.own_line
            if statement.hand_written and op.kind is Kind.WAIT:
                op.traits |= {HAND_WRITTEN}
    function.blocks = build_blocks(function.name, ops, body.statements)
    if machine and machine.has_high_vgprs:
        name_high_vgprs(function)
    if machine:
        function.resources = resources_of(function, program.constants, machine)
    program.functions.append(function)


def link_calls(program: Program) -> None:
    names = {function.name for function in program.functions if function.name}
    for function in program.functions:
        function.callees = tuple(callees_of(function, names, program.data))


def _descriptor(
    body: FunctionBody, listing: Listing, symbols: Symbols, machine: Machine
) -> dict[str, int] | None:
    def evaluated(fields: Mapping[str, str]) -> dict[str, int]:
        values = {name: symbols.evaluate(text) for name, text in fields.items()}
        listing.needs_assembler |= None in values.values()
        return {name: value for name, value in values.items() if value is not None}

    if body.name in listing.descriptors:
        return with_defaults(evaluated(listing.descriptors[body.name]), machine)
    if body.kernel_code is not None:
        return from_kernel_code(evaluated(body.kernel_code), machine)
    return None


def target_id_in(text: str) -> str | None:
    """The target id of the `.amdgcn_target` or `.amd_amdgpu_isa` directive."""
    match = TARGET_DIRECTIVE.search(text)
    return match[2] if match else None


def inline_asm_ops(op: Op, wave_size: int = 64) -> tuple[Op, ...]:
    """The instructions of a MIR INLINEASM, with `$0` and the like replaced by their registers.

    One that names a virtual register is of unknown kind.
    """
    quoted = re.search(r'&"([^"]*)"|&(\S+?),', op.text)
    source = (quoted[1] or quoted[2] or "") if quoted else ""
    source = re.sub(r"\\([\dA-Fa-f]{2})", lambda code: chr(int(code[1], 16)), source)
    # Each asm operand is a flag word with a comment, and then its value.
    values = re.findall(r"\d+ /\* [^*]* \*/, (?!\d+ /\*)([^,]+)", op.text)

    def spelt(mention: re.Match[str]) -> str:
        number = int(mention[1] or mention[2])
        value = values[number] if number < len(values) else "%missing"
        if (operand := register_operand(value)) is None:
            return str(value)
        return str(mir_physical_register(operand.name)) if operand.name[0] == "$" else "v[?]"

    source = re.sub(r"\$(\d{1,4})|\$\{(\d{1,4})[^}]*\}", spelt, source)
    statements = (split_labels(code)[1] for code in code_lines(source))
    return tuple(
        read_instruction(code, op.line, wave_size)
        for code in statements
        if code and (code[0] != "." or adds_code(split_directive(code)[0]))
    )
