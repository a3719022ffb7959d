"""`--version`: the versions of wavesched and of the two LLVMs that it works with."""

import re
from importlib.metadata import PackageNotFoundError, version

from wavesched.cache import installed_version
from wavesched.errors import ToolError
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.process import run


def versions() -> list[str]:
    """A line for each. A missing llc is no error, as most commands do without it."""
    return [
        f"wavesched {_release()} ({installed_version()})",
        f"embedded LLVM {_embedded()} (llvmlite {version('llvmlite')})",
        f"installed LLVM {_installed()}",
    ]


def _release() -> str:
    try:
        return version("wavesched")
    except PackageNotFoundError:
        return "from a source tree"


def _embedded() -> str:
    from llvmlite.binding import llvm_version_info

    return ".".join(map(str, llvm_version_info))


def _installed() -> str:
    try:
        path = find_llc().path
        number = re.search(r"LLVM version (\S+)", run("llc", [path, "--version"], "").text)
    except ToolError as error:
        return f"not found: {error}"
    return f"{number[1] if number else 'of an unknown version'} ({path})"
