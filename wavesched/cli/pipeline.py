"""The `pipeline` command."""

from typing import TYPE_CHECKING, Annotated

import typer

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
from wavesched.cli.solve import File

if TYPE_CHECKING:
    from wavesched.jobs.target import Selection

Suggest = Annotated[
    bool, typer.Option("--suggest", help="Propose barriers for the hottest region, and try them.")
]


@with_target_options
def pipeline(
    file: File,
    *,
    selection: "Selection",
    suggest: Suggest = False,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    html: Html = None,
    as_json: Json = False,
) -> None:
    """Say whether each group pipeline was honoured, and if not, why."""
    check_html(html, [file])
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.pipeline import pipeline
        from wavesched.report.pipeline import pipeline_report

        result = pipeline(
            file,
            time_limit=deadline,
            effort=effort,
            suggest=suggest,
            progress=progress,
            **selection,
        )
    report = pipeline_report(result)
    if html:
        from wavesched.report.html.pages import pipeline_page

        pipeline_page(result, report, selection["machine_file"]).write(html)
    show(result, as_json, report)
