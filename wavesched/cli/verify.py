"""`wavesched verify`."""

from pathlib import Path
from typing import Annotated

import typer

from wavesched.cli.options import Cpu, FunctionName, Json, LdsBytes, Verbose, show
from wavesched.errors import InputError


def verify(
    baseline: Annotated[
        Path, typer.Argument(metavar="BASELINE", help="Assembly or a code object that you trust.")
    ],
    other: Annotated[
        Path, typer.Argument(metavar="OTHER", help="Another build of the same kernels.")
    ],
    arguments: Annotated[
        list[str] | None,
        typer.Option(
            "--arg",
            metavar="NAME=VALUE",
            help="Give this value to a kernel argument, known by its name, position or @offset. "
            "Repeat it for more. The others are chosen for you.",
        ),
    ] = None,
    grid: Annotated[
        str | None, typer.Option(metavar="X[,Y[,Z]]", help="Launch a grid of this many workgroups.")
    ] = None,
    workgroup_size: Annotated[
        str | None, typer.Option(metavar="X[,Y[,Z]]", help="Give a workgroup this many threads.")
    ] = None,
    lds_bytes: LdsBytes = None,
    function: FunctionName = None,
    cpu: Cpu = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Check that two builds compute the same, without a GPU.

    Both run in an emulator on the same inputs, and their results are compared. Where it can, it
    also proves the code equal. The exit status is 1 unless every kernel is the same.
    """
    from wavesched.jobs.verify import verify
    from wavesched.report.verify import verify_report

    result = verify(
        baseline,
        other,
        cpu=cpu,
        function=function,
        arguments=dict(map(_argument, arguments or ())),
        grid=_sizes("--grid", grid),
        workgroup_size=_sizes("--workgroup-size", workgroup_size),
        lds_bytes=lds_bytes,
    )
    show(result, as_json, verify_report(result, verbose))
    raise typer.Exit(0 if result.all_same else 1)


def _argument(text: str) -> tuple[str, int | float | str]:
    name, _, value = (part.strip() for part in text.rpartition("="))
    if not name or not value:
        raise InputError(f"--arg {text}: expected NAME=VALUE, such as n=256")
    try:
        return name, int(value, 16 if "x" in value.lower() else 10)
    except ValueError:
        pass
    try:
        return name, float(value)
    except ValueError:
        return name, value


def _sizes(option: str, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(size) for size in text.split(",")]
    except ValueError:
        raise InputError(f"{option} {text}: expected one to three numbers, such as 16,4") from None
