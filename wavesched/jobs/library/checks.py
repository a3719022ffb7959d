"""`hazards`, `analyze` and `pipeline` on many files, where a bad one hides no other's result."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, Unpack

from wavesched.configs.machine import load_machine, machine_files
from wavesched.errors import InputError, WaveschedError
from wavesched.files import read_bytes
from wavesched.formats.bundles import holds_gpu_code
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES
from wavesched.formats.load import ASSEMBLY_SUFFIXES, OBJECT_SUFFIXES
from wavesched.formats.trace import holds_traces
from wavesched.jobs.library.discovery import find_files
from wavesched.jobs.library.runner import Job, Result, Row, Runner, cause_of
from wavesched.jobs.target import Selection
from wavesched.results.analyze import AnalyzeResult
from wavesched.results.hazards import HazardResult
from wavesched.results.pipeline import PipelineResult
from wavesched.results.record import Record

_FINISHED = (*ASSEMBLY_SUFFIXES, *OBJECT_SUFFIXES)
_ANALYZED = (*_FINISHED, *IR_SUFFIXES)


class LibraryResults(Record, Generic[Result]):
    files: list[Row]
    results: list[Result]  # of the files that have one, each as for that file alone


def hazards_library(
    paths: Sequence[str | Path], cpu: str | None = None, *, machine_file: Path | None = None
) -> LibraryResults[HazardResult]:
    """`hazards` on files and directories."""
    from wavesched.jobs.hazards import hazards

    _check_target(cpu, machine_file)
    files = _gpu_files(paths, (*_FINISHED, ".mir"))
    rows, results = _each(files, partial(hazards, cpu=cpu, machine_file=machine_file))
    return LibraryResults[HazardResult](files=rows, results=results)


def analyze_library(paths: Sequence[str | Path], **options: Any) -> LibraryResults[AnalyzeResult]:
    """`analyze`, with the same options, on each file by itself."""
    from wavesched.jobs.analyze import analyze

    _check_target(options.get("cpu"), options.get("machine_file"))
    rows, results = _each(_gpu_files(paths, _ANALYZED), partial(analyze, **options))
    return LibraryResults[AnalyzeResult](files=rows, results=results)


def is_folder_of_kernels(path: Path) -> bool:
    """For `analyze`, to which a profiler's folder is one input."""
    try:
        return path.is_dir() and not holds_traces(path) and bool(find_files([path], _ANALYZED))
    except (InputError, OSError):
        return False  # `analyze` says what is wrong with it


def pipeline_library(
    paths: Sequence[str | Path],
    runner: Runner | None = None,
    *,
    time_limit: float | None = None,
    effort: float = 1,
    suggest: bool = False,
    **selection: Unpack[Selection],
) -> LibraryResults[PipelineResult]:
    """`pipeline` on files and directories. The time limit is for each file."""
    from wavesched.jobs.pipeline import pipeline

    kinds = (*IR_SUFFIXES, ".mir"), ASSEMBLY_SUFFIXES, (".json",), (".txt",)
    files = find_files(list(map(Path, paths)), *kinds)
    options = {"time_limit": time_limit, "effort": effort, "suggest": suggest, **selection}
    settings = machine_files(selection.get("cpu"), selection.get("machine_file"))
    job = Job(pipeline, PipelineResult, options, time_limit, settings)
    rows, results = (runner or Runner()).run(job, files)
    return LibraryResults[PipelineResult](files=rows, results=results)


def _check_target(cpu: str | None, machine_file: Path | None) -> None:
    """A mistyped option is said once, and not for every file."""
    if cpu:
        load_machine(cpu, machine_file)


def _gpu_files(paths: Sequence[str | Path], suffixes: Sequence[str]) -> list[Path]:
    """A build's folder also holds objects for the host, which are passed over."""
    named = list(map(Path, paths))

    def is_for_host(file: Path) -> bool:
        try:
            return file.suffix.lower() == ".o" and not holds_gpu_code(read_bytes(file))
        except InputError:
            return False  # its row will say what is wrong with it

    files = [file for file in find_files(named, suffixes) if file in named or not is_for_host(file)]
    if not files:
        raise InputError(f"{named[0]}: holds no code for an AMD GPU")
    return files


def _each(files: Sequence[Path], work: Callable[[Path], Result]) -> tuple[list[Row], list[Result]]:
    """In this process, since starting another for each file would take longer than the work."""
    rows, results = [], []
    for file in files:
        try:
            results.append(work(file))
            rows.append(Row(file=str(file), status="done"))
        except WaveschedError as error:
            rows.append(Row(file=str(file), status="failed", error=cause_of(file, error)))
    return rows, results
