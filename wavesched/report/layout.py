"""Fits a report to a number of columns.

Rich's own layout would split paths and numbers to make a table fit. Here a table gives way in
steps: headings wrap, then names and text shrink, then a long first cell gets a line of its own,
and at last the table is cut into several.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from wavesched.names import told_apart
from wavesched.report.tables import Name
from wavesched.terminal import LONGEST_NAME, broken, with_readable_names, words_of, wrapped

_SPACE = 2  # between columns
_LEAST_NAME, _LEAST_TEXT, _LEAST_FIRST = 24, 16, 8


def parts_of(report: RenderableType) -> Iterator[RenderableType]:
    if isinstance(report, Group):
        for part in report.renderables:
            yield from parts_of(part)
    else:
        yield report


def lines_of(report: RenderableType, width: int) -> Iterator[Text]:
    for part in parts_of(report):
        if isinstance(part, Table):
            yield from _table(part, width)
        else:
            style = part.style if isinstance(part, Text) else ""
            yield from (Text(line, style) for line in wrapped(str(part), width))


def cells_of(column: Column, width: int) -> list[str]:
    """The column's text, with each `Name` cut to `width`."""
    names = [cell for cell in column.cells if isinstance(cell, Name)]
    room = max(_LEAST_FIRST, width - max((len(name.suffix) for name in names), default=0))
    shown = told_apart((name.symbol for name in names), room)
    return [
        shown[cell.symbol] + cell.suffix
        if isinstance(cell, Name)
        else with_readable_names(str(cell))
        for cell in column.cells
    ]


@dataclass
class _Column:
    source: Column
    width: int
    least: int  # with no word split
    snug: int  # with only the heading wrapped

    @classmethod
    def of(cls, column: Column) -> "_Column":
        cells, heading = cells_of(column, LONGEST_NAME), str(column.header)
        longest = max((len(line) for cell in cells for line in cell.split("\n")), default=0)
        least = snug = max(longest, _longest_word(heading))
        if column.justify == "left":
            needs = (
                _LEAST_NAME if isinstance(cell, Name) else _longest_word(text)
                for cell, text in zip(column.cells, cells, strict=True)
            )
            least = min(snug, max(_LEAST_TEXT, _longest_word(heading), *needs))
        return cls(column, max(snug, len(heading)), least, snug)


def _longest_word(text: str) -> int:
    return max(map(len, words_of(text)), default=0)


def _table(table: Table, width: int) -> Iterator[Text]:
    if table.title:
        yield from (Text(line, "bold") for line in wrapped(str(table.title), width))
    columns = [column for column in map(_Column.of, table.columns) if column.width]
    for index, group in enumerate(_groups(columns, width)):
        yield from [Text()] * bool(index)
        yield from _rows(table, _squeezed(group, width), width)
    if table.caption:
        yield from (Text(line, "dim") for line in wrapped(str(table.caption), width, hang=0))


def _groups(columns: Sequence[_Column], width: int) -> list[list[_Column]]:
    """As many columns as can share a line. The first one starts every group."""
    first, *others = columns
    groups, room = [[first]], width - min(first.least, _LEAST_TEXT)
    for column in others:
        if groups[-1][1:] and sum(one.least + _SPACE for one in [*groups[-1][1:], column]) > room:
            groups.append([first])
        groups[-1].append(column)
    return groups


def _squeezed(columns: Sequence[_Column], width: int) -> list[tuple[Column, int]]:
    widths = [column.width for column in columns]
    least = [column.least for column in columns]
    first = max(_LEAST_FIRST, _longest_word(str(columns[0].source.header)))
    for floors in [column.snug for column in columns], least, [first, *least[1:]]:
        while sum(widths) + _SPACE * (len(widths) - 1) > width:
            if not (loose := [k for k, floor in enumerate(floors) if widths[k] > floor]):
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return [(column.source, own) for column, own in zip(columns, widths, strict=True)]


def _rows(table: Table, columns: Sequence[tuple[Column, int]], width: int) -> Iterator[Text]:
    def line(pieces: Sequence[str], styles: Sequence[str]) -> Text:
        made = Text(" " * _SPACE).join(
            Text(piece.rjust(own) if column.justify == "right" else piece.ljust(own), style)
            for piece, style, (column, own) in zip(pieces, styles, columns, strict=True)
        )
        made.rstrip()
        return made

    headings = [broken(str(column.header), own)[::-1] for column, own in columns]
    for pieces in list(zip_longest(*headings, fillvalue=""))[::-1]:
        yield line(pieces, ["bold"] * len(columns))
    yield Text("─" * min(width, sum(own + _SPACE for _, own in columns) - _SPACE))
    texts = zip(*(cells_of(column, own) for column, own in columns), strict=True)
    sources = zip(*(column.cells for column, _ in columns), strict=True)
    for row, cells, originals in zip(table.rows, texts, sources, strict=True):
        styles = [str(c.style if isinstance(c, Text) else row.style or "") for c in originals]
        stacks = []
        for cell, (_, own) in zip(cells, columns, strict=True):
            stack = [piece for part in cell.split("\n") for piece in broken(part, own, hang=1)]
            if max(map(len, stack)) > own:
                yield from (Text(piece, styles[0]) for piece in broken(cell, width, hang=2))
                stack = []
            stacks.append(stack)
        yield from (line(pieces, styles) for pieces in zip_longest(*stacks, fillvalue=""))
