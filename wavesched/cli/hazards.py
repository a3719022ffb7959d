"""`wavesched hazards`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from wavesched.cli.library import Library, exit_if_incomplete
from wavesched.cli.options import Cpu, Json, MachineFile, Verbose, option, show
from wavesched.errors import InputError


def hazards(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILES",
            help="Assembly, disassembly, code objects, MIR after register allocation, or folders.",
        ),
    ],
    output: Annotated[
        Path | None,
        option("FILE", "Write a copy here, with the missing waits added.", "--output", "-o"),
    ] = None,
    cpu: Cpu = None,
    machine: MachineFile = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Find missing waits and unneeded no-ops in finished code.

    It looks for the wait states that the hardware needs between instructions, and for loads that
    are used before they are awaited. The exit status is 1 if anything is missing, and 0 only if
    every instruction was understood.
    """
    from wavesched.jobs.hazards import hazards as check
    from wavesched.report.hazards import hazard_report, unread_message

    if not Library(files).is_one_file:
        if output:
            raise InputError(f"{files[-1]}: --output takes one input file")
        _check_library(files, cpu, machine, verbose, as_json)
    result = check(files[0], cpu, output=output, machine_file=machine)
    show(result, as_json, hazard_report(result, verbose))
    if result.unread and not result.violations:
        raise InputError(unread_message(result))
    raise typer.Exit(1 if result.violations else 0)


def _check_library(
    paths: list[Path], cpu: str | None, machine: Path | None, verbose: bool, as_json: bool
) -> NoReturn:
    from wavesched.jobs.library.checks import hazards_library
    from wavesched.report.hazards import hazard_library_report, unread_message

    library = hazards_library(paths, cpu, machine_file=machine)
    rows = {row.file: row for row in library.files}
    for result in library.results:
        if result.unread and not result.violations:
            rows[result.file].status = "failed"
            rows[result.file].error = unread_message(result).removeprefix(f"{result.file}: ")
    show(library, as_json, hazard_library_report(library, verbose))
    exit_if_incomplete(library.files)
    raise typer.Exit(1 if any(result.violations for result in library.results) else 0)
