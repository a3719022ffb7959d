"""`cc` as a function."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


def cc(
    command: Sequence[str | Path],
    *,
    effort: float = 1,
    time_limit: float | None = None,
    verbose: bool = False,
    report: str | Path | None = None,
) -> int:
    """Run a compile, with optimized device code in its output, and return the compiler's status.

    It runs in a child process, because the launcher may hand its own process to the compiler.
    """
    values = {"effort": effort, "time-limit": time_limit, "report": report}
    options = [f"--{name}={value}" for name, value in values.items() if value is not None]
    options += ["--verbose"] * verbose
    return subprocess.call(
        [sys.executable, "-P", "-m", "wavesched", "cc", *options, "--", *command]
    )
