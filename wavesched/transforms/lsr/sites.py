"""A loop's data, tied to the places in the IR that it stands for."""

from dataclasses import dataclass
from typing import NamedTuple

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction
from wavesched.formats.llvm_ir.scev import Scev, Unsupported, combine, constant
from wavesched.lsr.data import Formula, Loop
from wavesched.transforms.lsr.buffers import OffsetLimits
from wavesched.transforms.lsr.log import LoggedFixup


class Typed(NamedTuple):
    expression: Scev
    bits: int


class Site(NamedTuple):
    """One operand to replace."""

    fixup: LoggedFixup
    type: str
    value: Scev  # what LLVM says it is, before any increment; for a test, the difference of sides
    offset: int  # from the formula of the use that it now belongs to

    def constant_of(self, formula: Formula) -> int:
        """All that is added to the formula's registers here."""
        return formula.offset + formula.unfolded_offset + self.offset


@dataclass(frozen=True)
class SitedLoop:
    header: str
    function: IrFunction
    data: Loop
    registers: dict[str, Typed]
    sites: list[list[Site]]  # by use; a use that only keeps an invariant alive has none
    offsets: OffsetLimits

    def terms(self, formula: Formula) -> list[Scev]:
        """The formula's registers as summands."""
        scaled = formula.scaled and self.registers[formula.scaled].expression
        plain = [self.registers[name].expression for name in formula.registers]
        return summands(plain, scaled or None, formula.scale)

    def bits(self, formula: Formula, default: int) -> int:
        """The width at which it is computed, which may be more than its use needs."""
        return next((self.registers[name].bits for name in formula.operands), default)


def summands(plain: list[Scev], scaled: Scev | None, scale: int) -> list[Scev]:
    if scaled is None:
        return plain
    return [*plain, scaled if scale == 1 else combine("*", constant(scale), scaled)]


def user_of(fixup: LoggedFixup, function: IrFunction) -> IrInstruction:
    """The instruction that a fixup edits.

    One without a result is known only by its opcode. Any such user of the operand will do, since
    the operand is replaced by an equal value.
    """
    opcode = fixup.user.partition(" ")[0]
    if opcode.startswith("%"):
        matching = [function.definitions[opcode]] if opcode in function.definitions else []
    else:
        matching = [i for i in function.instructions() if i.opcode == opcode and not i.name]
    for instruction in matching:
        if fixup.operand in instruction.operands:
            return instruction
    raise Unsupported(f"LLVM edits {fixup.user} before it chooses, so its log no longer applies")
