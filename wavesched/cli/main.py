"""The `wavesched` command."""

import gc
import io
import signal
import sys

import typer

from wavesched.cli import lsr
from wavesched.cli.analyze import analyze
from wavesched.cli.hazards import hazards
from wavesched.cli.optimize import optimize
from wavesched.cli.options import abort
from wavesched.cli.pipeline import pipeline
from wavesched.cli.solve import check, compare, extract, schema, solve
from wavesched.cli.verify import verify
from wavesched.errors import InternalError, WaveschedError, one_line

app = typer.Typer(
    help="Optimal instruction schedules and loop strength reduction for AMD GPU kernels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    analyze,
    solve,
    compare,
    pipeline,
    optimize,
    verify,
    hazards,
    extract,
    check,
    schema,
):
    app.command()(command)
app.add_typer(lsr.app, name="lsr")


@app.callback()
def _commands() -> None:
    pass


def main() -> None:
    signal.signal(signal.SIGTERM, abort)
    signal.signal(signal.SIGINT, abort)
    gc.set_threshold(200_000, 20, 100)  # regions are millions of small objects, few in cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # names in a report may be beyond the locale
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except InternalError as error:
        print(f"wavesched: internal error, please report it: {error}", file=sys.stderr)
        sys.exit(3)
    except WaveschedError as error:
        print(f"wavesched: {one_line(error)}", file=sys.stderr)
        sys.exit(2)
