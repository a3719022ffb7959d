"""Runs a job on each file that has no stored result, and stores each result as it arrives."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from wavesched.cache import Store, installed_version
from wavesched.errors import InputError, InternalError, ToolError, WaveschedError, one_line
from wavesched.files import read_bytes
from wavesched.jobs.library.task import Progress, Task, named_compilers
from wavesched.jobs.library.workers import POLL_SECONDS, Workers, cluster_workers, local_workers
from wavesched.results.record import Record
from wavesched.toolchain.process import PATIENCE_SECONDS

Result = TypeVar("Result", bound=Record)
INTERNAL_ERROR = "internal error, please report it"


class Row(Record):
    """What became of one file."""

    file: str
    status: Literal["done", "reused", "failed", "interrupted"] = "interrupted"
    error: str | None = None
    cut_short: bool = False  # by the time limit, so its result was not stored


@dataclass(frozen=True)
class Job(Generic[Result]):
    """`work(path, **options)`. It is sent to other processes by name."""

    work: Callable[..., Result]
    result_type: type[Result]
    options: Mapping[str, Any]
    seconds: float | None  # the time limit that the options set for each file, if any
    also_reads: Sequence[Path] = ()


@dataclass(frozen=True)
class Runner:
    results: Path | None = None  # the directory in which results are kept for a later run
    cluster: str | None = None  # a Dask scheduler's address
    progress: Progress = lambda _: None
    cancelled: threading.Event = field(default_factory=threading.Event)
    # Reading a file and LLVM's own compile of it are never cut short by the time limit.
    overtime: float = 2 * PATIENCE_SECONDS

    def run(
        self,
        job: Job[Result],
        files: Sequence[Path],
        keep: Callable[[Path, Result], None] = lambda *_: None,
    ) -> tuple[list[Row], list[Result]]:
        """A row for each file, and the results of those that have one, in the order given.

        `keep` is called with each result as soon as it is known.
        """
        with self._workers() as workers:
            return self._run(job, files, keep, workers)

    def _workers(self) -> AbstractContextManager[Workers]:
        if self.cluster:
            return cluster_workers(self.cluster, self.progress, self.cancelled)
        return local_workers()

    def _run(
        self,
        job: Job[Result],
        files: Sequence[Path],
        keep: Callable[[Path, Result], None],
        workers: Workers,
    ) -> tuple[list[Row], list[Result]]:
        toolchains = workers.toolchains(named_compilers(job.options)) if self.results else []
        shared = {path: read_bytes(path) for path in job.also_reads}
        rows = {path: Row(file=str(path)) for path in files}
        results: dict[Path, Result] = {}

        def accept(path: Path, result: Result, status: Literal["done", "reused"]) -> None:
            keep(path, result)
            results[path], rows[path].status = result, status

        def fail(path: Path, error: Exception) -> None:
            rows[path].status, rows[path].error = "failed", cause_of(path, error)

        tasks = []
        for path in files:
            try:
                task = self._task(job, path, shared, toolchains)
                if stored := self._stored(task, job.result_type):
                    accept(path, stored, "reused")
                else:
                    tasks.append(task)
            except InputError as error:
                fail(path, error)
        try:
            for task, future in self._finishing(tasks, list(rows.values()), workers):
                try:
                    reply = future.result()
                    result = job.result_type.model_validate_json(reply)
                    is_whole = not getattr(result, "cut_short", False)
                    accept(task.path, result, "done")
                    rows[task.path].cut_short = not is_whole
                    if self.results and is_whole:
                        Store(self.results, has_limit=False).write(_entry(task), reply.encode())
                except Exception as error:  # Dask relays whatever went wrong on its workers
                    fail(task.path, error)
        except ToolError as error:
            for path in (path for path, row in rows.items() if row.status == "interrupted"):
                fail(path, error)
        return list(rows.values()), [results[path] for path in files if path in results]

    def _task(
        self, job: Job[Result], path: Path, shared: Mapping[Path, bytes], toolchains: list[str]
    ) -> Task:
        contents = {**shared, path: read_bytes(path)}
        with suppress(InputError):  # Triton states a kernel's launch in a file beside it
            contents[path.with_suffix(".json")] = read_bytes(path.with_suffix(".json"))
        patience = math.inf if job.seconds is None else job.seconds + self.overtime
        version = installed_version()
        return Task(job.work, path, job.options, contents, patience, version, toolchains)

    def _stored(self, task: Task, result_type: type[Result]) -> Result | None:
        stored = Store(self.results).read(_entry(task)) if self.results else None
        return result_type.model_validate_json(stored) if stored else None

    def _finishing(
        self, tasks: list[Task], rows: list[Row], workers: Workers
    ) -> Iterator[tuple[Task, Future[str]]]:
        # The largest go first, so that no core is left alone with one at the end.
        queue = sorted(tasks, key=lambda task: -len(task.contents[task.path]))
        running = dict(zip(workers.submit(queue), queue, strict=True))
        while running and not self.cancelled.is_set():
            failed = sum(row.status == "failed" for row in rows)
            ended = f"{len(rows) - len(running)} of {len(rows)} files finished"
            self.progress(ended + f", {failed} failed" * bool(failed))
            finished: set[Future[str]] = set()
            while not finished and not self.cancelled.is_set():
                finished, _ = wait(running, POLL_SECONDS, FIRST_COMPLETED)
                if not finished:
                    workers.check()
            yield from ((running.pop(future), future) for future in finished)


def _entry(task: Task) -> str:
    return f"{task.path.stem[:40]}-{task.key[:20]}.result"


def cause_of(path: Path, error: Exception) -> str:
    text = one_line(error).removeprefix(f"{path}: ")
    if isinstance(error, InternalError):
        return f"{INTERNAL_ERROR}: {text}"
    if isinstance(error, CancelledError):
        return "the cluster dropped it"
    return text if isinstance(error, WaveschedError) else f"{type(error).__name__}: {text}"
