"""The graph of the 32-bit integers that a function computes, as in SSA form.

A node stands for its latest value in one lane. What cannot be followed is a leaf.
"""

from dataclasses import dataclass, field
from functools import lru_cache, partialmethod
from itertools import count

WORD = 0xFFFF_FFFF
_DEEPEST_LOOK = 6  # operations through which a fact about bits is followed
_serials = count()


@dataclass(eq=False, slots=True)
class Node:
    """Only a loop's phi has an operand that is newer than itself."""

    operation: str
    operands: tuple["Node", ...] = ()
    number: int = 0  # a constant's value, or how many values a leaf can have, if that is known
    is_uniform: bool = False  # of a leaf or a phi: all lanes of a wave hold the same
    serial: int = field(default_factory=_serials.__next__)

    def apply(self, operation: str, other: "Node | int") -> "Node":
        return Node(operation, (self, constant(other) if isinstance(other, int) else other))

    __add__ = partialmethod(apply, "add")
    __sub__ = partialmethod(apply, "sub")
    __mul__ = partialmethod(apply, "mul")
    __lshift__ = partialmethod(apply, "lshl")
    __rshift__ = partialmethod(apply, "lshr")
    __and__ = partialmethod(apply, "and")
    __xor__ = partialmethod(apply, "xor")

    def __or__(self, other: "Node") -> "Node":
        """A saved EXEC that is merged back is itself again, which is how masks are told equal."""
        if is_within(self, other):
            return other
        return self if is_within(other, self) else self.apply("or", other)

    def __invert__(self) -> "Node":
        return self.apply("xor", WORD)


@lru_cache(maxsize=1 << 12)
def constant(number: int) -> Node:
    return Node("constant", number=number & WORD)


def leaf(is_uniform: bool, choices: int = 0) -> Node:
    """Any value, or with `choices` any below that."""
    return Node("leaf", (), choices, is_uniform)


def choose(selector: Node, *options: Node) -> Node:
    return Node("choose", (selector, *options))


def is_within(bits: Node, others: Node, depth: int = _DEEPEST_LOOK) -> bool:
    """Whether every bit that is set in `bits` is plainly set in `others`."""
    if bits is others:
        return True
    if not depth or bits.operation not in ("and", "or", "xor"):
        return False
    parts = (is_within(operand, others, depth - 1) for operand in bits.operands)
    return any(parts) if bits.operation == "and" else all(parts)


def possible_bits(node: Node, depth: int = _DEEPEST_LOOK) -> int:
    """A mask of all the bits that may be set."""
    if node.operation == "constant":
        return node.number
    if not depth or node.operation not in ("and", "or", "xor"):
        return WORD
    left, right = (possible_bits(operand, depth - 1) for operand in node.operands)
    return left & right if node.operation == "and" else left | right
