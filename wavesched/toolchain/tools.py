"""The one place that finds LLVM's installed tools."""

import os
import re
import shutil
from functools import cache
from pathlib import Path
from typing import Literal

from wavesched.errors import ToolError
from wavesched.toolchain.embedded import LLVM_VERSION
from wavesched.toolchain.process import run

Tool = Literal["llc", "opt", "llvm-mc", "llvm-objdump", "ld.lld"]

# These read what the embedded LLVM prints. Assembly and objects are the same in any version.
_OF_OUR_VERSION = ("llc", "opt")


def find_tool(name: Tool, beside: str | Path | None = None) -> str:
    """The tool that was installed with the program `beside`, or else one on PATH or in ROCm."""
    neighbour = shutil.which(beside or os.environ.get("WAVESCHED_LLC", ""))
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "llvm", "bin")
    candidates = [
        *([Path(neighbour).resolve().with_name(name)] if neighbour else []),
        f"{name}-{LLVM_VERSION}",
        name,
        rocm / name,
    ]
    for candidate in candidates:
        if (found := shutil.which(candidate)) and _suits(name, found):
            return found
    raise ToolError(f"this needs {_wanted(name)}: {how_to_get(name)}")


def named_tool(name: Tool, path: str | Path) -> str:
    """The program that the user named, if it is the tool."""
    if (found := shutil.which(path)) and _suits(name, found):
        return found
    raise ToolError(f"{path} is not {_wanted(name)}: {how_to_get(name)}")


def how_to_get(name: Tool) -> str:
    debian, conda = ("lld", "lld") if name == "ld.lld" else ("llvm", "llvm-tools")
    option = "name one with --llc or" if name == "llc" else "name the llc beside it with"
    return (
        f"install Debian's or Ubuntu's {debian}-{LLVM_VERSION}, or conda-forge's "
        f"{conda}={LLVM_VERSION}, or {option} WAVESCHED_LLC"
    )


def _wanted(name: Tool) -> str:
    version = f" {LLVM_VERSION}" * (name in _OF_OUR_VERSION)
    return name if name == "ld.lld" else f"{name}{version} with the AMDGPU target"


@cache
def _suits(name: Tool, path: str) -> bool:
    if name == "ld.lld":
        return True
    try:
        banner = run(name, [path, "--version"], "").text
    except ToolError:
        return False
    if name in _OF_OUR_VERSION and not re.search(rf"LLVM version {LLVM_VERSION}\.", banner):
        return False
    return name == "opt" or "amdgcn" in banner  # opt does not list its targets
