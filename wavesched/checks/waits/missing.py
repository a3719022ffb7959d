"""Finds the memory waits that finished code lacks, and LDS writes that pass a barrier."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wavesched.checks.waits.accesses import VECTOR_TRANSLATIONS, Access, Traffic, access_of
from wavesched.checks.waits.scoreboard import (
    Pending,
    Scoreboard,
    is_callable,
    is_return,
    walk,
)
from wavesched.configs.machine import Machine
from wavesched.formats.waits import WaitCounter, Waits
from wavesched.ir.code import Function, Op, Register, RegUnit
from wavesched.ir.opcodes import Kind

_LDS_WRITERS = {Traffic.LDS_WRITE: "an LDS write", Traffic.LDS_DMA: "a copy to or from LDS"}


class MissingWait(NamedTuple):
    before: Op
    pending: Pending
    reason: str


@dataclass
class WaitFindings:
    """Both lists are in layout order. Each missing wait assumes that the earlier ones are added."""

    missing: list[MissingWait] = field(default_factory=list)
    at_barriers: list[MissingWait] = field(default_factory=list)


def check_waits(function: Function, machine: Machine) -> WaitFindings:
    """Each wait that is found missing is then taken to be there, so that it is reported once."""
    missing: dict[Op, dict[WaitCounter, MissingWait]] = {}
    at_barriers: dict[Op, list[MissingWait]] = {}
    has_caller = is_callable(function)

    def visit(op: Op, access: Access, board: Scoreboard) -> None:
        if not board.backlogs:
            return
        found = _operand_waits(op, access, board)
        if has_caller and is_return(op):
            found += _return_waits(op, board)
        elif op.kind is Kind.DS_READ and board.lds_is_unfilled:
            reason = "LDS is read before any load into it is awaited"
            found += (MissingWait(op, one, reason) for one in board.traffic(Traffic.LDS_DMA)[-1:])
        elif _arrives_at_barrier(op):
            at_barriers[op] = [
                MissingWait(op, one, f"{name} may still be pending at a barrier")
                for traffic, name in _LDS_WRITERS.items()
                for one in board.traffic(traffic)[:1]
            ]
        for wait in found:
            known = missing.setdefault(op, {}).setdefault(wait.pending.counter, wait)
            if wait.pending.largest_count < known.pending.largest_count:
                missing[op][wait.pending.counter] = wait
        if op in missing:
            board.wait(tightest(wait.pending for wait in missing[op].values()))

    walk(function, machine, visit)
    findings = WaitFindings()
    for op in function.ops() if missing or at_barriers else ():
        findings.missing += missing.get(op, {}).values()
        findings.at_barriers += at_barriers.get(op, ())
    return findings


def _arrives_at_barrier(op: Op) -> bool:
    return op.mnemonic == "s_barrier" or op.mnemonic.startswith("s_barrier_signal")


def tightest(pending: Iterable[Pending]) -> Waits:
    """The wait that completes all of these operations."""
    waits: Waits = {}
    for _, counter, count in pending:
        waits[counter] = min(count, waits.get(counter, count))
    return waits


def _operand_waits(op: Op, access: Access, board: Scoreboard) -> list[MissingWait]:
    found = []
    for queue, backlog in list(board.backlogs.items()):
        units = access.writes if queue.holds_sources else access.touches
        if backlog.registers.keys().isdisjoint(units):
            continue
        clashes = [(backlog.registers[u], u) for u in sorted(backlog.registers.keys() & units)]
        if access.return_path and not queue.holds_sources:
            clashes = [
                (one, unit)
                for one, unit in clashes
                if unit in access.reads
                or access_of(one.op, board.machine).return_path != access.return_path
            ]
        if not clashes:
            continue
        one, unit = max(clashes, key=lambda clash: clash[0].ticket)
        pending = board.pending(queue, one)
        if queue.counter == "x" and VECTOR_TRANSLATIONS in access.queues:
            board.wait({"x": pending.largest_count})  # it is translated after the holder
            continue
        if queue.counter == "x":
            event = "overwritten before the access that reads it is translated"
        elif queue.holds_sources:
            event = "overwritten before an export or GDS has read it"
        else:
            event = (
                f"{'read' if unit in access.reads else 'overwritten'} before its load is awaited"
            )
        found.append(MissingWait(op, pending, f"{_name(unit, op)} is {event}"))
    return _without_implied_translations(found, access, board)


def _without_implied_translations(
    found: list[MissingWait], access: Access, board: Scoreboard
) -> list[MissingWait]:
    """A wait for a load's result may cover its translation too."""
    others = [wait for wait in found if wait.pending.counter != "x"]
    if not others or len(others) == len(found):
        return found
    board.wait(tightest(wait.pending for wait in others))
    return others + _operand_waits(found[0].before, access, board)


def _return_waits(op: Op, board: Scoreboard) -> Iterator[MissingWait]:
    """The caller takes every register to be ready."""
    for queue, backlog in board.backlogs.items():
        if backlog.registers and queue.counter != "x":
            youngest = max(backlog.registers.values(), key=lambda one: one.ticket)
            reason = "the function returns before a load is awaited"
            yield MissingWait(op, board.pending(queue, youngest), reason)


def _name(unit: RegUnit, op: Op) -> str:
    """The operand of `op` that holds a reg unit."""
    whole = (register for register in op.uses + op.defs if unit in register.reg_units())
    return str(next(whole, Register(*unit, 1, "special")))
