"""The options that several commands share, and how results leave the program."""

import functools
import inspect
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from wavesched.children import TOOLS
from wavesched.clock import Deadline
from wavesched.errors import InputError
from wavesched.toolchain.process import patient_until

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import RenderableType

QUIET_SECONDS = 2.0  # a log gets no more than a line of progress in this long
_RUNNING: list[Deadline] = []

Cpu = Annotated[
    str | None,
    typer.Option(help="CPU or target id, such as gfx942:xnack-. Overrides the input's own."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
TimeLimit = Annotated[
    float | None,
    typer.Option(
        min=0, max=1e7, metavar="SECONDS", help="Cut the work on each input file short after this."
    ),
]
Effort = Annotated[
    float,
    typer.Option(min=0, max=1000, help="How much work to do, as a multiple of the default."),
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
RegionName = Annotated[str | None, typer.Option("--region", help="Only this region, such as bb.3.")]
Phase = Annotated[
    Literal["pre-ra", "post-ra"],
    typer.Option(case_sensitive=False, help="Before or after register allocation."),
]
LlcPath = Annotated[Path | None, typer.Option("--llc", help="The llc 22 to use.")]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the report as one HTML file.")
]
Occupancy = Annotated[
    int | None, typer.Option(min=1, help="Waves per SIMD to keep. Default: as many as LLVM.")
]
Waves = Annotated[int | None, typer.Option(help="Waves per SIMD. Default: as many as fit.")]
WorkgroupSize = Annotated[int | None, typer.Option(help="The threads of a workgroup.")]
LdsBytes = Annotated[int | None, typer.Option(help="The LDS that the launch adds.")]
BarrierLag = Annotated[
    int | None,
    typer.Option(help="Barriers by which half of a workgroup trails. Default: as in the code."),
]
Trace = Annotated[
    Path | None,
    typer.Option(help="Take trips, branch frequencies and memory times from this trace."),
]

# For each field of `jobs.target.Target` and `Selection`: its parameter's name, type and default.
_TARGET: dict[str, tuple[str, object, object]] = {
    "cpu": ("cpu", Cpu, None),
    "llvm_options": ("llvm_option", LlvmOptions, None),
    "machine_file": ("machine", MachineFile, None),
}
_RECORDS = {
    "target": _TARGET,
    "selection": _TARGET
    | {
        "phase": ("phase", Phase, "pre-ra"),
        "function": ("function", FunctionName, None),
        "region": ("region", RegionName, None),
        "occupancy": ("occupancy", Occupancy, None),
    },
}


def with_target_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that fill its keyword parameter `target` or `selection`."""
    parameters = inspect.signature(command).parameters
    (record,) = parameters.keys() & _RECORDS.keys()
    fields = _RECORDS[record]

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        values = {field: given.pop(name) for field, (name, _, _) in fields.items()}
        command(**given, **{record: values})

    options = [
        parameters[record].replace(name=name, annotation=annotation, default=default)
        for name, annotation, default in fields.values()
    ]
    spliced = [
        p for name, own in parameters.items() for p in (options if name == record else [own])
    ]
    gathering.__signature__ = inspect.Signature(spliced)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in spliced}
    return gathering


def check_html(html: Path | None, inputs: Sequence[Path], output: Path | None = None) -> None:
    if html:
        from wavesched.files import check_writable

        check_writable(html, inputs)
        if output and os.path.realpath(output) == os.path.realpath(html):
            raise InputError(f"{html}: is named by both --output and --html")


@contextmanager
def running(seconds: float | None) -> Iterator[tuple[Deadline, Callable[[str], None]]]:
    """A job's deadline, which Ctrl-C brings forward, and where it reports progress."""
    last_shown = time.monotonic() + QUIET_SECONDS

    def progress(message: str) -> None:
        nonlocal last_shown
        if sys.stderr.isatty():
            print(f"\r\033[K{message}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() > last_shown + QUIET_SECONDS and message:
            print(message, file=sys.stderr, flush=True)
            last_shown = time.monotonic()

    if seconds is not None and math.isnan(seconds):
        raise typer.BadParameter("not a number", param_hint="--time-limit")
    try:
        with Deadline.of(seconds).cancel_on_interrupt() as deadline, patient_until(deadline):
            _RUNNING.append(deadline)
            yield deadline, progress
    finally:
        _RUNNING.clear()
        progress("")


def abort(number: int, _: object) -> None:
    """End on a signal. Unwinding removes drafts, but waits for threads, so their work is ended."""
    signal.signal(number, signal.SIG_DFL)
    for deadline in _RUNNING:
        deadline.cancelled.set()
    TOOLS.stop()
    sys.exit(128 + number)


def show(result: "BaseModel", as_json: bool, report: "RenderableType") -> None:
    """Print the result as JSON, or else its report. Users' text is never read as markup."""
    if as_json:
        emit(result.model_dump_json(indent=2))
        return
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a pipe has no width to fit, so nothing is squeezed
    with console.capture() as captured:
        console.print(report)
    emit(captured.get().removesuffix("\n"))


def emit(text: str) -> None:
    """The one way to standard output. A reader that left is no error, and is not a status of 1."""
    try:
        print(text, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(128 + signal.SIGPIPE) from None
        raise InputError(f"standard output: {error.strerror}") from None
