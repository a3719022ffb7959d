"""Times a whole command."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Run(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float  # with its children
    megabytes: int  # the peak of its largest process


def run_timed(*arguments):
    """Its output, its seconds and its megabytes."""
    run = run_measured(*arguments)
    return run.output, run.seconds, run.megabytes


def run_measured(*arguments):
    command = [sys.executable, "-m", "wavesched", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"failed: {' '.join(command)}")
        output.seek(0)
        return Run(output.read(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10)
