"""`wavesched analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wavesched.cli.library import Library, exit_if_incomplete
from wavesched.cli.options import (
    BarrierLag,
    FunctionName,
    Html,
    Json,
    LdsBytes,
    Trace,
    Verbose,
    Waves,
    WorkgroupSize,
    check_html,
    emit,
    show,
    with_target_options,
)
from wavesched.errors import InputError

if TYPE_CHECKING:
    from wavesched.jobs.target import Target


@with_target_options
def analyze(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="Assembly, a code object, LLVM IR, a folder of those, or a trace of rocprofv3.",
        ),
    ],
    other: Annotated[
        Path | None,
        typer.Argument(metavar="OTHER", help="Another build, to compare with the first."),
    ] = None,
    waves: Waves = None,
    workgroup_size: WorkgroupSize = None,
    lds_bytes: LdsBytes = None,
    barrier_lag: BarrierLag = None,
    trace: Trace = None,
    function: FunctionName = None,
    html: Html = None,
    verbose: Verbose = False,
    as_json: Json = False,
    *,
    target: "Target",
) -> None:
    """Show where a kernel's clocks go, and what to do next.

    A model of the GPU times the kernel with all its waves. The report names the unit that limits
    it, its hottest loops, and the instructions that stall the most.
    """
    from wavesched.jobs.analyze import analyze as run

    check_html(html, [path for path in (file, other, trace, target.get("machine_file")) if path])
    options: dict[str, Any] = {
        "function": function,
        "waves": waves,
        "workgroup_size": workgroup_size,
        "lds_bytes": lds_bytes,
        "barrier_lag": barrier_lag,
        "trace": trace,
        **target,
    }
    if not Library([file]).is_one_file:
        from wavesched.jobs.library.checks import analyze_library, is_folder_of_kernels

        if is_folder_of_kernels(file):
            from wavesched.report.checks import analyze_library_report

            if other or html:
                raise InputError(f"{file}: {'--html' if html else 'a comparison'} needs a file")
            library = analyze_library([file], **options)
            show(library, as_json, analyze_library_report(library))
            exit_if_incomplete(library.files)
            return
    result = run(file, other, **options)
    if html:
        from wavesched.report.html.analyze import analyze_page

        analyze_page(result).write(html)
    if as_json:
        emit(result.model_dump_json(indent=2))
    else:
        from wavesched.report.analyze import analyze_report

        show(result, False, analyze_report(result, verbose))
