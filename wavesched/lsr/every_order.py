"""A loop's optimum under every permutation of some keys, from far fewer solves than that.

Orders that have fixed the same keys at the same values face the same problem from there on. And a
known solution is optimal for a key if it fits the limits and meets a bound from looser limits.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import permutations

from wavesched.clock import Deadline
from wavesched.lsr.data import Choice
from wavesched.lsr.orders import TIE_BREAKS, Key
from wavesched.lsr.selection import Selector

Fixed = frozenset[tuple[Key, int]]


class Unfinished(Exception):
    """Time or work ran out before an optimum was proved."""


def optima(selector: Selector, keys: Sequence[Key], deadline: Deadline) -> list[Choice]:
    """One solution for each of `itertools.permutations(keys)`, in that sequence."""
    tie_breaks = [key for key in TIE_BREAKS if key not in keys]
    found: list[tuple[Choice, dict[Key, int]]] = []
    bounds: dict[Key, list[tuple[int, Fixed]]] = defaultdict(list)

    def fitting(fixed: Fixed) -> list[tuple[Choice, dict[Key, int]]]:
        return [known for known in found if all(known[1][key] <= most for key, most in fixed)]

    def lower_bound(key: Key, fixed: Fixed) -> int:
        limits = dict(fixed)
        implied = (
            least
            for least, looser in bounds[key]
            if all(other in limits and limits[other] <= most for other, most in looser)
        )
        return max(implied, default=0)

    @cache
    def with_best(fixed: Fixed, key: Key) -> Fixed:
        least = lower_bound(key, fixed)
        hint, values = min(fitting(fixed), key=lambda known: known[1][key], default=(None, {}))
        if values.get(key) != least:
            best = selector.best([key], deadline, limits=dict(fixed), hint=hint)
            if best is None or not best.proved:
                raise Unfinished
            found.append((best.choice, {known: known.of(best.cost) for known in Key}))
            least = key.of(best.cost)
            bounds[key].append((least, fixed))
        return fixed | {(key, least)}

    @cache
    def solution(fixed: Fixed) -> Choice:
        return fitting(fixed)[0][0]

    def optimum(order: Sequence[Key]) -> Choice:
        fixed: Fixed = frozenset()
        for key in (*order, *tie_breaks):
            fixed = with_best(fixed, key)
        return solution(fixed)

    return [optimum(order) for order in permutations(keys)]
