"""Runs one of our own functions in a process of its own, which may crash or hang freely.

That also keeps the solver's libraries and threads out of a program that only wants the result.
"""

import json
import math
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from wavesched.cache import relay_warning
from wavesched.children import TOOLS, Children
from wavesched.errors import InternalError, ToolError, WaveschedError

_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")


def call_in_worker(
    function: str,
    arguments: Mapping[str, Any],
    seconds: float = math.inf,
    children: Children = TOOLS,
) -> str:
    """The JSON of the record that `function`, named as "module:name", returns."""
    try:
        done = children.run(_COMMAND, pickle.dumps((function, arguments)), seconds)
    except subprocess.TimeoutExpired:
        raise ToolError(f"no answer within {seconds:.3g} s") from None
    relay_warning(log := done.stderr.decode(errors="replace"))
    if done.returncode < 0:
        raise ToolError(f"its process died: {signal.strsignal(-done.returncode)}")
    if done.returncode:
        last_line = log.strip().rpartition("\n")[2]
        raise InternalError(last_line or f"exit status {done.returncode}")
    reply: str | WaveschedError = pickle.loads(done.stdout)
    if isinstance(reply, WaveschedError):
        raise reply
    return reply


def serve() -> None:
    """The other side of `call_in_worker`."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # what a library prints must not mix with the reply
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            # Unlike `model_dump_json`, this keeps the fields that are too long for reports.
            reply: object = json.dumps(pkgutil.resolve_name(function)(**arguments), default=dict)
        except WaveschedError as error:
            reply = error
        pickle.dump(reply, replies)
