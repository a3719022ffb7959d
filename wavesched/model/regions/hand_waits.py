"""Waits that the author wrote. They can rely on an order that LLVM does not know it must keep."""

import re

from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import inline_asm_ops
from wavesched.formats.logs.dag import access_key
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import MEMORY, VECTOR_ALU, Counter, Kind, kind_of
from wavesched.model.regions.describe import describe_op

WRITTEN_WAITS = (Kind.WAIT, Kind.INLINE_ASM)
_SYNCHRONOUS = VECTOR_ALU | {Kind.SALU, Kind.NOP, Kind.WAIT}
_UNCOUNTED_WAIT = re.compile(r"s_wait(cnt_depctr|_alu|_idle)|s_wait_expcnt|s_waitcnt_expcnt")


def hides_loads(function: Function) -> bool:
    """Whether a result of inline asm may arrive late, so that only the author's waits guard it."""
    return any(_late_members(op) for op in function.ops() if op.kind is Kind.INLINE_ASM and op.defs)


def hides_reads(function: Function, machine: Machine) -> bool:
    """Whether inline asm may still need its operands after it has been issued."""
    late = {Kind.EXPORT, Kind.UNKNOWN} | (MEMORY if machine.family.xcnt_cycles else set())
    return any(
        not late.isdisjoint(_late_members(op))
        for op in function.ops()
        if op.kind is Kind.INLINE_ASM and any(register.file != "special" for register in op.uses)
    )


def guards_registers(op: Op) -> bool:
    """Whether its place among ALU instructions may matter in a way that no operand states."""
    return (
        op.kind in (Kind.NOP, Kind.EXPORT)
        or op.mnemonic.startswith("s_getreg")  # it may read the flags that arithmetic has raised
        or bool(_UNCOUNTED_WAIT.match(op.mnemonic))
    )


def _late_members(statement: Op) -> set[Kind]:
    """The kinds of all its instructions but those that are known to finish as they issue."""
    mnemonics = (member.mnemonic for member in inline_asm_ops(statement))
    return {kind_of(name) for name in mnemonics if not name.startswith("s_getreg")} - _SYNCHRONOUS


def counted_by_hand(function: Function, machine: Machine) -> list[Counter]:
    """The counters on which the author waits for all but the last few accesses."""
    described = (describe_op(op, machine) for op in function.ops() if op.kind in WRITTEN_WAITS)
    return sorted({c for one in described for c, count in one.waits.items() if count})


def bears_on(counter: Counter, op: Op, machine: Machine) -> bool:
    """A wait for a count means what it should only while these keep their order."""
    return op.kind in WRITTEN_WAITS or counter in machine.timing(op.kind, op.mnemonic).counters


def counted_sequence(function: Function, machine: Machine) -> list[tuple[Kind, str]]:
    """What those waits rely on, in terms that register allocation does not change.

    Asynchronous copies are left out, since LLVM itself keeps them in order.
    """
    counters = [counter for counter in counted_by_hand(function, machine) if counter != "async"]
    return [
        (op.kind, access_key(op.text))
        for counter in counters
        for op in function.ops()
        if bears_on(counter, op, machine)
    ]
