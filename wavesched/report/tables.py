"""The parts that all reports are made of. `layout` fits them to the terminal."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from wavesched.terminal import counted

ESTIMATE = 'Cycles are estimated by a model, for one wave; "optimal" holds in that model.'


class Name(str):
    """A cell that holds a function's name, which is shortened to the room that its column has."""

    symbol: str
    suffix: str  # what follows the name, and is always shown

    def __new__(cls, symbol: str, suffix: str = "") -> "Name":
        name = super().__new__(cls, symbol + suffix)
        name.symbol, name.suffix = symbol, suffix
        return name


def table(title: str, *columns: str) -> Table:
    """The first column is set left and the rest right, unless a name starts with < or >."""
    made = Table(title=title or None)
    for index, name in enumerate(columns):
        is_left = name.startswith("<") or not name or (index == 0 and not name.startswith(">"))
        made.add_column(name.lstrip("<>"), justify="left" if is_left else "right")
    return made


def change(old: int, new: int) -> str:
    return str(old) if old == new else f"{old} to {new}"


def said_once(remarks: Iterable[tuple[str, str]], noun: str, label: str = "") -> Iterator[str]:
    """Each remark once, given with the file or function that it is about, if any."""
    subjects: dict[str, dict[str, None]] = {}
    for subject, remark in remarks:
        subjects.setdefault(remark, {})[subject] = None
    for remark, (first, *others) in subjects.items():
        more = f" and {counted(len(others), f'other {noun}')}" * bool(others)
        yield label + f"{first}{more}: " * bool(first) + remark


def sections(*parts: Iterable[RenderableType]) -> Group:
    """A report with a blank line between its parts. Empty ones are left out."""
    spaced = [line for part in map(list, parts) if part for line in ("", *part)]
    return Group(*spaced[1:])
