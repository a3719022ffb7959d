"""Reschedules each kernel that Triton compiles for an AMD GPU.

import wavesched.triton
wavesched.triton.install()
"""

from pathlib import Path
from typing import Any

from wavesched.errors import InputError, ToolError
from wavesched.triton.hook import Hook

__all__ = ["install", "uninstall"]

MOST_SECONDS, MOST_EFFORT = 1e6, 1000


def install(
    time_limit: float | None = None, machine_file: str | Path | None = None, effort: float = 1
) -> None:
    """From now on, search for faster code whenever Triton compiles a kernel.

    `effort` scales the work, and `time_limit` cuts it short after about that many seconds.
    A second call replaces the first. Another tool's hook keeps running, before ours.
    """
    if time_limit is not None and not _is_at_most(time_limit, MOST_SECONDS):
        raise InputError(f"time_limit: expected a number of seconds, not {time_limit!r}")
    if not _is_at_most(effort, MOST_EFFORT):
        raise InputError(f"effort: expected a number from 0 to {MOST_EFFORT}, not {effort!r}")
    runtime = _runtime_knobs()
    overrides = Path(machine_file).resolve() if machine_file else None
    runtime.add_stages_inspection_hook = Hook(time_limit, effort, overrides, _other_hook(runtime))


def uninstall() -> None:
    """Go back to Triton's normal code."""
    runtime = _runtime_knobs()
    runtime.add_stages_inspection_hook = _other_hook(runtime)


def _is_at_most(value: object, most: float) -> bool:
    return isinstance(value, int | float) and 0 <= value <= most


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
