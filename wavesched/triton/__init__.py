"""Reschedules each kernel that Triton compiles for an AMD GPU.

import wavesched.triton
wavesched.triton.install()
"""

import re
from contextlib import ExitStack
from pathlib import Path

from wavesched.errors import ToolError
from wavesched.triton.patches import patched
from wavesched.triton.settings import Autotune, Settings
from wavesched.triton.stage import log

__all__ = ["install", "uninstall"]

OLDEST, NEWEST = (3, 4), (3, 9)

_installed = ExitStack()


def install(
    time_limit: float | None = None,
    machine_file: str | Path | None = None,
    effort: float = 1,
    autotune: Autotune = "winner",
) -> None:
    """From now on, search for faster code whenever Triton compiles a kernel.

    `effort` scales the work, and `time_limit` cuts it short after about that many seconds.
    `autotune` says which configurations of an autotuned kernel get a search.
    A second call replaces the first. With an unsupported Triton, this only logs a warning.
    """
    settings = Settings.checked(time_limit, machine_file, effort, autotune)
    try:
        import triton
    except ImportError:
        raise ToolError("this needs Triton: pip install 'wavesched[triton]'") from None
    uninstall()
    version = str(getattr(triton, "__version__", "of unknown version"))
    if not OLDEST <= tuple(map(int, re.findall(r"\d+", version)[:2])) <= NEWEST:
        known = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
        log.warning("wavesched: Triton %s is not one of %s; kernels keep its code", version, known)
        return
    try:
        _installed.enter_context(patched(settings))
    except (ImportError, AttributeError) as error:  # a fork, or a build without the AMD backend
        log.warning("wavesched: cannot hook Triton %s: %s; kernels keep its code", version, error)


def uninstall() -> None:
    """Go back to Triton's normal code."""
    _installed.close()
