"""Which registers a function leaves for the rewrite to use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wavesched.configs.machine import Machine
from wavesched.formats.mir.reader import mir_physical_register, register_operand
from wavesched.ir.code import (
    Block,
    Function,
    Op,
    Register,
    RegUnit,
    physical_register,
    reg_units_of,
)
from wavesched.ir.opcodes import Kind
from wavesched.model.timing.xcnt import is_vector_access
from wavesched.transforms.xcnt.accesses import plain_name
from wavesched.transforms.xcnt.plan import Operand

_STACK_SGPRS = range(32, 35)  # the stack, frame and base pointers
_VCC_SGPRS = 2  # counted against "amdgpu-num-sgpr"
_EVERY_PAIR = -1


@dataclass
class Usage:
    """What one block does with registers. Positions count its instructions."""

    busy_pairs: list[int]  # bit n: SGPR n or n + 1 is live or written
    pressure: list[int]  # live VGPRs
    operands: dict[Op, tuple[Operand, ...]]  # of each vector access


def usage_of(block: Block, live_out: set[RegUnit], function: Function) -> Usage:
    """The lists have one more entry, for the end of the block."""
    size = len(block.ops)
    live_sgprs = sum(1 << number for name, number in live_out if name == "s")
    last_read = {reg_unit: size for reg_unit in live_out if _is_vector(reg_unit, function)}
    claimed = set(last_read)  # reg units that some later reader keeps from reuse
    next_write: dict[str, int] = {}
    usage = Usage([_pairs(live_sgprs)], [len(last_read)], {})
    for position in reversed(range(size)):
        op = block.ops[position]
        touched, live_after = live_sgprs, len(last_read)
        for member in reversed(op.unbundled()):
            written = _sgpr_bits(member.defs)
            touched |= written | _sgpr_bits(member.uses)
            # An implicit definition may only mark a wider register whose old reg units live on.
            kills = 0 if re.search(r"-def[ a-z]*\$sgpr", member.text) else written
            live_sgprs = live_sgprs & ~kills | _sgpr_bits(member.uses)
            for reg_unit in reg_units_of(member.defs + member.resets):
                last_read.pop(reg_unit, None)
                claimed.discard(reg_unit)
                next_write[reg_unit[0]] = position
            for reg_unit in reg_units_of(r for r in member.uses if r.file == "vgpr"):
                last_read.setdefault(reg_unit, position)
        if is_vector_access(op):
            operands = []
            for text, register in _virtual_operands(op):
                dying = set(register.reg_units()) - claimed
                claimed |= dying
                last = max(last_read.get(reg_unit, position) for reg_unit in register.reg_units())
                operands.append(
                    Operand(text, last, next_write.get(register.name, size), len(dying))
                )
            usage.operands[op] = tuple(operands)
        usage.busy_pairs.append(_EVERY_PAIR if op.kind is Kind.CALL else _pairs(touched))
        usage.pressure.append(max(live_after, len(last_read)))
    usage.busy_pairs.reverse()
    usage.pressure.reverse()
    return usage


def allocatable_pairs(function: Function, lines: list[str], machine: Machine) -> list[int]:
    """The first SGPR of each pair that is not reserved, preloaded or named in inline assembly."""
    body = next(op.line for op in function.ops())
    start = next(n for n in reversed(range(body)) if lines[n].startswith("name:"))
    named = re.findall(r"\$sgpr\d\w*", "\n".join(lines[start : body - 1]))
    registers = [mir_physical_register(name) for name in named]
    for op in function.ops():
        if op.kind is Kind.INLINE_ASM:
            registers += map(physical_register, re.findall(r"s\d+|s\[\d+(?::\d+)?\]", op.text))
    taken = {number for _, number in reg_units_of(filter(None, registers))} | set(_STACK_SGPRS)
    return [n for n in range(0, machine.family.registers.sgprs - 1, 2) if not taken & {n, n + 1}]


def stated_limit(ir: str, file: str) -> int | None:
    """The lowest limit that an "amdgpu-num-sgpr" or "amdgpu-num-vgpr" attribute sets."""
    limits = [int(n) for n in re.findall(rf'"amdgpu-num-{file}"="([1-9]\d*)"', ir)]
    return min(limits) - (_VCC_SGPRS if file == "sgpr" else 0) if limits else None


def _virtual_operands(op: Op) -> Iterator[tuple[str, Register]]:
    operands = ((text, register_operand(text)) for text in op.operands)
    read = (t for t, o in operands if o and o.name[0] == "%" and "undef" not in o.flags)
    for text, register in zip(read, (r for r in op.uses if r.name[0] == "%"), strict=False):
        yield plain_name(text), register


def _is_vector(reg_unit: RegUnit, function: Function) -> bool:
    return reg_unit[0] == "v" or reg_unit[0] in function.virtual_registers


def _sgpr_bits(registers: tuple[Register, ...]) -> int:
    bits = 0
    for register in registers:
        if register.name == "s":
            bits |= (1 << register.width) - 1 << register.first
    return bits


def _pairs(sgpr_bits: int) -> int:
    return sgpr_bits | sgpr_bits >> 1
