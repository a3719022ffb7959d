"""The masks of `sched_barrier` and `sched_group_barrier`, and which instructions they match.

Mirrors SchedGroup::canAddMI and invertSchedBarrierMask in LLVM 22's AMDGPUIGroupLP.cpp.
"""

import re
from collections.abc import Sequence

from wavesched.errors import unknown
from wavesched.ir.code import Op
from wavesched.ir.opcodes import Kind

MASK_BITS = {
    "alu": 0x1,
    "valu": 0x2,
    "salu": 0x4,
    "mfma": 0x8,
    "vmem": 0x10,
    "vmem_read": 0x20,
    "vmem_write": 0x40,
    "ds": 0x80,
    "ds_read": 0x100,
    "ds_write": 0x200,
    "trans": 0x400,
}
ALL_BITS = sum(MASK_BITS.values())


def parse_mask(mask: int | str | Sequence[str]) -> int:
    """A mask typed as a number, a name, `a|b`, or a list of names."""
    if isinstance(mask, int):
        return mask
    bits = 0
    for name in mask.split("|") if isinstance(mask, str) else mask:
        name = str(name).strip().lower()
        if re.fullmatch(r"0x[\da-f]{1,8}|0|[1-9]\d{0,9}", name):
            bits |= int(name, 0)
        elif name in MASK_BITS:
            bits |= MASK_BITS[name]
        elif name != "none":
            raise ValueError(unknown("mask", name, MASK_BITS))
    return bits


def mask_name(mask: int) -> str:
    names = [name for name, bit in MASK_BITS.items() if mask & bit]
    return "|".join(names + [hex(mask & ~ALL_BITS)] * bool(mask & ~ALL_BITS)) or "none"


_SCALAR = parse_mask("alu|salu")
_MATCHED_BY = {
    Kind.SALU: _SCALAR,
    Kind.WAIT: _SCALAR,
    Kind.VALU: parse_mask("alu|valu"),
    Kind.TRANS: parse_mask("alu|trans"),
    Kind.MFMA: parse_mask("alu|mfma"),
    Kind.VMEM_READ: parse_mask("vmem|vmem_read"),
    Kind.VMEM_WRITE: parse_mask("vmem|vmem_write"),
    Kind.VMEM_ATOMIC: parse_mask("vmem|vmem_read|vmem_write"),
    Kind.DS_READ: parse_mask("ds|ds_read"),
    Kind.DS_WRITE: parse_mask("ds|ds_write"),
    Kind.DS_ATOMIC: parse_mask("ds|ds_read|ds_write"),
    Kind.DS_PERMUTE: parse_mask("ds"),
}
_FAMILIES = [
    (MASK_BITS["alu"], parse_mask("valu|salu|mfma|trans")),
    (MASK_BITS["vmem"], parse_mask("vmem_read|vmem_write")),
    (MASK_BITS["ds"], parse_mask("ds_read|ds_write")),
]


def matches(mask: int, op: Op) -> bool:
    """Whether a group with this mask accepts the instruction."""
    if op.kind is Kind.VMEM_ATOMIC and "_lds" in op.mnemonic and mask & _MATCHED_BY[Kind.VALU]:
        return False  # LLVM flags a load into LDS as VALU, then rejects it for touching memory
    if op.kind in (Kind.BARRIER, Kind.NOP, Kind.FENCE):
        is_scalar = op.mnemonic.startswith("s_") or (op.kind is Kind.BARRIER and not op.mnemonic)
        return is_scalar and bool(mask & _SCALAR)
    return bool(mask & _MATCHED_BY.get(op.kind, 0))


def held_mask(allowed: int) -> int:
    """The mask of what must keep its side of a `sched_barrier` that lets `allowed` cross."""
    held = ~allowed & ALL_BITS
    for parent, children in _FAMILIES:
        if allowed & parent:
            held &= ~children
        elif allowed & children:
            held &= ~parent
    return held
