"""`wavesched optimize`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from wavesched.cli.options import (
    DEFAULT_SECONDS,
    Cpu,
    Json,
    LlcPath,
    LlvmOptions,
    MachineFile,
    TimeLimit,
    running,
    show,
)


def optimize(
    file: Annotated[Path, typer.Argument(help="LLVM IR, as .ll or .bc.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write; .hsaco makes a code object."),
    ] = None,
    cpu: Cpu = None,
    pipelines: Annotated[
        Literal["keep", "enforce", "ignore"],
        typer.Option(
            case_sensitive=False, help="Fill as many group slots as LLVM, the most, or any."
        ),
    ] = "keep",
    min_occupancy: Annotated[
        int | None, typer.Option(min=1, help="Reach this many waves, even if each gets slower.")
    ] = None,
    emit: Annotated[
        Literal["asm", "mir"], typer.Option(case_sensitive=False, help="What to write.")
    ] = "asm",
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="Time the best few with this command and keep the fastest. It is given a file, "
            "and prints the time on its last line.",
        ),
    ] = None,
    measure_limit: Annotated[
        float, typer.Option(max=1e6, metavar="SECONDS", help="For each run of that command.")
    ] = 60,
    lsr_order: Annotated[str | None, typer.Option(help="An LSR cost order's name or file.")] = None,
    xcnt: Annotated[
        Literal["best", "rename", "convert", "greedy", "off"],
        typer.Option(case_sensitive=False, help="How to free reused address registers on gfx1250."),
    ] = "best",
    time_limit: TimeLimit = DEFAULT_SECONDS,
    llvm_option: LlvmOptions = None,
    llc: LlcPath = None,
    machine: MachineFile = None,
    as_json: Json = False,
) -> None:
    """Compile a kernel to assembly that is faster than LLVM's, at no lower occupancy."""
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.optimize import optimize
        from wavesched.report.optimize import optimize_report

        result = optimize(
            file,
            output,
            cpu=cpu,
            pipelines=pipelines,
            min_occupancy=min_occupancy,
            emit=emit,
            measure=measure,
            measure_limit=measure_limit,
            lsr_order=lsr_order,
            xcnt=xcnt,
            time_limit=deadline,
            llvm_options=llvm_option,
            llc=llc,
            machine_file=machine,
            progress=progress,
        )
    show(result, as_json, optimize_report(result))
