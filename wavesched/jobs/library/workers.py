"""Where tasks run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from wavesched.children import Children
from wavesched.clock import core_count
from wavesched.errors import ToolError
from wavesched.jobs.library.task import Task, attempt

Submit = Callable[[Task], Future[str]]
CONNECT_SECONDS = 15


@contextmanager
def local_workers(task_count: int) -> Iterator[Submit]:
    """One task to a core, or if there are few tasks, an equal share of the cores for each."""
    workers, children = min(core_count(), task_count), Children()
    pool = ThreadPoolExecutor(workers)
    try:
        yield lambda task: pool.submit(attempt, task, core_count() // workers, children)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        children.stop()
        pool.shutdown()


@contextmanager
def cluster_workers(address: str) -> Iterator[Submit]:
    """One task to a Dask thread. Dask itself sends a lost worker's tasks to the others."""
    try:
        from distributed import Client
    except ImportError:
        raise ToolError("--cluster needs Dask: pip install 'wavesched[cluster]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ToolError(f"--cluster {address}: {error}") from None
    with client:
        pool = client.get_executor(pure=False)
        try:
            yield lambda task: pool.submit(attempt, task)
        finally:
            pool.shutdown(wait=False)
