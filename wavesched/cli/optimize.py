"""`wavesched optimize`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from wavesched.cli.library import Cluster, Library, Results, exit_if_incomplete
from wavesched.cli.options import (
    BarrierLag,
    Effort,
    FunctionName,
    Html,
    Json,
    LdsBytes,
    LlcPath,
    TimeLimit,
    Trace,
    Waves,
    WorkgroupSize,
    check_html,
    running,
    show,
    with_target_options,
)

if TYPE_CHECKING:
    from wavesched.jobs.target import Target


@with_target_options
def optimize(
    files: Annotated[
        list[Path], typer.Argument(help="LLVM IR, assembly, code objects, or directories.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The file to write; .hsaco makes a code object. For many inputs, a directory.",
        ),
    ] = None,
    *,
    target: "Target",
    function: FunctionName = None,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    waves: Waves = None,
    workgroup_size: WorkgroupSize = None,
    lds_bytes: LdsBytes = None,
    barrier_lag: BarrierLag = None,
    trace: Trace = None,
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
        Literal["asm", "mir", "hsaco"], typer.Option(case_sensitive=False, help="What to write.")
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
    llc: LlcPath = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also show loops, stalls and steps.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a kernel faster, from its IR or its finished code, at no lower occupancy."""
    check_html(html, files, output)
    library = Library(files, cluster, results)
    options: dict[str, Any] = {
        "function": function,
        "effort": effort,
        "waves": waves,
        "workgroup_size": workgroup_size,
        "lds_bytes": lds_bytes,
        "barrier_lag": barrier_lag,
        "trace": trace,
        "pipelines": pipelines,
        "min_occupancy": min_occupancy,
        "emit": emit,
        "measure": measure,
        "measure_limit": measure_limit,
        "lsr_order": lsr_order,
        "xcnt": xcnt,
        "llc": llc,
        **target,
    }
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.library.optimize import LibraryOptimization, optimize_library
        from wavesched.jobs.optimize import optimize
        from wavesched.report.library import optimize_library_report
        from wavesched.report.optimize import optimize_report
        from wavesched.results.optimize import OptimizeResult

        result: OptimizeResult | LibraryOptimization
        if library.is_one_file:
            result = optimize(files[0], output, time_limit=deadline, progress=progress, **options)
            report, rows = optimize_report(result, verbose), []
        else:
            runner = library.runner(deadline, progress)
            result = optimize_library(files, output, runner, time_limit=time_limit, **options)
            report, rows = optimize_library_report(result), result.files
    if html:
        from wavesched.report.html.pages import optimize_page

        whole = optimize_report(result, True) if isinstance(result, OptimizeResult) else report
        optimize_page(result, whole, target["machine_file"]).write(html)
    show(result, as_json, report)
    exit_if_incomplete(rows)
