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
from wavesched.formats.asm.reader import inline_asm_ops, read_program, target_id_in
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES
from wavesched.formats.llvm_ir.target import target_id_of
from wavesched.formats.mir.reader import read_mir
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function
from wavesched.ir.opcodes import Kind
from wavesched.model.hazards.matcher import rules_for
from wavesched.results.hazards import HazardResult, TranslationWait
from wavesched.transforms import padding
from wavesched.verify.hazards import check_program, check_wait_states, place_of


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
        result = (check_mir if is_mir else check_assembly)(text, machine)
        padded = (pad_mir if is_mir else pad_assembly)(text, machine) if output else ""
    if output:
        write_whole(output, padded)
    return result.model_copy(update={"file": str(path), "output": output and str(output)})


def check_assembly(text: str, machine: Machine) -> HazardResult:
    program = read_program(text, machine.target_id)
    return _with_xcnt_waits(check_program(program, machine), program.functions, machine)


def check_mir(text: str, machine: Machine) -> HazardResult:
    functions = _read_mir(text, machine)
    return _with_xcnt_waits(check_wait_states(functions, machine), functions, machine)


def pad_assembly(text: str, machine: Machine) -> str:
    """The text with the no-ops and waits that it lacks, and with each run of `s_nop` merged."""
    return padding.pad_assembly(text, machine)


def pad_mir(text: str, machine: Machine) -> str:
    return padding.pad_mir(text, machine, lambda source: _read_mir(source, machine))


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


def _read_mir(text: str, machine: Machine) -> list[Function]:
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


def _with_xcnt_waits(
    result: HazardResult, functions: Sequence[Function], machine: Machine
) -> HazardResult:
    if not machine.family.xcnt_cycles:
        return result
    from wavesched.model.timing.xcnt import predict_waits  # slow to import, and few CPUs need it

    result.xcnt_waits = [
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
    return result
