"""`wavesched verify`."""

from pathlib import Path
from typing import Annotated

import typer

from wavesched.cli.options import Cpu, FunctionName, Json, emit
from wavesched.errors import InputError


def verify(
    baseline: Annotated[Path, typer.Argument(help="Assembly or a code object that you trust.")],
    other: Annotated[Path, typer.Argument(help="Another build of the same kernels.")],
    arguments: Annotated[
        list[str] | None,
        typer.Option(
            "--arg",
            metavar="NAME=VALUE",
            help="An argument, by name, position or @offset; repeatable. The rest are chosen.",
        ),
    ] = None,
    grid: Annotated[
        str | None, typer.Option(metavar="X[,Y[,Z]]", help="The grid, in workgroups.")
    ] = None,
    workgroup_size: Annotated[
        str | None, typer.Option(metavar="X[,Y[,Z]]", help="The threads of a workgroup.")
    ] = None,
    lds_bytes: Annotated[int | None, typer.Option(help="The LDS that the launch adds.")] = None,
    function: FunctionName = None,
    cpu: Cpu = None,
    as_json: Json = False,
) -> None:
    """Run two builds side by side, without a GPU. Exits with 1 unless all kernels are the same."""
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
    emit(result.model_dump_json(indent=2) if as_json else verify_report(result))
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
