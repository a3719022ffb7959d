"""All that a node may be: a table over a few small unknowns, plus multiples of large ones.

A thread id, the path into a join and the half of a double buffer are small unknowns. A kernel
argument is a large one. Arithmetic is modulo 2^32, and is exact: it gives None where it cannot be.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavesched.ir.addresses.graph import WORD, Node

Array = NDArray[Any]

LARGEST_TABLE = 1 << 16
_MOST_TERMS = 16
_MOST_LOW_BITS = 3  # of a large unknown, that become a small one


class Unknown(NamedTuple):
    serial: int  # of the node that it comes from
    choices: int  # it lies below this; 0 if it may be anything
    is_uniform: bool
    role: str = ""  # tells apart the unknowns that come from one node

    @classmethod
    def of(cls, node: Node) -> "Unknown":
        return cls(node.serial, node.number, node.is_uniform)


@dataclass(frozen=True, eq=False)
class Value:
    axes: tuple[Unknown, ...]  # in sorted order
    entries: Array  # with a last axis of one entry, so that it never becomes a scalar
    terms: Mapping[Unknown, int]  # the factor of each large unknown

    @classmethod
    def table(cls, axes: tuple[Unknown, ...], entries: Array | int) -> "Value":
        return cls(axes, np.asarray(entries).astype(np.uint32)[..., None], {})

    @classmethod
    def of(cls, unknown: Unknown, factor: int = 1) -> "Value":
        if unknown.choices:
            return cls.table((unknown,), np.arange(unknown.choices) * factor)
        return cls((), np.zeros(1, np.uint32), {unknown: factor})

    @property
    def unknowns(self) -> tuple[Unknown, ...]:
        return (*self.axes, *self.terms)

    @property
    def is_uniform(self) -> bool:
        return all(unknown.is_uniform for unknown in self.unknowns)

    @property
    def number(self) -> int | None:
        return None if self.unknowns else int(self.entries[0])

    @property
    def known_bits(self) -> int:
        """How many of the lowest bits the table gives by itself."""
        return min(map(trailing_zeros, self.terms.values()), default=32)

    @property
    def table_bits(self) -> int:
        """The bits that are set in any entry."""
        return int(np.bitwise_or.reduce(self.entries, axis=None))

    def along(self, axes: Sequence[Unknown]) -> Array:
        """The entries, shaped to broadcast over `axes`, which include its own."""
        return self.entries.reshape(
            [axis.choices if axis in self.axes else 1 for axis in axes] + [1]
        )

    def equals(self, other: "Value") -> bool:
        is_alike = (self.axes, self.terms) == (other.axes, other.terms)
        return is_alike and np.array_equal(self.entries, other.entries)


def trailing_zeros(word: int) -> int:
    return (word & -word).bit_length() - 1 if word else 32


def tabulated(
    function: Callable[..., Array], values: Sequence[Value], terms: Mapping[Unknown, int]
) -> Value | None:
    """`function` of the tables alone, plus `terms`."""
    axes = sorted({axis for value in values for axis in value.axes})
    terms = {unknown: factor & WORD for unknown, factor in terms.items() if factor & WORD}
    if prod(axis.choices for axis in axes) > LARGEST_TABLE or len(terms) > _MOST_TERMS:
        return None
    entries = function(*(value.along(axes) for value in values)).astype(np.uint32, copy=False)
    # An unknown that makes no difference is dropped, so that tables stay small.
    for place in reversed(range(len(axes))):
        if (entries == (first := entries.take([0], place))).all():
            entries = first.squeeze(place)
            del axes[place]
    return Value(tuple(axes), entries, terms)


def summed(left: Value, right: Value, sign: int = 1) -> Value | None:
    terms = dict(left.terms)
    for unknown, factor in right.terms.items():
        terms[unknown] = terms.get(unknown, 0) + sign * factor
    return tabulated(np.add if sign > 0 else np.subtract, (left, right), terms)


def scaled(value: Value, factor: int) -> Value | None:
    terms = {unknown: own * factor for unknown, own in value.terms.items()}
    return tabulated(lambda entries: entries * np.uint32(factor & WORD), (value,), terms)


def low_bits(value: Value, bits: int) -> Value | None:
    """A table that agrees with `value` in its lowest bits, if few bits of each term reach them."""
    total: Value | None = Value(value.axes, value.entries, {})
    for unknown, factor in value.terms.items():
        if total and (reaching := bits - trailing_zeros(factor)) > 0:
            small = unknown._replace(choices=1 << _MOST_LOW_BITS)
            total = summed(total, Value.of(small, factor)) if reaching <= _MOST_LOW_BITS else None
    return total


def chosen(selector: Value, options: Sequence[Value]) -> Value | None:
    if selector.number is not None:
        return options[selector.number]
    if selector.terms or any(option.terms != options[0].terms for option in options):
        return None

    def pick(index: Array, *tables: Array) -> Array:
        return np.select([index == place for place in range(len(tables))], tables)

    return tabulated(pick, (selector, *options), options[0].terms)


def one_of(numbers: Iterable[int], origin: Node, is_uniform: bool) -> Value:
    """Any of these numbers, by an unknown of its own."""
    entries = np.array(list(numbers))
    return Value.table((Unknown(origin.serial, len(entries), is_uniform, "listed"),), entries)
