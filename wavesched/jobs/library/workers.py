"""Where tasks run: on this machine's cores, or on a Dask cluster."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from wavesched.children import Children
from wavesched.clock import core_count
from wavesched.errors import ToolError
from wavesched.jobs.library.task import Progress, Task, attempt
from wavesched.toolchain.versions import toolchain_digest

CONNECT_SECONDS = 15
WORKERLESS_SECONDS = 20  # how long a cluster may be without workers, which may be starting
POLL_SECONDS = 0.2  # how soon Ctrl-C is noticed


class Workers(Protocol):
    def toolchains(self, named: Sequence[str]) -> list[str]:
        """The distinct values of `toolchain_digest` among the workers."""

    def submit(self, tasks: Sequence[Task]) -> list[Future[str]]: ...

    def check(self) -> None:
        """Raises `ToolError` if nobody is left to do the tasks."""


class _Cores:
    """One task to a core, or if there are few tasks, an equal share of the cores for each."""

    def __init__(self, pool: ThreadPoolExecutor, children: Children) -> None:
        self._pool, self._children = pool, children

    def toolchains(self, named: Sequence[str]) -> list[str]:
        return [toolchain_digest(named)]

    def submit(self, tasks: Sequence[Task]) -> list[Future[str]]:
        share = max(1, core_count() // max(1, len(tasks)))
        return [self._pool.submit(attempt, task, share, self._children) for task in tasks]

    def check(self) -> None:
        """This machine's cores cannot leave."""


class _Cluster:
    """One task to a Dask thread. Dask itself sends a lost worker's tasks to the others."""

    def __init__(
        self, client: Any, address: str, progress: Progress, cancelled: threading.Event
    ) -> None:
        self._client, self._address = client, address
        self._progress, self._cancelled = progress, cancelled
        self.pool = client.get_executor(pure=False)

    def toolchains(self, named: Sequence[str]) -> list[str]:
        self.check()
        try:
            return sorted(set(self._client.run(toolchain_digest, named).values()))
        except Exception as error:  # Dask relays whatever went wrong on its workers
            raise ToolError(
                f"--cluster {self._address}: a worker cannot run this version of wavesched: {error}"
            ) from None

    def submit(self, tasks: Sequence[Task]) -> list[Future[str]]:
        return [self.pool.submit(attempt, task) for task in tasks]

    def check(self) -> None:
        give_up = time.monotonic() + WORKERLESS_SECONDS
        while self._is_empty() and not self._cancelled.wait(POLL_SECONDS):
            self._progress("the cluster has no workers; waiting for one")
            if time.monotonic() > give_up:
                raise ToolError(
                    f"the cluster has no workers; start one with: dask worker {self._address}"
                )

    def _is_empty(self) -> bool:
        with suppress(Exception):  # if the scheduler itself is lost, Dask cancels the tasks
            return not self._client.nthreads()
        return False


@contextmanager
def local_workers() -> Iterator[Workers]:
    pool, children = ThreadPoolExecutor(core_count()), Children()
    try:
        yield _Cores(pool, children)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        children.stop()
        pool.shutdown()


@contextmanager
def cluster_workers(
    address: str, progress: Progress, cancelled: threading.Event
) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise ToolError("--cluster needs Dask: pip install 'wavesched[cluster]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ToolError(f"--cluster {address}: {error}") from None
    with client:
        cluster = _Cluster(client, address, progress, cancelled)
        try:
            yield cluster
        finally:
            cluster.pool.shutdown(wait=False)
