"""What an instruction does besides reading and writing registers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wavesched.formats.logs.dag import access_key
from wavesched.ir.code import Op
from wavesched.ir.masks import held_mask, matches
from wavesched.ir.opcodes import DS, IMMOVABLE, READS_MEMORY, WRITES_MEMORY, Kind

_GLOBAL, _LDS, _SCRATCH = 1, 2, 4
_ANYWHERE = _GLOBAL | _LDS | _SCRATCH
# Constant memory and buffers are views of global memory.
_SPACES = {"3": _LDS, "5": _SCRATCH} | dict.fromkeys("146789", _GLOBAL)
_KEEPS_ORDER = re.compile(r"[( ](volatile|monotonic|acquire|release|acq_rel|seq_cst) ")
_NEXT_OPERAND = re.compile(r"(?<=\)), (?=\()")
_FENCES = frozenset({Kind.FENCE, Kind.WAIT, Kind.BARRIER, Kind.INLINE_ASM})
_ACCESSES = READS_MEMORY | WRITES_MEMORY


class Access(NamedTuple):
    """An access to memory that can change."""

    key: str
    spaces: int
    writes: bool
    keeps_order: bool  # with every other access


class Effects(NamedTuple):
    ops: Sequence[Op]
    is_boundary: bool
    is_fence: bool  # or a wait, a cache operation, a barrier or inline asm
    accesses: tuple[Access, ...]
    barrier_masks: tuple[int, ...]  # what each SCHED_BARRIER lets cross

    def is_held_by(self, barrier_mask: int) -> bool:
        held = held_mask(barrier_mask)
        return bool(self.barrier_masks) or any(matches(held, op) for op in self.ops)


def effects_of(ops: Sequence[Op], writes_exec: bool) -> Effects:
    masks = tuple(_barrier_mask(op) for op in ops if op.kind is Kind.SCHED_BARRIER)
    kinds = {op.kind for op in ops}
    return Effects(
        ops,
        is_boundary=writes_exec or 0 in masks or not kinds.isdisjoint(IMMOVABLE),
        is_fence=not kinds.isdisjoint(_FENCES),
        accesses=tuple(access for op in ops if (access := _access(op))),
        barrier_masks=masks,
    )


def _barrier_mask(op: Op) -> int:
    number = re.fullmatch(r"-?\d{1,19}", op.operands[0]) if op.operands else None
    return int(number[0]) & 0xFFFFFFFF if number else 0


def _access(op: Op) -> Access | None:
    if not op.memory:
        is_access = op.kind in _ACCESSES or op.kind is Kind.EXPORT
        return Access("", _ANYWHERE, True, True) if is_access else None
    operands = _NEXT_OPERAND.split(op.memory)
    writes = op.kind in WRITES_MEMORY or bool(re.search(r"[( ]store ", op.memory))
    keeps_order = bool(_KEEPS_ORDER.search(op.memory))
    is_invariant = all("dereferenceable invariant load" in operand for operand in operands)
    if is_invariant and not writes and not keeps_order:
        return None
    # A copy between global memory and LDS may state only one of its ends.
    spaces = _GLOBAL | _LDS if op.kind is Kind.VMEM_ATOMIC and "_lds" in op.mnemonic else 0
    for operand in operands:
        stated = re.search(r", addrspace (\d+)", operand)
        spaces |= _SPACES.get(stated[1] if stated else "", _LDS if op.kind in DS else _ANYWHERE)
    return Access(access_key(op.text), spaces, writes, keeps_order)
