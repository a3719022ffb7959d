"""Finds the code that may not grow or shrink, because something counts its bytes.

Where addresses are not known, every instruction is taken to be as short as it can be. That can
only make a pinned stretch longer than it is.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, islice

from wavesched.configs.machine import Machine
from wavesched.formats.asm.flow import expressions_in
from wavesched.ir.code import Function, Op, Register
from wavesched.ir.opcodes import GETS_PC, Kind
from wavesched.ir.operands import Expression, Integer, Operand, Reg, signed
from wavesched.ir.program import Program

_WORD = 4  # bytes in the shortest instruction
_PRELOAD_HEADER = 256  # firmware that preloads kernel arguments enters this many bytes in
_LONGEST_LOOK = 64  # instructions within which the use of a PC is looked for
_ADDS = re.compile(r"s_(add|sub)k?_(co_|nc_)?[iu](32|64)")
_RELATIVE = re.compile(r"s_(branch|cbranch_(?!join|g_fork)|call_|add_pc|subvector_loop)")

Stretch = tuple[int, int]  # the first and last instruction, counted through the whole program


def pinned_code(program: Program, machine: Machine) -> dict[Op, str]:
    """The instructions that may neither change size nor get code just before them, and why."""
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
    blocks = (block for function in program.functions for block in function.blocks)
    labels = {*program.by_name, *(label for block in blocks for label in block.labels)}
    for index, op in enumerate(ops):
        if op.kind is Kind.UNKNOWN and not op.mnemonic.startswith(("v_", "ds_")):
            yield everything, f"code that the unread line {op.line} may count on"
        elif op.mnemonic.startswith(GETS_PC):
            if stretch := _counted_from_pc(ops, index, labels):
                yield stretch, f"code whose address line {op.line} computes; use a label"
        elif _RELATIVE.match(op.mnemonic) and not _is_label(target := _last_operand(op), program):
            stretch = everything
            if isinstance(target, Integer):
                is_in_bytes = op.mnemonic.startswith("s_add_pc")
                offset = signed(target.value, 32) if is_in_bytes else signed(target.value, 16) * 4
                stretch = _reach(ops, index, offset)
            yield stretch, f"the target of the branch on line {op.line}; use a label"


def _header_length(function: Function, machine: Machine) -> int:
    """The instructions of a preload header, or of what may be one."""
    ops = list(islice(function.ops(), _PRELOAD_HEADER // _WORD))
    if function.descriptor is None:
        filler = sum(op.mnemonic == "s_nop" for op in ops)
        return len(ops) if filler >= _PRELOAD_HEADER // _WORD - 2 else 0
    preloads = function.descriptor.get("user_sgpr_kernarg_preload_length")
    if not preloads or machine.cpu.startswith("gfx125"):  # those always enter at the start
        return 0
    # LLVM's header loads the arguments itself, and branches over an alignment to the real entry.
    header, *rest = function.blocks
    is_aligned = header.successors == [1] and header.ops[-1].mnemonic == "s_branch"
    if is_aligned and rest[0].ops and rest[0].ops[0].kind is not Kind.NOP:
        return len(header.ops)
    if ops[0].address is not None:
        return sum((op.address or 0) < ops[0].address + _PRELOAD_HEADER for op in ops)
    return len(ops)


def _counted_from_pc(ops: Sequence[Op], index: int, labels: Container[str]) -> Stretch | None:
    """What the result of the `s_getpc` at `index` depends on. Only known idioms narrow it."""
    everything = 0, len(ops)
    if not ops[index].defs:
        return everything
    pc = ops[index].defs[0]
    low, high = pc._replace(width=1), pc._replace(first=pc.first + 1, width=1)
    stretch: Stretch | None = None
    for at in range(index + 1, min(index + _LONGEST_LOOK, len(ops))):
        op = ops[at]
        if _names(op.uses, low) and _ADDS.match(op.mnemonic):
            if stretch or not _names(op.defs, low):  # a second offset, or a copy that may get one
                return everything
            stretch = _stretch_of_sum(ops, index, at, labels) or everything
        elif _names(op.uses, low) or op.kind is Kind.BRANCH:
            break
        elif _names(op.defs, low):
            return stretch  # code may want only the high half
        elif stretch and _names(op.defs, high) and any(expressions_in(op)):
            stretch = stretch[0], max(stretch[1], at)
    return stretch or everything


def _stretch_of_sum(
    ops: Sequence[Op], getpc: int, add: int, labels: Container[str]
) -> Stretch | None:
    """What the offset that is added to a PC spans, if that can be told."""
    pc = ops[getpc].defs[0]
    terms = [x for x in _sources(ops[add]) if not (isinstance(x, Reg) and x.register.overlaps(pc))]
    if terms and isinstance(held := terms[0], Reg):
        writers = [op for op in ops[getpc + 1 : add] if _names(op.defs, held.register)]
        if len(writers) != 1 or not writers[0].mnemonic.startswith(("s_mov_", "s_add_")):
            return None
        terms = list(_sources(writers[0]))
    numbers = [signed(term.value, 32) for term in terms if isinstance(term, Integer)]
    if terms and len(numbers) == len(terms):
        sign = -1 if ops[add].mnemonic.startswith("s_sub") else 1
        first, last = _reach(ops, getpc, sign * sum(numbers))
        return first, max(last, add)
    symbols = [term for term in terms if isinstance(term, Expression) and term.symbol]
    if len(symbols) != 1 or len(numbers) != len(terms) - 1:
        return None
    # A small addend is the distance from the PC to the literal. A larger one counts from the label.
    addend = abs(symbols[0].addend + sum(numbers))
    most = 0 if symbols[0].base else 2 * _WORD * (add - getpc + 1)
    is_data = "rel" in symbols[0].specifier and symbols[0].symbol not in labels
    return (getpc + 1, add) if addend <= most or is_data else None


def _sources(op: Op) -> Sequence[Operand]:
    return op.operations[0].operands[op.operations[0].results :] if op.operations else ()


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


def _is_label(target: Operand | None, program: Program) -> bool:
    if not isinstance(target, Expression) or target.addend:
        return False
    return target.symbol not in ("", ".") and target.symbol not in program.constants


def _names(registers: Sequence[Register], register: Register) -> bool:
    return any(register.overlaps(other) for other in registers)
