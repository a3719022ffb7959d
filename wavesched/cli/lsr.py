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
    check_html,
    emit,
    running,
    show,
)

app = typer.Typer(help="Rank and tune loop strength reduction.", no_args_is_help=True)


class MetricName(StrEnum):
    CLOCKS = "clocks"
    CYCLES = "cycles"
    INSTRUCTIONS = "instructions"


OrderName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE|KEYS",
        help="gfx9, llvm, registers-first, instructions-first, hardware, a file, or KEY,KEY,...",
    ),
]
Top = Annotated[int, typer.Option(min=1, max=5040, help="How many of the best to list.")]


@app.command()
def rank(
    file: Annotated[Path, typer.Argument(help="A kernel as .ll or .bc, or loops as JSON.")],
    order: OrderName = None,
    compile: Annotated[bool, typer.Option("--compile", help="Apply and compile each.")] = False,
    formulae: Annotated[bool, typer.Option("--formulae", help="Rank each use's too.")] = False,
    top: Top = 3,
    function: FunctionName = None,
    cpu: Cpu = None,
    llvm_option: LlvmOptions = None,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    as_json: Json = False,
) -> None:
    """Rank each loop's solutions, beside LLVM's choice and the untouched loop."""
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
    show(ranking, as_json, rank_report(ranking, formulae))


@app.command()
def tune(
    files: Annotated[list[Path], typer.Argument(help="Kernels, measured JSON, or directories.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the winner here, as a config.")
    ] = None,
    metric: Annotated[
        MetricName, typer.Option(case_sensitive=False, help="What scores a compiled kernel.")
    ] = MetricName.CLOCKS,
    top: Top = 10,
    cpu: Cpu = None,
    llvm_option: LlvmOptions = None,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    as_json: Json = False,
) -> None:
    """Find the order of the seven cost keys that does best on these kernels."""
    check_html(html, files, output)
    library = Library(files, cluster, results)
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.lsr_tune import Settings, lsr_tune
        from wavesched.report.lsr import tune_report

        settings = Settings(metric.value, cpu, tuple(llvm_option or ()), time_limit, effort)
        runner = None if library.is_one_file else library.runner(deadline, progress)
        tuning = lsr_tune(files, settings, output=output, top=top, runner=runner, deadline=deadline)
    report = tune_report(tuning)
    if html:
        from wavesched.report.html.pages import tune_page

        tune_page(tuning, report).write(html)
    show(tuning, as_json, report)
    exit_if_incomplete(tuning.files)


@app.command()
def extract(
    file: Annotated[Path, typer.Argument(help="A kernel as .ll or .bc.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here.")] = None,
    cpu: Cpu = None,
    llvm_option: LlvmOptions = None,
    time_limit: TimeLimit = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print a kernel's loops as JSON, to edit or to add measurements to."""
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
