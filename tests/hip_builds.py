"""Helpers for the tests of `wavesched cc`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT

from wavesched.jobs.verify import verify

LIBRARY = EXAMPLES / "hip_library"
SMALL_HEADERS = ROOT / "tests" / "launcher" / "include"
WITHOUT_ROCM = ["-x", "hip", "-nogpulib", "-nogpuinc", f"-I{SMALL_HEADERS}"]


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def debian_file(package, name):
    listing = subprocess.run([program("dpkg"), "-L", package], capture_output=True, text=True)
    paths = [Path(line) for line in listing.stdout.splitlines() if line.endswith(f"/{name}")]
    return paths[0] if paths else pytest.skip(f"needs Debian's {package}")


def debian_rocm_flags():
    """Debian's ROCm is older than gfx942 and clang 22, so the libraries that suit are named."""
    libraries = ("ockl.bc", "oclc_abi_version_500.bc", "oclc_wavefrontsize64_on.bc")
    debian_file("libamdhip64-dev", "hip_runtime.h")
    return [
        "--rocm-path=/usr",
        f"--rocm-device-lib-path={debian_file('rocm-device-libs', 'ockl.bc').parent}",
        *(f"--hip-device-lib={name}" for name in libraries),
        "-mcode-object-version=5",
        "-D__AMDGCN_WAVEFRONT_SIZE=64",
        "-Wno-unused-command-line-argument",
    ]


def call(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def records(report):
    return [json.loads(line) for line in Path(report).read_text().splitlines()]


def embedded_code(binary, cpu):
    """The code object for one GPU, taken out of a host binary by LLVM's own tools."""
    tools = Path(program("clang-22")).resolve().parent
    bundle, code = Path(f"{binary}.hipfb"), Path(f"{binary}.{cpu}.hsaco")
    call(tools / "llvm-objcopy", f"--dump-section=.hip_fatbin={bundle}", binary, "/dev/null")
    bundler = (program(tools / "clang-offload-bundler"), "--type=o", f"--input={bundle}")
    (target,) = (line for line in call(*bundler, "--list").stdout.split() if line.endswith(cpu))
    call(*bundler, "--unbundle", f"--targets={target}", f"--output={code}")
    return code


def instructions(code_object):
    listing = call(program("llvm-objdump-22"), "-d", code_object).stdout
    return [line.partition("//")[0].strip() for line in listing.splitlines() if "//" in line]


def assert_optimized(plain, ours, cpu):
    before, after = embedded_code(plain, cpu), embedded_code(ours, cpu)
    assert instructions(before) != instructions(after)
    assert {kernel.verdict for kernel in verify(before, after).kernels} == {"same"}
