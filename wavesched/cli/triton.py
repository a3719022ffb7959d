"""`wavesched triton`."""

import json
import os
import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from wavesched.cli.options import Effort, MachineFile
from wavesched.errors import InputError


def triton(
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="COMMAND", help="The program and its arguments, such as `python train.py`."
        ),
    ],
    effort: Effort = 1,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Stop the search on a kernel after this long."),
    ] = None,
    machine_file: MachineFile = None,
    autotune: Annotated[
        Literal["winner", "all"],
        typer.Option(
            case_sensitive=False,
            help="Optimize only the configuration that an autotuner picks, "
            "or all before it times them.",
        ),
    ] = "winner",
) -> None:
    """Run a program, and make its Triton kernels faster.

    Every Python process that the program starts is covered. A kernel that cannot be improved or
    checked keeps Triton's own code.
    """
    from wavesched.triton.settings import Settings
    from wavesched.triton.startup import sitecustomize

    overrides = Settings.checked(time_limit, machine_file, effort, autotune).machine_file
    os.environ[sitecustomize.SETTINGS_VARIABLE] = json.dumps(
        {
            "time_limit": time_limit,
            "machine_file": overrides and str(overrides),
            "effort": effort,
            "autotune": autotune,
        }
    )
    folders = str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:  # the program would inherit that
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot run {command[0]}: {getattr(error, 'strerror', error)}") from None
