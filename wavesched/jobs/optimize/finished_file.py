"""A file of finished code as assembly that can be edited, and the way back to a file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wavesched.errors import InputError, InternalError, ToolError
from wavesched.files import errors_in, read_bytes, read_text
from wavesched.formats.asm.flow import ENDS_FLOW
from wavesched.formats.asm.letter_case import in_usual_case
from wavesched.formats.asm.reader import read_program, with_instructions
from wavesched.formats.asm.source import assemble_source
from wavesched.formats.bundles import BUNDLE_MAGICS, code_objects_in, with_code_object
from wavesched.formats.code_object import CodeObject, is_for_gpu, read_code_object
from wavesched.formats.editable import built_like, editable, fixed_functions
from wavesched.formats.editable.layout import Layout
from wavesched.formats.editable.sections import is_debug
from wavesched.formats.load import (
    ASSEMBLY_SUFFIXES,
    FileKind,
    expect,
    object_target_id,
    read_plainly,
)
from wavesched.formats.object_program import ObjectReader
from wavesched.ir.opcodes import GETS_PC, SETS_PC, Kind
from wavesched.ir.program import Program
from wavesched.ir.traits import UNKNOWN_TARGET
from wavesched.toolchain.assembler import HSA_TRIPLE, find_assembler, triple_of
from wavesched.toolchain.linker import CODE_OBJECT_SUFFIXES, find_linker

_LINE_NUMBERS = re.compile(r"^\s*\.loc\s", re.MULTILINE)
_TAKES_ADDRESSES = (*GETS_PC, *SETS_PC, "s_call", "s_add_pc")


@dataclass(frozen=True)
class FinishedFile:
    path: Path
    original: str | bytes  # a code object or a bundle, or text in its usual form
    assembly: str  # which `read_program` reads, with one instruction on each line
    target_id: str
    fixed: Mapping[str, str] = field(default_factory=dict)  # why a function must not be edited
    # The object that `assembly` was written from, unless that is the user's own text.
    disassembled: CodeObject | None = None
    flaw: str | None = None  # why `assembly` does not stand for that object, if it does not

    @classmethod
    def read(cls, path: Path, cpu: str | None = None) -> "FinishedFile":
        wanted = "expected assembly or a code object, which has the kernels' descriptors and data"
        kind = expect(path, wanted, FileKind.ASSEMBLY, FileKind.OBJECT)
        source = read_bytes(path) if kind is FileKind.OBJECT else read_text(path)
        with errors_in(path):
            try:
                if isinstance(source, bytes):
                    return cls._of_binary(path, source, cpu)
                return cls._of_text(path, in_usual_case(source), cpu)
            except ToolError as error:
                raise ToolError(f"{path}: {error}") from None

    @classmethod
    def _of_binary(cls, path: Path, content: bytes, cpu: str | None) -> "FinishedFile":
        objects = code_objects_in(content, cpu)
        if len(objects) > 1 or not (is_for_gpu(content) or content.startswith(BUNDLE_MAGICS)):
            raise InputError(
                "the kernels of a built program or library cannot be replaced; "
                "build it with `wavesched cc`"
            )
        found = read_code_object(objects[0])
        return cls._of_object(path, content, found, object_target_id(found, cpu))

    @classmethod
    def _of_object(
        cls, path: Path, original: str | bytes, found: CodeObject, target_id: str
    ) -> "FinishedFile":
        text = editable(found, target_id)
        read_program(text.assembly, target_id)  # which refuses a file with no instructions
        return cls(path, original, text.assembly, target_id, text.fixed, found, text.flaw)

    @classmethod
    def _of_text(cls, path: Path, text: str, cpu: str | None) -> "FinishedFile":
        """The user's own text is edited where possible, so that its comments and names stay."""
        target_id, program = read_plainly(text, cpu)
        if program and not _is_in_doubt(program):
            with_instructions(program)
            return cls(path, text, text, target_id)
        try:
            found, target_id = assemble_source(text, target_id, path.parent)
        except (InputError, ToolError) as error:
            if program is None:
                raise
            # It may be from a newer LLVM. Nothing can then be said of where its addresses lead.
            reason = f"the assembler is needed to follow it ({error})"
            return cls(path, text, text, target_id, dict.fromkeys(program.by_name, reason))
        if program is None or _needs_expanding(program):
            return cls._of_object(path, text, found, target_id)
        layout = Layout.of(ObjectReader(found, target_id))
        fixed = fixed_functions(layout)
        # Code that no symbol marks is, in the text, the end of the function above it.
        unnamed = [reason for name, reason in fixed.items() if name not in program.by_name]
        fixed = dict.fromkeys(program.by_name, unnamed[0]) | fixed if unnamed else fixed
        return cls(path, text, text, target_id, fixed)

    def content(self, assembly: str, output: Path | None, as_object: bool = False) -> str | bytes:
        """`assembly`, which is this file's after any edits, in the form that `output` names.

        A name that asks for no other form gets the input's own.
        """
        is_edited = assembly != self.assembly
        if is_edited:
            self._check_fixed_functions(assembly)
        suffix = ".hsaco" if as_object else output.suffix.lower() if output else ".s"
        if isinstance(self.original, str):
            if suffix not in (*CODE_OBJECT_SUFFIXES, ".o"):
                return assembly if is_edited else self.original
        elif suffix in ASSEMBLY_SUFFIXES:
            if self.flaw and output:
                raise InputError(f"{self.path}: cannot be written as assembly, as {self.flaw}")
            return assembly
        try:
            if isinstance(self.original, str):
                return self._assembled(assembly, link=suffix != ".o")
            return self._rebuilt(assembly, suffix)
        except ToolError as error:
            raise ToolError(f"cannot write a code object, as {error}") from None

    def warnings(self, assembly: str) -> list[str]:
        """What the user should know about a result with this code."""
        if assembly == self.assembly:
            return []
        if self.disassembled is None:
            stale = "debug information is kept, but its lines and variables describe the old code"
            return [stale] if _LINE_NUMBERS.search(assembly) else []
        lines = []
        if isinstance(self.original, str):
            lines.append("the result is the assembler's expansion, without macros or comments")
        if any(map(is_debug, self.disassembled.sections)):
            lines.append("debug information is left out, since it describes the old code")
        return lines

    def _assembled(self, assembly: str, link: bool) -> bytes:
        """Text as an object. Unedited, it is the user's own source that is assembled."""
        assert isinstance(self.original, str)
        if link and triple_of(self.original) != HSA_TRIPLE:
            raise ToolError(f"the target is not {HSA_TRIPLE}")
        text = self.original if assembly == self.assembly else assembly
        content = find_assembler().assemble(text, self.target_id, f"-I={self.path.parent}")
        return find_linker().link(content) if link else content

    def _rebuilt(self, assembly: str, suffix: str) -> bytes:
        found, is_edited = self.disassembled, assembly != self.assembly
        assert found and isinstance(self.original, bytes)
        link = found.is_linked
        if suffix != self.path.suffix.lower() and is_for_gpu(self.original):
            link = suffix in CODE_OBJECT_SUFFIXES or (link and suffix != ".o")
        if not is_edited and link == found.is_linked:
            return self.original
        if not is_edited and link:
            return find_linker().link(found.content)
        if self.flaw:
            raise ToolError(self.flaw)
        content = built_like(found, assembly, self.target_id, link)
        if is_for_gpu(self.original):
            return content
        return with_code_object(self.original, found.content, content)

    def _check_fixed_functions(self, assembly: str) -> None:
        if not self.fixed:
            return
        old, new = (
            {
                function.name: [op.text for op in function.ops()]
                for function in read_program(text, self.target_id).functions
            }
            for text in (self.assembly, assembly)
        )
        for name, reason in self.fixed.items():
            if old.get(name) != new.get(name):
                raise InternalError(f"{name} was edited, although {reason}")


def _needs_expanding(program: Program) -> bool:
    """Whether the text has raw words, or branches by a number of words in place of a label."""
    ops = (op for function in program.functions for op in function.ops())
    return any(op.kind is Kind.UNKNOWN or UNKNOWN_TARGET in op.traits for op in ops)


def _is_in_doubt(program: Program) -> bool:
    """Whether it takes the object to tell what may be edited."""
    ops = (op for function in program.functions for op in function.ops())
    ends = (list(function.ops())[-1] for function in program.functions[:-1])
    return (
        _needs_expanding(program)
        or any(section.relocations for section in program.sections)
        or any(op.mnemonic.startswith(_TAKES_ADDRESSES) or "@" in op.text for op in ops)
        or not all(op.mnemonic.startswith(ENDS_FLOW) for op in ends)
    )
