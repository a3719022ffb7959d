"""Running a compiler as a child process, with a time limit and a one-line error."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from wavesched.children import TOOLS
from wavesched.errors import ToolError

COMPILE_SECONDS = 120.0
_LONGEST_WAIT = 1e6  # seconds; the system's timers overflow not far above


@dataclass(frozen=True)
class Output:
    data: bytes
    log: str  # standard error, where LLVM prints dumps and debug output

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def run(tool: str, command: Sequence[str], source: str | bytes, seconds: float) -> Output:
    """Feed `source` to a command. `tool` is what to call it in an error."""
    data = source.encode() if isinstance(source, str) else source
    try:
        done = TOOLS.run(command, data, min(seconds, _LONGEST_WAIT))
    except subprocess.TimeoutExpired:
        raise ToolError(f"{tool} did not finish within {seconds:.3g} s") from None
    except OSError as error:
        raise ToolError(f"cannot run {command[0]}: {error.strerror}") from None
    log = done.stderr.decode(errors="replace")
    if done.returncode:
        verb = "crashed" if done.returncode < 0 else "failed"
        raise ToolError(f"{tool} {verb}: {_cause(log) or f'exit status {done.returncode}'}")
    return Output(done.stdout, log)


def _cause(log: str) -> str:
    """The line of LLVM's output that says what went wrong."""
    telling = r"Bad machine code|[Ee]rror:|LLVM ERROR|Assertion|Unknown command line|Running pass"
    lines = log.strip().splitlines()
    cause = next((line for line in lines if re.search(telling, line)), lines[0] if lines else "")
    return re.sub(r"^\S*llc\S*: (error: )*(\S*llc\S*: )?", "", cause).strip()[:300]
