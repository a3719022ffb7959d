"""`wavesched analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wavesched.cli.options import (
    FunctionName,
    Html,
    Json,
    check_html,
    emit,
    show,
    with_target_options,
)

if TYPE_CHECKING:
    from wavesched.jobs.target import Target


@with_target_options
def analyze(
    file: Annotated[
        Path,
        typer.Argument(help="Assembly, a code object, LLVM IR, or a trace of rocprofv3 --att."),
    ],
    other: Annotated[Path | None, typer.Argument(help="Another build to compare with.")] = None,
    waves: Annotated[
        int | None, typer.Option(help="Waves per SIMD. Default: as many as fit.")
    ] = None,
    workgroup_size: Annotated[int | None, typer.Option(help="The threads of a workgroup.")] = None,
    lds_bytes: Annotated[int | None, typer.Option(help="The LDS that the launch adds.")] = None,
    barrier_lag: Annotated[
        int | None,
        typer.Option(help="Barriers by which half of a workgroup trails. Default: as in the code."),
    ] = None,
    trace: Annotated[
        Path | None,
        typer.Option(help="Take trips, branch frequencies and memory times from this trace."),
    ] = None,
    function: FunctionName = None,
    html: Html = None,
    as_json: Json = False,
    *,
    target: "Target",
) -> None:
    """Show where a kernel's clocks go, with all its waves, and what to do next."""
    from wavesched.jobs.analyze import analyze as run

    check_html(html, [path for path in (file, other, trace, target.get("machine_file")) if path])
    result = run(
        file,
        other,
        function=function,
        waves=waves,
        workgroup_size=workgroup_size,
        lds_bytes=lds_bytes,
        barrier_lag=barrier_lag,
        trace=trace,
        **target,
    )
    if html:
        from wavesched.report.html.analyze import analyze_page

        analyze_page(result).write(html)
    if as_json:
        emit(result.model_dump_json(indent=2))
    else:
        from wavesched.report.analyze import analyze_report

        show(result, False, analyze_report(result))
