import subprocess

import pytest

from wavesched.formats.asm.reader import target_id_in
from wavesched.toolchain.tools import find_tool


@pytest.fixture(scope="session")
def compiled(llc):
    """What plain `llc -O3` makes of IR text."""

    def compile_text(text, *options):
        command = [llc.path, "-O3", *options, "-o", "-"]
        return subprocess.check_output(command, input=text, text=True, timeout=600)

    return compile_text


@pytest.fixture
def forms_of(linker, tmp_path):
    """Writes assembly in every form that finished code takes, and gives the paths by suffix."""

    def write(assembly):
        paths = {suffix: tmp_path / f"k.{suffix}" for suffix in ("s", "o", "hsaco", "lst")}
        paths["s"].write_text(assembly)
        paths["o"].write_bytes(linker.assembler.assemble(assembly, target_id_in(assembly)))
        paths["hsaco"].write_bytes(linker.link(paths["o"].read_bytes()))
        listing = subprocess.check_output([find_tool("llvm-objdump"), "-dr", paths["o"]])
        paths["lst"].write_bytes(listing)
        return paths

    return write
