"""Emits IR for expressions, each instruction as far out of the loops as its operands allow.

Nothing emitted can trap or carries a flag such as `nsw` or `inbounds`, so it may run speculatively.
"""

from collections import defaultdict
from typing import NamedTuple

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction
from wavesched.formats.llvm_ir.scev import CASTS, EXTREMES, Scev, Unsupported
from wavesched.formats.llvm_ir.values import bits_of
from wavesched.ir.operands import signed

PREFIX = "%lsr."  # `stages.before_lsr` leaves no value with such a name


class IrValue(NamedTuple):
    name: str
    type: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def literal(number: int, bits: int) -> IrValue:
    return IrValue(str(signed(number, bits)), f"i{bits}")


def check_expandable(expression: Scev) -> None:
    for part in expression.walk():
        if part.op == "/u" and not part.operands[1].number:
            raise Unsupported("it would repeat a division by a value that may be zero")
        if part.op == "umin_seq":
            raise Unsupported("it would repeat a minimum that guards against poison")


class Expander:
    def __init__(self, function: IrFunction) -> None:
        self._function = function
        self._emitted: dict[str, list[str]] = defaultdict(list)
        self._phis: dict[tuple[Scev, int], IrValue] = {}

    def expand(self, expression: Scev, bits: int, at: IrInstruction) -> IrValue:
        """A value that equals the expression just before `at`."""
        op = expression.op
        if op == "constant":
            return literal(expression.number, bits)
        if op in ("value", "recurrence"):
            leaf = IrValue(expression.name, expression.type or "")
            value = leaf if op == "value" else self._phi(expression, bits)
            if not self._function.is_available(value.name, at):
                raise Unsupported(f"{expression.name} is not available where it would be needed")
            return value
        if op in CASTS:
            source = self.expand(expression.operands[0], bits_of(expression.name), at)
            return self.cast(op, source, bits, at)
        operands = [self.expand(operand, bits, at) for operand in expression.operands]
        if op != "/u":
            operands.sort(key=lambda value: (self._depth(value), value.name[0] in "-0123456789"))
        result = operands[0]
        for operand in operands[1:]:
            result = self.binary(op, result, operand, at)
        return result

    def cast(self, op: str, source: IrValue, bits: int, at: IrInstruction) -> IrValue:
        return self._emit(f"{op} {source} to i{bits}", f"i{bits}", [source], at)

    def binary(self, op: str, left: IrValue, right: IrValue, at: IrInstruction) -> IrValue:
        if op != "/u" and (right.type.startswith("ptr") or left.name.lstrip("-").isdigit()):
            left, right = (left, right) if left.type.startswith("ptr") else (right, left)
        if op == "+" and right.name == "0":
            return left
        return self._emit(_binary_text(op, left, right), left.type, [left, right], at)

    def fresh_name(self) -> str:
        number = len(self._function.definitions)
        while f"{PREFIX}{number}" in self._function.definitions:
            number += 1
        return f"{PREFIX}{number}"

    def _phi(self, recurrence: Scev, bits: int) -> IrValue:
        if (recurrence, bits) not in self._phis:
            function, loop = self._function, self._function.loops[recurrence.name]
            if not loop.is_simple:
                raise Unsupported(f"loop {loop.header} has several entries or back edges")
            entry, latch = function.blocks[loop.entries[0]], function.blocks[loop.latches[0]]
            start, step = (self.expand(o, bits, entry.terminator) for o in recurrence.operands)
            phi = IrValue(self.fresh_name(), start.type)
            incoming = f"[ {start.name}, {entry.label} ], [ {phi.name}.next, {latch.label} ]"
            first = function.blocks[loop.header].instructions[0]
            function.insert(f"{phi.name} = phi {phi.type} {incoming}", first)
            function.insert(f"{phi.name}.next = {_binary_text('+', phi, step)}", latch.terminator)
            self._phis[recurrence, bits] = phi
        return self._phis[recurrence, bits]

    def _emit(
        self, text: str, type_name: str, operands: list[IrValue], at: IrInstruction
    ) -> IrValue:
        function = self._function
        for loop in function.loops.values():
            if at.block.label in loop.blocks and len(loop.entries) == 1:
                ahead = function.blocks[loop.entries[0]].terminator
                if all(function.is_available(operand.name, ahead) for operand in operands):
                    at = ahead
                    break
        name = next((name for name in self._emitted[text] if function.is_available(name, at)), None)
        if name is None:
            name = self.fresh_name()
            function.insert(f"{name} = {text}", at)
            self._emitted[text].append(name)
        return IrValue(name, type_name)

    def _depth(self, value: IrValue) -> int:
        """How many loops it is computed in. Summing the least nested first hoists the most."""
        if (definition := self._function.definitions.get(value.name)) is None:
            return 0
        return sum(definition.block.label in loop.blocks for loop in self._function.loops.values())


def _binary_text(op: str, left: IrValue, right: IrValue) -> str:
    if op in EXTREMES:
        return f"call {left.type} @llvm.{op}.{left.type}({left}, {right})"
    if op == "+":
        is_pointer = left.type.startswith("ptr")
        return f"getelementptr i8, {left}, {right}" if is_pointer else f"add {left}, {right.name}"
    if right.name.isdigit() and int(right.name) > 1 and int(right.name).bit_count() == 1:
        return f"{'shl' if op == '*' else 'lshr'} {left}, {int(right.name).bit_length() - 1}"
    return f"{'mul' if op == '*' else 'udiv'} {left}, {right.name}"
