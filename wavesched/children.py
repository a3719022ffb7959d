"""Child processes that cannot outlive this one, however it ends."""

import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from subprocess import PIPE, CompletedProcess, Popen
from tempfile import TemporaryFile

# Leads a child's process group, and kills that group when its input closes. The kernel closes it
# even if we die of SIGKILL.
_GUARD = ("/bin/sh", "-c", "read -r _; kill -s KILL 0")


class Children:
    """Processes that any thread may start, and that any thread or signal handler may stop."""

    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._stopped = False

    def run(self, command: Sequence[str], data: bytes, seconds: float) -> CompletedProcess[bytes]:
        """As `subprocess.run`, but whatever the command starts ends with it.

        Being in a group of its own also keeps Ctrl-C from killing a compile that an answer needs.
        """
        with (
            TemporaryFile() as log,  # LLVM logs a few bytes at a time, each of which would wake us
            Popen(_GUARD, stdin=PIPE, process_group=0) as guard,
            Popen(command, stdin=PIPE, stdout=PIPE, stderr=log, process_group=guard.pid) as child,
        ):
            try:
                self._groups.add(guard.pid)
                if self._stopped:
                    _kill(guard.pid)
                output, _ = child.communicate(data, seconds)
            finally:
                self._groups.discard(guard.pid)
                _kill(guard.pid)
                child.kill()  # it may have left the group
            log.seek(0)
            return CompletedProcess(command, child.returncode, output, log.read())

    def stop(self) -> None:
        """Kill those that are running, and any that start later."""
        self._stopped = True
        for group in list(self._groups):
            _kill(group)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # it has already ended
        os.killpg(group, signal.SIGKILL)


TOOLS = Children()  # compilers and other outside programs
