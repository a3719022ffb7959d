"""Binary decision diagrams, in which two equal Boolean functions are the same small integer.

The proof uses them for sets of lanes. A variable stands for one mask that the code computes.
"""

from collections.abc import Callable

Lanes = int  # a diagram
NONE, ALL = 0, 1

_MOST_DIAGRAMS = 400_000


class TooIntricate(Exception):
    """The proof has used up its allowance of work."""


class Diagrams:
    """A larger variable is nearer the root."""

    def __init__(self) -> None:
        self._parts: list[tuple[int, Lanes, Lanes]] = [(-1, NONE, NONE), (-1, ALL, ALL)]
        self._ids: dict[tuple[int, Lanes, Lanes], Lanes] = {}
        self._choices: dict[tuple[Lanes, Lanes, Lanes], Lanes] = {}
        self.heights = [0, 0]  # the most variables on a path from each root

    def variable(self, variable: int) -> Lanes:
        return self._made(variable, ALL, NONE)

    def choose(self, test: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
        if test == ALL or then == otherwise:
            return then
        if test == NONE:
            return otherwise
        if then == ALL and otherwise == NONE:
            return test
        key = test, then, otherwise
        if (known := self._choices.get(key)) is None:
            if len(self._choices) > _MOST_DIAGRAMS:
                raise TooIntricate
            top = max(self._parts[one][0] for one in key)
            high, low = zip(*(self._split(one, top) for one in key), strict=True)
            known = self._choices[key] = self._made(top, self.choose(*high), self.choose(*low))
        return known

    def both(self, first: Lanes, second: Lanes) -> Lanes:
        return self.choose(first, second, NONE)

    def either(self, first: Lanes, second: Lanes) -> Lanes:
        return self.choose(first, ALL, second)

    def without(self, lanes: Lanes, others: Lanes) -> Lanes:
        return self.choose(others, NONE, lanes)

    def covers(self, lanes: Lanes, others: Lanes) -> bool:
        return lanes == others or self.without(others, lanes) == NONE

    def rewritten(self, lanes: Lanes, replacement: Callable[[int], Lanes | None]) -> Lanes:
        """Replace each variable. One that gets None may take whichever value adds lanes."""
        done = {NONE: NONE, ALL: ALL}

        def rewrite(root: Lanes) -> Lanes:
            if root not in done:
                variable, high, low = self._parts[root]
                test, high, low = replacement(variable), rewrite(high), rewrite(low)
                done[root] = (
                    self.either(high, low) if test is None else self.choose(test, high, low)
                )
            return done[root]

        return rewrite(lanes)

    def _split(self, lanes: Lanes, variable: int) -> tuple[Lanes, Lanes]:
        top, high, low = self._parts[lanes]
        return (high, low) if top == variable else (lanes, lanes)

    def _made(self, variable: int, high: Lanes, low: Lanes) -> Lanes:
        if high == low:
            return high
        key = variable, high, low
        if key not in self._ids:
            self._ids[key] = len(self._parts)
            self._parts.append(key)
            self.heights.append(1 + max(self.heights[high], self.heights[low]))
        return self._ids[key]
