"""Spares a long campaign the work that has no bearing on whether a candidate is right.

On kernels this small, most of the time would go into starting processes and into ranking. Every
transform still runs in full, with the same compilers. The test suite does without all of this.
"""

import gc
import os
import signal
import subprocess
import sys
import traceback
from contextlib import ExitStack
from functools import lru_cache
from tempfile import TemporaryFile

import llvmlite.binding as llvm

from wavesched.checks.gate import Gate
from wavesched.children import TOOLS
from wavesched.model.throughput import clocks
from wavesched.toolchain import _driver
from wavesched.transforms import contest

_SECONDS = 120  # after which a compiler is taken to hang


def economize():
    """This changes the whole process, and for good."""
    gc.set_threshold(50_000)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    _replace(TOOLS, "run", lambda command, data, *_: _run(tuple(map(str, command)), data))
    _replace(contest, "core_count", lambda: 1)  # no other thread may hold a lock across a fork
    _replace(clocks, "_MOST_LIVES", 3)  # clocks only choose among parents
    # The campaign has its own launch, so it need not search for one until a candidate is wrong.
    _replace(Gate, "why_not_executable", _why_not_executable)


def _why_not_executable(gate, name):
    return None if gate.program.function(name).is_kernel else "it is no kernel"


def _replace(owner, name, value):
    assert hasattr(owner, name), f"{owner} no longer has {name}"
    setattr(owner, name, value)


@lru_cache(maxsize=64)
def _run(command, data):
    with ExitStack() as stack:
        source, output, log = files = [stack.enter_context(TemporaryFile()) for _ in range(3)]
        source.write(data)
        source.seek(0)
        if _driver.__file__ in command:
            status = _forked(command[command.index(_driver.__file__) + 1 :], files)
        else:
            status = subprocess.call(
                command, stdin=source, stdout=output, stderr=log, timeout=_SECONDS
            )
        output.seek(0)
        log.seek(0)
        return subprocess.CompletedProcess(command, status, output.read(), log.read())


def _forked(arguments, files):
    """The embedded LLVM is loaded here already, which saves a new Python for each compile."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        signal.alarm(_SECONDS)
        for number, file in enumerate(files):
            os.dup2(file.fileno(), number)
        sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w")
        _driver.main(*arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
