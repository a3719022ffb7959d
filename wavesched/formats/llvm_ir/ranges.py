"""Bounds on the unsigned value of integers in IR, and on the offsets of buffer pointers.

They follow from constants, `range` attributes, flags that forbid a wrap, and the tests that end
counted loops. Whatever cannot be read may have any value.
"""

import re
from typing import NamedTuple

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction, IrLoop
from wavesched.formats.llvm_ir.values import size_of

_MAX_DEPTH = 100
_MOST_WORK_ITEMS = 1024
_BINARY = re.compile(r"(\w+) ((?:[a-z]+ )*)i\d+ (\S+), (\S+)")
_CAST = re.compile(r"(?:zext|sext|trunc) (?:[a-z]+ )*i(\d+) (\S+) to i\d+")
_GEP = re.compile(
    r"getelementptr ((?:(?:inbounds|nusw|nuw) )*)([^,]+), ptr \S+ (\S+), i(\d+) (\S+)"
)
_SELECT = re.compile(r"select i1 \S+, i\d+ (\S+), i\d+ (\S+)")
_COMPARE = re.compile(r"icmp (?:samesign )?(\w+) i\d+ (\S+), (\S+)")
_STATED = re.compile(r"[^@]*\brange\(i\d+ (\d+), (\d+)\)")
_START_OF_BUFFER = re.compile(
    r"@llvm\.amdgcn\.make\.buffer\.rsrc|^addrspacecast ptr addrspace\(8\)"
)
_NEGATED = {"eq": "ne", "ugt": "ule", "uge": "ult", "sgt": "sle", "sge": "slt"}


class Range(NamedTuple):
    low: int
    high: int


def _any(bits: int) -> Range:
    return Range(0, 2**bits - 1)


class Ranges:
    def __init__(self, function: IrFunction) -> None:
        self._function = function
        self._known: dict[str, Range] = {}
        self._depth = 0

    def of(self, value: str, bits: int) -> Range:
        if re.fullmatch(r"-?\d+", value):
            return Range(int(value) % 2**bits, int(value) % 2**bits)
        if (definition := self._function.definitions.get(value)) is None:
            return _any(bits)
        if value not in self._known and self._depth < _MAX_DEPTH:
            self._known[value] = _any(bits)  # until it is read, which ends cycles
            self._depth += 1
            self._known[value] = self._read(definition, bits)
            self._depth -= 1
        return self._known.get(value, _any(bits))

    def _read(self, instruction: IrInstruction, bits: int) -> Range:
        text = _without_metadata(instruction)
        if _START_OF_BUFFER.search(text):
            return Range(0, 0)
        if instruction.opcode == "call":
            if (stated := _STATED.match(text)) and int(stated[1]) < int(stated[2]):
                return Range(int(stated[1]), int(stated[2]) - 1)
            return Range(0, _MOST_WORK_ITEMS - 1) if "amdgcn.workitem.id" in text else _any(bits)
        if instruction.opcode == "phi":
            loop = self._function.loops.get(instruction.block.label)
            return self._counter(instruction, loop, bits) if loop and loop.is_simple else _any(bits)
        if cast := _CAST.fullmatch(text):
            source = self.of(cast[2], int(cast[1]))
            fits = source.high < 2 ** min(bits, int(cast[1]) - (instruction.opcode == "sext"))
            return source if fits else _any(bits)
        if select := _SELECT.fullmatch(text):
            one, other = self.of(select[1], bits), self.of(select[2], bits)
            return Range(min(one.low, other.low), max(one.high, other.high))
        if (gep := _GEP.fullmatch(text)) and (size := size_of(gep[2]) or 0).bit_count() == 1:
            # Any other size may be padded.
            base, index = self.of(gep[3], bits), self.of(gep[5], int(gep[4]))
            if index.high >= 2 ** (int(gep[4]) - 1):
                return _any(bits)
            low, high = base.low + size * index.low, base.high + size * index.high
            return _fitted(low, high, bits, cannot_wrap=bool(gep[1]))
        if instruction.opcode != "icmp" and (binary := _BINARY.fullmatch(text)):
            left, right = self.of(binary[3], bits), self.of(binary[4], bits)
            return _binary(binary[1], binary[2], left, right, bits)
        return _any(bits)

    def _counter(self, phi: IrInstruction, loop: IrLoop, bits: int) -> Range:
        """A phi that rises by a constant stays between its start and what the exit test allows."""
        start, name = self.of(phi.incoming[loop.entries[0]], bits), phi.incoming[loop.latches[0]]
        increment = self._function.definitions.get(name)
        add = increment and _BINARY.fullmatch(_without_metadata(increment))
        if not add or (add[1], add[3]) != ("add", phi.name) or not add[4].isdigit():
            return _any(bits)
        step, sign = int(add[4]), 2 ** (bits - 1)
        high = sign - 1 if "nsw" in add[2] and start.high < sign else 2**bits
        predicate, tested, bound = self._test_to_go_on(loop) or ("", "", "")
        if step and tested in (phi.name, name):
            limit, ahead = self.of(bound, bits), step * (tested == phi.name)
            if predicate in ("ult", "ule", "slt", "sle"):
                last = max(start.high, limit.high - predicate.endswith("t") + ahead)
                if last + step < sign:
                    high = last
            elif predicate == "ne" and start.low == start.high and limit.low == limit.high:
                last = limit.high + ahead - step
                if last in range(start.low, 2**bits, step):
                    high = last
        return _fitted(start.low, high, bits, cannot_wrap="nuw" in add[2])

    def _test_to_go_on(self, loop: IrLoop) -> tuple[str, str, str] | None:
        """The predicate and the operands of the comparison that holds on the back edge."""
        branch = self._function.blocks[loop.latches[0]].terminator
        if branch.opcode != "br" or len(operands := branch.operands) != 3:
            return None
        condition = self._function.definitions.get(operands[0])
        test = condition and _COMPARE.fullmatch(_without_metadata(condition))
        if not test or operands[1] == operands[2]:
            return None
        return (
            test[1] if operands[1] == loop.header else _NEGATED.get(test[1], ""),
            test[2],
            test[3],
        )


