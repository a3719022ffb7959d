"""Finds the registers that inline asm may fill after it has been issued."""

import re

from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import Kind

# A statement that starts in one of these ways leaves nothing in flight.
_IMMEDIATE = re.compile(
    r"v_|s_(?!(buffer_|scratch_)?(load|atomic)|mem|sendmsg|get_barrier|barrier_signal_isfirst)"
)
_LEAVES_CODE_ALONE = re.compile(r"$|[^ ]*:$|\.(?!long|byte|short|word|quad|int|inst|fill)")


def late_results(function: Function) -> set[RegUnit]:
    """LLVM inserts no wait for these, so their readers rely on the waits that were written."""
    statements = (op for op in function.ops() if op.kind is Kind.INLINE_ASM)
    return {unit for op in statements if _may_be_late(op) for unit in reg_units_of(op.defs)}


def _may_be_late(statement: Op) -> bool:
    source = statement.operands[0].strip('&"').replace("\\09", " ").lower()
    source = re.sub(r"/\*.*?\*/", " ", source)
    lines = (re.split(r";|//|#", line)[0].strip() for line in re.split(r"\\0[ad]", source))
    unlabelled = (re.sub(r"^(\S*: *)+", "", line) for line in lines)
    return any(not (_LEAVES_CODE_ALONE.match(c) or _IMMEDIATE.match(c)) for c in unlabelled)
