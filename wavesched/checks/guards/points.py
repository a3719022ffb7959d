"""The places at which code relies on memory traffic having finished, and what is pending there."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from wavesched.checks.waits.accesses import CACHE_OPERATION, Access, Traffic, is_ordered
from wavesched.checks.waits.scoreboard import Backlog, Pending, Scoreboard, is_return, walk
from wavesched.configs.machine import Machine
from wavesched.formats.waits import stated_waits
from wavesched.ir import traits
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import DS, VMEM, Kind

InFlight = dict[Traffic, list[Pending]]

_FILLERS = ("s_nop", "v_nop", "s_clause", "s_delay_alu", "s_set_vgpr_msb")
_CACHE_POLICY = re.compile(r"(glc|dlc|sc[01]|scope:\w+)$")


@dataclass(eq=False)
class Point:
    """An instruction, and what may be in flight as it issues. For a wait, once it has passed."""

    op: Op
    block: int
    pending: InFlight = field(default_factory=dict)
    # What was awaited since the last access, although no register called for it.
    fenced: frozenset[Traffic] = frozenset()


@dataclass
class Survey:
    """A function's guards by their signature, each list in layout order, and its other accesses."""

    guards: dict[str, list[Point]]
    accesses: list[Point]
    # Whether the waves of a workgroup have different vector caches, and fences keep them coherent.
    spans_caches: bool


@lru_cache(maxsize=8)
def survey(function: Function, machine: Machine) -> Survey:
    """A baseline is surveyed once for all of its candidates."""
    guards: defaultdict[str, list[Point]] = defaultdict(list)
    accesses = []
    points: dict[Op, Point] = {}
    for index, block in enumerate(function.blocks):
        for op in block.ops:
            if signature := _signature(op):
                guards[signature].append(points.setdefault(op, Point(op, index)))
            elif op.kind in VMEM | DS and not op.mnemonic.startswith("scratch_"):
                accesses.append(points.setdefault(op, Point(op, index)))
    walk(function, machine, _Recorder(points).visit)
    is_split = machine.generation >= 10 or bool((function.descriptor or {}).get("tg_split"))
    return Survey(dict(guards), accesses, is_split and any(map(CACHE_OPERATION.match, guards)))


@dataclass
class _Recorder:
    """Fills in the points, and tells fences from the waits that a register calls for."""

    points: dict[Op, Point]
    before_waits: Scoreboard | None = None
    fenced: set[Traffic] = field(default_factory=set)

    def visit(self, op: Op, access: Access, board: Scoreboard) -> None:
        if op.kind is Kind.WAIT:
            self.before_waits = self.before_waits or board.copy()
            board.wait(stated_waits(op, board.machine))
        elif self.before_waits and op.mnemonic not in _FILLERS:
            self.fenced |= _fenced(self.before_waits, board, access)
            self.before_waits = None
        if point := self.points.get(op):
            point.pending, point.fenced = _in_flight(board), frozenset(self.fenced)
        if point or access.queues or op.kind is Kind.BRANCH:
            self.fenced.clear()


def _fenced(before: Scoreboard, after: Scoreboard, following: Access) -> set[Traffic]:
    """The traffic that waits completed though no operand of the next instruction needs it."""
    needed = {
        queue.counter
        for queue, backlog in before.backlogs.items()
        if not backlog.registers.keys().isdisjoint(following.touches)
    }
    return {
        traffic
        for queue, backlog in before.backlogs.items()
        if queue.counter not in needed
        for traffic, pending in backlog.traffic.items()
        if len(after.backlogs.get(queue, Backlog()).traffic.get(traffic, ())) < len(pending)
    }


def _in_flight(board: Scoreboard) -> InFlight:
    present = {traffic for backlog in board.backlogs.values() for traffic in backlog.traffic}
    present.discard(Traffic.SCRATCH_STORE)  # no other wave can see it
    return {traffic: board.traffic(traffic) for traffic in sorted(present)}


def _signature(op: Op) -> str:
    """What a guard has in common with its counterpart in another compile. Others have none."""
    name = op.mnemonic
    if op.kind is Kind.WAIT:
        return op.text.lower() if traits.HAND_WRITTEN in op.traits else ""
    if is_return(op):
        return "return"
    if op.kind is Kind.CALL:
        return "call"
    if name.startswith("s_sendmsg"):
        return (
            "" if traits.FREES_VGPRS in op.traits else " ".join([name, *op.operands[-1:]]).lower()
        )
    if name.startswith(("s_barrier", "ds_gws", "s_wakeup_barrier")):
        return name
    if CACHE_OPERATION.match(name) or is_ordered(op):
        return " ".join([name, *filter(_CACHE_POLICY.match, map(str.lower, op.operands))])
    return ""
