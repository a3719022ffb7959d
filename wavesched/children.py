"""Child processes that cannot outlive this one, however it ends."""

import math
import os
import signal
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from subprocess import PIPE, CompletedProcess, Popen, TimeoutExpired
from tempfile import TemporaryFile
from typing import IO

from wavesched.clock import Deadline

# Leads a child's process group, and kills that group when its input closes. The kernel closes it
# even if we die of SIGKILL.
_GUARD = ("/bin/sh", "-c", "read -r _; kill -s KILL 0")
_POLL_SECONDS = 0.5


class HungError(Exception):
    """A child has used up its CPU time, or has stood idle for as long."""


class Children:
    """Processes that any thread may start, and that any thread or signal handler may stop."""

    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._stopped = False

    def run(
        self,
        command: Sequence[str],
        data: bytes,
        limit: float | Deadline | None = None,
        patience: float = math.inf,
    ) -> CompletedProcess[bytes]:
        """As `subprocess.run`, but whatever the command starts ends with it.

        It raises TimeoutExpired at `limit`, and HungError after `patience` seconds of CPU time.
        Being in a group of its own keeps Ctrl-C from killing a compile that an answer needs.
        """
        with ExitStack() as stack:
            source = stack.enter_context(_nameless_file())
            source.write(data)
            source.seek(0)
            # LLVM logs a few bytes at a time, and through a pipe each of those would wake us.
            log = stack.enter_context(_nameless_file())
            guard = stack.enter_context(Popen(_GUARD, stdin=PIPE, process_group=0))
            child = stack.enter_context(
                Popen(command, stdin=source, stdout=PIPE, stderr=log, process_group=guard.pid)
            )
            try:
                self._groups.add(guard.pid)
                if self._stopped:
                    _kill(guard.pid)
                output = _output_of(child, Deadline.of(limit), patience)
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


def _nameless_file() -> IO[bytes]:
    """In memory where that is possible, so that a full or read-only disk does not matter."""
    with suppress(AttributeError, OSError):
        return os.fdopen(os.memfd_create("wavesched"), "w+b")
    return TemporaryFile()


def _output_of(child: Popen[bytes], deadline: Deadline, patience: float) -> bytes:
    """Time spent waiting for a core is not held against the child, so load does not matter."""
    used = idle = 0.0
    while True:
        try:
            return child.communicate(timeout=min(_POLL_SECONDS, deadline.left))[0]
        except TimeoutExpired:
            if deadline.passed:
                raise
        before, used = used, _cpu_seconds(child.pid)
        idle = idle + _POLL_SECONDS if used == before else 0
        if max(used, idle) > patience:
            raise HungError


def _cpu_seconds(pid: int) -> float:
    """What a process and its descendants have used, the finished ones included."""
    import psutil

    seconds = 0.0
    with suppress(psutil.Error):  # one of them has just ended
        root = psutil.Process(pid)
        for process in root, *root.children(recursive=True):
            times = process.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # it has already ended
        os.killpg(group, signal.SIGKILL)


TOOLS = Children()  # compilers and other outside programs
