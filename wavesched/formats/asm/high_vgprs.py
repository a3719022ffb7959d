"""VGPRs above 255, whose high bits gfx1250 takes from a mode that `s_set_vgpr_msb` sets."""

import re
from functools import lru_cache

from wavesched.formats.asm.instruction import read_instruction, tokens_of
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Integer, Operation
from wavesched.ir.traits import HWREG, value_of

# The mode has two bits for each of these, from the lowest.
_SRC0, _SRC1, _SRC2, _DST = range(4)
_UNSETTLED = -1  # paths that meet here have set different modes
_MODE_REGISTER = "1"
_VGPR = re.compile(r"\bv(?:(\d+)|\[(\d+):(\d+)\])")


def name_high_vgprs(function: Function) -> None:
    """Give each VGPR operand its full number, where no comment has done so already."""
    if not any(_mode_after(op, 0) for op in function.ops()):
        return
    for block, mode in zip(function.blocks, _modes_on_entry(function), strict=True):
        for op in block.ops:
            mode = _mode_after(op, mode)
            if not mode or not any(register.file == "vgpr" for register in op.defs + op.uses):
                continue
            if mode == _UNSETTLED:
                op.kind = Kind.UNKNOWN
            elif (text := _renamed(op.text, mode, function.wave_size)) != op.text:
                new = read_instruction(text, op.line, function.wave_size)
                op.text, op.operands, op.operations = text, new.operands, new.operations
                op.defs, op.uses = new.defs, new.uses


def _mode_after(op: Op, mode: int) -> int:
    if op.mnemonic == "s_setreg_imm32_b32" and value_of(HWREG, op.traits) == _MODE_REGISTER:
        # This sets the mode from bits 12 to 19 whatever field it names, with the result's first.
        last = op.operations[0].operands[-1]
        bits = last.value >> 12 & 0xFF if isinstance(last, Integer) else 0
        return bits >> 2 | (bits & 3) << 6
    if op.mnemonic != "s_set_vgpr_msb":
        return mode
    match op.operations[0].operands:
        case [Integer(value)]:
            return value & 0xFF
    return _UNSETTLED


def _modes_on_entry(function: Function) -> list[int]:
    modes, pending = {0: 0}, [0]
    while pending:
        index = pending.pop()
        mode = modes[index]
        for op in function.blocks[index].ops:
            mode = _mode_after(op, mode)
        for successor in function.blocks[index].successors:
            merged = mode if modes.get(successor, mode) == mode else _UNSETTLED
            if modes.get(successor) != merged:
                modes[successor] = merged
                pending.append(successor)
    return [modes.get(index, 0) for index in range(len(function.blocks))]


@lru_cache(maxsize=1 << 14)
def _renamed(text: str, mode: int, wave_size: int) -> str:
    halves, changed = [], False
    operations = read_instruction(text, 0, wave_size).operations
    for half, operation in zip(text.split("::"), operations, strict=False):
        opcode, operands, modifiers = tokens_of(half)
        high = [256 * (mode >> 2 * field & 3) for field in _fields(operation, operands)]
        renamed = [*map(_raised, operands, high), *operands[len(high) :]]
        changed |= renamed != operands
        halves.append(" ".join([opcode, ", ".join(renamed), *modifiers]))
    return " :: ".join(halves) if changed else text


def _raised(operand: str, amount: int) -> str:
    def raised(match: re.Match[str]) -> str:
        first = int(match[1] or match[2])
        if first > 255:
            return match[0]
        return f"v{first + amount}" if match[1] else f"v[{first + amount}:{int(match[3]) + amount}]"

    return _VGPR.sub(raised, operand)


def _fields(operation: Operation, operands: list[str]) -> list[int]:
    """The field of the mode for each operand, as getVGPRLoweringOperandTables in LLVM 22."""
    name = operation.mnemonic
    if name.startswith(("buffer_", "tbuffer_")):
        return [_DST, _SRC0]
    if name.startswith("v_wmma_ld_scale"):
        return []
    if "swap_b" in name and name.startswith("v_"):
        return [_DST, _SRC0]
    if "_async_" in name:  # the LDS address stands where a load's result or a store's data does
        return [_DST, _SRC0] if "_load_" in name else [_SRC0, _SRC1]
    if "_addtid" in name and "_store" in name:
        return [_SRC1]
    omitted = len(operation.operands) - len(operands)
    results = operation.results - (omitted > 0 and "cndmask" not in name)
    return [_DST] * results + [_SRC0, _SRC1, _SRC2]
