"""Where we step into Triton.

Its own hook for stages is missing before 3.6 and is no part of the cache key before 3.7, so the
AMD backend's methods are wrapped instead. They are the same in every supported version.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, wraps
from importlib import import_module
from pathlib import Path
from typing import Any

from wavesched.triton.settings import Settings
from wavesched.triton.stage import Stage

# A compile option of ours. Being an option, it gives the kernel its own entry in Triton's caches.
SKIP = "skip_wavesched"

Original = Callable[..., Any]


@contextmanager
def patched(settings: Settings) -> Iterator[None]:
    backend = import_module("triton.backends.amd.compiler").HIPBackend
    autotuner = import_module("triton.runtime.autotuner").Autotuner
    compiler = import_module("triton.compiler.compiler")
    wrappers: list[tuple[object, str, Original]] = [
        (backend, "add_stages", partial(_add_stages, settings)),
        (backend, "hash", partial(_hash, settings)),
        (backend, "parse_options", _parse_options),
        (compiler, "get_cache_manager", _cache_manager),
    ]
    if settings.autotune == "winner":
        wrappers += [(autotuner, name, _without_search) for name in ("_bench", "warmup")]
    with ExitStack() as patches:
        for owner, name, wrapper in wrappers:
            patches.enter_context(_wrapped(owner, name, wrapper))
        patches.enter_context(_in_launch_keys(settings))
        yield


@contextmanager
def _wrapped(owner: object, name: str, wrapper: Original) -> Iterator[None]:
    """`wrapper` is called with the original and then its arguments."""
    original, is_active = getattr(owner, name), True

    @wraps(original)
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        return (partial(wrapper, original) if is_active else original)(*arguments, **keywords)

    setattr(owner, name, replacement)
    try:
        yield
    finally:
        is_active = False
        if getattr(owner, name) is replacement:  # or else another tool has since wrapped ours
            setattr(owner, name, original)


def _add_stages(
    settings: Settings, original: Original, backend: Any, stages: Any, options: Any, *rest: Any
) -> None:
    original(backend, stages, options, *rest)
    if "amdgcn" in stages and not hasattr(options, SKIP):
        stages["amdgcn"] = Stage(stages["amdgcn"], options, settings)


def _hash(settings: Settings, original: Original, backend: Any) -> str:
    """This is part of the keys of Triton's kernels and tunings on disk."""
    return f"{original(backend)}-wavesched-{settings.key}-{settings.autotune}"


def _parse_options(original: Original, backend: Any, given: dict[str, Any]) -> Any:
    options = original(backend, given)
    if given.get(SKIP):
        object.__setattr__(options, SKIP, True)  # the class is frozen
    return options


def _without_search(original: Original, tuner: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Configurations are timed on Triton's own code. The winner is compiled again to be used."""
    from triton.runtime import driver

    if len(tuner.configs) > 1 and driver.active.get_current_target().backend == "hip":
        keywords[SKIP] = True
    return original(tuner, *arguments, **keywords)


def _cache_manager(original: Original, key: str) -> Any:
    return _FinalResults(original(key))


class _FinalResults:
    """A cache manager of any kind, in which a provisional result is not found again."""

    def __init__(self, manager: Any) -> None:
        self._manager = manager

    def __getattr__(self, name: str) -> Any:
        return getattr(self._manager, name)

    def get_group(self, metadata_name: str) -> Any:
        group = self._manager.get_group(metadata_name)
        with suppress(OSError, LookupError, TypeError, ValueError):  # it is not one of ours
            if json.loads(Path(group[metadata_name]).read_bytes())["wavesched"]["provisional"]:
                return None
        return group


@contextmanager
def _in_launch_keys(settings: Settings) -> Iterator[None]:
    """From 3.7, each launch asks the stages hook what to add to the key of its kernel in memory.

    So a kernel that has already run notices `install` and `uninstall`.
    """
    runtime = import_module("triton.knobs").runtime
    if not hasattr(runtime, "add_stages_inspection_hook"):
        yield
        return
    earlier = runtime.add_stages_inspection_hook

    def hook(*arguments: Any) -> Any:
        theirs = earlier(*arguments) if earlier else None
        return theirs if arguments else tuple(part + settings.key for part in theirs or ("", ""))

    runtime.add_stages_inspection_hook = hook
    try:
        yield
    finally:
        if runtime.add_stages_inspection_hook is hook:
            runtime.add_stages_inspection_hook = earlier
