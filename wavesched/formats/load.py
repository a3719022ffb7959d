"""The one place that tells kinds of file apart, and the way in for finished code of any kind."""

import re
from enum import Enum
from pathlib import Path

from wavesched.configs.machine import load_machine, split_target_id
from wavesched.errors import InputError, ToolError
from wavesched.files import errors_in, plain_text, read_bytes, read_text
from wavesched.formats.asm.flow import expressions_in
from wavesched.formats.asm.objdump import is_listing, read_listing
from wavesched.formats.asm.reader import program_of, target_id_in, with_instructions
from wavesched.formats.asm.source import read_source
from wavesched.formats.asm.statements import sort_statements
from wavesched.formats.bundles import BUNDLE_MAGICS, code_objects_in
from wavesched.formats.code_object import ELF_MAGIC, CodeObject, read_code_object
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES
from wavesched.formats.object_program import ObjectReader
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import GETS_PC, Kind, is_real_opcode
from wavesched.ir.operands import Integer
from wavesched.ir.program import Program
from wavesched.ir.traits import UNKNOWN_TARGET


class FileKind(Enum):
    IR = "LLVM IR"
    MIR = "MIR"
    DATA = "JSON"  # or TOML
    ASSEMBLY = "assembly"
    LISTING = "a disassembler's listing"
    OBJECT = "a code object"
    SOURCE = "source code"


FINISHED = (FileKind.ASSEMBLY, FileKind.LISTING, FileKind.OBJECT)
ASSEMBLY_SUFFIXES = (".s", ".asm", ".amdgcn")
OBJECT_SUFFIXES = (".o", ".co", ".hsaco", ".hipfb")
_BY_SUFFIX = {
    **dict.fromkeys(IR_SUFFIXES, FileKind.IR),
    **dict.fromkeys((".json", ".toml"), FileKind.DATA),
    **dict.fromkeys((".hip", ".cl", ".c", ".cc", ".cpp", ".cu", ".py"), FileKind.SOURCE),
    ".mir": FileKind.MIR,
}
_MIR = re.compile(r"^body: +\|", re.MULTILINE)
_IR = re.compile(r"^(define .*@|target triple = )", re.MULTILINE)


def kind_of_file(path: Path) -> FileKind:
    """By its suffix where that leaves no doubt, and otherwise by its content."""
    suffix = path.suffix.lower()
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    content = read_bytes(path)
    if content.startswith((ELF_MAGIC, *BUNDLE_MAGICS)):
        return FileKind.OBJECT
    if suffix in OBJECT_SUFFIXES and content.startswith(b"BC\xc0\xde"):
        raise InputError(f"{path}: this is LLVM bitcode, not finished code; name it .bc")
    if suffix in OBJECT_SUFFIXES:
        raise InputError(f"{path}: expected an ELF code object or an offload bundle")
    text = read_text(path)
    if text.lstrip().startswith("{"):
        return FileKind.DATA
    if _MIR.search(text):  # Triton gives its dumps of MIR the suffix `.txt`
        return FileKind.MIR
    if _IR.search(text):
        return FileKind.IR
    return FileKind.LISTING if is_listing(text) else FileKind.ASSEMBLY


def expect(path: Path, wanted: str, *kinds: FileKind) -> FileKind:
    """The file's kind, if it is one of `kinds`. `wanted` tells the user what would have done."""
    if (kind := kind_of_file(path)) not in kinds:
        raise InputError(f"{path}: this is {kind.value}; {wanted}")
    return kind


