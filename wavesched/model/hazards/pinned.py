"""Finds the code that may not grow or shrink, because something counts its bytes.

Where addresses are not known, every instruction is taken to be as short as it can be. That can
only make a pinned stretch longer than it is.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from wavesched.configs.machine import Machine
from wavesched.ir.code import Function, Op, Register
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Expression, Integer, Operand, Reg
from wavesched.ir.program import Program

_WORD = 4  # bytes in the shortest instruction
_PRELOAD_HEADER = 256  # firmware that preloads kernel arguments enters this many bytes in
_LONGEST_LOOK = 64  # instructions within which the use of a PC is looked for
_ADDS = re.compile(r"s_(add|sub)k?_(co_|nc_)?[iu](32|64)")
_RELATIVE = re.compile(r"s_(branch|cbranch_(?!join|g_fork)|call_|add_pc|subvector_loop)")

Stretch = tuple[int, int]  # the first and last instruction, counted through the whole program


def pinned_code(program: Program, machine: Machine) -> dict[Op, str]:
    """Each instruction that must keep its size and what stands just before it, with the cause."""
    ops = [op for function in program.functions for op in function.ops()]
    stretches = list(_stretches(program, ops, machine))
    pinned: dict[Op, str] = {}
    covered = 0
    for (first, last), cause in sorted(stretches):
        pinned.update(dict.fromkeys(ops[max(first, covered) : last + 1], cause))
        covered = max(covered, last + 1)
    return pinned


def _stretches(
    program: Program, ops: Sequence[Op], machine: Machine
) -> Iterator[tuple[Stretch, str]]:
    sizes = (sum(1 for _ in function.ops()) for function in program.functions)
    for function, start in zip(program.functions, accumulate(sizes, initial=0), strict=False):
        if length := _header_length(function, machine):
            yield (start, start + length - 1), "the header that kernel argument preloading skips"
    everything = 0, len(ops)
    for index, op in enumerate(ops):
        if op.kind is Kind.UNKNOWN and not op.operations:
            yield everything, f"code that the unread line {op.line} may count on"
        elif op.mnemonic.startswith(("s_getpc", "s_get_pc")):
            if stretch := _counted_from_pc(ops, index):
                yield stretch, f"code whose address line {op.line} computes; use a label"
        elif _RELATIVE.match(op.mnemonic) and not _is_label(target := _last_operand(op)):
            stretch = everything
            if isinstance(target, Integer):
                is_in_bytes = op.mnemonic.startswith("s_add_pc")
                offset = _signed(target.value, 32) if is_in_bytes else _signed(target.value, 16) * 4
                stretch = _reach(ops, index, offset)
            yield stretch, f"the target of the branch on line {op.line}; use a label"


def _header_length(function: Function, machine: Machine) -> int:
    """The instructions of a preload header, or of what may be one."""
    ops = list(function.ops())[: _PRELOAD_HEADER // _WORD]
    if function.descriptor is None:
        filler = sum(op.mnemonic == "s_nop" for op in ops)
        return len(ops) if filler >= _PRELOAD_HEADER // _WORD - 1 else 0
    if (
        not function.descriptor.get("user_sgpr_kernarg_preload_length")
        or machine.family.xcnt_cycles
    ):
        return 0
    # A header that loads the arguments itself ends with a branch to the first real instruction.
    for index, op in enumerate(ops):
        if op.mnemonic == "s_branch":
            target = function.blocks[function.blocks[0].successors[0]].ops[:1]
            return ops.index(target[0]) if target and target[0] in ops[index + 1 :] else len(ops)
        if op.kind is Kind.BRANCH:
            break
    return len(ops)


def _counted_from_pc(ops: Sequence[Op], index: int) -> Stretch | None:
    """What the result of the `s_getpc` at `index` depends on. Only known idioms narrow it."""
    everything = 0, len(ops)
    if not ops[index].defs:
        return everything
    pc = ops[index].defs[0]
    low, high = pc._replace(width=1), pc._replace(first=pc.first + 1, width=1)
    stretch: Stretch | None = None
    for at in range(index + 1, min(index + _LONGEST_LOOK, len(ops))):
        op = ops[at]
        if not _names(op.uses, low):
            if stretch and _names(op.defs, high) and _has_symbol(op):
                stretch = stretch[0], max(stretch[1], at)
            if _names(op.defs, low):
                return stretch
            if op.kind is Kind.BRANCH:
                break
        elif not _ADDS.match(op.mnemonic):
            break
        elif stretch or not _names(op.defs, low):
            if op.defs[:1] == (low,) or op.defs[:1] == (pc,) or not stretch:
                return everything
        elif isinstance(offset := _added_to(low, op), Integer):
            sign = -1 if op.mnemonic.startswith("s_sub") else 1
            first, last = _reach(ops, index, sign * _signed(offset.value, 32))
            stretch = first, last
        elif _is_symbolic(offset, ops[index + 1 : at]):
            stretch = index + 1, at  # a relocation's addend is the distance between these two
        else:
            return everything
    return stretch or everything


def _added_to(low: Register, op: Op) -> Operand | None:
    sources = op.operations[0].operands[1:] if op.operations else ()
    others = [x for x in sources if not (isinstance(x, Reg) and x.register.overlaps(low))]
    return others[0] if others else None


def _is_symbolic(offset: Operand | None, since_getpc: Sequence[Op]) -> bool:
    """Whether the assembler works out the offset, from labels that move with their code."""
    if isinstance(offset, Reg):
        writers = [op for op in since_getpc if _names(op.defs, offset.register)]
        return len(writers) == 1 and _has_symbol(writers[0]) and not writers[0].uses
    return (
        isinstance(offset, Expression)
        and bool(offset.symbol)
        and abs(offset.addend)
        <= (0 if offset.base else _LONGEST_LOOK * _WORD if offset.specifier else 2 * _WORD)
    )


def _reach(ops: Sequence[Op], index: int, offset: int) -> Stretch:
    """What lies between the end of an instruction and the place `offset` bytes from there."""
    step, at, left = (1, index + 1, offset) if offset >= 0 else (-1, index + 1, -offset)
    while left > 0 and 0 <= at + step < len(ops):
        here, there = (ops[i].address if i < len(ops) else None for i in (at, at + step))
        left -= _WORD if here is None or there is None else max(_WORD, abs(there - here))
        at += step
    return (index + 1, at) if offset >= 0 else (at, index)


def _last_operand(op: Op) -> Operand | None:
    return op.operations[0].operands[-1] if op.operations and op.operations[0].operands else None


def _is_label(target: Operand | None) -> bool:
    return isinstance(target, Expression) and target.symbol not in ("", ".") and not target.addend


def _has_symbol(op: Op) -> bool:
    return any(isinstance(x, Expression) for part in op.operations for x in part.operands)


def _names(registers: Sequence[Register], register: Register) -> bool:
    return any(register.overlaps(other) for other in registers)


def _signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
