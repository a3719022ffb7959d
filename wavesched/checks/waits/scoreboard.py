"""What may be in flight at one point of a wave, and the walk that finds it for every point.

Where paths join, an operation is pending if it is on any of them, and it is as young as it is on
the youngest. So a wait that is enough here is enough on every path, feasible or not.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import zip_longest
from typing import NamedTuple

from wavesched.checks.waits.accesses import (
    BARRIER_RESULTS,
    SCALAR_TRANSLATIONS,
    VECTOR_TRANSLATIONS,
    Access,
    Queue,
    Traffic,
    access_of,
)
from wavesched.configs.machine import Machine
from wavesched.formats.waits import WaitCounter, counter_limit, stated_waits
from wavesched.ir.code import Function, Op, Register, RegUnit, reg_units_of
from wavesched.ir.loops import find_loops
from wavesched.ir.opcodes import Kind

# Pipelined code leaves a chosen number of these pending. Of the rest, only the youngest is kept.
_COUNTED = frozenset({Traffic.LDS_WRITE, Traffic.LDS_DMA})
_MOST_COUNTED = 64
_OUTLIVES_CALLS = ("vs", "async", "tensor")
# LLVM relies on these after 22 (PRs 188527 and 198823). It also relies on branches, but one that is
# not taken may drain nothing.
_DRAINS_TRANSLATIONS = ("s_barrier_signal", "s_barrier_wait", "s_sendmsg", "s_set_vgpr_msb")
_RETURN_ADDRESS = Register("s", 30, 2, "sgpr")
_VECTOR_ARGUMENTS, _SCALAR_ARGUMENTS = Register("v", 0, 32, "vgpr"), Register("s", 0, 30, "sgpr")


class InFlight(NamedTuple):
    ticket: int  # its place in its queue
    op: Op


@dataclass(slots=True)
class Backlog:
    """The pending part of one queue."""

    issued: int = 0
    registers: dict[RegUnit, InFlight] = field(default_factory=dict)
    traffic: dict[Traffic, tuple[InFlight, ...]] = field(default_factory=dict)  # youngest first

    def leave(self, count: int) -> None:
        """Complete all but the `count` youngest operations."""
        done = self.issued - count
        self.registers = {unit: one for unit, one in self.registers.items() if one.ticket > done}
        self.traffic = {
            traffic: tuple(one for one in pending if one.ticket > done)
            for traffic, pending in self.traffic.items()
            if pending[0].ticket > done
        }

    def merge(self, other: "Backlog") -> bool:
        shift, changed = self.issued - other.issued, False

        def younger(ours: InFlight | None, theirs: InFlight | None) -> InFlight:
            nonlocal changed
            if theirs and (ours is None or theirs.ticket + shift > ours.ticket):
                ours, changed = InFlight(theirs.ticket + shift, theirs.op), True
            assert ours is not None
            return ours

        for unit, one in other.registers.items():
            self.registers[unit] = younger(self.registers.get(unit), one)
        for traffic, pending in other.traffic.items():
            pairs = zip_longest(self.traffic.get(traffic, ()), pending)
            self.traffic[traffic] = tuple(younger(*pair) for pair in pairs)
        return changed


class Pending(NamedTuple):
    """An operation in flight, and the largest count of its counter that completes it."""

    op: Op
    counter: WaitCounter
    largest_count: int


@dataclass(slots=True)
class Scoreboard:
    machine: Machine
    backlogs: dict[Queue, Backlog] = field(default_factory=dict)
    # Whether, on every path here, no load into LDS has been given a chance to land.
    lds_is_unfilled: bool = False

    def pending(self, queue: Queue, one: InFlight) -> Pending:
        followers = self.backlogs[queue].issued - one.ticket
        # A count at the counter's limit is how a wait says that it ignores the counter.
        most = counter_limit(queue.counter, self.machine) - 1
        return Pending(one.op, queue.counter, min(followers, most))

    def traffic(self, traffic: Traffic) -> list[Pending]:
        """The pending operations of one sort, youngest first."""
        found = [
            self.pending(queue, one)
            for queue, backlog in self.backlogs.items()
            for one in backlog.traffic.get(traffic, ())
        ]
        return sorted(found, key=lambda one: one.largest_count)

    def run(self, op: Op, access: Access) -> None:
        if self.machine.family.xcnt_cycles and op.mnemonic.startswith(_DRAINS_TRANSLATIONS):
            self._leave("x", 0)
        if access.queues:
            self._issue(op, access)
        elif op.kind is Kind.WAIT:
            self.wait(stated_waits(op, self.machine))
        elif op.kind is Kind.CALL:
            # A callee starts and ends by waiting for everything but its stores.
            self.backlogs = {q: b for q, b in self.backlogs.items() if q.counter in _OUTLIVES_CALLS}
            self._assume_stores(op)
        elif op.mnemonic == "s_barrier_wait":
            self.backlogs.pop(BARRIER_RESULTS, None)

    def wait(self, waits: Mapping[WaitCounter, int]) -> None:
        for counter, count in waits.items():
            if self.lds_is_unfilled and count < counter_limit(counter, self.machine):
                copies = self.traffic(Traffic.LDS_DMA)
                self.lds_is_unfilled = all(copy.counter != counter for copy in copies)
            self._leave(counter, count)
        if not self.machine.family.xcnt_cycles:
            return
        # What has completed has been translated, but xcnt counts loads and stores together.
        if waits.get("km") == 0:
            self.backlogs.pop(SCALAR_TRANSLATIONS, None)
        if VECTOR_TRANSLATIONS in self.backlogs and Queue("vs", "vector") not in self.backlogs:
            if Queue("vm", "vector") not in self.backlogs:
                del self.backlogs[VECTOR_TRANSLATIONS]
            elif "vm" in waits:
                self.backlogs[VECTOR_TRANSLATIONS].leave(waits["vm"])

    def copy(self) -> "Scoreboard":
        backlogs = {
            queue: Backlog(backlog.issued, dict(backlog.registers), dict(backlog.traffic))
            for queue, backlog in self.backlogs.items()
        }
        return Scoreboard(self.machine, backlogs, self.lds_is_unfilled)

    def merge(self, other: "Scoreboard") -> bool:
        """Take in another path's state. True if more is pending than before."""
        self.lds_is_unfilled &= other.lds_is_unfilled
        changed = not other.backlogs.keys() <= self.backlogs.keys()
        for queue, backlog in other.backlogs.items():
            changed |= self.backlogs.setdefault(queue, Backlog()).merge(backlog)
        return changed

    def _leave(self, counter: WaitCounter, count: int) -> None:
        for queue in [queue for queue in self.backlogs if queue.counter == counter]:
            if count == 0:
                del self.backlogs[queue]
            elif queue.order:
                self.backlogs[queue].leave(count)

    def _issue(self, op: Op, access: Access) -> None:
        for queue, traffic in access.queues.items():
            if queue.counter == "x":  # the hardware drains xcnt between scalar and vector accesses
                self.backlogs.pop(SCALAR_TRANSLATIONS if queue.order else VECTOR_TRANSLATIONS, None)
            backlog = self.backlogs.setdefault(queue, Backlog())
            backlog.issued += bool(queue.order)
            one = InFlight(backlog.issued, op)
            guarded = access.reads if queue.holds_sources else access.writes
            backlog.registers.update(dict.fromkeys(guarded, one))
            for sort in traffic:
                older = backlog.traffic.get(sort, ()) if sort in _COUNTED else ()
                backlog.traffic[sort] = one, *older[: _MOST_COUNTED - 1]
            if queue.counter == "exp":  # the wave stalls when this counter is full
                self._leave("exp", counter_limit("exp", self.machine))

    def _assume_stores(self, op: Op) -> None:
        self.lds_is_unfilled = False
        if self.machine.generation >= 10:
            self._assume(op, {Queue("vs", "vector"): (Traffic.STORE,)})

    def _assume(self, op: Op, queues: dict[Queue, tuple[Traffic, ...]], *written: Register) -> None:
        units = frozenset(reg_units_of(written))
        self._issue(op, Access(queues, frozenset(), units, units, ""))

    @classmethod
    def on_entry(cls, function: Function, machine: Machine) -> "Scoreboard":
        """A kernel starts with nothing pending. A callee's arguments may still be loading."""
        board = cls(machine, lds_is_unfilled=not any(map(_may_write_lds, function.ops())))
        if is_callable(function):
            caller = Op("", "", Kind.CALL, text="(the caller)", line=next(function.ops()).line)
            scalar = Queue("km" if machine.generation >= 12 else "lgkm")
            board._assume(caller, {Queue("vm"): (Traffic.LOAD,)}, _VECTOR_ARGUMENTS)
            board._assume(caller, {Queue("lgkm"): (Traffic.LDS_WRITE,)}, _VECTOR_ARGUMENTS)
            board._assume(caller, {scalar: ()}, _SCALAR_ARGUMENTS)
            board._assume_stores(caller)
        return board


