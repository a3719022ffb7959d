"""The commands on regions: solve, compare, extract, check and schema."""

import json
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
    emit,
    running,
    show,
    with_target_options,
)

if TYPE_CHECKING:
    from wavesched.jobs.target import Selection, Target

File = Annotated[Path, typer.Argument(help="A JSON region, LLVM IR, MIR or finished code.")]
Rounds = Annotated[
    int | None, typer.Option(min=0, help="Give no region more than this many rounds of search.")
]


@with_target_options
def solve(
    file: File,
    *,
    selection: "Selection",
    timeline: Annotated[bool, typer.Option("--timeline", help="Show every cycle.")] = False,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    rounds: Rounds = None,
    as_json: Json = False,
) -> None:
    """Find the best schedule of each region, and a bound on it."""
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.solve import solve
        from wavesched.report.schedules import solve_report

        result = solve(
            file, time_limit=deadline, effort=effort, rounds=rounds, progress=progress, **selection
        )
    show(result, as_json, "" if as_json else solve_report(result, timeline))


@with_target_options
def compare(
    files: Annotated[list[Path], typer.Argument(help="JSON regions, kernels, or directories.")],
    *,
    selection: "Selection",
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    rounds: Rounds = None,
    llc: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Add this build of llc's order as a row; repeatable."),
    ] = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    as_json: Json = False,
) -> None:
    """Show how far LLVM's schedulers and other heuristics are from the optimum."""
    check_html(html, files)
    library = Library(files, cluster, results)
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.library.compare import compare_library
        from wavesched.jobs.solve import compare
        from wavesched.report.library import compare_library_report
        from wavesched.report.schedules import compare_report

        if library.is_one_file:
            result = compare(
                files[0],
                time_limit=deadline,
                effort=effort,
                rounds=rounds,
                llc=llc or (),
                progress=progress,
                **selection,
            )
            report, rows = compare_report(result), []
        else:
            runner = library.runner(deadline, progress)
            result = compare_library(
                files,
                runner,
                time_limit=time_limit,
                effort=effort,
                rounds=rounds,
                llc=llc or (),
                **selection,
            )
            report, rows = compare_library_report(result), result.files
    if html:
        from wavesched.report.html.pages import compare_page

        compare_page(result, report, selection["machine_file"]).write(html)
    show(result, as_json, report)
    exit_if_incomplete(rows)


@with_target_options
def extract(
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", help="The directory to write to.")],
    *,
    selection: "Selection",
    _: Annotated[float, typer.Option("--time-limit", hidden=True)] = 0,  # there is no search
    as_json: Json = False,
) -> None:
    """Write each region of a kernel as a JSON file."""
    from wavesched.jobs.extract import extract

    result = extract(file, output, **selection)
    lines = (f"{one.path}: {one.size} instructions at depth {one.depth}" for one in result.regions)
    show(result, as_json, "\n".join(lines))


@with_target_options
def check(
    file: File,
    result: Annotated[Path, typer.Argument(help="What `solve --json` printed.")],
    *,
    target: "Target",
    as_json: Json = False,
) -> None:
    """Verify a stored schedule. Exits with 1 if it is wrong."""
    from wavesched.jobs.check import check

    verdict = check(file, result, **target)
    lines = [f"{violation.region}: {violation.message}" for violation in verdict.violations]
    lines += [f"{name}: has no schedule to check" for name in verdict.unscheduled]
    lines += [
        f"{one.region}: {one.cycles} cycles in today's model, and {one.stored_cycles} as stored"
        for one in verdict.retimed
    ]
    lines += [f"valid: {len(verdict.checked)} schedule(s) checked"] * verdict.valid
    show(verdict, as_json, "\n".join(lines))
    raise typer.Exit(0 if verdict.valid else 1)


def schema() -> None:
    """Print the JSON Schema of the region format."""
    from wavesched.jobs.extract import schema as region_schema

    emit(json.dumps(region_schema(), indent=2))
