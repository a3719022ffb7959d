"""The `pipeline` command."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from wavesched.cli.library import Cluster, Library, Results, exit_if_incomplete
from wavesched.cli.options import (
    CodeFiles,
    Effort,
    Html,
    Json,
    TimeLimit,
    Verbose,
    check_html,
    option,
    running,
    show,
    with_target_options,
)
from wavesched.errors import InputError
from wavesched.terminal import complain

if TYPE_CHECKING:
    from wavesched.jobs.target import Selection


class Failure(StrEnum):
    MISSED = "missed"
    IMPOSSIBLE = "impossible"
    UNKNOWN = "unknown"


Suggest = Annotated[
    bool, typer.Option("--suggest", help="Propose barriers for the hottest region, and try them.")
]
FailOn = Annotated[
    list[Failure] | None,
    option(
        "VERDICT",
        "Exit with 1 if a pipeline is missed, impossible or unknown, whichever you name. "
        "Repeat it for more.",
        case_sensitive=False,
    ),
]


@with_target_options
def pipeline(
    files: CodeFiles,
    *,
    selection: "Selection",
    suggest: Suggest = False,
    fail_on: FailOn = None,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Say whether LLVM honoured your scheduling hints.

    A pipeline is the order that a run of sched_group_barrier calls or an iglp_opt asks for. It is
    honoured if LLVM filled all its slots, missed if another legal order fills more, and impossible
    if none does. The report says why.
    """
    check_html(html, files)
    library = Library(files, cluster, results)
    if html and not library.is_one_file:
        raise InputError(f"{files[-1]}: --html takes one input file")
    with running(time_limit) as (deadline, progress):
        if library.is_one_file:
            from wavesched.jobs.pipeline import pipeline
            from wavesched.report.pipeline import pipeline_report

            result = pipeline(
                files[0],
                time_limit=deadline,
                effort=effort,
                suggest=suggest,
                progress=progress,
                **selection,
            )
            report, judged, rows = pipeline_report(result, verbose), [result], []
        else:
            from wavesched.jobs.library.checks import pipeline_library
            from wavesched.report.checks import pipeline_library_report

            runner = library.runner(deadline, progress)
            whole = pipeline_library(
                files, runner, time_limit=time_limit, effort=effort, suggest=suggest, **selection
            )
            report, judged, rows = (
                pipeline_library_report(whole, verbose),
                whole.results,
                whole.files,
            )
    if html:
        from wavesched.report.html.pipeline import pipeline_page

        pipeline_page(result, selection["machine_file"]).write(html)
    show(result if library.is_one_file else whole, as_json, report)
    failures = [
        f"{file.file}: {one.region}: the pipeline of sync id {one.sync} is {one.verdict}"
        for file in judged
        for one in file.pipelines
        if one.verdict in (fail_on or ())
    ]
    for failure in failures:
        complain(failure)
    exit_if_incomplete(rows)
    raise typer.Exit(1 if failures else 0)
