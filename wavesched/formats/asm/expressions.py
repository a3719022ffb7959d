"""The assembler's integer expressions, with the functions that llc prints in descriptors."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce

from wavesched.configs.machine import Machine
from wavesched.formats.asm.names import SYMBOL, name_in

_NUMBER = re.compile(r"-?(?:0x[\da-f]{1,32}|0b[01]{1,64}|(0[0-7]{1,22})|[1-9]\d{0,38}|0)", re.I)
_TOKEN = re.compile(rf"{SYMBOL}|\d\w*|<<|>>|[<>=!]=|&&|\|\||\S")
_WORD = 2**64


def number(text: str) -> int | None:
    """The value of an integer in any base that the assembler reads."""
    match = _NUMBER.fullmatch(text)
    return int(text, 8 if match[1] else 0) if match else None


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _comparison(holds: Callable[[int, int], bool]) -> tuple[int, Callable[[int, int], int]]:
    return 3, lambda left, right: -holds(left, right)


# Precedence is that of GNU as, where the bitwise operators bind more tightly than + and -.
_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "||": (1, lambda left, right: int(bool(left or right))),
    "&&": (2, lambda left, right: int(bool(left and right))),
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "+": (4, operator.add),
    "-": (4, operator.sub),
    "|": (5, operator.or_),
    "&": (5, operator.and_),
    "^": (5, operator.xor),
    "*": (6, operator.mul),
    "/": (6, _quotient),
    "%": (6, lambda left, right: left - _quotient(left, right) * right),
    "<<": (6, lambda left, right: left << right % 64),
    ">>": (6, lambda left, right: left % _WORD >> right % 64),
}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": lambda value: int(not value),
}


def align_to(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


@dataclass
class Symbols:
    """The `.set` symbols of a file. A definition may use symbols that are defined after it."""

    machine: Machine | None = None
    definitions: dict[str, str] = field(default_factory=dict)
    _values: dict[str, int | None] = field(default_factory=dict)

    def value_of(self, name: str) -> int | None:
        if name not in self._values and name in self.definitions:
            self._values[name] = None  # a definition that uses itself has no value
            self._values[name] = self.evaluate(self.definitions[name])
        return self._values.get(name)

    def evaluate(self, text: str) -> int | None:
        """None if the expression is malformed or depends on an address."""
        if (value := number(text)) is not None:
            return value
        tokens = ["", *reversed(_TOKEN.findall(text))]
        try:
            value = self._binary(tokens, 1)
        except (ValueError, IndexError, ZeroDivisionError, RecursionError):
            return None
        return value if tokens == [""] else None

    def _binary(self, tokens: list[str], weakest: int) -> int:
        value = self._primary(tokens)
        while tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= weakest:
            precedence, apply = _BINARY[tokens.pop()]
            value = apply(value, self._binary(tokens, precedence + 1))
            value = (value + _WORD // 2) % _WORD - _WORD // 2
        return value

    def _primary(self, tokens: list[str]) -> int:
        token = tokens.pop()
        if token in _UNARY:
            return _UNARY[token](self._primary(tokens))
        if token == "(":
            [inner] = self._arguments(tokens)
            return inner
        if tokens[-1] == "(":
            tokens.pop()
            return self._call(token, self._arguments(tokens))
        value = number(token) if token[0].isdigit() else self.value_of(name_in(token))
        if value is None:
            raise ValueError(token)
        return value

    def _arguments(self, tokens: list[str]) -> list[int]:
        values = [self._binary(tokens, 1)]
        while (separator := tokens.pop()) == ",":
            values.append(self._binary(tokens, 1))
        if separator != ")":
            raise ValueError(separator)
        return values

    def _call(self, name: str, arguments: list[int]) -> int:
        """The functions of AMDGPUMCExpr in LLVM 22."""
        match name, arguments, self.machine:
            case "max", _, _:
                return max(arguments)
            case "min", _, _:
                return min(arguments)
            case "or", _, _:
                return reduce(operator.or_, arguments)
            case "alignto", [value, alignment], _:
                return align_to(value, alignment)
            case "totalnumvgprs", [agprs, vgprs], Machine() as machine:
                return machine.vector_registers(vgprs, agprs)
            case "extrasgprs", [vcc, flat_scratch, xnack], Machine() as machine:
                return machine.extra_sgprs(bool(vcc), bool(flat_scratch), bool(xnack))
            case "occupancy", [most, granule, pool, _, limit, sgprs, vgprs], Machine() as machine:
                by_vgprs = max(1, pool // align_to(max(1, vgprs), granule))
                return min(most, limit, by_vgprs, machine.occupancy(0, 0, sgprs))
        raise ValueError(name)
