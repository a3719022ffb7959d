"""Finds the global accesses that have an SGPR base, and what may be done about each."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wavesched.formats.mir.reader import mir_physical_register, register_operand, split_instruction
from wavesched.ir.code import Block, Function, Op, Register, RegUnit, reg_units_of
from wavesched.ir.liveness import Liveness
from wavesched.ir.opcodes import IMMOVABLE, Kind
from wavesched.model.timing.xcnt import is_vector_access

SCALE_OFFSET = 2048  # the cache-policy bit that multiplies the offset by the access size

_PLAIN = re.compile(
    r"GLOBAL_(LOAD|STORE)_[US]?(BYTE|SHORT|DWORD)(?:X([234]))?(?:_D16(?:_HI)?)?_SADDR"
)
_BYTES = {"BYTE": 1, "SHORT": 2, "DWORD": 4}
# MIR does not show which results are tied to an operand. Those of these opcodes are not.
_UNTIED = re.compile(
    r"copy$|s_(add|addc|sub|subb|mul|and|or|xor|lshl|lshr|ashr|cselect|mov|load)_|v_read"
)
_READS_ITS_RESULT = re.compile(r"s_(cmov|bitset)")


class Mention(NamedTuple):
    """An SGPR operand, known by its index on its line. Results come first."""

    op: Op
    ordinal: int
    register: Register
    writes: bool
    renamable: bool


@dataclass(eq=False)
class Base:
    """One value of one SGPR pair, within a block."""

    register: Register
    readers: list[Op] = field(default_factory=list)  # the accesses
    # Every write and read of the value, if all can move to another pair. If not, it is copied.
    web: list[Mention] = field(default_factory=list)

    @property
    def key(self) -> int:
        return self.readers[0].line


@dataclass(frozen=True)
class Conversion:
    """The VADDR form of an access, whose address is base + sign-extended offset * scale."""

    offset: str | None  # None if it is zero
    scale: int
    head: str  # the text up to the first operand
    tail: str  # the text after the address


@dataclass(frozen=True)
class BaseAccess:
    op: Op
    base: Base
    conversion: Conversion | str  # or why it has none


def find_accesses(function: Function, liveness: Liveness) -> dict[Op, BaseAccess]:
    zeros = zero_units(function)
    return {
        op: BaseAccess(op, base, _conversion(op, zeros))
        for block, live_out in zip(function.blocks, liveness.live_out, strict=True)
        for base in _bases(block, live_out)
        for op in base.readers
    }


def zero_units(function: Function) -> set[RegUnit]:
    """The virtual reg units whose only write is a move of zero."""
    writes = Counter(reg_unit for op in function.ops() for reg_unit in reg_units_of(op.defs))
    return {
        reg_unit
        for op in function.ops()
        if op.opcode == "V_MOV_B32_e32" and op.operands == ("0", "implicit $exec")
        for reg_unit in reg_units_of(op.defs)
        if writes[reg_unit] == 1 and reg_unit[0][0] == "%"
    }


def sgpr_mentions(op: Op) -> Iterator[Mention]:
    results, _, operands, _ = split_instruction(op.text) or ([], "", [], "")
    spelt = ((k, register_operand(text)) for k, text in enumerate(results + operands))
    sgprs = ((k, o) for k, o in spelt if o and re.match(r"\$sgpr\d", o.name))
    for ordinal, (position, operand) in enumerate(sgprs):
        if register := mir_physical_register(operand.name):
            plain = not operand.is_half and not operand.flags & {"implicit", "implicit-def", "def"}
            renamable = plain and "renamable" in operand.flags
            yield Mention(op, ordinal, register, position < len(results), renamable)


def _bases(block: Block, live_out: set[RegUnit]) -> list[Base]:
    """The values that the block's accesses use as bases."""
    written_at: dict[RegUnit, int] = {}
    bases: dict[tuple[Register, tuple[int, ...]], Base] = {}
    last_call = -1
    for position, op in enumerate(block.ops):
        if register := _base_of(op):
            writers = tuple(
                max(written_at.get(reg_unit, -1), last_call) for reg_unit in register.reg_units()
            )
            bases.setdefault((register, writers), Base(register)).readers.append(op)
        for member in op.unbundled():
            written_at.update(dict.fromkeys(reg_units_of(member.defs), position))
        if op.kind is Kind.CALL:
            last_call = position
    for (register, writers), base in bases.items():
        if min(writers) >= 0:
            base.web = _web(
                block.ops, dict(zip(register.reg_units(), writers, strict=True)), live_out
            )
    return list(bases.values())


