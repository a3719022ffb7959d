"""The xcnt rule: a memory instruction holds what it reads until its address is translated."""

from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import VMEM, Kind


def held_registers(op: Op) -> tuple[Register, ...]:
    """What may not be overwritten until `op` is translated: addresses, store data and EXEC."""
    return op.uses if op.kind is Kind.SMEM or _is_vector_access(op) else ()


def must_wait(holder: Op, overwriter: Op) -> bool:
    """Whether overwriting a held register takes a wait. Vector accesses translate in order."""
    if overwriter.kind is Kind.META or not held_registers(holder):
        return False
    return not (_is_vector_access(holder) and _is_vector_access(overwriter))


def _is_vector_access(op: Op) -> bool:
    return op.kind in VMEM and not op.mnemonic.startswith("tensor_")
