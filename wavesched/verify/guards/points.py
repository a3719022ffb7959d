"""The places at which code relies on memory traffic having finished, and what is pending there."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from wavesched.configs.machine import Machine
from wavesched.formats.waits import stated_waits
from wavesched.ir import traits
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import MEMORY, Kind
from wavesched.verify.waits.accesses import CACHE_OPERATION, Access, Traffic, is_ordered
from wavesched.verify.waits.scoreboard import Pending, Scoreboard, is_return, walk

InFlight = dict[Traffic, list[Pending]]

_ALL_TRAFFIC = tuple(traffic for traffic in Traffic if traffic is not Traffic.SCRATCH_STORE)
_CACHE_POLICY = re.compile(r"(glc|dlc|sc[01]|scope:\w+)$")


@dataclass(eq=False)
class Point:
    """An instruction, and what may be in flight as it issues. For a wait, once it has passed."""

    op: Op
    block: int
    pending: InFlight = field(default_factory=dict)
    awaited: set[Traffic] = field(default_factory=set)  # what the waits just before it completed


@dataclass
class Survey:
    """A function's guards by their signature, each list in layout order, and its other accesses."""

    guards: dict[str, list[Point]]
    accesses: list[Point]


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
            elif op.kind in MEMORY and op.kind is not Kind.SMEM:
                accesses.append(points.setdefault(op, Point(op, index)))
    awaited: set[Traffic] = set()

    def visit(op: Op, _: Access, board: Scoreboard) -> None:
        if op.kind is Kind.WAIT:
            before = _in_flight(board)
            board.wait(stated_waits(op, machine))
            awaited.update(before.keys() - _in_flight(board).keys())
        if point := points.get(op):
            point.pending, point.awaited = _in_flight(board), set(awaited)
        if op.kind in MEMORY or op.kind is Kind.BRANCH:
            awaited.clear()

    walk(function, machine, visit)
    return Survey(dict(guards), accesses)


def _in_flight(board: Scoreboard) -> InFlight:
    present = {traffic for backlog in board.backlogs.values() for traffic in backlog.traffic}
    return {traffic: board.traffic(traffic) for traffic in _ALL_TRAFFIC if traffic in present}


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
        return "" if traits.FREES_VGPRS in op.traits else f"{name} {op.operands[-1].lower()}"
    if name.startswith(("s_barrier", "ds_gws", "s_wakeup_barrier")):
        return name
    if CACHE_OPERATION.match(name) or (op.kind in MEMORY and is_ordered(op)):
        return " ".join([name, *filter(_CACHE_POLICY.match, map(str.lower, op.operands))])
    return ""
