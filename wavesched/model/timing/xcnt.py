"""The xcnt rule: a memory instruction holds what it reads until its address is translated.

Where the waits fall follows LLVM 22's SIInsertWaitcnts. A load that has returned has been
translated, so the load and scalar counters are followed too.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wavesched.configs.machine import Machine
from wavesched.ir.code import Function, Op, Register, RegUnit, reg_units_of, unbundled
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import VMEM, Counter, Kind

Counts = dict[Counter, int]
WaitReader = Callable[[Op, Machine], Counts]  # what an explicit wait leaves pending

_HAS_OWN_COUNTER = re.compile(r"tensor_|.*_async_")
_RETURNS = re.compile(r"si_return|s_(setpc|set_pc)_\w+_return")
_SILENT = (Kind.META, Kind.NOTE, Kind.SCHED_BARRIER)


def held_registers(op: Op) -> tuple[Register, ...]:
    """What may not be overwritten until `op` is translated: addresses, store data and EXEC."""
    return op.uses if is_vector_access(op) or _is_scalar_access(op) else ()


def must_wait(holder: Op, overwriter: Op) -> bool:
    """Whether overwriting a held register takes a wait. Vector accesses translate in order."""
    if overwriter.kind is Kind.META or not held_registers(holder):
        return False
    return not (is_vector_access(holder) and is_vector_access(overwriter))


def is_vector_access(op: Op) -> bool:
    return op.kind in VMEM and not _HAS_OWN_COUNTER.match(op.mnemonic)


def _is_scalar_access(op: Op) -> bool:
    return op.kind is Kind.SMEM or op.mnemonic.startswith(("s_prefetch_", "s_buffer_prefetch_"))


@dataclass(frozen=True)
class XcntWait:
    """`overwriter` needs `s_wait_xcnt count` before it, since `holder` still reads `register`."""

    overwriter: Op
    holder: Op
    register: Register
    count: int
    present: bool  # whether the code has this wait already

    @property
    def reuses_base(self) -> bool:
        return self.register.file == "sgpr" and self.holder.mnemonic.startswith("global_")


def predict_waits(function: Function, machine: Machine, read_wait: WaitReader) -> list[XcntWait]:
    """The waits that overwritten registers call for, in layout order, on allocated code."""
    if not machine.family.xcnt_cycles or not function.blocks:
        return []
    order = loop_tree(function).order
    entering = {0: Scoreboard(machine, read_wait)}
    entering[0].store_pending = not function.facts.get("isEntryFunction", True)
    # As in LLVM, a wait stays once a pass over a loop has placed it.
    placed: dict[Op, Counts] = {}
    found: dict[Op, XcntWait] = {}
    stale = {0}
    while stale:
        for index in (index for index in order if index in stale):
            stale.remove(index)
            block, board = function.blocks[index], entering[index].copy()
            for op in unbundled(block.ops):
                wait = board.issue(op, placed.setdefault(op, {}))
                if wait and (op not in found or wait.count < found[op].count):
                    found[op] = wait
            board.apply_stated()
            for successor in block.successors:
                if successor not in entering:
                    entering[successor] = board.copy()
                elif not entering[successor].merge(board):
                    continue
                stale.add(successor)
    return [found[op] for op in function.ops() if op in found]


class _Claim(NamedTuple):
    ticket: int
    op: Op
    register: Register


@dataclass
class _Queue:
    """One counter. Operations take tickets in turn, and those above `retired` are pending."""

    issued: int = 0
    retired: int = 0
    claims: dict[RegUnit, _Claim] = field(default_factory=dict)

    @property
    def pending(self) -> int:
        return self.issued - self.retired

    def push(self, op: Op, registers: Iterable[Register]) -> None:
        self.issued += 1
        for register in registers:
            self.claims.update(
                dict.fromkeys(register.reg_units(), _Claim(self.issued, op, register))
            )

    def youngest(self, registers: Iterable[Register]) -> _Claim | None:
        claims = (self.claims.get(reg_unit) for reg_unit in reg_units_of(registers))
        pending = (claim for claim in claims if claim and claim.ticket > self.retired)
        return max(pending, key=lambda claim: claim.ticket, default=None)

    def drain_to(self, count: int) -> None:
        self.retired = max(self.retired, self.issued - count)

    def copy(self) -> "_Queue":
        pending = {reg_unit: c for reg_unit, c in self.claims.items() if c.ticket > self.retired}
        return _Queue(self.issued, self.retired, pending)

    def merge(self, other: "_Queue") -> bool:
        """Line up the newest tickets and keep each unit's younger claim. True if one changed."""
        changed = False
        self.claims = self.copy().claims
        for reg_unit, claim in other.copy().claims.items():
            ticket = claim.ticket + self.issued - other.issued
            if reg_unit not in self.claims or ticket > self.claims[reg_unit].ticket:
                self.claims[reg_unit], changed = claim._replace(ticket=ticket), True
        self.retired = self.issued - max(self.pending, other.pending)
        return changed


