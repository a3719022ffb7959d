"""What the commands that take many files share."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wavesched import cache
from wavesched.cli.options import option
from wavesched.clock import Deadline
from wavesched.terminal import complain

if TYPE_CHECKING:
    from wavesched.jobs.library.runner import Row, Runner

Cluster = Annotated[
    str | None, option("ADDRESS", "Share the files among the workers of this Dask scheduler.")
]
Results = Annotated[
    Path | None,
    option("DIR", "Keep each file's result here, for the next run. The default is your cache."),
]


@dataclass(frozen=True)
class Library:
    paths: Sequence[Path]
    cluster: str | None = None
    results: Path | None = None

    @property
    def is_one_file(self) -> bool:
        """If so, it is worked on in this process, and nothing is stored."""
        with suppress(OSError):  # the job will say what is wrong with the name
            if self.paths[0].is_dir():
                return False
        return len(self.paths) == 1 and not (self.cluster or self.results)

    def runner(self, deadline: Deadline, progress: Callable[[str], None]) -> "Runner":
        from wavesched.files import make_directory
        from wavesched.jobs.library.runner import Runner

        if self.cluster:  # Dask logs a lost scheduler with tracebacks; the rows say it in a line
            logging.disable(logging.ERROR)
        if self.results:
            make_directory(self.results)
        results = self.results or cache.directory("results")
        return Runner(results, self.cluster, progress, deadline.cancelled)


def exit_if_incomplete(rows: Sequence["Row"]) -> None:
    for row in rows:
        if row.error:
            complain(f"{row.file}: {row.error}")
    statuses = {row.status for row in rows}
    if "interrupted" in statuses:
        raise typer.Exit(130)
    if "failed" in statuses:
        from wavesched.jobs.library.runner import INTERNAL_ERROR

        is_ours = any((row.error or "").startswith(INTERNAL_ERROR) for row in rows)
        raise typer.Exit(3 if is_ours else 2)
