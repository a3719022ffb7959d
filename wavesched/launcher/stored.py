"""The optimized assembly for a code object, from the cache where possible.

A result is stored under the IR and the code that it was made from, so any build of the same kernels
finds it. Getting the IR takes a second compile, though. So a shortcut to the result is stored as
well, under the compile's options, its source and the code that it has just produced. The shortcut
holds as long as every header is unchanged. Equal code alone would not do: dropping a `__restrict__`
can leave the compiler's code as it was, and yet rule out ours.
"""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from wavesched import cache
from wavesched.launcher.device_build import DeviceBuild, program_identity
from wavesched.launcher.session import Options


class Gain(TypedDict):
    name: str
    speedup: float
    steps: list[str]
    kept_because: str | None


class Result(TypedDict):
    assemblies: list[str] | None  # one for each object file, or None if the compiler's code stays
    functions: list[Gain]
    cut_short: bool
    warnings: list[str]
    bugs: list[str]


def unchanged() -> Result:
    return Result(assemblies=None, functions=[], cut_short=False, warnings=[], bugs=[])


def settings_key(options: Options) -> str:
    """Stands for all on our side that a result depends on."""
    llcs = (os.environ.get("WAVESCHED_LLC", ""), "llc-22", "llc")
    return cache.key_of(
        cache.installed_version(), str(options.effort), *map(program_identity, llcs)
    )


def result_for(
    build: DeviceBuild, options: Options, search: Callable[[], Result]
) -> tuple[Result, bool]:
    """The result, and whether it was stored. Of equal searches, one runs and the others wait."""
    store, settings = cache.Store(cache.directory("cc")), settings_key(options)
    shortcut_key = cache.key_of("shortcut", settings, build.fingerprint, *build.inputs())
    if shortcut := store.read(shortcut_key):
        key, headers = json.loads(shortcut)
        if _digests(headers) == headers and (stored := store.read(key)):
            return json.loads(stored), True

    headers, compiler = _digests(build.headers()), program_identity(build.compile.program)
    target = json.dumps([build.target_id, build.llvm_options])
    key = cache.key_of(settings, compiler, target, build.fingerprint, *build.irs)
    with store.working_on(key):
        stored = store.read(key)
        result: Result = json.loads(stored) if stored else search()
        if not stored and not result["cut_short"]:
            store.write(key, json.dumps(result).encode())
    if headers is not None:
        store.write(shortcut_key, json.dumps([key, headers]).encode())
    return result, stored is not None


def _digests(names: Iterable[str]) -> dict[str, str] | None:
    with suppress(OSError):
        return {name: cache.key_of(Path(name).read_bytes()) for name in names}
    return None
