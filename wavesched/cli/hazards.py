"""`wavesched hazards`."""

from pathlib import Path
from typing import Annotated

import typer

from wavesched.cli.options import Cpu, Json, MachineFile, emit
from wavesched.errors import InputError


def hazards(
    file: Annotated[
        Path,
        typer.Argument(help="Assembly, llvm-objdump's listing, a code object, or post-RA MIR."),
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

    result = check(file, cpu, output=output, machine_file=machine)
    # Plain text and not a rich renderable, so that no `file:line:` finding is wrapped.
    emit(result.model_dump_json(indent=2) if as_json else hazard_report(result))
    if result.unread and not result.violations:
        raise InputError(unread_message(result))
    raise typer.Exit(1 if result.violations else 0)
