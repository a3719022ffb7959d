"""Catches a fault of LLVM's allocator that any new allocation may bring out.

Where divergent paths join, EXEC is restored first. The allocator can put a vector copy, spill or
reload above that restore, where it runs for only some of the lanes that need it.
"""

import re

from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import VECTOR_ALU, VMEM

_IGNORES_EXEC = ("v_readlane", "v_writelane", "v_readfirstlane", "v_nop")
_RESTORE = re.compile(r"s_(or|or_saveexec|andn2_saveexec|and_not1_saveexec)_b\d\d")


def stranded_instruction(function: Function) -> Op | None:
    """A vector instruction between a point that is reached with no lanes and the restore."""
    for index, block in enumerate(function.blocks):
        branch = block.ops[-1].mnemonic if block.ops else ""
        if branch not in ("s_cbranch_execz", "s_cbranch_execnz"):
            continue
        for successor in block.successors:
            is_taken = successor != index + 1
            if is_taken == (branch == "s_cbranch_execz") and (
                op := _above_restore(function.blocks[successor].ops)
            ):
                return op
    return None


def _above_restore(ops: list[Op]) -> Op | None:
    first = None
    for op in ops:
        if any(register.name == "exec" for register in op.defs):
            # With a constant, it turns on all lanes to spill a whole-wave register.
            return first if _RESTORE.fullmatch(op.mnemonic) and "-1" not in op.operands else None
        if op.kind in VECTOR_ALU | VMEM and not op.mnemonic.startswith(_IGNORES_EXEC):
            first = first or op
    return None
