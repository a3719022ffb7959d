"""Reads a block into what moves as one, with the effects of each instruction."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wavesched.checks.mir.effects import Effects, effects_of
from wavesched.errors import InputError
from wavesched.formats.mir.reader import (
    RegisterOperand,
    register_operand,
    resolve_register,
    split_instruction,
    without_comment,
)
from wavesched.ir.code import Op, Register, RegUnit
from wavesched.ir.opcodes import Kind, kind_of, mnemonic_of

Part = str  # a reg unit, as "v:3"; or a 16-bit half of one, as "v:3:lo16"
_HALVES = ("lo16", "hi16")


def reg_unit_of(part: Part) -> RegUnit:
    name, number, *_ = part.split(":")
    return name, int(number)


class MirInstruction(NamedTuple):
    op: Op
    identity: str  # the text without the flags that a rewrite may change
    droppable: frozenset[tuple[int, str]]  # flags that may go but not come, by operand
    reads: tuple[Part, ...]
    writes: tuple[Part, ...]
    clobbers: tuple[Part, ...]  # dead writes of physical registers
    resets: tuple[Part, ...]  # what an `undef` definition leaves undefined
    kills: tuple[Part, ...]
    operand_reads: Mapping[int, tuple[Part, ...]]  # by place among the operands after the opcode


@dataclass(slots=True, frozen=True)
class Unit:
    """An instruction, or a bundle with its header."""

    identity: str
    instructions: tuple[MirInstruction, ...]
    effects: Effects

    def __str__(self) -> str:
        text = " / ".join(one.op.text for one in self.instructions if not one.op.is_bundle)
        return f"`{text[:160]}`"


class Listing(NamedTuple):
    heading: list[str]  # successors and liveins
    units: list[Unit]
    notes: Counter[str]


class _Operand(NamedTuple):
    identity: str
    droppable: tuple[str, ...] = ()
    reads: tuple[Part, ...] = ()
    writes: tuple[Part, ...] = ()
    clobbers: tuple[Part, ...] = ()
    resets: tuple[Part, ...] = ()
    kills: tuple[Part, ...] = ()


class BlockReader:
    """Reads the blocks of one function, and each distinct line only once."""

    def __init__(self, virtual_registers: Mapping[str, Register], has_halves: bool) -> None:
        self._virtual_registers, self._has_halves = virtual_registers, has_halves
        self._units: dict[str, Unit] = {}
        self._operands: dict[tuple[str, bool], _Operand] = {}

    def read(self, text: str) -> Listing:
        listing = Listing([], [], Counter())
        bundle: list[MirInstruction] | None = None
        for raw in text.split("\n"):
            if not (line := without_comment(raw)):
                continue
            if line.startswith(("successors:", "liveins:")) and not listing.units:
                listing.heading.append(line)
            elif bundle is not None and line == "}":
                listing.units.append(_unit(bundle))
                bundle = None
            elif bundle is None and line.endswith("{"):
                bundle = [*self._single(line[:-1].rstrip()).instructions]
            elif (unit := self._single(line)).instructions[0].op.kind is Kind.NOTE:
                listing.notes[unit.identity] += 1
            elif bundle is None:
                listing.units.append(unit)
            else:
                bundle += unit.instructions
        if bundle is not None:
            raise InputError("a bundle is not closed")
        return listing

    def _single(self, line: str) -> Unit:
        if (unit := self._units.get(line)) is None:
            unit = self._units[line] = _unit([self._instruction(line)])
        return unit

    def _instruction(self, line: str) -> MirInstruction:
        if (pieces := split_instruction(line)) is None:
            raise InputError(f"cannot read {line[:60]!r} as a MIR instruction")
        results, opcode, rest, memory = pieces
        mnemonic = mnemonic_of(opcode)
        op = Op(opcode, mnemonic, kind_of(mnemonic), operands=tuple(rest), memory=memory, text=line)
        identity, unread = "", line
        droppable: list[tuple[int, str]] = []
        reads: tuple[Part, ...] = ()
        writes = clobbers = resets = kills = reads
        operand_reads: dict[int, tuple[Part, ...]] = defaultdict(tuple)
        for position, spelt in enumerate(results + rest):
            if "$" not in spelt and "%" not in spelt:
                continue
            key = spelt, position < len(results)
            if (operand := self._operands.get(key)) is None:
                is_note = op.kind is Kind.NOTE  # may name a register that has no class
                operand = _Operand(spelt) if is_note else self._operand(*key)
                self._operands.update({} if is_note else {key: operand})
            skipped, _, unread = unread.partition(spelt)
            identity += skipped + operand.identity
            droppable += [(position, flag) for flag in operand.droppable]
            reads += operand.reads
            operand_reads[position - len(results)] = operand.reads
            writes += operand.writes
            clobbers += operand.clobbers
            resets += operand.resets
            kills += operand.kills
        if op.is_bundle:  # a header only sums up its members
            reads = writes = clobbers = kills = ()
        if clobbers:
            # A counter such as $asynccnt is read and written dead by each instruction in a chain.
            writes += tuple(part for part in clobbers if part in reads)
            clobbers = tuple(part for part in clobbers if part not in writes)
        registers = reads, writes, clobbers, resets, kills, operand_reads
        return MirInstruction(op, identity + unread, frozenset(droppable), *registers)

    def _operand(self, spelt: str, is_result: bool) -> _Operand:
        if (operand := register_operand(spelt)) is None:
            return _Operand(spelt)
        flags, is_virtual = operand.flags, operand.name[0] == "%"
        is_def = is_result or bool(flags & {"def", "implicit-def"})
        droppable = tuple(flags & ({"killed", "dead"} if is_virtual else {"killed"}))
        parts = self._parts(operand)
        whole = self._parts(operand._replace(subregister=""))
        is_partial_def = is_def and is_virtual and bool(operand.subregister)
        free = (*droppable, "undef") if is_partial_def else droppable
        identity = " ".join(word for word in spelt.split(" ") if word not in free)
        if not is_def:
            reads = () if "undef" in flags else parts
            return _Operand(identity, droppable, reads, kills=whole if "killed" in flags else ())
        if "dead" in flags and not is_virtual:
            return _Operand(identity, droppable, clobbers=parts)
        resets = whole if is_partial_def and "undef" in flags else ()
        return _Operand(identity, droppable, writes=parts, resets=resets)

    def _parts(self, operand: RegisterOperand) -> tuple[Part, ...]:
        register = resolve_register(operand, self._virtual_registers)
        reg_units = (
            [f"{name}:{number}" for name, number in register.reg_units()] if register else []
        )
        if not self._has_halves:
            return tuple(reg_units)
        is_half = operand.is_half and len(reg_units) == 1
        halves = [(operand.subregister or operand.name)[-4:]] if is_half else _HALVES
        return tuple(f"{reg_unit}:{half}" for reg_unit in reg_units for half in halves)


def _unit(instructions: list[MirInstruction]) -> Unit:
    members = [one.op for one in instructions if not one.op.is_bundle]
    writes_exec = any(
        part.startswith("exec:") for one in instructions for part in one.writes + one.clobbers
    )
    identity = "\n".join(one.identity for one in instructions)
    return Unit(identity, tuple(instructions), effects_of(members, writes_exec))
