"""One MIR instruction in the terms of the region format."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from wavesched.configs.machine import Machine
from wavesched.files import validate
from wavesched.formats.asm.reader import inline_asm_ops
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Op, Register, RegUnit
from wavesched.ir.opcodes import IMMOVABLE, Counter, Kind, kind_of
from wavesched.ir.region import Instruction
from wavesched.ir.traits import opcode_traits
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import nop_states
from wavesched.model.regions.memory import is_invariant
from wavesched.model.throughput.steps import access_traits

_EXPANDED_CYCLES = {"si_pc_add_rel_offset": 3}
_NOISE = re.compile(
    r", implicit(-def)? .*?(?= ::|$)| :: .*|, debug-\w+.*|\b(renamable|killed|nofpexcept) "
)


def ends_region(op: Op) -> bool:
    """Mirrors SIInstrInfo::isSchedulingBoundary in LLVM 22, with what we do not know added."""
    return any(
        member.kind in IMMOVABLE
        or (member.kind is Kind.SCHED_BARRIER and immediates(member) == [0])
        or any(register.name in ("exec", "mode", "other") for register in member.defs)
        for member in op.unbundled()
    )


def immediates(op: Op) -> list[int]:
    return [int(operand) for operand in op.operands if re.fullmatch(r"-?\d{1,19}", operand)]


def describe_op(op: Op, machine: Machine, name: str = "") -> Instruction:
    """What scheduling must know of an instruction beyond its `Op`."""
    fields: dict[str, Any] = {"id": name, "opcode": op.opcode}
    if op.memory and is_invariant(op):
        fields["invariant"] = True
    if op.kind in (Kind.WAIT, Kind.FENCE) and op.mnemonic != "wave_barrier":
        fields["waits"] = wait_counts(op, machine)
    if op.kind is Kind.SCHED_BARRIER:
        fields["mask"] = next(iter(immediates(op)), 0) & 0xFFFFFFFF
    if op.kind is Kind.INLINE_ASM:
        fields |= _describe_inline_asm(op, machine)
    elif (issue_cycles := _issue_cycles(op, machine)) is not None:
        fields["issue_cycles"] = issue_cycles
    if ends_region(op):
        fields["pinned"] = True
    return validate(Instruction, fields)


def spell_out(instruction: Instruction, op: Op, whole: dict[str, Register]) -> None:
    """Add what the `Op` says, so that the instruction can be shown and stored without it."""
    for name, registers in ("defs", op.defs), ("uses", op.uses), ("clobbers", op.clobbers):
        if registers:
            setattr(instruction, name, tuple(spell(register, whole) for register in registers))
    if traits := (op.traits | access_traits(op)) - opcode_traits(op.opcode):
        instruction.traits = tuple(sorted(traits))
    if op.kind is not kind_of(op.mnemonic):
        instruction.kind = op.kind
    instruction.text = _NOISE.sub("", op.text)[:160]


def spell(register: Register, whole: dict[str, Register]) -> str:
    return register.name if whole.get(register.name) == register else str(register)


def spell_reg_units(reg_units: Iterable[RegUnit], whole: dict[str, Register]) -> tuple[str, ...]:
    return tuple(spell(register, whole) for register in registers_in(reg_units, whole))


def registers_in(reg_units: Iterable[RegUnit], whole: dict[str, Register]) -> tuple[Register, ...]:
    """The units that count toward pressure, with neighbours joined into one register."""
    counted = sorted(reg_unit for reg_unit in reg_units if file_of(reg_unit, whole))
    runs = groupby(enumerate(counted), lambda entry: (entry[1][0], entry[1][1] - entry[0]))
    spans = ([reg_unit for _, reg_unit in run] for _, run in runs)
    return tuple(Register(*span[0], len(span), file_of(span[0], whole)) for span in spans)


def file_of(reg_unit: RegUnit, whole: dict[str, Register]) -> str:
    if register := whole.get(reg_unit[0]):
        return register.file
    return f"{reg_unit[0]}gpr" if reg_unit[0] in ("v", "a", "s") else ""


def _issue_cycles(op: Op, machine: Machine) -> int | None:
    """The issue cycles of an instruction that is not one machine instruction."""
    if op.kind is Kind.NOP:
        return nop_states(op, rules_for(machine).rule_set.longest_nop)
    if op.kind is Kind.BRANCH:
        return 0  # the same in every order, so left out of all figures
    if op.kind is Kind.COPY and op.defs:
        if any(register.name in ("v", "s") for register in op.defs + op.uses):
            return 0  # a physical register is a hint, so allocation removes the copy
        reg_units = op.defs[0].width
        return (reg_units + 1) // 2 if op.defs[0].file == "sgpr" else reg_units
    return _EXPANDED_CYCLES.get(op.mnemonic)


def _describe_inline_asm(op: Op, machine: Machine) -> dict[str, Any]:
    """Only barriers and waits are understood. Nothing crosses any other inline asm."""
    members = inline_asm_ops(op, machine.wave_size)
    waits: dict[Counter, int] = {}
    for member in members:
        waits |= wait_counts(member, machine) if member.kind is Kind.WAIT else {}
    is_understood = bool(members) and all(
        member.kind is Kind.WAIT or member.mnemonic.startswith("s_barrier") for member in members
    )
    # With operands, a wait is there to hold back their readers or writers.
    has_operands = bool(op.defs) or any(register.file != "special" for register in op.uses)
    issue_cycles = sum(member.kind is not Kind.WAIT for member in members)
    return {
        "issue_cycles": issue_cycles,
        "waits": waits,
        "pinned": has_operands or not is_understood,
    }
