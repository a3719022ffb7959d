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
    Verbose,
    Waves,
    WorkgroupSize,
    check_html,
    option,
    running,
    show,
    with_target_options,
)

if TYPE_CHECKING:
    from wavesched.jobs.target import Target


@with_target_options
def optimize(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILES", help="LLVM IR, assembly, code objects, or folders."),
    ],
    output: Annotated[
        Path | None,
        option(
            "PATH",
            "Write the faster code here. A name that ends in .hsaco gets a code object. "
            "For several inputs, name a folder.",
            "--output",
            "-o",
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
        option(
            "MODE",
            "How to treat scheduling hints: `keep` fills as many of their slots as LLVM does, "
            "`enforce` fills as many as possible, and `ignore` drops them.",
            case_sensitive=False,
        ),
    ] = "keep",
    min_occupancy: Annotated[
        int | None,
        option("WAVES", "Reach this many waves per SIMD, even if each gets slower.", min=1),
    ] = None,
    emit: Annotated[
        Literal["asm", "mir", "hsaco"],
        option(None, "Write assembly, MIR or a code object.", case_sensitive=False),
    ] = "asm",
    measure: Annotated[
        str | None,
        option(
            "COMMAND",
            "Time the best few versions with this command, and keep the fastest. The command is "
            "given a file, and must print the time on its last line.",
        ),
    ] = None,
    measure_limit: Annotated[
        float, option("SECONDS", "Stop a run of that command after this long.", max=1_000_000)
    ] = 60,
    lsr_order: Annotated[
        str | None,
        option("NAME|FILE", "Also try loop strength reduction with this order of cost keys."),
    ] = None,
    xcnt: Annotated[
        Literal["best", "rename", "convert", "greedy", "off"],
        option(
            "METHOD",
            "How to avoid s_wait_xcnt on gfx1250: best, rename, convert, greedy or off.",
            case_sensitive=False,
        ),
    ] = "best",
    llc: LlcPath = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Make a kernel faster, and check the result.

    It tries other orders, registers and small rewrites, and keeps the version that a model of the
    GPU finds fastest, at no lower occupancy. A version must pass the checks of `verify`. If none
    is clearly faster, your code is written unchanged.
    """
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
