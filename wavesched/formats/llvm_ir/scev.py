"""Scalar evolution expressions, as LLVM prints them.

A constant is printed without a type, so an expression takes its width from where it stands.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wavesched.formats.llvm_ir.function import SCALAR

CASTS = ("zext", "sext", "trunc", "ptrtoint")
EXTREMES = ("smax", "smin", "umax", "umin")
MAX_DEPTH = 100
_SETUP_DEPTH = 7  # -lsr-setupcost-depth-limit

_FLAGS = re.compile(r"(?:<n[us]?w>)*")
_CAST = re.compile(rf"\(({'|'.join(CASTS)}) ({SCALAR}) ")
_CAST_END = re.compile(rf" to ({SCALAR})\)")
_OPERATOR = re.compile(r" (\+|\*|/u|[su]max|[su]min|umin_seq) ")
_LOOP = re.compile(rf"\}}{_FLAGS.pattern}<(%[\w.]+)>")
_NUMBER = re.compile(r"-?\d+|true\b|false\b")
_NAME = re.compile(r'[%@](?:[\w.$-]+|"[^"]*")|null\b')
_CONSTANT_POINTER = re.compile(rf"(?:inttoptr|addrspacecast) \((?:[^()]|\(\d+\))* to ({SCALAR})\)")


class Unsupported(Exception):
    """Why a loop, or one of its formulae, is beyond what can be read or proved."""


class Scev(NamedTuple):
    op: str  # "constant", "value", "recurrence", a cast, or an operator as LLVM prints it
    operands: tuple["Scev", ...] = ()  # of a recurrence: start and step
    name: str = ""  # a value's name, a recurrence's loop, or the type that a cast starts from
    number: int = 0
    type: str | None = None  # None while only constants are in it

    def __str__(self) -> str:
        match self.op:
            case "constant":
                return str(self.number)
            case "value":
                return self.name
            case "recurrence":
                return f"{{{self.operands[0]},+,{self.operands[1]}}}<{self.name}>"
            case cast if cast in CASTS:
                return f"({cast} {self.name} {self.operands[0]} to {self.type})"
        return f"({f' {self.op} '.join(map(str, self.operands))})"

    def walk(self) -> Iterator["Scev"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def recurs_in(self, header: str) -> bool:
        return self.op == "recurrence" and self.name == header

    def setup_cost(self, depth: int = _SETUP_DEPTH) -> int:
        """LLVM's `getSetupCost`: the leaves within reach, leaving out steps."""
        if not self.operands:
            return 1
        if depth == 0 or self.op == "ptrtoint":
            return 0
        counted = self.operands[:1] if self.op == "recurrence" else self.operands
        return sum(operand.setup_cost(depth - 1) for operand in counted)

    def incremented(self, headers: frozenset[str]) -> "Scev":
        """Its value one iteration later in each of these loops."""
        if not headers or not self.operands:
            return self
        later = self._replace(operands=tuple(o.incremented(headers) for o in self.operands))
        if self.op == "recurrence" and self.name in headers:
            return combine("+", later, later.operands[1])
        return later


def constant(number: int) -> Scev:
    return Scev("constant", number=number)


def combine(op: str, *operands: Scev, name: str = "") -> Scev:
    """An operation, whose type is its pointer's if it has one, or else its integers'."""
    types = [operand.type for operand in operands if operand.type]
    return Scev(op, operands, name, type=max(types, key=lambda t: t[0] == "p", default=None))


def parse(text: str, types: Mapping[str, str]) -> Scev:
    """Read an expression. `types` gives the type of each value that it may name."""
    reader = _Reader(text, types)
    expression = reader.expression(0)
    if reader.position != len(text):
        raise reader.failure()
    return expression


class _Reader:
    def __init__(self, text: str, types: Mapping[str, str]) -> None:
        self.text, self.types, self.position = text, types, 0

    def failure(self) -> Unsupported:
        return Unsupported(f"cannot read LLVM's expression at {self.text[self.position :]!r:.40}")

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.failure()

    def skip(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.position)
        self.position += len(literal) * found
        return found

    def expression(self, depth: int) -> Scev:
        if depth > MAX_DEPTH:
            raise Unsupported(f"an expression is nested more than {MAX_DEPTH} deep")
        if cast := self.take(_CAST):
            operand = self.expression(depth + 1)
            return Scev(cast[1], (operand,), cast[2], type=self.expect(_CAST_END)[1])
        if self.skip("("):
            return self._operation(depth + 1)
        if self.skip("{"):
            return self._recurrence(depth + 1)
        if number := self.take(_NUMBER):
            return constant(int({"true": "-1", "false": "0"}.get(number[0], number[0])))
        if pointer := self.take(_CONSTANT_POINTER):
            return Scev("value", name=pointer[0], type=pointer[1])
        name = self.expect(_NAME)[0]
        if name not in self.types:
            raise Unsupported(f"it depends on {name}, which LLVM makes while reducing a loop")
        return Scev("value", name=name, type=self.types[name])

    def _operation(self, depth: int) -> Scev:
        operands, op = [self.expression(depth)], ""
        while not (op and self.skip(")")):
            op = self.expect(_OPERATOR)[1]
            operands.append(self.expression(depth))
        self.take(_FLAGS)
        return combine(op, *operands)

    def _recurrence(self, depth: int) -> Scev:
        operands = [self.expression(depth)]
        while self.skip(",+,"):
            operands.append(self.expression(depth))
        header = self.expect(_LOOP)[1]
        folded = operands.pop()
        while operands:  # {a,+,b,+,c} steps by {b,+,c}
            folded = combine("recurrence", operands.pop(), folded, name=header)
        return folded
