"""The commands on regions: solve, compare, extract, check and schema."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wavesched.cli.library import Cluster, Library, Results, exit_if_incomplete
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
    emit,
    running,
    show,
)

if TYPE_CHECKING:
    from wavesched.jobs.inputs import Selection

File = Annotated[Path, typer.Argument(help="A JSON region, a .ll, .bc or .mir, or a Triton dump.")]
Occupancy = Annotated[
    int | None, typer.Option(min=1, help="Waves per SIMD to keep. Default: as many as LLVM.")
]
Rounds = Annotated[
    int | None,
    typer.Option(min=0, help="Stop after this many rounds of search, for a repeatable result."),
]


def solve(
    file: File,
    cpu: Cpu = None,
    phase: Phase = "pre-ra",
    function: FunctionName = None,
    region: RegionName = None,
    occupancy: Occupancy = None,
    timeline: Annotated[bool, typer.Option("--timeline", help="Show every cycle.")] = False,
    time_limit: TimeLimit = DEFAULT_SECONDS,
    rounds: Rounds = None,
    llvm_option: LlvmOptions = None,
    machine: MachineFile = None,
    as_json: Json = False,
) -> None:
    """Find the best schedule of each region, and a bound on it."""
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.solve import solve
        from wavesched.report.schedules import solve_report

        result = solve(
            file,
            time_limit=deadline,
            rounds=rounds,
            progress=progress,
            cpu=cpu,
            phase=phase,
            function=function,
            region=region,
            occupancy=occupancy,
            llvm_options=llvm_option,
            machine_file=machine,
        )
    show(result, as_json, "" if as_json else solve_report(result, timeline))


def compare(
    files: Annotated[list[Path], typer.Argument(help="JSON regions, kernels, or directories.")],
    cpu: Cpu = None,
    phase: Phase = "pre-ra",
    function: FunctionName = None,
    region: RegionName = None,
    occupancy: Occupancy = None,
    time_limit: TimeLimit = DEFAULT_SECONDS,
    rounds: Rounds = None,
    llvm_option: LlvmOptions = None,
    machine: MachineFile = None,
    html: Html = None,
    cluster: Cluster = None,
    results: Results = None,
    as_json: Json = False,
) -> None:
    """Show how far LLVM's schedulers and other heuristics are from the optimum."""
    check_html(html, files)
    library = Library(files, cluster, results)
    selection: Selection = {
        "cpu": cpu,
        "phase": phase,
        "function": function,
        "region": region,
        "occupancy": occupancy,
        "llvm_options": llvm_option,
        "machine_file": machine,
    }
    with running(time_limit) as (deadline, progress):
        from wavesched.jobs.library.compare import compare_library
        from wavesched.jobs.solve import compare
        from wavesched.report.library import compare_library_report
        from wavesched.report.schedules import compare_report

        if library.is_one_file:
            result = compare(
                files[0], time_limit=deadline, rounds=rounds, progress=progress, **selection
            )
            report, rows = compare_report(result), []
        else:
            runner = library.runner(deadline, progress)
            result = compare_library(
                files, runner, time_limit=time_limit, rounds=rounds, **selection
            )
            report, rows = compare_library_report(result), result.files
    if html:
        from wavesched.report.html.pages import compare_page

        compare_page(result, report, machine).write(html)
    show(result, as_json, report)
    exit_if_incomplete(rows)


def extract(
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", help="The directory to write to.")],
    cpu: Cpu = None,
    phase: Phase = "pre-ra",
    function: FunctionName = None,
    region: RegionName = None,
    _: Annotated[float, typer.Option("--time-limit", hidden=True)] = 0,  # there is no search
    llvm_option: LlvmOptions = None,
    as_json: Json = False,
) -> None:
    """Write each region of a kernel as a JSON file."""
    from wavesched.jobs.extract import extract

    result = extract(
        file,
        output,
        cpu=cpu,
        phase=phase,
        function=function,
        region=region,
        llvm_options=llvm_option,
    )
    lines = (f"{one.path}: {one.size} instructions at depth {one.depth}" for one in result.regions)
    show(result, as_json, "\n".join(lines))


def check(
    file: File,
    result: Annotated[Path, typer.Argument(help="What `solve --json` printed.")],
    cpu: Cpu = None,
    llvm_option: LlvmOptions = None,
    machine: MachineFile = None,
    as_json: Json = False,
) -> None:
    """Verify a stored schedule. Exits with 1 if it is wrong."""
    from wavesched.jobs.check import check

    verdict = check(file, result, cpu=cpu, llvm_options=llvm_option, machine_file=machine)
    lines = [f"{violation.region}: {violation.message}" for violation in verdict.violations]
    lines += [f"{name}: has no schedule to check" for name in verdict.unscheduled]
    lines += [f"valid: {len(verdict.checked)} schedule(s) checked"] * verdict.valid
    show(verdict, as_json, "\n".join(lines))
    raise typer.Exit(0 if verdict.valid else 1)


def schema() -> None:
    """Print the JSON Schema of the region format."""
    from wavesched.jobs.extract import region_schema

    emit(json.dumps(region_schema(), indent=2))