def _binary(opcode: str, flags: str, left: Range, right: Range, bits: int) -> Range:
    sign = 2 ** (bits - 1)
    if opcode == "shl" and right.high < bits:
        opcode, right = "mul", Range(1 << right.low, 1 << right.high)
    cannot_wrap = "nuw" in flags or "disjoint" in flags
    if "nsw" in flags and left.high < sign and right.high < sign:
        cannot_wrap, bits = True, bits - (opcode in ("add", "mul"))
    match opcode:
        case "add" if right.low >= sign and not cannot_wrap:  # a negative number
            return _fitted(left.low + right.low - 2 * sign, left.high + right.high - 2 * sign, bits)
        case "add":
            return _fitted(left.low + right.low, left.high + right.high, bits, cannot_wrap)
        case "or":
            low = left.low + right.low if cannot_wrap else max(left.low, right.low)
            return _fitted(low, left.high + right.high, bits, cannot_wrap=True)
        case "mul":
            return _fitted(left.low * right.low, left.high * right.high, bits, cannot_wrap)
        case "sub":
            return _fitted(left.low - right.high, left.high - right.low, bits)
        case "xor":
            return _any(max(left.high, right.high).bit_length())
        case "and":
            return Range(0, min(left.high, right.high))
        case "lshr" if right.high < bits:
            return Range(left.low >> right.high, left.high >> right.low)
        case "udiv" if right.low:
            return Range(left.low // right.high, left.high // right.low)
        case "urem" if right.low:
            return Range(0, min(left.high, right.high - 1))
    return _any(bits)


def _fitted(low: int, high: int, bits: int, cannot_wrap: bool = False) -> Range:
    """The bounds on an exact result, as bounds on the wrapped one."""
    if 0 <= low < 2**bits and (cannot_wrap or high < 2**bits):
        return Range(low, min(high, 2**bits - 1))
    return _any(bits)


def _without_metadata(instruction: IrInstruction) -> str:
    return instruction.body.partition(", !")[0]
