"""A file of finished code as assembly that can be edited, and the way back to a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wavesched.errors import InputError, ToolError
from wavesched.files import read_text
from wavesched.formats.load import FileKind, expect, load_program
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.linker import CODE_OBJECT_SUFFIXES, Linker
from wavesched.toolchain.tools import find_tool


@dataclass(frozen=True)
class FinishedFile:
    path: Path
    assembly: str  # which `read_program` reads, with one instruction on each line
    target_id: str
    fixed: Mapping[str, str] = field(default_factory=dict)  # why a function must not be edited

    @classmethod
    def read(cls, path: Path, cpu: str | None = None) -> "FinishedFile":
        expect(path, "expected assembly", FileKind.ASSEMBLY)
        program = load_program(path, cpu)
        if any(op.address is not None for one in program.functions for op in one.ops()):
            raise InputError(f"{path}: only an assembler can read this; expected plain assembly")
        assert program.target_id
        return cls(path, read_text(path), program.target_id)

    def content(self, assembly: str, output: Path | None, as_object: bool = False) -> str | bytes:
        """`assembly`, which is this file's after any edits, in the form that `output` names."""
        if not (as_object or (output and output.suffix.lower() in CODE_OBJECT_SUFFIXES)):
            return assembly
        try:
            linker = Linker(find_assembler(), find_tool("ld.lld"))
            return linker.link(linker.assembler.assemble(assembly, self.target_id))
        except ToolError as error:
            raise ToolError(f"cannot write a code object, as {error}") from None

    def warnings(self, assembly: str) -> list[str]:
        """What the user should know about a result with this code."""
        return []
