"""How hot loops are compiled: Numba, cached on disk, and free of the GIL."""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar, cast, get_type_hints, overload

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Compiled = TypeVar("Compiled", bound=Callable[..., Any])
Row = TypeVar("Row", covariant=True)

_BARE = {"no_cfunc_wrapper": True, "_nrt": False, "error_model": "numpy"}
_PACKAGE = Path(__file__).parent.parent


class Table(Protocol[Row]):
    """A NumPy array of records. Compiled code reads `table[i].field`; Python, `table["field"]`."""

    @overload
    def __getitem__(self, row: int, /) -> Row: ...
    @overload
    def __getitem__(self, rows: slice | Ints, /) -> Self: ...
    @overload
    def __getitem__(self, field: str, /) -> Ints: ...
    def __setitem__(self, field: str, column: Any, /) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Row]: ...
    def copy(self) -> Self: ...


def new_table(row: type[Row], size: int) -> Table[Row]:
    """Zeroed records with the fields that `row` declares: `int`, or `Annotated[Ints, length]`."""
    return cast(Table[Row], np.zeros(size, _layout(cast(type, row))))


def as_table(row: type[Row], matrix: Ints) -> Table[Row]:
    """The rows of a matrix as records."""
    return cast(Table[Row], np.ascontiguousarray(matrix).reshape(-1).view(_layout(cast(type, row))))


def columns(table: Table[Any], *fields: str) -> list[tuple[int, ...]]:
    """Some fields of each row as plain integers, which Python reads much faster than records."""
    return list(zip(*(table[field].tolist() for field in fields), strict=True))


@cache
def _layout(row: type) -> np.dtype[Any]:
    hints = get_type_hints(row, include_extras=True).items()
    fields = [(name, np.int64, getattr(hint, "__metadata__", ())) for name, hint in hints]
    return np.dtype((np.record, np.dtype(fields, align=True)))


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
