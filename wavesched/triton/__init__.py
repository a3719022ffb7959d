"""Reschedules each kernel that Triton compiles for an AMD GPU.

import wavesched.triton
wavesched.triton.install()
"""

from pathlib import Path
from typing import Any

from wavesched.errors import InputError, ToolError
from wavesched.triton.hook import Hook

__all__ = ["install", "uninstall"]

DEFAULT_SECONDS = 15.0
MOST_SECONDS = 1e6


def install(time_limit: float = DEFAULT_SECONDS, machine_file: str | Path | None = None) -> None:
    """From now on, search for about `time_limit` seconds whenever Triton compiles a kernel.

    A second call replaces the first. Another tool's hook keeps running, before ours.
    """
    if not (isinstance(time_limit, int | float) and 0 <= time_limit <= MOST_SECONDS):
        raise InputError(f"time_limit: expected a number of seconds, not {time_limit!r}")
    runtime = _runtime_knobs()
    overrides = Path(machine_file).resolve() if machine_file else None
    runtime.add_stages_inspection_hook = Hook(time_limit, overrides, _other_hook(runtime))


def uninstall() -> None:
    """Go back to Triton's normal code."""
    runtime = _runtime_knobs()
    runtime.add_stages_inspection_hook = _other_hook(runtime)


def _other_hook(runtime: Any) -> Any:
    hook = runtime.add_stages_inspection_hook
    return hook.earlier if isinstance(hook, Hook) else hook


def _runtime_knobs() -> Any:
    try:
        from triton import knobs
    except ImportError:
        knobs = None
    if not (knobs and hasattr(knobs.runtime, "add_stages_inspection_hook")):
        raise ToolError("this needs Triton 3.9: pip install 'wavesched[triton]'")
    return knobs.runtime
