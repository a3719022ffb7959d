"""The page that all HTML reports share. Its tables are the terminal report's own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.console import RenderableType
from rich.table import Table

from wavesched.files import write_whole
from wavesched.report.html.panels import Panel
from wavesched.report.html.wins import Plot
from wavesched.report.layout import cells_of, parts_of
from wavesched.terminal import LONGEST_NAME, with_readable_names

MOST_PANELS = 48  # the hottest regions get a timeline; more would make a library's page huge
_TEMPLATES = Environment(
    loader=PackageLoader("wavesched.report.html"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["cells"] = lambda column: cells_of(column, LONGEST_NAME)
_TEMPLATES.filters["readable"] = with_readable_names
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
    left_out: str = ""  # says which regions have no panel
    plots: Sequence[Plot] = ()

    def write(self, path: Path) -> None:
        """The report's first paragraph is its answer, so that goes above the timelines."""
        parts = list(parts_of(self.report))
        answer = [with_readable_names(str(line)) for line in takewhile(_is_text, parts)]
        blocks = _blocks(parts[len(answer) :])
        template = _TEMPLATES.get_template("page.html")
        write_whole(path, template.render(page=self, answer=answer, blocks=blocks))


def on_cpu(subject: str, cpu: str) -> str:
    return f"{subject} on {cpu}" if cpu else subject


def left_out(shown: int, total: int, noun: str) -> str:
    if shown >= total:
        return ""
    return f"The menu holds the hottest {shown} of {total:,} {noun}. The rest are not drawn."


def _is_text(part: RenderableType) -> bool:
    return not isinstance(part, Table) and bool(part)


def _blocks(report: Iterable[RenderableType]) -> Iterator[Table | str]:
    """The report's tables, and its runs of lines."""
    for is_table, run in groupby(report, lambda part: isinstance(part, Table)):
        parts = list(run)
        yield from (part for part in parts if isinstance(part, Table) and part.row_count)
        if not is_table and (text := "\n".join(map(str, parts)).strip()):
            yield with_readable_names(text)
