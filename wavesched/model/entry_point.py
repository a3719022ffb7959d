"""A compiled function that Python calls. It is compiled when first called, once for all processes.

Numba keeps the machine code, in a folder that is named by the function's fingerprint.
"""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, update_wrapper
from pathlib import Path
from types import FunctionType
from typing import Any, ClassVar

import llvmlite.binding
import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import typeof_impl

from wavesched import cache, clock
from wavesched.model.fingerprint import fingerprint

_BESIDE_THE_PACKAGE = Path(__file__).parent.parent / "__pycache__" / "native"

_loading = threading.RLock()
_listeners: list[Callable[[str], None]] = []


@contextmanager
def announcing_compiles(progress: Callable[[str], None]) -> Iterator[None]:
    """Tells `progress` why nothing seems to happen."""
    _listeners.append(progress)
    try:
        yield
    finally:
        _listeners.remove(progress)


class EntryPoint:
    """Calls `function` as machine code. Compiled code may call it too."""

    _is_cache_usable: ClassVar[bool] = True
    _folders: ClassVar[dict[FunctionType, Path]] = {}  # of the functions that were looked for

    def __init__(self, function: FunctionType, options: Mapping[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options
        self._call: Callable[..., Any] = self._first_call

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)

    @property
    def dispatcher(self) -> Any:
        EntryPoint._folders[self._function] = self._folder
        return self._cached if EntryPoint._is_cache_usable else self._uncached

    def _first_call(self, *arguments: Any) -> Any:
        if numba.config.DISABLE_JIT:
            return self._function(*arguments)
        with _loading, clock.stopped():
            if self._call == self._first_call:
                self._load(tuple(map(numba.typeof, arguments)))
                self._call = self.dispatcher
        return self._call(*arguments)

    def _load(self, signature: tuple[object, ...]) -> None:
        with ExitStack() as turn:
            if not _holds_code(self._folder):
                for listener in _listeners:
                    listener("compiling the solver; this happens once")
                if EntryPoint._is_cache_usable:
                    turn.enter_context(cache.locked(self._folder / "lock"))
            try:
                self.dispatcher.compile(signature)
                return
            except NumbaError:
                raise
            except Exception as error:  # a damaged file can make unpickling raise anything
                trouble = error
        EntryPoint._is_cache_usable = False
        self.dispatcher.compile(signature)
        cache.warn(self._folder.parent, trouble, "the solver was compiled again")
        if not isinstance(trouble, OSError):
            for folder in EntryPoint._folders.values():  # the damage may be in a callee's
                shutil.rmtree(folder, ignore_errors=True)

    @cached_property
    def _uncached(self) -> Any:
        return numba.njit(**self._options)(self._function)

    @cached_property
    def _cached(self) -> Any:
        dispatcher = numba.njit(**self._options)(self._function)
        # The setting is for the whole process, whose other users of Numba must not notice it.
        usual = numba.config.CACHE_LOCATOR_CLASSES
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{Locator.__name__}"
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = usual
        return dispatcher

    @cached_property
    def _folder(self) -> Path:
        """The first place that has this very code, or else the first that could take it."""
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        host = llvmlite.binding.get_host_cpu_name()
        key = cache.key_of(fingerprint(self._function), repr(self._options), host, *tools)
        name = f"{self._function.__module__}.{self._function.__name__}-{key[:20]}"
        chosen = numba.config.CACHE_DIR
        first = Path(chosen, "wavesched") if chosen else _BESIDE_THE_PACKAGE
        for place in first, cache.usual_directory() / "native":
            if _holds_code(place / name):
                return place / name
        with suppress(OSError):
            return cache.made_writable(first) / name
        return cache.directory("native") / name


def _holds_code(folder: Path) -> bool:
    try:
        return any(file.suffix == ".nbc" for file in folder.iterdir())
    except OSError:
        return False


@typeof_impl.register(EntryPoint)  # type: ignore[untyped-decorator]
def _type_of(entry_point: EntryPoint, _: object) -> object:
    return numba.typeof(entry_point.dispatcher)


class Locator:
    """Tells Numba where a function's code is kept. Its `CACHE_LOCATOR_CLASSES` names this class."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def from_function(cls, function: FunctionType, _file: str) -> "Locator | None":
        folder = EntryPoint._folders.get(function)
        return cls(folder) if folder else None

    def ensure_cache_path(self) -> None:
        cache.made_writable(self._folder)

    def get_cache_path(self) -> str:
        return os.fspath(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return "code"
