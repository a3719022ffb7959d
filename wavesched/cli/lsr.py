"""The commands on loop strength reduction."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wavesched.cli.library import Cluster, Library, Results, exit_if_incomplete
from wavesched.cli.options import (
    Cpu,
    Effort,
    FunctionName,
    Html,
    Json,
    LlvmOptions,
    TimeLimit,
    Verbose,
    check_html,
    emit,
    option,
    running,
    show,
)

app = typer.Typer(help="Rank and tune loop strength reduction (LSR).", no_args_is_help=True)


class MetricName(StrEnum):
    CLOCKS = "clocks"
    CYCLES = "cycles"
    INSTRUCTIONS = "instructions"


OrderName = Annotated[
    str | None,
    typer.Option(
        "--order",
        metavar="ORDER",
        help="The order in which cost keys are compared. Name a file, list the keys with commas, "
        "or choose one of gfx9, llvm, hardware, registers-first and instructions-first.",
    ),
]
Top = Annotated[int, option("N", "List this many of the best.", min=1, max=5040)]


@app.command()
def rank(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="LLVM IR, or loops in JSON.")],
    order: OrderName = None,
    compile: Annotated[
        bool, typer.Option("--compile", help="Compile each solution, and estimate its clocks.")
    ] = False,
    formulae: Annotated[
        bool, typer.Option("--formulae", help="Also rank the formulae of each use.")
    ] = False,
    top: Top = 3,
    function: FunctionName = None,
    cpu: Cpu = None,
    llvm_option: LlvmOptions = None,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Rank the ways to compute each loop's addresses.

    A solution gives a formula to every use of an induction variable. The best ones are listed
    beside LLVM's choice and the untouched loop.
    """
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.lsr_rank import lsr_rank
        from wavesched.report.lsr import rank_report

        ranking = lsr_rank(
            file,
            order=order,
            top=top,
            compile=compile,
            function=function,
            cpu=cpu,
            llvm_options=llvm_option or (),
            time_limit=deadline,
            effort=effort,
            progress=progress,
        )
    show(ranking, as_json, rank_report(ranking, formulae, verbose))


@app.command()
def tune(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILES", help="LLVM IR, loops in JSON with measured times, or folders."
        ),
    ],
    output: Annotated[
        Path | None,
        option(
            "FILE",
            "Save the winner here, as a file that `rank` and `optimize` can read.",
            "--output",
            "-o",
        ),
    ] = None,
    metric: Annotated[
        MetricName,
        option(
            "METRIC", "Score a kernel by its clocks, cycles or instructions.", case_sensitive=False
        ),
    ] = MetricName.CLOCKS,
    top: Top = 10,
    cpu: Cpu = None,
    llvm_option: LlvmOptions = None,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Find the order of cost keys that suits your kernels.

    LLVM picks a loop's solution by comparing seven costs in a fixed order. This scores every such
    order on your kernels, and tests the winner on kernels that it was not chosen for.
    """
    check_html(html, files, output)
    library = Library(files, cluster, results)
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.lsr_tune import Settings, lsr_tune
        from wavesched.report.lsr import tune_report

        settings = Settings(metric.value, cpu, tuple(llvm_option or ()), time_limit, effort)
        runner = None if library.is_one_file else library.runner(deadline, progress)
        tuning = lsr_tune(files, settings, output=output, top=top, runner=runner, deadline=deadline)
    if html:
        from wavesched.report.html.pages import tune_page

        tune_page(tuning).write(html)
    show(tuning, as_json, tune_report(tuning, verbose))
    exit_if_incomplete(tuning.files)


@app.command()
def extract(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="LLVM IR, as a .ll or .bc file.")],
    output: Annotated[Path | None, option("FILE", "Write the JSON here.", "--output", "-o")] = None,
    cpu: Cpu = None,
    llvm_option: LlvmOptions = None,
    time_limit: TimeLimit = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print a kernel's loops as JSON.

    You can edit them or add measured times, and pass them to `rank` or `tune`.
    """
    with running(time_limit) as (deadline, _):
        from wavesched.files import check_writable, write_whole
        from wavesched.jobs.lsr_rank import lsr_extract

        if output:
            check_writable(output, [file])
        loops = lsr_extract(file, cpu=cpu, llvm_options=llvm_option or (), time_limit=deadline)
    if output:
        write_whole(output, loops.as_json() + "\n")
    else:
        emit(loops.as_json())


@app.command()
def schema() -> None:
    """Print the JSON Schema of a file of loops."""
    import json

    from wavesched.jobs.lsr_rank import lsr_schema

    emit(json.dumps(lsr_schema(), indent=2))
