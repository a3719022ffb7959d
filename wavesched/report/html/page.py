"""The page that all HTML reports share. Its tables are the terminal report's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.console import Group, RenderableType
from rich.table import Table

from wavesched.files import write_whole
from wavesched.report.html.panels import Panel
from wavesched.report.html.wins import Plot

_TEMPLATES = Environment(
    loader=PackageLoader("wavesched.report.html"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


class Tile(NamedTuple):
    """One headline figure."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Page:
    command: str
    subject: str
    tiles: Sequence[Tile]
    report: RenderableType
    panels: Sequence[Panel] = ()
    plots: Sequence[Plot] = ()

    def write(self, path: Path) -> None:
        template = _TEMPLATES.get_template("page.html")
        write_whole(path, template.render(page=self, blocks=_blocks(self.report)))


def _blocks(report: RenderableType) -> Iterator[Table | str]:
    """The report's tables, and its runs of lines."""
    for is_table, run in groupby(_parts(report), lambda part: isinstance(part, Table)):
        parts = list(run)
        yield from (part for part in parts if isinstance(part, Table) and part.row_count)
        if not is_table and (text := "\n".join(map(str, parts)).strip()):
            yield text


def _parts(report: RenderableType) -> Iterator[RenderableType]:
    if isinstance(report, Group):
        for part in report.renderables:
            yield from _parts(part)
    else:
        yield report
