"""The look that all terminal reports share."""

from rich import box
from rich.table import Table

ESTIMATE = 'Cycles are one wave\'s, estimated by a model; "optimal" means proved in that model.'


def table(title: str, *columns: str) -> Table:
    """The first column is set left and the rest right, unless a name starts with < or >."""
    made = Table(title=title or None, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    made.show_edge = made.pad_edge = False
    made.caption_justify = "left"
    made.min_width = len(title)
    for index, name in enumerate(columns):
        is_left = name.startswith("<") or not name or (index == 0 and not name.startswith(">"))
        made.add_column(name.lstrip("<>"), justify="left" if is_left else "right", overflow="fold")
    return made


def short(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def change(old: int, new: int) -> str:
    return str(old) if old == new else f"{old} to {new}"
