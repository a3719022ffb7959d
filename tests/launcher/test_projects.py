"""The example library, built as its users would build it, with Debian's HIP headers."""

import os
import re
import shutil
from pathlib import Path

import pytest
from hip_builds import (
    LIBRARY,
    assert_optimized,
    call,
    debian_file,
    debian_rocm_flags,
    embedded_code,
    program,
    records,
)

from wavesched.jobs.verify import verify

# CMake adds these. With them in the Makefile's build too, one search serves both.
CMAKES_FLAGS = "-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false"
# CMake's HIP language expects the layout of AMD's own packages, and compiler-rt. Debian's headers
# are in /usr/include, and naming that with -isystem would break libstdc++.
DEBIAN_AS_ROCM = """
set(amd_comgr_DIR "{package}/../amd_comgr")
set(CLANGRT_BUILTINS "{builtins}")
include("{package}/hip-lang-config.cmake")
set_target_properties(hip-lang::device hip-lang::host hip-lang::amdhip64 PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "" INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "")
"""


def project(name, launcher):
    """A copy of the example with other words for the launcher, or else without its one line."""
    folder = Path(shutil.copytree(LIBRARY, name)).absolute()
    for script in folder / "Makefile", folder / "CMakeLists.txt":
        pattern = "wavesched cc" if launcher else ".*wavesched.*\n"
        text, count = re.subn(pattern, launcher, script.read_text())
        assert count == 1
        script.write_text(text)
    return folder


def with_make(folder, compiler):
    flags = " ".join([*debian_rocm_flags(), CMAKES_FLAGS])
    done = call(
        program("make"), "-j2", cwd=folder, env=os.environ | {"HIPCXX": compiler, "HIPFLAGS": flags}
    )
    assert done.stderr == ""
    return folder / "libscores.so"


def with_cmake(folder, compiler):
    package = debian_file("libamdhip64-dev", "hip-lang-config.cmake").parent
    builtins = call(compiler, "-print-libgcc-file-name").stdout.strip()
    (adapter := folder / "rocm/lib/cmake/hip-lang/hip-lang-config.cmake").parent.mkdir(parents=True)
    adapter.write_text(DEBIAN_AS_ROCM.format(package=package, builtins=builtins))
    cmake, build = program("cmake"), folder / "build"
    environment = os.environ | {"HIPCXX": compiler, "HIPFLAGS": " ".join(debian_rocm_flags())}
    root = f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={folder / 'rocm'}"
    call(cmake, "-S", folder, "-B", build, root, env=environment)
    assert call(cmake, "--build", build).stderr == ""
    return build / "libscores.so"


@pytest.mark.parametrize("name", ["clang++-22", "clang++-19"])
def test_one_added_line_puts_optimized_kernels_into_a_shared_library(name):
    compiler = program(name)
    plain = with_make(project("plain", ""), compiler)
    launcher = f"wavesched cc --effort=0.02 --report={Path('gains').absolute()}"
    for build in with_make, with_cmake:
        library = build(project(build.__name__, launcher), compiler)
        assert "launch_score_sums" in call("nm", "-D", library).stdout
        for cpu in "gfx90a", "gfx942":
            assert_optimized(plain, library, cpu)
    gains = records("gains")
    assert [record["cached"] for record in gains[2:]] == [True, True]
    assert all(record["functions"][0]["speedup"] > 1.02 for record in gains)


def test_hipcc_is_served_when_it_takes_a_cpp_file_for_hip(monkeypatch):
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    Path("fill.cpp").write_text(
        '#include <hip/hip_runtime.h>\nextern "C" __global__ void fill(int *at) { *at = 1; }\n'
    )
    command = (program("hipcc"), "--offload-arch=gfx90a", "-c", "fill.cpp", "-o")
    call(*command, "plain.o")
    done = call("wavesched", "cc", "--effort=0", "--report=gains", *command, "ours.o")
    ((function,),) = (record["functions"] for record in records("gains"))
    assert (done.stderr, function["name"], function["kept_because"]) == ("", "fill", None)
    codes = (embedded_code(name, "gfx90a") for name in ("plain.o", "ours.o"))
    assert [kernel.verdict for kernel in verify(*codes).kernels] == ["same"]
