"""Running a compiler as a child process, with a guard against hangs and a one-line error."""

import math
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from wavesched.children import TOOLS, HungError
from wavesched.clock import Deadline
from wavesched.errors import ToolError

# A tool is taken to hang after this much CPU time, unless the user allows more.
PATIENCE_SECONDS = 300.0
PATIENCE_PER_MEGABYTE = 60.0  # of input

_time_limits: list[float] = []  # of the jobs that are running, on any thread


class ToolFailedError(ToolError):
    """The tool ran, and refused its input or crashed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


@dataclass(frozen=True)
class Output:
    data: bytes
    log: str  # standard error, where LLVM prints dumps and debug output

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


@contextmanager
def patient_until(deadline: Deadline) -> Iterator[None]:
    """Within this block no tool is taken to hang sooner than the user's time limit, if any."""
    _time_limits.append(seconds := deadline.left if math.isfinite(deadline.left) else 0)
    try:
        yield
    finally:
        _time_limits.remove(seconds)


def run(
    tool: str, command: Sequence[str], source: str | bytes, seconds: float | Deadline = math.inf
) -> Output:
    """Feed `source` to a command. `tool` is what to call it in an error.

    Leave `seconds` out if there can be no answer without this run. Otherwise pass the job's
    deadline, which is marked as cut short if it stops the run.
    """
    data = source.encode() if isinstance(source, str) else source
    patience = max([PATIENCE_SECONDS + PATIENCE_PER_MEGABYTE * (len(data) >> 20), *_time_limits])
    try:
        done = TOOLS.run(command, data, seconds, patience)
    except subprocess.TimeoutExpired:
        limit = "the time limit" if isinstance(seconds, Deadline) else f"{seconds:.3g} s"
        raise ToolError(f"{tool} did not finish within {limit}") from None
    except HungError:
        raise ToolError(
            f"{tool} seems to hang, and was stopped after {patience:.0f} s; "
            "a larger --time-limit gives it longer"
        ) from None
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror}") from None
    log = done.stderr.decode(errors="replace")
    if done.returncode:
        verb = "crashed" if done.returncode < 0 else "failed"
        cause = _cause(log) or f"exit status {done.returncode}"
        raise ToolFailedError(f"{tool} {verb}: {cause}", log)
    return Output(done.stdout, log)


def _cause(log: str) -> str:
    """The line of LLVM's output that says what went wrong."""
    telling = r"Bad machine code|[Ee]rror:|LLVM ERROR|Assertion|Unknown command line|Running pass"
    lines = log.strip().splitlines()
    cause = next((line for line in lines if re.search(telling, line)), lines[0] if lines else "")
    return re.sub(r"^\S*llc\S*: (error: )*(\S*llc\S*: )?", "", cause).strip()[:300]
