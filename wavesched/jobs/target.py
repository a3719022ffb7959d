"""The keyword arguments that jobs share. Each job takes them whole and passes them on whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from wavesched.errors import unknown
from wavesched.ir.region import Phase


class Target(TypedDict, total=False):
    """What to compile for. Whatever is left out comes from the input."""

    cpu: str | None
    llvm_options: Sequence[str] | None
    machine_file: Path | None


class Selection(Target, total=False):
    """A target, and which regions to take from a file."""

    phase: Phase
    function: str | None
    region: str | None
    occupancy: int | None  # in place of LLVM's, or the file's


def check_keywords(given: Target, kind: type[Target]) -> None:
    """A misspelt keyword argument is an error, as it would be without `**`."""
    for name in given:
        if name not in kind.__annotations__:
            raise TypeError(unknown("argument", name, kind.__annotations__))
