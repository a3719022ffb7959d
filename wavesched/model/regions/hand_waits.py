"""Waits that the author wrote. They can rely on an order that LLVM does not know it must keep."""

from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import inline_asm_ops
from wavesched.formats.logs.dag import access_key
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import MEMORY, Counter, Kind, kind_of
from wavesched.model.regions.describe import describe_op

WRITTEN_WAITS = (Kind.WAIT, Kind.INLINE_ASM)


def hides_loads(function: Function) -> bool:
    """Whether inline asm may load into a register, so that only the author's waits guard it."""
    return any(
        kind_of(member.mnemonic) in (*MEMORY, Kind.UNKNOWN)
        for op in function.ops()
        if op.kind is Kind.INLINE_ASM and op.defs
        for member in inline_asm_ops(op)
    )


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
