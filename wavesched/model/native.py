"""How hot loops are compiled: Numba, cached on disk, and free of the GIL."""

from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any, Protocol, Self, TypeVar, cast, get_type_hints, overload

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from wavesched.model.entry_point import EntryPoint

Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Compiled = TypeVar("Compiled", bound=Callable[..., Any])
Row = TypeVar("Row", covariant=True)

_BARE = {"no_cfunc_wrapper": True, "_nrt": False, "error_model": "numpy"}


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
    return cast(Compiled, EntryPoint(cast(FunctionType, function), {"nogil": True, **_BARE}))


def inner(function: Compiled) -> Compiled:
    """For code that compiled code calls. From Python it runs as plain Python.

    It is inlined, since a call copies every array descriptor of every tuple that it passes.
    """
    return _jitable(function, forceinline=True, **_BARE)


def outlined(function: Compiled) -> Compiled:
    """As `inner`, for long loops that several callers share, so that they are compiled once."""
    return _jitable(function, **_BARE)


def _jitable(function: Compiled, **options: object) -> Compiled:
    vars(function)["options"] = options  # so that they are part of each caller's fingerprint
    return cast(Compiled, register_jitable(**options)(function))


@inner
def unsigned(index: int) -> int:
    """Tells the compiler that an index is not negative, so that it need not test for that."""
    return index & 0x7FFFFFFF
