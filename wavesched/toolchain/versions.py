"""Which compilers and solvers a result came from, so that a stored one is not used with others."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from shutil import which
from typing import get_args

from wavesched.cache import key_of
from wavesched.errors import ToolError
from wavesched.toolchain.process import run
from wavesched.toolchain.tools import Tool, find_tool

_LIBRARIES = ("llvmlite", "numba", "numpy", "ortools")


def toolchain_digest(named: Sequence[str] = ()) -> str:
    """It is the same on two machines with the same builds. `named` are the user's own `llc`s."""
    programs = (_identity(path, path.stat().st_mtime_ns) for path in _programs(named))
    return key_of(*map(version, _LIBRARIES), *programs)


def _programs(named: Sequence[str]) -> Iterator[Path]:
    yield from (Path(found) for name in named if (found := which(name)))
    for neighbour in named or [""]:
        for tool in get_args(Tool):
            with suppress(ToolError):  # a job that needs the tool will say that it is missing
                yield Path(find_tool(tool, neighbour))


@lru_cache
def _identity(program: Path, _modified: int) -> str:
    """The banner speaks for its shared libraries, and the content for a rebuild of one version."""
    banner = content = ""
    with suppress(ToolError):
        banner = run(program.name, [str(program), "--version"], "").text
    with suppress(OSError), program.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return key_of(content, *(line for line in banner.splitlines() if "Host CPU" not in line))
