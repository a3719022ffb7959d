"""From clang to a code object, by the commands in the manual."""

import re
import subprocess
from pathlib import Path

import pytest
from support import EXAMPLES, run_manual

from wavesched import InputError, ToolError, optimize
from wavesched.toolchain.linker import find_linker
from wavesched.toolchain.llc import Llc

GEMM = EXAMPLES / "gemm.ll"
SHARED_OBJECT, AMDGPU = 3, 224  # in an ELF header
CALLER = """
declare float @missing_library_function(float)
define amdgpu_kernel void @caller(ptr addrspace(1) %out, float %x) {
  %y = call float @missing_library_function(float %x)
  store float %y, ptr addrspace(1) %out
  ret void
}
"""


def inspect(linker, tool, *arguments):
    program = Path(linker.assembler.path).resolve().with_name(tool)
    return subprocess.check_output([program, *map(str, arguments)], text=True)


def assert_loadable(linker, path, kernel, cpu):
    header = path.read_bytes()[:20]
    assert (header[:4], header[16], header[18]) == (b"\x7fELF", SHARED_OBJECT, AMDGPU)
    listing = inspect(linker, "llvm-readobj", "--dyn-symbols", "--notes", path)
    assert f"Name: {kernel}.kd" in listing
    assert re.search(rf"amdhsa.target: +'?amdgcn-amd-amdhsa--{cpu}'?\n", listing)


def test_the_manuals_commands_make_code_objects(linker, clang, tmp_path):
    assert "41.5 us" in run_manual("hip.md", tmp_path, {"clang-22": clang})
    for kernel in "gemm", "stencil":
        assert_loadable(linker, tmp_path / f"{kernel}.hsaco", kernel, "gfx942")


def test_the_code_object_holds_the_winner_for_the_target_id(linker, tmp_path):
    output = tmp_path / "é out.HSACO"
    result = optimize(GEMM, output, cpu="gfx942:xnack-", time_limit=2)
    assert_loadable(linker, output, "gemm", "gfx942:xnack-")
    work = r"^\s+((?:v_mfma|ds_|global_|s_waitcnt)\w*)"
    linked = re.findall(work, inspect(linker, "llvm-objdump", "-d", output), re.MULTILINE)
    assert linked == re.findall(work, result.assembly, re.MULTILINE) != []


def test_an_undefined_symbol_is_named(linker, tmp_path):
    (source := tmp_path / "caller.ll").write_text(CALLER)
    with pytest.raises(InputError, match=r"caller.ll: .*undefined symbol: missing_library"):
        optimize(source, tmp_path / "caller.hsaco", cpu="gfx942", time_limit=0)
    assert list(tmp_path.iterdir()) == [source]


def test_missing_tools_are_named_with_where_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    with pytest.raises(ToolError, match=r"needs llvm-mc .*: install .*llvm-22"):
        find_linker(Llc(str(tmp_path / "llc")))


def test_mir_is_not_written_under_a_code_objects_name(llc, tmp_path):
    with pytest.raises(InputError, match="--emit asks for MIR"):
        optimize(GEMM, tmp_path / "out.hsaco", emit="mir")


@pytest.mark.parametrize(
    "text",
    [
        'target triple = "amdgpu9.42-amd-amdhsa"\ndefine void @f() {\n ret void\n}',
        'define void @f() new_attribute {\n ret void\n}\n!0 = !{!"AMD clang version 24.0.0git"}',
    ],
)
def test_ir_from_a_newer_llvm_says_what_to_do(llc, tmp_path, text):
    (source := tmp_path / "new.ll").write_text(text)
    with pytest.raises(InputError, match=r"newer than the embedded LLVM 22: .*clang 22 or older"):
        optimize(source, cpu="gfx942")
