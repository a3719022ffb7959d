"""`wavesched hazards`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from wavesched.cli.library import Library, exit_if_incomplete
from wavesched.cli.options import Cpu, Json, MachineFile, emit
from wavesched.errors import InputError


def hazards(
    files: Annotated[
        list[Path],
        typer.Argument(help="Assembly, listings, code objects, post-RA MIR, or directories."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the file here, with what it lacks added."),
    ] = None,
    cpu: Cpu = None,
    machine: MachineFile = None,
    as_json: Json = False,
) -> None:
    """Find missing wait states, missing memory waits and unneeded no-ops.

    Exits with 1 if anything is missing, and with 0 only if every instruction was read.
    """
    from wavesched.jobs.hazards import hazards as check
    from wavesched.report.hazards import hazard_report, unread_message

    if not Library(files).is_one_file:
        if output:
            raise InputError(f"{files[-1]}: --output takes one input file")
        _check_library(files, cpu, machine, as_json)
    result = check(files[0], cpu, output=output, machine_file=machine)
    # Plain text and not a rich renderable, so that no `file:line:` finding is wrapped.
    emit(result.model_dump_json(indent=2) if as_json else hazard_report(result))
    if result.unread and not result.violations:
        raise InputError(unread_message(result))
    raise typer.Exit(1 if result.violations else 0)


def _check_library(
    paths: list[Path], cpu: str | None, machine: Path | None, as_json: bool
) -> NoReturn:
    from wavesched.jobs.library.checks import hazards_library
    from wavesched.report.hazards import hazard_library_report, unread_message

    library = hazards_library(paths, cpu, machine_file=machine)
    rows = {row.file: row for row in library.files}
    for result in library.results:
        if result.unread and not result.violations:
            rows[result.file].status = "failed"
            rows[result.file].error = unread_message(result).removeprefix(f"{result.file}: ")
    emit(library.model_dump_json(indent=2) if as_json else hazard_library_report(library))
    exit_if_incomplete(library.files)
    raise typer.Exit(1 if any(result.violations for result in library.results) else 0)
