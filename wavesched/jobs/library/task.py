"""The work on one file, complete in itself, and the process that it runs in."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavesched.cache import installed_version
from wavesched.children import Children
from wavesched.clock import CORES_VARIABLE
from wavesched.errors import ToolError
from wavesched.files import SHIPPED
from wavesched.results.record import Record
from wavesched.toolchain.versions import toolchain_digest
from wavesched.worker import call_in_worker

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Task:
    """`work(path, **options)`, with the content of every file that it will read."""

    work: Callable[..., Record]
    path: Path
    options: Mapping[str, Any]
    contents: Mapping[Path, bytes]
    patience: float  # seconds, after which it is taken to hang
    version: str
    toolchains: Sequence[str]  # that its result may come from, or none if it will not be stored

    @property
    def key(self) -> str:
        """Equal keys mean that one task's result is the other's too."""
        files = {str(path): hashlib.sha256(one).hexdigest() for path, one in self.contents.items()}
        versions = self.version, self.toolchains
        facts = self.work.__name__, str(self.path), self.options, files, versions
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=repr).encode()).hexdigest()


def named_compilers(options: Mapping[str, Any]) -> list[str]:
    """What `--llc` names, which is one build or several."""
    named = options.get("llc") or []
    return [str(one) for one in ([named] if isinstance(named, str | Path) else named)]


def attempt(task: Task, cores: int = 1, children: Children | None = None) -> str:
    """The task's result as JSON. It gets a process of its own, which may crash or hang freely."""
    if task.version != installed_version():
        raise ToolError("the cluster's worker has another version of wavesched")
    if task.toolchains and toolchain_digest(named_compilers(task.options)) not in task.toolchains:
        raise ToolError("its worker has other compilers than those that the run began with")
    arguments = {"task": task, "cores": cores}
    return call_in_worker(f"{__name__}:perform", arguments, task.patience, children or Children())


def perform(task: Task, cores: int) -> Record:
    """The worker's side of `attempt`."""
    os.environ[CORES_VARIABLE] = str(cores)
    SHIPPED.update(task.contents)
    return task.work(task.path, **task.options)
