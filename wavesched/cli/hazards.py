"""`wavesched hazards`."""

from pathlib import Path
from typing import Annotated

import typer

from wavesched.cli.options import Cpu, Json, MachineFile, emit


def hazards(
    file: Annotated[Path, typer.Argument(help="Assembly, or MIR after register allocation.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the file with its padding here.")
    ] = None,
    cpu: Cpu = None,
    machine: MachineFile = None,
    as_json: Json = False,
) -> None:
    """Find missing wait states and unneeded no-ops. Exits with 1 if the input lacks any."""
    from wavesched.jobs.hazards import check_file
    from wavesched.report.hazards import hazard_report

    result = check_file(file, cpu, output=output, machine_file=machine)
    # Plain text and not a rich renderable, so that no `file:line:` finding is wrapped.
    emit(result.model_dump_json(indent=2) if as_json else hazard_report(result))
    raise typer.Exit(1 if result.violations else 0)