@dataclass
class Scoreboard:
    """What is in flight at one point of a wave."""

    machine: Machine
    read_wait: WaitReader
    translating: _Queue = field(default_factory=_Queue)
    loading: _Queue = field(default_factory=_Queue)
    scalar_loading: _Queue = field(default_factory=_Queue)
    groups: set[str] = field(default_factory=set)  # "vector" and "scalar": both only at a join
    store_pending: bool = False
    stated: Counts = field(default_factory=dict)  # explicit waits since the last instruction
    # An explicit wait that no overwrite has yet explained: its count, and the tickets it retired.
    early: tuple[int, range] | None = None

    def issue(self, op: Op, placed: Counts | None = None) -> XcntWait | None:
        """Run one instruction. `placed` holds its waits from earlier passes, and gains new ones."""
        if op.kind in (Kind.WAIT, Kind.FENCE):
            _tighten(self.stated, self.read_wait(op, self.machine))
        elif op.kind is Kind.CALL or _RETURNS.match(op.mnemonic):
            self.apply_stated()
            self._apply({"vm": 0, "km": 0})
            self.store_pending = True
        elif op.kind not in _SILENT and (op.defs or op.uses):
            wait = self._wait_for_operands(op, {} if placed is None else placed)
            self._start(op)
            return wait
        elif op.mnemonic in ("global_inv", "global_wb"):
            self.apply_stated()
            self._start(op)
        return None

    def apply_stated(self) -> None:
        self._apply(self.stated)
        self.stated = {}

    def release(self, registers: Iterable[Register]) -> None:
        """Go on as if nothing held these registers."""
        for reg_unit in reg_units_of(registers):
            self.translating.claims.pop(reg_unit, None)

    def copy(self) -> "Scoreboard":
        queues = self.translating.copy(), self.loading.copy(), self.scalar_loading.copy()
        return Scoreboard(
            self.machine, self.read_wait, *queues, set(self.groups), self.store_pending
        )

    def merge(self, other: "Scoreboard") -> bool:
        """Take in another path's state. True if that may call for further waits."""
        changes = [
            self.translating.merge(other.translating),
            self.loading.merge(other.loading),
            self.scalar_loading.merge(other.scalar_loading),
            not other.groups <= self.groups,
            other.store_pending > self.store_pending,
        ]
        self.groups |= other.groups
        self.store_pending |= other.store_pending
        return any(changes)

    def _wait_for_operands(self, op: Op, placed: Counts) -> XcntWait | None:
        if "vm" in placed:  # LLVM applies a standing load wait before a store wait, a new one after
            self.stated = {"vm": placed["vm"], **self.stated}
        if load := self.loading.youngest(op.defs + op.uses):
            _tighten(placed, {"vm": self._count("vm", self.loading, load)})
        if self.scalar_loading.youngest(op.defs + op.uses):
            _tighten(placed, {"km": 0})
        _tighten(self.stated, {counter: n for counter, n in placed.items() if counter != "x"})
        wait = None
        if held := self.translating.youngest(op.defs):
            count = 0 if "scalar" in self.groups else self._count("x", self.translating, held)
            if self._is_implied(count):
                pass
            elif is_vector_access(op):
                self._drain_translations(count)
            else:
                present = self.stated.get("x", count + 1) <= count
                wait = XcntWait(op, held.op, held.register, count, present)
                _tighten(placed, {"x": count})
        _tighten(self.stated, placed)
        if "x" in self.stated and (wait or "x" not in placed):
            queue, count = self.translating, self.stated["x"]
            tickets = range(queue.retired + 1, queue.issued - count + 1)
            self.early = None if wait else (count, tickets)
        self.apply_stated()
        return wait or self._explain_early_wait(op)

    def _explain_early_wait(self, op: Op) -> XcntWait | None:
        if self.early and not is_vector_access(op):
            count, tickets = self.early
            for claim in filter(None, map(self.translating.claims.get, reg_units_of(op.defs))):
                if claim.ticket in tickets:
                    self.early = None
                    return XcntWait(op, claim.op, claim.register, count, present=True)
        return None

    def _count(self, counter: Counter, queue: _Queue, claim: _Claim) -> int:
        return min(queue.issued - claim.ticket, self.machine.family.counter_limits[counter] - 1)

    def _is_implied(self, count: int) -> bool:
        """Whether the waits for results that stand here make `s_wait_xcnt count` needless."""
        if self.stated.get("km") == 0 and "scalar" in self.groups:
            return True
        return self._only_loads_translate and self.stated.get("vm", count + 1) <= count

    @property
    def _only_loads_translate(self) -> bool:
        return "vector" in self.groups and not self.store_pending

    def _apply(self, counts: Counts) -> None:
        for counter, count in counts.items():
            if counter == "vm":
                self.loading.drain_to(count)
                if self._only_loads_translate:
                    self._drain_group("vector", count)
            elif counter == "x":
                self._drain_translations(count)
            elif (counter, count) == ("vs", 0):
                self.store_pending = False
            elif (counter, count) == ("km", 0):
                self.scalar_loading.drain_to(0)
                self._drain_group("scalar", 0)

    def _drain_group(self, group: str, count: int) -> None:
        if self.groups == {group}:
            self._drain_translations(count)
        elif count == 0:
            self.groups.discard(group)

    def _drain_translations(self, count: int) -> None:
        if count == 0:
            self.groups.clear()
        if "scalar" not in self.groups:  # scalar accesses finish in any order
            self.translating.drain_to(count)

    def _start(self, op: Op) -> None:
        if _is_scalar_access(op):
            self.scalar_loading.push(op, op.defs)
            self._translate(op, "scalar")
        elif op.mnemonic == "global_inv":
            self.loading.push(op, ())
        elif op.mnemonic == "global_wb":
            self.store_pending = True
        elif is_vector_access(op):
            if op.defs:
                self.loading.push(op, op.defs)
            else:
                self.store_pending = True
            self._translate(op, "vector")

    def _translate(self, op: Op, group: str) -> None:
        if self.groups - {group}:  # the hardware drains the counter between the two kinds
            self.translating.drain_to(0)
        self.groups = {group}
        self.translating.push(op, held_registers(op))


def _tighten(counts: Counts, others: Mapping[Counter, int]) -> None:
    for counter, count in others.items():
        counts[counter] = min(count, counts.get(counter, count))
