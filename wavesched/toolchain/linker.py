"""Assembles and links finished assembly into a code object that the ROCm runtime can load."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wavesched.errors import ToolError
from wavesched.toolchain.assembler import TARGET_DIRECTIVE, Assembler, find_assembler
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import run
from wavesched.toolchain.tools import find_tool

CODE_OBJECT_SUFFIXES = (".hsaco", ".co")
# An undefined symbol, such as a device library's, would only show at load time.
_SELF_CONTAINED = ("--no-undefined",)


@dataclass(frozen=True)
class Linker:
    assembler: Assembler
    lld: str

    def code_object(self, module: Module, assembly: str) -> bytes:
        target = TARGET_DIRECTIVE.search(assembly)
        if target is None or "-amdhsa" not in target[1]:
            raise ToolError("a code object needs IR with the triple amdgcn-amd-amdhsa")
        return self.link(self.assembler.assemble(assembly, module.target_id))

    def link(self, relocatable: bytes, options: Sequence[str] = _SELF_CONTAINED) -> bytes:
        with tempfile.TemporaryDirectory(prefix="wavesched-") as folder:
            unlinked, linked = Path(folder, "kernel.o"), Path(folder, "kernel.hsaco")
            unlinked.write_bytes(relocatable)
            command = [self.lld, "-shared", *options, str(unlinked), "-o", str(linked)]
            run("lld", command, "")
            return linked.read_bytes()


def find_linker(llc: Llc | None = None) -> Linker:
    """The tools that were installed with `llc`, or else those on PATH."""
    try:
        return Linker(find_assembler(llc), find_tool("ld.lld", llc.path if llc else None))
    except ToolError as error:
        raise ToolError(f"cannot write a code object, as {error}") from None
