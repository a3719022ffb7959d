"""`hazards`: check finished code for missing wait states and memory waits, and add them."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from wavesched.checks.hazards import check_program, check_wait_states, place_of
from wavesched.configs.machine import Machine, load_machine
from wavesched.errors import InputError
from wavesched.files import (
    check_writable,
    errors_in,
    plain_text,
    read_bytes,
    read_text,
    write_whole,
)
from wavesched.formats.asm.reader import inline_asm_ops
from wavesched.formats.llvm_ir.target import target_id_of
from wavesched.formats.load import FINISHED, FileKind, expect, load_assembly, load_program
from wavesched.formats.mir.reader import read_mir
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function
from wavesched.ir.opcodes import Kind
from wavesched.ir.program import Program
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.timing.xcnt import predict_waits
from wavesched.results.hazards import HazardResult, TranslationWait
from wavesched.transforms import padding

_WANTED = "hazards are checked in assembly, a listing, a code object or post-RA MIR"


def hazards(
    path: Path | str,
    cpu: str | None = None,
    *,
    output: Path | str | None = None,
    machine_file: Path | str | None = None,
) -> HazardResult:
    """Check finished code or post-RA MIR. With `output`, write it there with what it lacks.

    The result always describes the input. That is clean if it has no `violations` and nothing in
    it is `unread`.
    """
    path = Path(path)
    kind = expect(path, _WANTED, *FINISHED, FileKind.MIR)
    if output:
        check_writable(Path(output))
        expect(path, "-o can only add to assembly or MIR", FileKind.ASSEMBLY, FileKind.MIR)
    if kind is FileKind.MIR:
        text = read_text(path)
        with errors_in(path):
            target_id = target_id_of(text, cpu)
        machine = _machine(target_id, machine_file)
        with errors_in(path):
            result = check_mir(text, machine)
    else:
        program = load_program(path, cpu)
        machine = _machine(program.target_id or "", machine_file)
        result = _check_finished(program, machine)
    if output:
        source = read_bytes(path).decode()  # with its own line endings
        with errors_in(path):
            _refuse_unread(result)
            is_mir = kind is FileKind.MIR
            padded = (
                pad_mir(source, machine) if is_mir else pad_assembly(source, machine, path.parent)
            )
        write_whole(Path(output), padded)
    return result.model_copy(update={"file": str(path), "output": output and str(output)})


check_file = hazards


def check_assembly(text: str, machine: Machine) -> HazardResult:
    return _check_finished(load_assembly(text, machine.target_id), machine)


def check_mir(text: str, machine: Machine) -> HazardResult:
    functions = _read_mir(text, machine)
    result = check_wait_states(functions, machine)
    result.xcnt_waits = _xcnt_waits(functions, machine)
    return result


def pad_assembly(text: str, machine: Machine, folder: Path | None = None) -> str:
    """The text with the no-ops and waits that it lacks. `folder` holds what it includes."""
    read = partial(load_assembly, cpu=machine.target_id, folder=folder)
    return _with_own_line_ends(text, partial(padding.pad_assembly, machine=machine, read=read))


def pad_mir(text: str, machine: Machine) -> str:
    """The text with the no-ops that it lacks."""
    read = partial(_read_mir, machine=machine)
    return _with_own_line_ends(text, partial(padding.pad_mir, machine=machine, read=read))


def _with_own_line_ends(text: str, pad: Callable[[str], str]) -> str:
    """The editor counts lines by LF, so a lone CR becomes one while it works."""
    padded = pad(re.sub(r"\r(?!\n)", "\n", text))
    return padded.replace("\n", "\r") if "\r" in text and "\n" not in text else padded


def _machine(target_id: str, machine_file: Path | str | None) -> Machine:
    machine = load_machine(target_id, Path(machine_file) if machine_file else None)
    rules_for(machine)  # a fault in a rule file is not the input's
    return machine


def _check_finished(program: Program, machine: Machine) -> HazardResult:
    result = check_program(program, machine)
    result.xcnt_waits = _xcnt_waits(program.functions, machine)
    return result


def _refuse_unread(result: HazardResult) -> None:
    for item in result.unread:
        raise InputError(
            f"line {item.lines[0]}: cannot read {item.name!r}, so cannot tell what the code lacks"
        )


def _read_mir(text: str, machine: Machine) -> list[Function]:
    functions = read_mir(plain_text(text))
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


def _xcnt_waits(functions: Sequence[Function], machine: Machine) -> list[TranslationWait]:
    return [
        TranslationWait(
            function=function.name,
            held=str(wait.register),
            holder=place_of(wait.holder),
            overwriter=place_of(wait.overwriter),
            count=wait.count,
            present=wait.present,
        )
        for function in functions
        for wait in predict_waits(function, machine, wait_counts)
    ]
