"""The work on one file, complete in itself, and the process that it runs in."""

import hashlib
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import wavesched
from wavesched.children import Children
from wavesched.clock import CORES_VARIABLE
from wavesched.errors import InternalError, ToolError, WaveschedError
from wavesched.files import SHIPPED
from wavesched.results.record import Record

Progress = Callable[[str], None]
Prepare = Callable[[Progress], object]  # slow set-up that a machine needs only once

_WORKER = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")
_preparing = threading.Lock()


@dataclass(frozen=True)
class Task:
    """`work(path, **options)`, with the content of every file that it will read."""

    work: Callable[..., Record]
    path: Path
    options: Mapping[str, Any]
    contents: Mapping[Path, bytes]
    patience: float  # seconds, after which it is taken to hang
    prepare: Prepare | None
    version: str

    @property
    def key(self) -> str:
        """Equal keys mean that one task's result is the other's too."""
        files = {str(path): hashlib.sha256(one).hexdigest() for path, one in self.contents.items()}
        facts = self.work.__name__, str(self.path), self.options, files, self.version
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=repr).encode()).hexdigest()


@cache
def installed_version() -> str:
    """A digest of the package's own files, since installs from git share a version number."""
    files = sorted(Path(wavesched.__file__).parent.rglob("*"))
    sources = (file.read_bytes() for file in files if file.suffix in (".py", ".toml"))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]


def attempt(task: Task, cores: int = 1, children: Children | None = None) -> str:
    """The task's result as JSON. It gets a process of its own, which may crash or hang freely."""
    if task.version != installed_version():
        raise ToolError("the cluster's worker has another version of wavesched")
    if task.prepare:
        with _preparing:
            task.prepare(lambda _: None)
    try:
        done = (children or Children()).run(_WORKER, pickle.dumps((task, cores)), task.patience)
    except subprocess.TimeoutExpired:
        raise ToolError(f"no answer within {task.patience:.3g} s") from None
    if done.returncode < 0:
        raise ToolError(f"its process died: {signal.strsignal(-done.returncode)}")
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InternalError(last_line or f"exit status {done.returncode}")
    reply: str | WaveschedError = pickle.loads(done.stdout)
    if isinstance(reply, WaveschedError):
        raise reply
    return reply


def serve() -> None:
    """The other side of `attempt`."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # what a library prints must not mix with the reply
        task, cores = pickle.load(sys.stdin.buffer)
        os.environ[CORES_VARIABLE] = str(cores)
        SHIPPED.update(task.contents)
        try:
            # Unlike `model_dump_json`, this keeps the fields that are too long for reports.
            reply: object = json.dumps(task.work(task.path, **task.options), default=dict)
        except WaveschedError as error:
            reply = error
        pickle.dump(reply, replies)
