"""Scratch slots at constant offsets, which are followed as if they were vector registers."""

import re

from wavesched.ir.code import Function, Op, Register
from wavesched.ir.opcodes import WRITES_MEMORY, Kind
from wavesched.ir.operands import Special

SLOT = "slot"  # the name of their register file

_SPILL_OR_RELOAD = re.compile(r"scratch_(?:load|store)_dword(?:x([234]))?")


def slots_of(function: Function) -> dict[Op, Register]:
    """The slots of each spill and reload. There are none if anything else may write scratch."""
    if "enable_private_segment" not in (function.descriptor or {}):
        return {}  # where the kernel sets up scratch for itself, offsets need not mean one thing
    slots = {op: slot for op in function.ops() if (slot := _slot(op))}
    others = (op for op in function.ops() if op not in slots)
    return {} if any(map(_may_write_scratch, others)) else slots


def _slot(op: Op) -> Register | None:
    if not (match := _SPILL_OR_RELOAD.fullmatch(op.mnemonic)):
        return None
    operation = op.operations[0]
    offset = operation.modifiers.get("offset", 0)
    if operation.operands.count(Special("off")) != 2 or not isinstance(offset, int) or offset % 4:
        return None
    return Register(SLOT, offset // 4, int(match[1] or 1), "vgpr")


def _may_write_scratch(op: Op) -> bool:
    if op.kind is Kind.CALL or op.mnemonic.startswith("s_scratch_"):
        return True
    return op.kind in WRITES_MEMORY and op.mnemonic.startswith(("scratch_", "flat_"))
