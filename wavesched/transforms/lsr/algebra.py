"""Exact arithmetic on what a value is in every iteration: polynomials modulo a power of two.

The variables are integers: IR values read as unsigned, each loop's count of iterations so far, and
operations that are not polynomial, such as a division, which are equal only if their operands are.
Equal polynomials therefore mean equal values, wrap-around included. The converse does not hold.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from math import inf, prod
from typing import NamedTuple

from wavesched.formats.llvm_ir.scev import CASTS, EXTREMES, Scev, Unsupported
from wavesched.formats.llvm_ir.values import bits_of
from wavesched.ir.operands import signed

MAX_TERMS = 2_000


class Variable(NamedTuple):
    op: str  # "value", "iteration", or an operation
    name: str = ""
    bits: int = 0
    operands: tuple["Polynomial", ...] | frozenset["Polynomial"] = ()


Monomial = frozenset[tuple[Variable, int]]  # each variable with its power
ONE: Monomial = frozenset()


class Polynomial(NamedTuple):
    bits: int
    terms: frozenset[tuple[Monomial, int]]

    @property
    def number(self) -> int | None:
        """Its signed value, if it is a constant."""
        return None if any(monomial for monomial, _ in self.terms) else self.constant

    @property
    def constant(self) -> int:
        return signed(sum(factor for monomial, factor in self.terms if not monomial), self.bits)

    def plus(self, *others: "Polynomial") -> "Polynomial":
        return _collected(self.bits, (term for p in (self, *others) for term in p.terms))

    def shifted(self, offset: int) -> "Polynomial":
        return self.plus(number(offset, self.bits)) if offset else self

    def scaled(self, scale: int) -> "Polynomial":
        return _collected(self.bits, ((m, factor * scale) for m, factor in self.terms))

    def times(self, other: "Polynomial") -> "Polynomial":
        if len(self.terms) * len(other.terms) > MAX_TERMS:
            raise Unsupported(f"an expression has more than {MAX_TERMS} terms")
        return _collected(
            self.bits, ((_product(a, b), x * y) for a, x in self.terms for b, y in other.terms)
        )

    def truncated(self, bits: int) -> "Polynomial":
        """Its low bits, in which an extension from as many or more changes nothing."""
        if bits == self.bits:
            return self
        terms = []
        for monomial, factor in self.terms:
            term = number(factor, bits)
            for variable, power in monomial:
                low = _of(variable, bits)
                if variable.op in ("zext", "sext") and variable.bits >= bits:
                    low = next(iter(variable.operands)).truncated(bits)
                for _ in range(power):
                    term = term.times(low)
            terms.append(term)
        return number(0, bits).plus(*terms)

    def resized(self, cast: str, bits: int) -> "Polynomial":
        if bits <= self.bits:
            return self.truncated(bits)
        if (known := self.number) is not None:
            return number(known if cast == "sext" else known % 2**self.bits, bits)
        return _of(Variable(cast, bits=self.bits, operands=(self,)), bits)

    def split(self, header: str) -> tuple["Polynomial", "Polynomial"]:
        """Start and step in a loop: its terms without that loop's count, and those with."""
        count = (Variable("iteration", header), 1)
        start = ((m, factor) for m, factor in self.terms if count not in m)
        step = ((m - {count}, factor) for m, factor in self.terms if count in m)
        return _collected(self.bits, start), _collected(self.bits, step)

    def span(self) -> tuple[float, float]:
        """Bounds on the integer that it stands for before it is wrapped."""
        low: float = 0
        high: float = 0
        for monomial, factor in self.terms:
            most = prod(_greatest(variable) ** power for variable, power in monomial)
            ends = (signed(factor, self.bits) * most, 0 if monomial else signed(factor, self.bits))
            low, high = low + min(ends), high + max(ends)
        return low, high


def number(value: int, bits: int) -> Polynomial:
    return _collected(bits, [(ONE, value)])


def opaque(name: str, bits: int) -> Polynomial:
    return _of(Variable("value", name, bits), bits)


def recurrence(start: Polynomial, step: Polynomial, header: str) -> Polynomial:
    return start.plus(step.times(_of(Variable("iteration", header), step.bits)))


def operation(op: str, *operands: Polynomial) -> Polynomial:
    """A division, a minimum or a maximum. Nested extremes of one kind are flattened."""
    bits = operands[0].bits
    if op not in EXTREMES:
        return _of(Variable(op, bits=bits, operands=operands), bits)
    flat: set[Polynomial] = set()
    for operand in operands:
        inner = [v for m, _ in operand.terms for v, _ in m if v.op == op and v.bits == bits]
        flat.update(inner[0].operands if inner and operand == _of(inner[0], bits) else [operand])
    return _of(Variable(op, bits=bits, operands=frozenset(flat)), bits)


class Evaluator:
    """The polynomials of expressions, one iteration ahead in the loops that `ahead` names."""

    def __init__(
        self, value: Callable[[str, int], Polynomial] = opaque, ahead: Container[str] = ()
    ) -> None:
        self._value, self._ahead = value, ahead
        self._known: dict[tuple[Scev, int], Polynomial] = {}

    def __call__(self, expression: Scev, bits: int) -> Polynomial:
        if (known := self._known.get((expression, bits))) is None:
            known = self._known[expression, bits] = self._evaluate(expression, bits)
        return known

    def _evaluate(self, expression: Scev, bits: int) -> Polynomial:
        op = expression.op
        if expression.type and bits_of(expression.type) != bits:
            raise Unsupported("the widths in an expression disagree")
        if op == "constant":
            return number(expression.number, bits)
        if op == "value":
            return self._value(expression.name, bits)
        if op in CASTS:
            return self(expression.operands[0], bits_of(expression.name)).resized(op, bits)
        first, *others = (self(operand, bits) for operand in expression.operands)
        if op == "+":
            return first.plus(*others)
        if op == "*":
            for other in others:
                first = first.times(other)
            return first
        if op == "recurrence":
            if any(part.recurs_in(expression.name) for part in expression.operands[1].walk()):
                raise Unsupported("a recurrence is not linear")
            start = first.plus(*others) if expression.name in self._ahead else first
            return recurrence(start, others[0], expression.name)
        return operation(op, first, *others)


def _of(variable: Variable, bits: int) -> Polynomial:
    return Polynomial(bits, frozenset([(frozenset([(variable, 1)]), 1)]))


def _collected(bits: int, terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    factors: dict[Monomial, int] = defaultdict(int)
    for monomial, factor in terms:
        factors[monomial] += factor
    mask = (1 << bits) - 1
    return Polynomial(bits, frozenset((m, f & mask) for m, f in factors.items() if f & mask))


def _product(one: Monomial, other: Monomial) -> Monomial:
    if not one or not other:
        return one or other
    powers = dict(one)
    for variable, power in other:
        powers[variable] = powers.get(variable, 0) + power
    return frozenset(powers.items())


def _greatest(variable: Variable) -> float:
    if variable.op in ("iteration", "sext"):
        return inf
    most: float = (1 << variable.bits) - 1
    if variable.op in ("zext", "/u"):
        operand, *divisor = variable.operands
        low, high = operand.span()
        most = min(most, high) if low >= 0 else most
        if divisor and (by := divisor[0].number or 0) > 0:
            most //= by
    return most
