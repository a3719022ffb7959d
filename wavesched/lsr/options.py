"""Shrinks a loop to the formulae that some order could prefer, before the solver sees it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import le
from typing import NamedTuple

from wavesched.lsr.cost import Charge, Prices, total
from wavesched.lsr.orders import Rules

Allowed = Sequence[Sequence[int]]  # for each use, the formulae that may be chosen


class Option(NamedTuple):
    formula: int
    charge: Charge  # of the formula, and of the registers that no other use can share
    shared: frozenset[str]


class Options:
    """The undominated options of each use.

    A formula is dominated if another of its use costs no more in any field and needs no shared
    register that it does not. Swapping them makes no solution worse under any order, so the best
    `keep` solutions need no formula that `keep` others dominate.
    """

    def __init__(self, prices: Prices, keep: int, allowed: Allowed | None) -> None:
        self._prices = prices
        loop = prices.loop
        operands = [[formula.operands for formula in use.formulae] for use in loop.uses]
        named = {name for formulae in operands for formula in formulae for name in formula}
        steps = {name: step for name in sorted(named) if (step := loop.registers[name].step)}

        # Under LLVM's rules each recurrence pays for its step, unless an earlier formula named it.
        per_recurrence = prices.rules == Rules.LLVM22
        self.order_dependent = {
            name: step for name, step in steps.items() if per_recurrence and step in named
        }
        self._entangled = {*self.order_dependent, *self.order_dependent.values()}
        self.registers = dict(prices.registers)
        for name, step in steps.items():
            if per_recurrence and name not in self.order_dependent:
                self.registers[name] = total([prices.registers[name], prices.registers[step]])
        implied = {} if per_recurrence else steps
        self._needs = [
            [frozenset([*names, *(implied[n] for n in names if n in implied)]) for names in use]
            for use in operands
        ]

        # Dropping formulae leaves fewer registers shared, which lets more be dropped.
        alive, size = allowed or [range(len(use)) for use in operands], -1
        while size != (size := sum(map(len, alive))):
            self.uses = [self._undominated(options, keep) for options in self._priced(alive)]
            alive = [[option.formula for option in options] for options in self.uses]

    def _priced(self, alive: Allowed) -> list[list[Option]]:
        users = Counter(
            name
            for needs, formulae in zip(self._needs, alive, strict=True)
            for name in set().union(*(needs[f] for f in formulae))
        )

        def option(u: int, f: int) -> Option:
            needs = self._needs[u][f]
            shared = frozenset(n for n in needs if users[n] > 1 or n in self._entangled)
            private = (self.registers[name] for name in needs - shared)
            return Option(f, total([self._prices.formulae[u][f], *private]), shared)

        return [[option(u, f) for f in formulae] for u, formulae in enumerate(alive)]

    def _undominated(self, options: list[Option], keep: int) -> list[Option]:
        kept: list[Option] = []
        rivals: dict[frozenset[str], list[Charge]] = defaultdict(list)
        for option in sorted(options, key=lambda o: (sum(o.charge), len(o.shared), o.formula)):
            # Other subsets rarely help, and leaving them out keeps this close to linear.
            subsets = {option.shared, frozenset(), *(frozenset([name]) for name in option.shared)}
            better = sum(all(map(le, r, option.charge)) for held in subsets for r in rivals[held])
            if better < keep or option.shared & self._entangled:
                kept.append(option)
                rivals[option.shared].append(option.charge)
        return kept
