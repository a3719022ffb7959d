"""`compare` on a library."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from wavesched.configs.machine import machine_files
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES
from wavesched.jobs.build_changes import changes_between
from wavesched.jobs.library.discovery import find_files
from wavesched.jobs.library.runner import Job, Row, Runner
from wavesched.jobs.solve import compare
from wavesched.jobs.target import Selection
from wavesched.llvm.builds import builds_at
from wavesched.results.builds import Comparison
from wavesched.results.schedule import SolveResult


class LibraryComparison(Comparison):
    """The regions of all files together. Each still names its file."""

    files: list[Row]


def compare_library(
    paths: Sequence[str | Path],
    runner: Runner | None = None,
    *,
    time_limit: float | None = None,
    effort: float = 1,
    rounds: int | None = None,
    llc: str | Path | Sequence[str | Path] = (),
    **selection: Unpack[Selection],
) -> LibraryComparison:
    """`compare` on files and directories. The time limit is for each file."""
    files = find_files(list(map(Path, paths)), (*IR_SUFFIXES, ".mir"), (".json",), (".txt",))
    options: dict[str, Any] = {
        "time_limit": time_limit,
        "effort": effort,
        "rounds": rounds,
        **selection,
    }
    runner = runner or Runner()
    if builds := builds_at(llc):
        options["llc"] = [build.path for build in builds]
        # What a wrapper runs, or the libraries that a build loads, may have been rebuilt unseen.
        runner = replace(runner, results=None)
    settings = machine_files(selection.get("cpu"), selection.get("machine_file"))
    job = Job(_compare_file, SolveResult, options, time_limit, settings)
    rows, results = runner.run(job, files)
    regions = [region for result in results for region in result.regions]
    names = [build.name for build in builds]
    cpus = {result.cpu for result in results}
    return LibraryComparison(
        cpu=cpus.pop() if len(cpus) == 1 else "",
        phase=selection.get("phase", "pre-ra"),
        occupancy_target=selection.get("occupancy"),
        regions=regions,
        builds=names,
        changes=changes_between(names, regions),
        warnings=[f"{one.file}: {warning}" for one in results for warning in one.warnings],
        cut_short=any(one.cut_short for one in results),
        skipped=[f"{one.file}: {step}" for one in results for step in one.skipped],
        files=rows,
    )


def _compare_file(path: Path, **options: Any) -> SolveResult:
    """Only the schedules that reports draw are kept, or a library's would not fit in memory."""
    result = compare(path, **options)
    for region in result.regions:
        for name, heuristic in region.heuristics.items():
            if name != region.baseline:
                heuristic.schedule = []
    return result
