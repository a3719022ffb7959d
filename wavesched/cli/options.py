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
from wavesched.terminal import width_of, wrapped
from wavesched.toolchain.process import patient_until

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import RenderableType

QUIET_SECONDS = 2.0  # a log gets no more than a line of progress in this long
_RUNNING: list[Deadline] = []


def option(metavar: str | None, help: str, *names: str, **settings: Any) -> Any:
    """An option whose value `--help` calls `metavar`."""
    return typer.Option(*names, metavar=metavar, help=help, **settings)


Cpu = Annotated[
    str | None,
    option("GPU", "The GPU, such as gfx942 or gfx942:xnack-, in place of the input's.", "--cpu"),
]
Json = Annotated[bool, option(None, "Print one JSON document and nothing else.", "--json")]
Verbose = Annotated[bool, option(None, "Print the details too.", "--verbose", "-v")]
TimeLimit = Annotated[
    float | None,
    option(
        "SECONDS",
        "Stop work on a file after this long, and keep the best result so far.",
        min=0,
        max=10_000_000,
    ),
]
Effort = Annotated[
    float, option("FACTOR", "Search this many times as much as usual.", min=0, max=1000)
]
LlvmOptions = Annotated[
    list[str] | None,
    option(
        "FLAG",
        "Compile IR with this LLVM flag, as your build does. Repeat it for more.",
        "--llvm-option",
    ),
]
MachineFile = Annotated[
    Path | None,
    option("FILE", "Take latencies and other numbers of the GPU from this TOML file.", "--machine"),
]
FunctionName = Annotated[
    str | None,
    option(
        "NAME",
        "Work on this function only. Give its symbol, or its name as a report shows it.",
        "--function",
    ),
]
RegionName = Annotated[
    str | None, option("NAME", "Work on this region or block only, such as bb.3.", "--region")
]
Phase = Annotated[
    Literal["pre-ra", "post-ra"],
    option(None, "Take the code before or after register allocation.", case_sensitive=False),
]
LlcPath = Annotated[Path | None, option("PATH", "Use this llc, which must be of LLVM 22.", "--llc")]
Html = Annotated[
    Path | None, option("FILE", "Also write the report as a web page that needs no other file.")
]
Occupancy = Annotated[
    int | None,
    option(
        "WAVES",
        "Leave registers for this many waves per SIMD. The default is what LLVM reaches.",
        min=1,
    ),
]
Waves = Annotated[
    int | None, option("N", "Assume this many waves per SIMD. The default is as many as fit.")
]
WorkgroupSize = Annotated[
    int | None, option("THREADS", "Assume that a workgroup has this many threads.")
]
LdsBytes = Annotated[
    int | None, option("N", "The dynamic LDS (shared memory) that the launch adds, in bytes.")
]
BarrierLag = Annotated[
    int | None,
    option(
        "N",
        "For a kernel in ping-pong, how many barriers half of the waves run behind the others. "
        "The default is read from the code.",
    ),
]
Trace = Annotated[
    Path | None,
    option(
        "PATH",
        "Take trip counts, branch frequencies and memory times from this thread trace of "
        "rocprofv3.",
    ),
]
CodeFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILES",
        help="LLVM IR, MIR, assembly, code objects, regions in JSON, or folders.",
    ),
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
    last_shown, logged = time.monotonic() + QUIET_SECONDS, {""}

    def progress(message: str) -> None:
        nonlocal last_shown
        if sys.stderr.isatty():  # a line that wrapped could not be erased
            first, *_ = wrapped(message, width_of(2) - 1)
            print(f"\r\033[K{first[: width_of(2) - 1]}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() > last_shown + QUIET_SECONDS and message not in logged:
            print(*wrapped(message, width_of(2)), sep="\n", file=sys.stderr, flush=True)
            last_shown = time.monotonic()
            logged.add(message)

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
    from rich.text import Text

    from wavesched.report.layout import lines_of

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    with console.capture() as captured:
        console.print(Text("\n").join(lines_of(report, width_of(1))))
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
