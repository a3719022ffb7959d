"""Each instruction's own numbers: what the region states, or else what the machine says."""

from dataclasses import dataclass
from functools import lru_cache

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import (
    EMITS_NOTHING,
    IMMOVABLE,
    MEMORY,
    READS_MEMORY,
    WRITES_MEMORY,
    Counter,
    Kind,
)
from wavesched.ir.region import Instruction, Region
from wavesched.model.throughput.steps import forms_of, step_of

ORDERS_MEMORY = frozenset({Kind.WAIT, Kind.FENCE, Kind.BARRIER, Kind.INLINE_ASM})


@dataclass(frozen=True, slots=True)
class IssueCost:
    issue_cycles: int
    latency: int
    busy: int
    lds_cycles: int
    counters: tuple[Counter, ...]
    in_order: bool

    @property
    def until_complete(self) -> int:
        """Cycles from issue until its counter drops, if the LDS pipe is free."""
        return self.latency + max(0, self.lds_cycles - 1)


def costs_of(region: Region, machine: Machine) -> list[IssueCost]:
    return [
        _cost(
            machine, op.kind, op.mnemonic, _moves_vgprs(op), one.issue_cycles, one.latency, one.busy
        )
        for one, op in zip(region.instructions, region.ops, strict=True)
    ]


def is_pinned(instruction: Instruction, op: Op) -> bool:
    """Whether nothing may cross the instruction."""
    closed_barrier = op.kind is Kind.SCHED_BARRIER and instruction.mask == 0
    return instruction.pinned or closed_barrier or op.kind in IMMOVABLE


def touches_memory(instruction: Instruction, op: Op) -> bool:
    """Whether it accesses memory that can change."""
    return (op.kind in READS_MEMORY or op.kind in WRITES_MEMORY) and not instruction.invariant


def awaited_uses(op: Op) -> tuple[Register, ...]:
    """The operands whose values must have arrived.

    A load into half a register names the other half only to keep it, and an asynchronous access
    names its counter only to stay in order.
    """
    if op.kind not in MEMORY and op.kind is not Kind.WAIT:
        return op.uses
    uses = [register for register in op.uses if register.name not in ("asynccnt", "tensorcnt")]
    if "_d16" in op.mnemonic and op.defs and op.defs[0] in uses:
        uses.remove(op.defs[0])
    return tuple(uses)


def _moves_vgprs(op: Op) -> bool:
    return op.kind is Kind.COPY and any(register.file in ("vgpr", "agpr") for register in op.defs)


@lru_cache(maxsize=1 << 14)
def _cost(
    machine: Machine,
    kind: Kind,
    mnemonic: str,
    moves_vgprs: bool,
    issue_cycles: int | None,
    latency: int | None,
    busy: int | None,
) -> IssueCost:
    # A copy becomes moves, so it has their latency.
    timed_as = kind if kind is not Kind.COPY else Kind.VALU if moves_vgprs else Kind.SALU
    timing = machine.timing(timed_as, mnemonic)
    if issue_cycles is None:
        issue_cycles = int(kind not in EMITS_NOTHING)
    if latency is None and kind in MEMORY:
        step = step_of(forms_of(Op("", mnemonic, kind), machine)[0], machine)
        latency = int(step.latency + step.service) // machine.family.simd.issue
    if latency is None:
        latency = timing.latency + issue_cycles - 1 if issue_cycles else 0
    busy = timing.busy if busy is None else busy
    return IssueCost(
        issue_cycles, latency, busy, timing.lds_cycles, timing.counters, timing.in_order
    )
