"""The commands on regions: solve, compare, extract, check and schema."""

import json
from functools import partial
from pathlib import Path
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
    emit,
    option,
    running,
    show,
    with_target_options,
)

if TYPE_CHECKING:
    from wavesched.jobs.target import Selection, Target

File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="LLVM IR, MIR, assembly, a code object, or a region in JSON."
    ),
]
Rounds = Annotated[
    int | None, option("N", "Give no region more than this many rounds of search.", min=0)
]


@with_target_options
def solve(
    file: File,
    *,
    selection: "Selection",
    timeline: Annotated[
        bool, typer.Option("--timeline", help="Print each schedule, with the cause of every stall.")
    ] = False,
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    rounds: Rounds = None,
    html: Html = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Find the best instruction order of each region.

    A region is a straight run of instructions that may be reordered. The report gives one wave's
    cycles in the best order found, and a bound that no order can beat. To get faster code, use
    `optimize`.
    """
    check_html(html, [file])
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.solve import solve
        from wavesched.report.schedules import solve_report

        result = solve(
            file, time_limit=deadline, effort=effort, rounds=rounds, progress=progress, **selection
        )
    if html:
        from wavesched.report.html.pages import solve_page

        solve_page(result, selection["machine_file"]).write(html)
    show(result, as_json, "" if as_json else solve_report(result, timeline, verbose))


@with_target_options
def compare(
    files: CodeFiles,
    *,
    selection: "Selection",
    effort: Effort = 1,
    time_limit: TimeLimit = None,
    rounds: Rounds = None,
    llc: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="Also time the order that this llc chooses. Repeat it for more."
        ),
    ] = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Show how far LLVM's schedulers are from the best order.

    Each region is solved as by `solve`. Its order under each of LLVM's strategies, and under a few
    list schedulers, is then timed in the same model.
    """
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
            report, rows = partial(compare_report, result), []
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
            report, rows = partial(compare_library_report, result), result.files
    if html:
        from wavesched.report.html.pages import compare_page

        compare_page(result, report(verbose=True), selection["machine_file"]).write(html)
    show(result, as_json, report(verbose=verbose))
    exit_if_incomplete(rows)


@with_target_options
def extract(
    file: File,
    output: Annotated[Path, option("DIR", "Write the files into this folder.", "--output", "-o")],
    *,
    selection: "Selection",
    _: Annotated[float, typer.Option("--time-limit", hidden=True)] = 0,  # there is no search
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Write each region of a kernel as a JSON file.

    You can edit such a file, and pass it to `solve`, `compare` or `pipeline`.
    """
    from wavesched.jobs.extract import extract
    from wavesched.report.regions import extract_report

    result = extract(file, output, **selection)
    show(result, as_json, extract_report(result, output, verbose))


@with_target_options
def check(
    file: File,
    result: Annotated[
        Path,
        typer.Argument(metavar="RESULT", help="A file that holds what `solve --json` printed."),
    ],
    *,
    target: "Target",
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Check a schedule that `solve` has stored.

    No solver takes part. The exit status is 1 if the order is illegal or its figures are wrong.
    """
    from wavesched.jobs.check import check
    from wavesched.report.regions import check_report

    verdict = check(file, result, **target)
    show(verdict, as_json, check_report(verdict, verbose))
    raise typer.Exit(0 if verdict.valid else 1)


def schema() -> None:
    """Print the JSON Schema of a region."""
    from wavesched.jobs.extract import schema as region_schema

    emit(json.dumps(region_schema(), indent=2))
