"""The options that several commands share, and how results leave the program."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import RenderableType

DEFAULT_SECONDS = 30.0

Cpu = Annotated[
    str | None,
    typer.Option(help="CPU or target id, such as gfx942:xnack-. Overrides the input's own."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
TimeLimit = Annotated[
    float,
    typer.Option(min=0, max=1e7, metavar="SECONDS", help="For the whole command, per input file."),
]
LlvmOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--llvm-option", metavar="FLAG", help="One of your build's LLVM flags; repeatable."
    ),
]
MachineFile = Annotated[
    Path | None, typer.Option("--machine", help="A TOML file that overrides the CPU's numbers.")
]
FunctionName = Annotated[str | None, typer.Option("--function", help="Only this function.")]
LlcPath = Annotated[Path | None, typer.Option("--llc", help="The llc 22 to use.")]


def show(result: "BaseModel", as_json: bool, report: "RenderableType") -> None:
    """Print the result as JSON, or else its report. Users' text is never read as markup."""
    if as_json:
        print(result.model_dump_json(indent=2))
        return
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a pipe has no width to fit, so nothing is squeezed
    console.print(report)
