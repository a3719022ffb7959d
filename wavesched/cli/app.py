"""The commands, as Typer reads them."""

import gc
import io
import signal
import sys
from typing import Annotated

import typer

from wavesched.cli import cc, lsr
from wavesched.cli.analyze import analyze
from wavesched.cli.hazards import hazards
from wavesched.cli.optimize import optimize
from wavesched.cli.options import abort
from wavesched.cli.pipeline import pipeline
from wavesched.cli.solve import check, compare, extract, schema, solve
from wavesched.cli.triton import triton
from wavesched.cli.verify import verify
from wavesched.errors import InputError
from wavesched.terminal import width_of, wrapped

app = typer.Typer(
    help="Find out where an AMD GPU kernel's time goes, and make it faster, without a GPU.\n\n"
    "Start with `wavesched analyze KERNEL`. Each command has a --help of its own.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    analyze,
    optimize,
    verify,
    hazards,
    pipeline,
    solve,
    compare,
    extract,
    check,
    schema,
):
    app.command()(command)
app.command(context_settings={"allow_interspersed_args": False})(triton)
app.add_typer(lsr.app, name="lsr")


@app.command("cc", help=cc.SUMMARY, context_settings={"ignore_unknown_options": True})
def _cc(command: list[str]) -> None:
    """This puts `cc` in the list of commands. `main` runs it without loading Typer."""
    cc.cc(command)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from wavesched.cli.version import versions

        print(*wrapped("\n".join(versions()), width_of(1)), sep="\n")
        raise typer.Exit


@app.callback()
def _commands(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            help="Print the versions of wavesched and of the LLVMs that it uses.",
        ),
    ] = False,
) -> None:
    pass


def run() -> None:
    signal.signal(signal.SIGTERM, abort)
    signal.signal(signal.SIGINT, abort)
    gc.set_threshold(200_000, 20, 100)  # regions are millions of small objects, few in cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # names in a report may be beyond the locale
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        sys.exit(app(prog_name="wavesched", standalone_mode=False))
    except typer.TyperException as error:
        text = error.format_message()
        if not text.startswith("Usage:"):
            raise InputError(f"{text.rstrip('.')}{'.' * (text[-1] != '?')} See --help.") from None
        print(text, file=sys.stderr)  # no command was named, so this is the help
        sys.exit(2)
