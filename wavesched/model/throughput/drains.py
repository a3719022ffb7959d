"""Why a wait for all vector memory, `vmcnt(0)`, comes before the loads' results are needed.

A compiler puts a wait just ahead of the instruction that it protects, so that one tells the cause.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from wavesched.configs.machine import Machine
from wavesched.formats.waits import stated_waits
from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import DS, VMEM, Kind
from wavesched.ir.traits import HAND_WRITTEN
from wavesched.model.throughput.paths import LoopPath
from wavesched.model.throughput.steps import is_spill

_COPIES = ("v_mov_b", "v_dual_mov_b", "v_pk_mov_b", "v_accvgpr_")
_PADDING = ("s_wait", "s_nop", "s_delay_alu", "s_clause")
_SOON = 3  # a wait is not early if one of this many instructions needs all that it waits for
CAUSES = {
    "spill": "a spilled register is reloaded, and loads return in order",
    "copy": "a loaded value is only copied to another register",
    "overwrite": "a register that a load will fill is used for something else",
    "inline asm": "inline asm asks for it",
    "call": "a call or a return follows, and nothing may be pending across one",
    "barrier": "the fence of a barrier waits for all memory",
    "lds dma": "LDS is accessed while a load into LDS is pending, and the two may alias",
    "flat": "a flat access is pending, and those return in any order",
    "fence": "an atomic, a volatile access or a fence orders memory",
    "branch": "paths with different numbers of loads meet, so no larger count is safe",
    "store": "stores share the counter with the load that is needed",
    "unneeded": "the next instruction does not need the youngest load",
}


class Drain(NamedTuple):
    at: int  # the index of the wait
    cause: str  # a key of `CAUSES`
    pending: int  # the accesses that it waits for


def early_drains(path: LoopPath, machine: Machine) -> Iterator[Drain]:
    ops, limit = path.ops, machine.family.counter_limits["vm"]
    pending: list[int] = []
    # A first pass finds what the previous iteration leaves pending.
    for is_reported in (False, True) if path.depth else (True,):
        for index, op in enumerate(ops):
            if op in path.resumes:  # the inner loop has most likely waited for them
                pending = []
            if op.kind in VMEM and "vm" in machine.timing(op.kind, op.mnemonic).counters:
                pending = [*pending, index][-limit:]
            elif op.kind is Kind.WAIT and pending:
                count = stated_waits(op, machine).get("vm", limit)
                if is_reported and not count and (cause := _cause(path, index, pending)):
                    yield Drain(index, cause, len(pending))
                pending = pending[max(0, len(pending) - count) :]


def _cause(path: LoopPath, wait: int, pending: Sequence[int]) -> str | None:
    """None if the wait could be neither later nor weaker."""
    ops = path.ops
    after = chain(range(wait + 1, len(ops)), range(wait if path.depth else 0))
    work = (ops[at] for at in after if not ops[at].mnemonic.startswith(_PADDING))
    soon = list(islice(work, _SOON))
    accesses = [ops[at] for at in pending]
    youngest = accesses[-1]
    if not soon or (user := soon[0]).mnemonic == "s_endpgm":
        return None
    if _fills(youngest, user.uses):
        if is_spill(youngest):
            return "spill" if accesses[1:] else None
        return "copy" if user.mnemonic.startswith(_COPIES) else None
    if _fills(youngest, user.defs):
        return "overwrite"
    if HAND_WRITTEN in ops[wait].traits:
        return "inline asm"
    if user.kind is Kind.CALL or user.mnemonic.startswith(("s_setpc", "s_set_pc")):
        return "call"
    if user.mnemonic.startswith("s_barrier"):
        return "barrier"
    if user.kind in DS and any("_lds" in op.mnemonic for op in accesses):
        return "lds dma"
    if any(op.mnemonic.startswith("flat_") for op in accesses):
        return "flat"
    if user.kind is Kind.BARRIER or any("atomic" in op.mnemonic for op in (user, youngest)):
        return "fence"
    if any(_fills(youngest, op.uses) for op in soon):
        return None
    needed = [at for at in pending if _fills(ops[at], user.uses + user.defs)]
    start = (needed or pending)[-1]
    between = ops[start:wait] if start < wait else [*ops[start:], *ops[:wait]]
    if any(op.kind is Kind.BRANCH for op in (*between, user)):
        return "branch"
    return "store" if needed and youngest.kind is Kind.VMEM_WRITE else "unneeded"


def _fills(access: Op, registers: Sequence[Register]) -> bool:
    return any(result.overlaps(register) for result in access.defs for register in registers)
