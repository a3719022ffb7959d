"""How hot loops are compiled: Numba, cached on disk, and free of the GIL."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Compiled = TypeVar("Compiled", bound=Callable[..., Any])

_BARE = {"no_cfunc_wrapper": True, "_nrt": False, "error_model": "numpy"}
_PACKAGE = Path(__file__).parent.parent


def compiled(function: Compiled) -> Compiled:
    """For code that Python calls. It may not allocate: counting references would dominate."""
    dispatcher = numba.njit(cache=True, nogil=True, **_BARE)(function)
    # Numba only notices edits to a function's own file, so its stamp is widened.
    dispatcher._cache._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))
    return cast(Compiled, dispatcher)


def inner(function: Compiled) -> Compiled:
    """For code that compiled code calls. From Python it runs as plain Python.

    It is inlined, since a call copies every array descriptor of every tuple that it passes.
    """
    return cast(Compiled, register_jitable(forceinline=True, **_BARE)(function))


def outlined(function: Compiled) -> Compiled:
    """As `inner`, for long loops that several callers share, so that they are compiled once."""
    return cast(Compiled, register_jitable(**_BARE)(function))


@inner
def unsigned(index: int) -> int:
    """Tells the compiler that an index is not negative, so that it need not test for that."""
    return index & 0x7FFFFFFF


def is_cached(function: Callable[..., Any]) -> bool:
    return bool(cast(Any, function)._cache._cache_file._load_index())


@cache
def _stamp(path: Path) -> str:
    """A hash of a file, and of the files whose compiled code or constants it builds in."""
    source = path.read_text(encoding="utf-8")
    imported = re.findall(r"^from wavesched\.([\w.]+) import", source, re.MULTILINE)
    paths = (_PACKAGE / f"{module.replace('.', '/')}.py" for module in imported)
    inlined = [p for p in paths if p.exists() and p != Path(__file__) and _is_native(p)]
    return hashlib.sha256((source + "".join(map(_stamp, inlined))).encode()).hexdigest()


def _is_native(path: Path) -> bool:
    return b"from wavesched.model.native import" in path.read_bytes()
