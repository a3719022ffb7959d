"""Works out the addresses that disassembled code computes from the PC.

Long branches, calls and global data all go through `s_getpc_b64` and scalar additions. Following
the low 32 bits of the constants in SGPRs is enough to tell where each one points.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wavesched.formats.asm.flow import ENDS_FLOW
from wavesched.formats.asm.instruction import read_instruction
from wavesched.ir.code import Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import GETS_PC, Kind
from wavesched.ir.operands import Integer, Operand, Reg, signed

_HAS_OFFSET = re.compile(r"s_(branch|cbranch_(?!g_fork|join)|call_|subvector_loop)")
_ARITHMETIC = re.compile(r"s_(add|sub)_(?:co_|nc_)?[iu](32|64)")
_CARRIES = ("s_addc_u32", "s_add_co_ci_u32")
_TESTS_SIGN = re.compile(r"s_cmp_ge_i32 s\d+, 0 s_cbranch_scc1 ")


class Decoded(NamedTuple):
    """One instruction from the disassembler."""

    address: int
    size: int
    word: int  # its first four bytes
    text: str
    line: int = 0
    own_line: bool = False

    @property
    def branch_target(self) -> int | None:
        if not _HAS_OFFSET.match(self.text):
            return None
        return self.address + 4 + 4 * signed(self.word, 16)


class Reference(NamedTuple):
    """A literal that is added to the PC."""

    pc: int
    target: int | None  # None while the literal awaits the linker
    half: str  # "lo" or "hi", or "" for all 64 bits


@dataclass
class PcUses:
    """By the index of the instruction."""

    references: dict[int, Reference] = field(default_factory=dict)
    jumps: dict[int, int] = field(default_factory=dict)  # where each branch or jump goes
    # By the PC that was read: each address that is computed from it, or None where that is unknown.
    sums: dict[int, list[int | None]] = field(default_factory=dict)


class _Value(NamedTuple):
    number: int
    pc: int | None = None  # the PC that it was computed from


_Values = dict[RegUnit, _Value]


def pc_uses(code: Sequence[Decoded], is_relocated: Callable[[int], bool]) -> PcUses:
    uses = PcUses()
    for index, instruction in enumerate(code):
        is_call = instruction.text.startswith("s_call")
        if not is_call and (target := instruction.branch_target) is not None:
            uses.jumps[index] = target
    if any(instruction.text.startswith((*GETS_PC, "s_add_pc")) for instruction in code):
        _Follower(uses, is_relocated).follow(code)
    return uses


@dataclass
class _Follower:
    uses: PcUses
    is_relocated: Callable[[int], bool]
    values: _Values = field(default_factory=dict)
    high_halves: dict[RegUnit, Reference] = field(default_factory=dict)  # that await their carry
    last_two: str = ""

    def follow(self, code: Sequence[Decoded]) -> None:
        """One pass in address order. Nothing is known at the head of a loop."""
        arriving: dict[int, list[_Values]] = {
            target: [{}] for at, target in self.uses.jumps.items() if target <= code[at].address
        }
        falls_in = True
        for index, instruction in enumerate(code):
            paths = arriving.pop(instruction.address, [])
            if paths or not falls_in:
                first, *others = (paths + [self.values] * falls_in) or [{}]
                self.values = {
                    unit: value
                    for unit, value in first.items()
                    if all(other.get(unit) == value for other in others)
                }
            self.last_two = " ".join(one.text for one in code[max(0, index - 2) : index])
            self._step(index, instruction, read_instruction(instruction.text, 0, 64))
            if index in self.uses.jumps:
                arriving.setdefault(self.uses.jumps[index], []).append(dict(self.values))
            falls_in = not instruction.text.startswith(ENDS_FLOW)

    def _step(self, index: int, instruction: Decoded, op: Op) -> None:
        operands = op.operations[0].operands if op.operations else ()
        result = self._result(index, instruction, op.mnemonic, operands)
        if op.kind in (Kind.CALL, Kind.UNKNOWN):
            self.values.clear()
        for unit in reg_units_of(op.defs) if self.values else ():
            self.values.pop(unit, None)
        if result and op.defs:
            self.values[op.defs[0].reg_units()[0]] = result

    def _value(self, operand: Operand, instruction: Decoded) -> _Value | None:
        if isinstance(operand, Integer) and not self._awaits_linker(instruction):
            return _Value(signed(operand.value, 32))
        return self.values.get(_unit(operand)) if isinstance(operand, Reg) else None

    def _awaits_linker(self, instruction: Decoded) -> bool:
        return instruction.size > 4 and self.is_relocated(instruction.address + 4)

    def _result(
        self, index: int, instruction: Decoded, name: str, operands: Sequence[Operand]
    ) -> _Value | None:
        after = instruction.address + instruction.size
        if name.startswith(GETS_PC):
            return _Value(after, after)
        if not name.startswith("s_"):
            return None
        match name, operands, [self._value(operand, instruction) for operand in operands]:
            case "s_add_pc_i64", [Integer()], [_Value(offset)]:
                self.uses.references[index] = Reference(after, after + offset, "")
                self.uses.jumps[index] = after + offset
            case (("s_setpc_b64" | "s_set_pc_i64"), _, [_Value(address, int())]):
                self.uses.jumps[index] = address
            case "s_mov_b32", _, [_, source]:
                return source
            case "s_abs_i32", _, [_, _Value(number, None)]:
                # Tensile's long branch has one arm for each sign. In the arm that is never taken
                # the test above still says which sign is meant, so both lead to the label.
                return _Value(-number if _TESTS_SIGN.match(self.last_two) else abs(number))
            case _, [Reg() as high, _, Integer()], _ if name in _CARRIES:
                if reference := self.high_halves.pop(_unit(high), None):
                    self.uses.references[index] = reference._replace(half="hi")
            case _, [Reg() as low, _, added], [_, left, right] if kind := _ARITHMETIC.match(name):
                is_pc = left is not None and left.number == left.pc
                if left and is_pc and kind[1] == "add" and isinstance(added, Integer):
                    if instruction.size > 4 and not added.value:
                        right = None  # a listing does not show that a literal awaits the linker
                    target = left.number + right.number if right else None
                    self._refer(index, low, Reference(left.number, target, "lo"), kind[2])
                total = _sum(left, right, -1 if kind[1] == "sub" else 1)
                for pc in {term.pc for term in (left, right) if term and term.pc is not None}:
                    self.uses.sums.setdefault(pc, []).append(total.number if total else None)
                return total
        return None

    def _refer(self, index: int, low: Reg, reference: Reference, bits: str) -> None:
        if bits == "64":
            self.uses.references[index] = reference._replace(half="")
        else:
            self.uses.references[index] = reference
            self.high_halves[low.register.name, low.register.first + 1] = reference


def _unit(operand: Reg) -> RegUnit:
    return operand.register.name, operand.register.first


def _sum(left: _Value | None, right: _Value | None, sign: int) -> _Value | None:
    if left is None or right is None or (right.pc is not None and (left.pc or sign < 0)):
        return None
    return _Value(left.number + sign * right.number, left.pc or right.pc)
