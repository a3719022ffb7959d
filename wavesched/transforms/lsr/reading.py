"""Works out the polynomial that IR instructions compute, from their text alone."""

import re
from collections.abc import Callable

from wavesched.formats.llvm_ir.function import SCALAR, IrFunction, IrInstruction
from wavesched.formats.llvm_ir.scev import EXTREMES, MAX_DEPTH
from wavesched.formats.llvm_ir.values import bits_of, size_of
from wavesched.transforms.lsr.algebra import Polynomial, number, opaque, operation, recurrence

_FLAGS = r"(?:(?:nuw|nsw|nusw|nneg|exact|inbounds) )*"
_OPERAND = r"((?:[^,()]|\([^()]*(?:\(\d+\)[^()]*)*\))+)"
_BINARY = re.compile(rf"(\w+|or disjoint) {_FLAGS}i\d+ {_OPERAND}, {_OPERAND}")
_CAST = re.compile(rf"(zext|sext|trunc|ptrtoint) {_FLAGS}({SCALAR}) (.+) to i\d+")
_GEP = re.compile(
    rf"getelementptr {_FLAGS}([^,]+), (?:{SCALAR}) {_OPERAND}, i(\d+) {_OPERAND}(?:$|, !)"
)
_EXTREME = re.compile(rf"call i\d+ @llvm\.({'|'.join(EXTREMES)})\.\w+\(i\d+ (\S+), i\d+ (\S+)\)")


class Reader:
    """Reads the values that `follows` accepts. Any other, or any it cannot read, is a variable."""

    def __init__(self, function: IrFunction, follows: Callable[[str], bool]) -> None:
        self._function, self._follows = function, follows
        self._known: dict[str, Polynomial] = {}
        self._depth = 0

    def value(self, name: str, bits: int) -> Polynomial:
        if re.fullmatch(r"-?\d+|true|false", name):
            return number(int({"true": "1", "false": "0"}.get(name, name)), bits)
        definition = self._function.definitions.get(name)
        if definition is None or not self._follows(name) or self._depth > 2 * MAX_DEPTH:
            return opaque(name, bits)
        if name not in self._known:
            self._known[name] = opaque(name, bits)  # until it is read, which ends cycles
            self._depth += 1
            self._known[name] = self._read(definition, bits) or opaque(name, bits)
            self._depth -= 1
        return self._known[name]

    def _read(self, instruction: IrInstruction, bits: int) -> Polynomial | None:
        text = instruction.body
        if instruction.opcode == "phi":
            return self._phi(instruction, bits)
        if cast := _CAST.match(text):
            return self.value(cast[3], bits_of(cast[2])).resized(cast[1], bits)
        if (gep := _GEP.match(text)) and (size := size_of(gep[1])):
            index = self.value(gep[4], int(gep[3])).resized("sext", bits)
            return self.value(gep[2], bits).plus(index.scaled(size))
        if extreme := _EXTREME.search(text):
            return operation(extreme[1], self.value(extreme[2], bits), self.value(extreme[3], bits))
        if binary := _BINARY.match(text):
            return _binary(binary[1], self.value(binary[2], bits), self.value(binary[3], bits))
        return None

    def _phi(self, phi: IrInstruction, bits: int) -> Polynomial | None:
        """A phi is a recurrence if each trip adds something that is fixed before the loop."""
        loop = self._function.loops.get(phi.block.label)
        if loop is None or not loop.is_simple:
            return None
        increment = self._function.definitions.get(phi.incoming[loop.latches[0]])
        if increment is None:
            return None
        if (gep := _GEP.match(increment.body)) and gep[1] == "i8" and int(gep[3]) == bits:
            previous, step = gep[2], gep[4]
        elif (add := _BINARY.match(increment.body)) and add[1] == "add":
            previous, step = (add[3], add[2]) if add[3] == phi.name else (add[2], add[3])
        else:
            return None
        source = self._function.definitions.get(step)
        if previous != phi.name or (source and source.block.label in loop.blocks):
            return None
        start = self.value(phi.incoming[loop.entries[0]], bits)
        return recurrence(start, self.value(step, bits), loop.header)


def _binary(opcode: str, left: Polynomial, right: Polynomial) -> Polynomial | None:
    bits, amount = left.bits, right.number or 0
    match opcode:
        case "add" | "or disjoint":
            return left.plus(right)
        case "sub":
            return left.plus(right.scaled(-1))
        case "mul":
            return left.times(right)
        case "udiv":
            return operation("/u", left, right)
        case "shl" if 0 < amount < bits:
            return left.scaled(1 << amount)
        case "lshr" if 0 < amount < bits:
            return operation("/u", left, number(1 << amount, bits))
        case "and" if amount > 0 and amount & (amount + 1) == 0:
            return left.truncated(amount.bit_length()).resized("zext", bits)
    return None
