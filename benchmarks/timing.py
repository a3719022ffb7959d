"""Times a whole command."""

import os
import subprocess
import sys
import tempfile
import time


def run_timed(*arguments):
    """Its output, its seconds, and the peak megabytes of its largest process."""
    command = [sys.executable, "-m", "wavesched", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"failed: {' '.join(command)}")
        output.seek(0)
        return output.read(), seconds, usage.ru_maxrss >> 10
