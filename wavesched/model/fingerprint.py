"""A digest of everything that Numba builds into a function's machine code.

Numba's own test of freshness looks at the function's file alone, so it misses an edit to an
inlined helper, a constant or a tuple's fields in another file. This follows the loaded objects
themselves. It is therefore right even if the files change while the program runs, and an edit
to code that is not compiled costs no new compile.
"""

import inspect
from collections.abc import Iterator
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_args, get_type_hints

import numpy as np

from wavesched.cache import key_of


def fingerprint(function: FunctionType) -> str:
    return key_of(*_Walk(function.__module__.partition(".")[0]).facts(function))


class _Walk:
    """Describes what belongs to one package in full, and the rest by name."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._seen: set[object] = set()

    def facts(self, value: Any) -> Iterator[str | bytes]:
        value = inspect.unwrap(value)
        if isinstance(value, np.ndarray):
            yield from (str((value.dtype, value.shape)), value.tobytes())
        elif isinstance(value, tuple | list):
            yield f"{len(value)} of {getattr(value, '_fields', ())}"
            for item in value:
                yield from self.facts(item)
        elif isinstance(value, frozenset):
            yield from sorted(map(repr, value))
        elif isinstance(value, CodeType):
            yield from (value.co_code, str((value.co_names, value.co_varnames)))
            yield from self.facts(value.co_consts)
        elif arguments := get_args(value):
            yield from self.facts(arguments)
        elif callable(value) or isinstance(value, ModuleType):
            yield getattr(value, "__name__", type(value).__name__)
            if self._is_ours(getattr(value, "__module__", "")) and value not in self._seen:
                self._seen.add(value)
                yield from self.facts(self._parts(value))
        else:
            yield repr(value)

    def _is_ours(self, module: str | None) -> bool:
        return (module or "").partition(".")[0] == self._package

    def _parts(self, value: Any) -> list[object]:
        if isinstance(value, FunctionType):
            names = sorted(set(_names_in(value.__code__)))
            return [
                value.__code__,
                value.__defaults__,
                list(vars(value).items()),  # how it is to be compiled
                [cell.cell_contents for cell in value.__closure__ or ()],
                list(get_type_hints(value).values()),  # the tuples that it is passed
                list(self._looked_up(names, value.__globals__, ())),
            ]
        if isinstance(value, type) and issubclass(value, Enum):
            return list(value)
        if isinstance(value, type):
            defaults = getattr(value, "_field_defaults", {})
            return [*get_type_hints(value).items(), *defaults.items()]
        return []

    def _looked_up(
        self, names: list[str], scope: dict[str, Any], outer: tuple[ModuleType, ...]
    ) -> Iterator[object]:
        """What the names can stand for: globals, and attributes of the modules among those."""
        for value in (scope[name] for name in names if name in scope):
            yield value
            if (
                isinstance(value, ModuleType)
                and self._is_ours(value.__name__)
                and value not in outer
            ):
                yield from self._looked_up(names, vars(value), (*outer, value))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
