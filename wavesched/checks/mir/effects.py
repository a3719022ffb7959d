"""What an instruction does besides reading and writing registers.

The scheduler tells memories apart by the IR's address spaces. This goes by what each opcode can
reach in the hardware, and asks the IR only where one opcode can reach several memories.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wavesched.formats.logs.dag import access_key
from wavesched.ir.code import Op
from wavesched.ir.masks import held_mask, matches
from wavesched.ir.opcodes import IMMOVABLE, READS_MEMORY, VMEM, WRITES_MEMORY, Kind

_GLOBAL, _LDS, _SCRATCH = (frozenset({name}) for name in ("global", "LDS", "scratch"))
_ANYWHERE = _GLOBAL | _LDS | _SCRATCH
_SYNCHRONIZING = {"volatile", "monotonic", "acquire", "release", "acq_rel", "seq_cst"}
_FENCES = frozenset({Kind.FENCE, Kind.WAIT, Kind.BARRIER, Kind.INLINE_ASM})


class Access(NamedTuple):
    """An access to memory that can change."""

    key: str
    memories: frozenset[str]
    writes: bool
    keeps_order: bool  # with every other access


class Effects(NamedTuple):
    ops: Sequence[Op]
    is_boundary: bool
    is_fence: bool  # or a wait, a cache operation, a barrier or inline asm
    accesses: dict[int, Access]  # by place in `ops`
    barrier_masks: tuple[int, ...]  # what each SCHED_BARRIER lets cross

    def is_held_by(self, barrier_mask: int) -> bool:
        held = held_mask(barrier_mask)
        return bool(self.barrier_masks) or any(matches(held, op) for op in self.ops)

    @property
    def translates(self) -> bool:
        """Whether it has an address translated, and so may be replayed after a fault."""
        return any(op.kind in VMEM or op.kind is Kind.SMEM for op in self.ops)

    @property
    def is_replay_guard(self) -> bool:
        return any(op.opcode.startswith("S_WAIT_XCNT") for op in self.ops)


def effects_of(ops: Sequence[Op], writes_exec: bool) -> Effects:
    masks = tuple(_barrier_mask(op) for op in ops if op.kind is Kind.SCHED_BARRIER)
    kinds = {op.kind for op in ops}
    # A no-op or a wait for the ALU is there because of the instructions on either side of it.
    is_padding = any(re.match(r"[SV]_NOP|S_WAITCNT_DEPCTR|S_WAIT_IDLE", op.opcode) for op in ops)
    return Effects(
        ops,
        is_boundary=writes_exec or is_padding or 0 in masks or not kinds.isdisjoint(IMMOVABLE),
        is_fence=not kinds.isdisjoint(_FENCES),
        accesses={k: access for k, op in enumerate(ops) if (access := _access(op))},
        barrier_masks=masks,
    )


def _barrier_mask(op: Op) -> int:
    number = re.fullmatch(r"-?\d{1,19}", op.operands[0]) if op.operands else None
    return int(number[0]) & 0xFFFFFFFF if number else 0


def _access(op: Op) -> Access | None:
    if not op.memory:
        is_access = op.kind in READS_MEMORY | WRITES_MEMORY or op.kind is Kind.EXPORT
        return Access("", _ANYWHERE, True, True) if is_access else None
    words = re.split(r"[(), ]+", re.sub(r'"[^"]*"', "", op.memory))
    writes = op.kind in WRITES_MEMORY or "store" in words
    keeps_order = not _SYNCHRONIZING.isdisjoint(words)
    never_changes = (
        words.count("load") == words.count("invariant") == words.count("dereferenceable")
    )
    if never_changes and not writes and not keeps_order:
        return None
    return Access(access_key(op.text), _reach(op), writes, keeps_order)


def _reach(op: Op) -> frozenset[str]:
    family = op.mnemonic.partition("_")[0]
    if family == "ds":
        return _LDS
    if family == "tensor" or "_lds" in op.mnemonic:
        return _GLOBAL | _LDS | (_SCRATCH if family == "scratch" else frozenset())
    if family == "scratch":
        return _SCRATCH
    stated = re.findall(r", addrspace (\d+)", op.memory)
    if family in ("flat", "buffer"):  # older GPUs reach global memory and scratch through these
        if len(stated) <= op.memory.count("), ("):
            return _ANYWHERE
        return frozenset().union(*({"3": _LDS, "5": _SCRATCH}.get(n, _GLOBAL) for n in stated))
    return _GLOBAL if family in ("global", "s", "tbuffer", "image", "cluster") else _ANYWHERE
