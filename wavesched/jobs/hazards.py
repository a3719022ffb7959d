"""Check finished code for missing wait states, and pad it.

This must be the last step of a build: any later pass that removes an instruction may reopen a
hazard that the instruction was covering.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from wavesched.configs.machine import Machine, load_machine, split_target_id
from wavesched.errors import InputError
from wavesched.files import check_writable, errors_in, read_text, write_whole
from wavesched.formats.asm.reader import inline_asm_ops, read_assembly, target_id_in
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES
from wavesched.formats.llvm_ir.target import target_id_of
from wavesched.formats.mir.reader import read_mir
from wavesched.formats.nops import NopWriter
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import Kind
from wavesched.ir.traits import UNKNOWN_TARGET
from wavesched.model.hazards.check import HazardCheck
from wavesched.model.hazards.matcher import rules_for
from wavesched.results.hazards import (
    HazardResult,
    Place,
    SpareNop,
    TranslationWait,
    Unchecked,
    Violation,
)


def check_file(
    path: Path,
    cpu: str | None = None,
    *,
    output: Path | None = None,
    machine_file: Path | None = None,
) -> HazardResult:
    """Check assembly or post-RA MIR. With `output`, also write it there with its padding.

    The result always describes the input.
    """
    if path.suffix.lower() in IR_SUFFIXES:
        raise InputError(f"{path}: this is LLVM IR; hazards are checked in assembly or post-RA MIR")
    if output:
        check_writable(output)
    text = read_text(path)
    is_mir = path.suffix.lower() == ".mir" or bool(re.search(r"^body: +\|", text, re.MULTILINE))
    with errors_in(path):
        target_id = target_id_of(text, cpu) if is_mir else _assembly_target(text, cpu)
    machine = load_machine(target_id, machine_file)
    rules_for(machine)  # a fault in a rule file is not the input's
    with errors_in(path):
        result = _check(_read(text, machine, is_mir), machine)
        padded = _pad(text, machine, is_mir) if output else ""
    if output:
        write_whole(output, padded)
    return result.model_copy(update={"file": str(path), "output": output and str(output)})


def check_assembly(text: str, machine: Machine) -> HazardResult:
    return _check(_read(text, machine, is_mir=False), machine)


def check_mir(text: str, machine: Machine) -> HazardResult:
    return _check(_read(text, machine, is_mir=True), machine)


def pad_assembly(text: str, machine: Machine) -> str:
    """The text with the no-ops that it lacks, and with each run of `s_nop` merged."""
    return _pad(text, machine, is_mir=False)


def pad_mir(text: str, machine: Machine) -> str:
    return _pad(text, machine, is_mir=True)


def _assembly_target(text: str, cpu: str | None) -> str:
    """What `cpu` leaves unsaid is taken from the file, if the file is for that CPU."""
    own = target_id_in(text)
    if cpu is None and own is None:
        raise InputError("no .amdgcn_target names the CPU; pass one, such as --cpu gfx942")
    name, given = split_target_id(cpu or own or "")
    settings = {}
    if own and own.lower().split(":")[0] == name:
        settings = split_target_id(own)[1]
    if re.search(r"^[ \t]*\.amdhsa_wavefront_size32\s+0", text, re.MULTILINE):
        settings["wavefrontsize64"] = True
    return ":".join([name, *(key + "-+"[on] for key, on in (settings | given).items())])


def _read(text: str, machine: Machine, is_mir: bool) -> list[Function]:
    if not is_mir:
        return read_assembly(text, machine.wave_size)
    functions = read_mir(text)
    for op in (op for function in functions for op in function.ops()):
        if virtual := next((r for r in op.defs + op.uses if r.name[0] == "%"), None):
            raise InputError(
                f"line {op.line}: {virtual.name} is a virtual register; hazards are checked "
                "after register allocation (try llc -stop-after=post-RA-hazard-rec)"
            )
        if op.kind is Kind.INLINE_ASM:
            op.members = inline_asm_ops(op, machine.wave_size)
            op.kind = op.kind if op.members else Kind.META
    return functions


def _check(functions: Sequence[Function], machine: Machine) -> HazardResult:
    rules = rules_for(machine)
    result = HazardResult(cpu=machine.cpu, xnack=machine.xnack)
    families: dict[str, list[int]] = {name: [] for name in rules.rule_set.unchecked}
    opcodes: dict[str, list[int]] = {}
    for function in functions:
        check = HazardCheck(function, rules)
        result.instructions += sum(bool(step.op) + len(step.nops) for step in check.steps)
        result.nop_wait_states += check.nop_wait_states()
        result.violations += [
            Violation(
                function=function.name,
                rule=need.rule,
                earlier=_place(earlier),
                later=_place(later),
                required=need.wait_states,
                missing=missing,
                valu_only=need.valu_only,
            )
            for earlier, later, need, missing in check.shortfalls()
        ]
        result.unneeded_nops += [
            SpareNop(function=function.name, line=nop.line, text=nop.text, spare=spare)
            for nop, spare in check.spare_nops()
        ]
        if machine.family.xcnt_cycles:
            result.xcnt_waits += _xcnt_waits(function, machine)
        for op, names in check.unchecked():
            for name in names:
                families[name].append(op.line)
            if op.kind is Kind.UNKNOWN:
                opcodes.setdefault(op.opcode, []).append(op.line)
    result.unchecked = [
        Unchecked(kind="opcode", name=name, lines=lines) for name, lines in opcodes.items()
    ] + [
        Unchecked(kind="family", name=name, lines=lines)
        for name, lines in families.items()
        if lines or not rules.rule_set.unchecked[name].only_if_present
    ]
    return result


def _xcnt_waits(function: Function, machine: Machine) -> list[TranslationWait]:
    from wavesched.model.timing.xcnt import predict_waits  # slow to import, and few CPUs need it

    return [
        TranslationWait(
            function=function.name,
            held=str(wait.register),
            holder=_place(wait.holder),
            overwriter=_place(wait.overwriter),
            count=wait.count,
            present=wait.present,
        )
        for wait in predict_waits(function, machine, wait_counts)
    ]


def _place(op: Op) -> Place:
    return Place(line=op.line, text=op.text)


def _pad(text: str, machine: Machine, is_mir: bool) -> str:
    rules = rules_for(machine)
    writer = NopWriter(text, is_mir, rules.rule_set.longest_nop)
    functions = _read(text, machine, is_mir)
    for function in functions:
        for padding in HazardCheck(function, rules).padding():
            writer.pad(*padding)
    if (padded := writer.text()) == text:
        return text
    for op in (op for function in functions for op in function.ops()):
        if UNKNOWN_TARGET in op.traits and re.match(r"-?\d", "".join(op.operands[-1:])):
            raise InputError(
                f"line {op.line}: padding would move this branch's target; use a label"
            )
    for function in _read(padded, machine, is_mir):
        for shortfall in HazardCheck(function, rules).shortfalls():
            raise InputError(
                f"cannot pad before {shortfall.later.text[:60]!r} ({shortfall.need.rule}); "
                "if it is inline asm, add the wait states to its source"
            )
    return padded
