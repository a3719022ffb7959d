"""The `pipeline` command."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wavesched.cli.library import Cluster, Library, Results, exit_if_incomplete
from wavesched.cli.options import (
    Effort,
    Html,
    Json,
    TimeLimit,
    check_html,
    running,
    show,
    with_target_options,
)
from wavesched.errors import InputError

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
    typer.Option(
        case_sensitive=False, help="Exit with 1 if a pipeline has this verdict; repeatable."
    ),
]


@with_target_options
def pipeline(
    files: Annotated[list[Path], typer.Argument(help="JSON regions, kernels, or directories.")],
    *,
    selection: "Selection",
    suggest: Suggest = False,
    fail_on: FailOn = None,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    as_json: Json = False,
) -> None:
    """Say whether each group pipeline was honoured, and if not, why."""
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
            report, judged, rows = pipeline_report(result), [result], []
        else:
            from wavesched.jobs.library.checks import pipeline_library
            from wavesched.report.checks import pipeline_library_report

            runner = library.runner(deadline, progress)
            whole = pipeline_library(
                files, runner, time_limit=time_limit, effort=effort, suggest=suggest, **selection
            )
            report, judged, rows = pipeline_library_report(whole), whole.results, whole.files
    if html:
        from wavesched.report.html.pages import pipeline_page

        pipeline_page(result, report, selection["machine_file"]).write(html)
    show(result if library.is_one_file else whole, as_json, report)
    failures = [
        f"wavesched: {file.file}: {one.region}: the pipeline of sync id {one.sync} is {one.verdict}"
        for file in judged
        for one in file.pipelines
        if one.verdict in (fail_on or ())
    ]
    for failure in failures:
        typer.echo(failure, err=True)
    exit_if_incomplete(rows)
    raise typer.Exit(1 if failures else 0)