def _may_write_lds(op: Op) -> bool:
    return op.kind in (Kind.DS_WRITE, Kind.DS_ATOMIC) or op.mnemonic.startswith("flat_")


def is_return(op: Op) -> bool:
    return op.kind is Kind.BRANCH and _RETURN_ADDRESS in op.uses


def is_callable(function: Function) -> bool:
    """Whether the function follows LLVM's calling convention, as opposed to being launched."""
    ends = [block.ops[-1] for block in function.blocks if block.ops and not block.successors]
    return not function.is_kernel and any(map(is_return, ends))


def walk(
    function: Function, machine: Machine, visit: Callable[[Op, Access, Scoreboard], None]
) -> None:
    """Call `visit` with the state before each instruction, again whenever that state grows.

    The last call for an instruction covers all paths. `visit` may wait on the scoreboard.
    """
    order = find_loops([block.successors for block in function.blocks]).order
    rank = {block: position for position, block in enumerate(order)}
    has_lds = not (function.descriptor or {}).get("tg_split")  # a split workgroup cannot have any
    code = [[(op, access_of(op, machine, has_lds)) for op in function.blocks[b].ops] for b in order]
    entering: dict[int, Scoreboard] = {rank[0]: Scoreboard.on_entry(function, machine)}
    stale = set(range(len(order)))
    while stale:
        # Whole sweeps let all of a function's loops converge together.
        sweep, stale = sorted(stale), set()
        queued = set(sweep)
        while sweep:
            position = heappop(sweep)
            board = entering.setdefault(position, Scoreboard(machine)).copy()
            for op, access in code[position]:
                if op.mnemonic.startswith("v_interp"):
                    board.wait(dict(_built_in_waits(op)))
                visit(op, access, board)
                board.run(op, access)
            for successor in map(rank.__getitem__, function.blocks[order[position]].successors):
                if successor not in entering:
                    entering[successor] = board.copy()
                elif not entering[successor].merge(board):
                    continue
                if successor <= position:
                    stale.add(successor)
                elif successor not in queued:
                    queued.add(successor)
                    heappush(sweep, successor)


def _built_in_waits(op: Op) -> Iterator[tuple[WaitCounter, int]]:
    """An interpolation waits for its parameters by a field of its own, which defaults to 0."""
    stated = re.search(r"wait_exp:(\d)", op.text.lower())
    if re.match(r"v_interp_p(10|2)_", op.mnemonic):
        yield "exp", int(stated[1]) if stated else 0