def load_program(path: Path, cpu: str | None = None) -> Program:
    """Finished code of any kind. What could not be decoded is there as `Kind.UNKNOWN`.

    The program's `target_id` is `cpu`, with what that leaves unsaid taken from the file.
    """
    kind = expect(path, "expected assembly, llvm-objdump's listing or a code object", *FINISHED)
    source = read_bytes(path) if kind is FileKind.OBJECT else read_text(path)
    with errors_in(path):
        try:
            if isinstance(source, bytes):
                return with_instructions(_load_objects(code_objects_in(source, cpu), cpu))
            if kind is FileKind.LISTING:
                target_id = _target_id(target_id_in(source), cpu, "a listing does not name")
                return with_instructions(read_listing(source, target_id))
            return load_assembly(source, cpu, path.parent)
        except ToolError as error:
            raise ToolError(f"{path}: {error}") from None


def load_assembly(text: str, cpu: str | None = None, folder: Path | None = None) -> Program:
    """Assembly as a compiler or a person wrote it. `folder` holds the files that it includes."""
    text = plain_text(text)
    target_id, program = read_plainly(text, cpu)
    if program is None:
        return with_instructions(read_source(text, target_id, folder))
    unread = any(op.kind is Kind.UNKNOWN for f in program.functions for op in f.ops())
    if unread or any(map(_counts_bytes, program.functions)):
        try:
            return with_instructions(read_source(text, target_id, folder))
        except (InputError, ToolError):
            pass  # perhaps from a newer LLVM; what is not understood is marked as such
    return with_instructions(program)


def read_plainly(text: str, cpu: str | None) -> tuple[str, Program | None]:
    """The target id of assembly, and its program unless only an assembler can read it."""
    listing = sort_statements(text)
    if not (cpu or target_id_in(text) or listing.needs_assembler):
        with_instructions(program_of(listing, None))  # the likelier fault is the wrong file
    target_id = _target_id(target_id_in(text), cpu, "no .amdgcn_target names")
    if listing.needs_assembler:
        return target_id, None
    program = program_of(listing, target_id)  # which may find a descriptor that it cannot evaluate
    unread = (op for f in program.functions for op in f.ops() if op.kind is Kind.UNKNOWN)
    is_beyond_us = listing.needs_assembler or any(map(_has_expression, unread))
    return target_id, None if is_beyond_us else program


def _has_expression(op: Op) -> bool:
    return op.text.startswith(".") or is_real_opcode(op.mnemonic)


def _counts_bytes(function: Function) -> bool:
    """Whether some jump may be to an offset, which takes the size of each instruction to follow."""
    ops = list(function.ops())
    for index, op in enumerate(ops):
        following = ops[index + 1 : index + 5]
        if op.mnemonic.startswith(GETS_PC) and not any(any(expressions_in(o)) for o in following):
            return True
        is_jump = UNKNOWN_TARGET in op.traits or op.mnemonic.startswith(("s_call", "s_add_pc"))
        if is_jump and any(isinstance(operand, Integer) for operand in op.operations[0].operands):
            return True
    return False


def object_target_id(found: CodeObject, cpu: str | None) -> str:
    own = found.target_id
    if own and cpu and split_target_id(cpu)[0] != own.split(":")[0] and "generic" not in own:
        raise InputError(f"this code object is for {own}, not for {cpu}")
    return _target_id(own, cpu, "wavesched does not know")


def _load_objects(contents: list[bytes], cpu: str | None) -> Program:
    objects = map(read_code_object, contents)
    whole, *others = (ObjectReader(one, object_target_id(one, cpu)).read() for one in objects)
    for other in others:
        whole.functions += other.functions
        whole.sections += other.sections
        whole.data |= other.data
    return whole


def _target_id(own: str | None, cpu: str | None, lack: str) -> str:
    """What `cpu` leaves unsaid is taken from the file, if the file is for that CPU."""
    if cpu is None and own is None:
        raise InputError(f"{lack} the CPU; pass one, such as --cpu gfx942")
    name, given = split_target_id(cpu or own or "")
    is_same = own is not None and own.lower().split(":")[0] == name
    settings = (split_target_id(own)[1] if own and is_same else {}) | given
    target_id = ":".join([name, *(key + "-+"[on] for key, on in settings.items())])
    load_machine(target_id)
    return target_id
