"""The operands and modifiers of memory and control instructions."""

from collections.abc import Callable

from wavesched.checks.executor.registers import (
    WORD,
    Registers,
    Unsupported,
    scalar_slot,
    vector_slot,
)
from wavesched.ir.operands import Integer, Operand, Operation, Reg, Special, signed

Scalar = Callable[[Registers], int]

# These only steer caches, which the executor does not have.
_CACHE_POLICY = frozenset({"glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th", "scope"})


def allow_modifiers(operation: Operation, *names: str) -> None:
    if unknown := operation.modifiers.keys() - _CACHE_POLICY - set(names):
        raise Unsupported(f"the modifier {min(unknown)}")


def number(operation: Operation, modifier: str) -> int:
    """A modifier's value, which is 0 if it is left out."""
    value = operation.modifiers.get(modifier, 0)
    if not isinstance(value, int):
        raise Unsupported(f"{modifier}:{value}")
    return value


def integer(operand: Operand) -> int:
    if not isinstance(operand, Integer):
        raise Unsupported
    return operand.value


def is_absent(operand: Operand) -> bool:
    return isinstance(operand, Special) and operand.name in ("off", "null")


def vector(operand: Operand, words: int) -> int:
    """The slot of an operand that must be this many vector registers."""
    if not isinstance(operand, Reg) or operand.register.width != words:
        raise Unsupported
    return vector_slot(operand.register)


def scalar(operand: Operand, words: int) -> int:
    """The slot of an operand that must be this many scalar registers."""
    if not isinstance(operand, Reg) or operand.register.width != words:
        raise Unsupported
    return scalar_slot(operand.register)


def word_reader(operand: Operand) -> Scalar:
    """An unsigned 32-bit register or constant. One that is left out is 0."""
    if isinstance(operand, Reg):
        slot = scalar(operand, 1)
        return lambda wave: wave.s[slot]
    value = 0 if is_absent(operand) else integer(operand) & WORD
    return lambda wave: value


def pair_reader(operand: Operand) -> Scalar:
    """A pair of scalar registers as a signed number, which is how addresses are held."""
    slot = scalar(operand, 2)
    return lambda wave: signed(wave.s[slot] | wave.s[slot + 1] << 32, 64)


def words_of(value: int, count: int) -> list[int]:
    return [value >> 32 * word & WORD for word in range(count)]
