"""How far any lane's address may lie from any other lane's."""

from functools import lru_cache
from math import prod

import numpy as np

from wavesched.ir.addresses.graph import WORD
from wavesched.ir.addresses.values import Array, Unknown, Value, trailing_zeros


class Distances:
    """All that `a` in one lane less `b` in any lane of the same wave may be.

    Both see the same uniform unknowns if they run `in_step`. A large unknown that does not cancel
    leaves only the bits below its factor, so distances are known modulo a power of two.
    """

    def __init__(self, a: Value, b: Value, bits: int, in_step: bool) -> None:
        for unknown in a.terms.keys() | b.terms.keys():
            ours, theirs = a.terms.get(unknown, 0), b.terms.get(unknown, 0)
            left = (ours - theirs) & WORD if in_step and unknown.is_uniform else ours | theirs
            bits = min(bits, trailing_zeros(left))
        self._modulus = modulus = 1 << bits
        shared = tuple(axis for axis in a.axes if in_step and axis.is_uniform and axis in b.axes)
        (rows_a, kinds_a), (rows_b, kinds_b) = _by_case(a, shared), _by_case(b, shared)
        cases = np.unique(kinds_a * len(rows_b) + kinds_b)
        self._a, starts = rows_a[cases // len(rows_b)], rows_b[cases % len(rows_b)] % modulus
        # Each case gets a stretch of its own on one line, in which `b` is listed twice over.
        self._stretches = np.arange(len(cases))[:, None] * 4 * modulus
        twice = np.concatenate((starts, starts + modulus), axis=1) + self._stretches
        self._b = np.append(np.sort(twice, axis=None), np.iinfo(np.int64).max)
        self._answers: dict[tuple[int, int], bool] = {}

    def avoid(self, first: int, count: int) -> bool:
        """Whether none of them is among the `count` numbers from `first` on."""
        if (first, count) not in self._answers:
            lowest = (self._a - (first + count - 1)) % self._modulus + self._stretches
            nearest = self._b[self._b.searchsorted(lowest)]
            self._answers[first, count] = bool((nearest - lowest >= count).all())
        return self._answers[first, count]


@lru_cache(maxsize=256)
def _by_case(value: Value, shared: tuple[Unknown, ...]) -> tuple[Array, Array]:
    """The different rows of what the lanes may hold, and the row for each case of `shared`."""
    places = [value.axes.index(axis) for axis in shared]
    entries = np.moveaxis(value.entries, places, range(len(places)))
    rows = entries.reshape(prod(axis.choices for axis in shared), -1)
    numbers: dict[bytes, int] = {}
    kinds = [numbers.setdefault(row.tobytes(), len(numbers)) for row in rows]
    distinct = [np.frombuffer(row, np.uint32) for row in numbers]
    return np.array(distinct, np.int64), np.array(kinds)
