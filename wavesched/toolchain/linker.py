"""Assembles and links finished assembly into a code object that the ROCm runtime can load."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wavesched.errors import ToolError
from wavesched.toolchain.embedded import LLVM_VERSION
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.toolchain.process import COMPILE_SECONDS, run

CODE_OBJECT_SUFFIXES = (".hsaco", ".co")
HOW_TO_GET = (
    f"install Debian's or Ubuntu's llvm-{LLVM_VERSION} and lld-{LLVM_VERSION}, or conda-forge's "
    f"llvm-tools={LLVM_VERSION} and lld={LLVM_VERSION}, or write assembly with -o FILE.s"
)


@dataclass(frozen=True)
class Linker:
    assembler: str
    lld: str

    def code_object(self, module: Module, assembly: str) -> bytes:
        target = re.search(r'\.amdgcn_target "(amdgcn-\w*-amdhsa)-', assembly)
        if target is None:
            raise ToolError("a code object needs IR with the triple amdgcn-amd-amdhsa")
        options = f"-triple={target[1]}", f"-mcpu={module.cpu}", f"-mattr={module.features}"
        with tempfile.TemporaryDirectory(prefix="wavesched-") as folder:
            unlinked, linked = Path(folder, "kernel.o"), Path(folder, "kernel.hsaco")
            assemble = [self.assembler, *options, "-filetype=obj", "-o", str(unlinked)]
            run("llvm-mc", assemble, assembly, COMPILE_SECONDS)
            # An undefined symbol, such as a device library's, would only show at load time.
            link = [self.lld, "-shared", "--no-undefined", str(unlinked), "-o", str(linked)]
            run("lld", link, "", COMPILE_SECONDS)
            return linked.read_bytes()


def find_linker(llc: Llc) -> Linker:
    """The tools that were installed with `llc`, or else those on PATH."""
    beside = str(Path(llc.path).resolve().parent)
    found = {
        name: shutil.which(name, path=beside)
        or shutil.which(f"{name}-{LLVM_VERSION}")
        or shutil.which(name)
        or ""
        for name in ("llvm-mc", "ld.lld")
    }
    if missing := [name for name, path in found.items() if not path]:
        raise ToolError(f"a code object needs {' and '.join(missing)}: {HOW_TO_GET}")
    return Linker(*found.values())
