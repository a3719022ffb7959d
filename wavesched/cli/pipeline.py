"""The `pipeline` command."""

from typing import Annotated

import typer

from wavesched.cli.options import (
    DEFAULT_SECONDS,
    Cpu,
    FunctionName,
    Html,
    Json,
    LlvmOptions,
    MachineFile,
    Phase,
    RegionName,
    TimeLimit,
    check_html,
    running,
    show,
)
from wavesched.cli.solve import File, Occupancy

Suggest = Annotated[
    bool, typer.Option("--suggest", help="Propose barriers for the hottest region, and try them.")
]


def pipeline(
    file: File,
    cpu: Cpu = None,
    phase: Phase = "pre-ra",
    function: FunctionName = None,
    region: RegionName = None,
    occupancy: Occupancy = None,
    suggest: Suggest = False,
    time_limit: TimeLimit = DEFAULT_SECONDS,
    llvm_option: LlvmOptions = None,
    machine: MachineFile = None,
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
            suggest=suggest,
            progress=progress,
            cpu=cpu,
            phase=phase,
            function=function,
            region=region,
            occupancy=occupancy,
            llvm_options=llvm_option,
            machine_file=machine,
        )
    report = pipeline_report(result)
    if html:
        from wavesched.report.html.pages import pipeline_page

        pipeline_page(result, report, machine).write(html)
    show(result, as_json, report)
