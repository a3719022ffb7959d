"""Compares the text of two functions, whatever their labels are called."""

import re
from collections import Counter
from collections.abc import Collection

from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import ISSUE_HINTS, Kind

LOCAL_LABEL = re.compile(r"\.L(BB|post_)\w+")


def is_same_code(first: Function, second: Function) -> bool:
    """Whether the two differ in nothing but the names of their labels."""
    return first.descriptor == second.descriptor and has_same_instructions(first, second)


def has_same_instructions(first: Function, second: Function) -> bool:
    def spelt(function: Function) -> list[object]:
        labels = _labels_of(function)
        return [([_spelt(op, labels) for op in b.ops], b.successors) for b in function.blocks]

    return spelt(first) == spelt(second)


def is_only_reordered(first: Function, second: Function) -> bool:
    """Whether both have the same instructions on the same registers, apart from padding."""

    def work(function: Function) -> Counter[str]:
        labels = _labels_of(function)
        return Counter(_spelt(op, labels) for op in function.ops() if not is_padding(op))

    return work(first) == work(second)


def is_padding(op: Op) -> bool:
    """Whether an instruction only changes when others run.

    The reader has already applied `s_set_vgpr_msb` to the operands that follow it.
    """
    is_hint = op.mnemonic in (*ISSUE_HINTS, "s_setprio", "s_set_vgpr_msb")
    return is_hint or op.kind in (Kind.WAIT, Kind.NOP, Kind.NOTE, Kind.SCHED_BARRIER)


def quoted(op: Op) -> str:
    return f"`{' '.join(op.text.split())}`" + (f" at line {op.line}" if op.line else "")


def _labels_of(function: Function) -> set[str]:
    return {label for block in function.blocks for label in block.labels}


def _spelt(op: Op, labels: Collection[str]) -> str:
    """Without the names of labels. Where a branch goes is told by its block's successors."""
    if op.kind is Kind.BRANCH and len(op.operands) == 1 and op.operands[0] in labels:
        return op.opcode
    return LOCAL_LABEL.sub("", op.text)