def _base_of(op: Op) -> Register | None:
    if not (is_vector_access(op) and re.fullmatch(r"GLOBAL_\w+_SADDR\w*", op.opcode)):
        return None
    sgprs = [register for register in op.uses if register.name == "s"]
    defined = not re.search(r"undef[ a-z]*\$sgpr", op.text)
    return sgprs[0] if defined and [register.width for register in sgprs] == [2] else None


def _web(ops: list[Op], writers: dict[RegUnit, int], live_out: set[RegUnit]) -> list[Mention]:
    """Each mention of the value that `writers` make, or none unless all of them can be renamed."""
    web: list[Mention] = []
    current: set[RegUnit] = set()  # the reg units that hold the value
    for position in range(min(writers.values()), len(ops)):
        op = ops[position]
        made = {reg_unit for reg_unit, writer in writers.items() if writer == position}
        if not made and not current:
            return web
        read = {reg_unit for m in op.unbundled() for reg_unit in reg_units_of(m.uses)}
        written = {reg_unit for m in op.unbundled() for reg_unit in reg_units_of(m.defs)}
        if op.kind is Kind.CALL and (made or current & read):
            return []
        if made or current & read or (current & written and _may_keep_old_value(op)):
            ours = [
                mention
                for mention in sgpr_mentions(op)
                if (made if mention.writes else current) & set(mention.register.reg_units())
            ]
            tied = (made | current) & read & written and not _UNTIED.match(op.mnemonic)
            if tied or _may_keep_old_value(op) or not _are_whole(ours, made, current):
                return []
            web += ours
        current = current - written | made
    return [] if current & live_out else web


def _may_keep_old_value(op: Op) -> bool:
    """Whether the operands may not tell all that `op` does with its SGPRs."""
    opaque = op.kind in IMMOVABLE and not re.match(r"si_spill_s\d", op.mnemonic)
    return (
        opaque
        or op.kind is Kind.INLINE_ASM
        or bool(_READS_ITS_RESULT.match(op.mnemonic) or re.search(r"-def[ a-z]*\$sgpr", op.text))
    )


def _are_whole(mentions: list[Mention], made: set[RegUnit], current: set[RegUnit]) -> bool:
    """Whether each mention is renamable, and names nothing but parts of the value."""
    return all(
        mention.renamable
        and set(mention.register.reg_units()) <= (made if mention.writes else current)
        for mention in mentions
    )


def _conversion(op: Op, zeros: set[RegUnit]) -> Conversion | str:
    form = _PLAIN.fullmatch(op.opcode)
    if form is None:
        return "it is not a plain load or store"
    if form[1] == "LOAD":  # base, offset, immediate, policy, ...
        offset, data, (immediate, policy, *rest) = op.operands[1], [], op.operands[2:]
    else:  # offset, data, base, immediate, policy, ...
        offset, data, (immediate, policy, *rest) = op.operands[0], [op.operands[1]], op.operands[3:]
    if any("undef" in text for text in op.operands[:2]):
        return "its offset or data is undefined"
    register = op.uses[form[1] == "LOAD"]
    if register.name[0] != "%" or register.width != 1:
        return "its offset is not a 32-bit virtual register"
    if not policy.isdecimal():
        return "its cache policy cannot be read"
    scale = _BYTES[form[2]] * int(form[3] or 1) if int(policy) & SCALE_OFFSET else 1
    operands = [*data, immediate, str(int(policy) & ~SCALE_OFFSET), *rest]
    return Conversion(
        None if register.reg_units()[0] in zeros else plain_name(offset),
        scale,
        op.text[: op.text.index(op.opcode)] + op.opcode.removesuffix("_SADDR"),
        ", ".join(operands) + (f" :: {op.memory}" if op.memory else ""),
    )


def plain_name(text: str) -> str:
    """A register operand without its flags and class: `%4.sub1`."""
    operand = register_operand(text)
    assert operand is not None
    return operand.name + (f".{operand.subregister}" if operand.subregister else "")
