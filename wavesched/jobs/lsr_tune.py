"""`lsr tune`: each file is tried on its own, and the results are then weighed together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine, machine_files
from wavesched.errors import ToolError
from wavesched.files import check_writable, write_whole
from wavesched.formats.llvm_ir.reader import IR_SUFFIXES, explain_failure
from wavesched.jobs.library.discovery import find_files
from wavesched.jobs.library.runner import Job, Row, Runner
from wavesched.jobs.lsr_inputs import load_source, machine_of, measure
from wavesched.lsr.data import NO_TIME, Choice, Loop, LoopFile
from wavesched.lsr.target import target_of
from wavesched.lsr.trials import TrialOutcome, Trials, measured_trials, solved_trials
from wavesched.lsr.tuning import Tuning, summarise
from wavesched.results.record import Record
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr.extract import extract
from wavesched.transforms.lsr.rewrite import rewrite
from wavesched.transforms.lsr.variants import rewritable_loops

Metric = Literal["clocks", "cycles", "instructions"]
COMPILES_PER_FILE = 64  # at the default effort


@dataclass(frozen=True)
class Settings:
    metric: Metric = "clocks"
    cpu: str | None = None
    llvm_options: tuple[str, ...] = ()
    seconds: float | None = None  # for each file
    effort: float = 1


class FileTrials(Record):
    """An IR file is one kernel. A JSON file has one for each function, or else for each loop."""

    file: str
    kernels: list[Trials]
    cut_short: bool = False


class LibraryTuning(Tuning):
    files: list[Row]


def lsr_tune(
    paths: Sequence[Path | str],
    settings: Settings | None = None,
    *,
    output: Path | None = None,
    top: int = 10,
    runner: Runner | None = None,
    deadline: Deadline | None = None,
) -> LibraryTuning:
    """Search every order of the seven keys. `output` gets the winner, as a config.

    One file with no `runner` is tried in this process, until `deadline`.
    """
    files = find_files([*map(Path, paths)], IR_SUFFIXES, [".json"])
    chosen = settings or Settings()
    if output:
        check_writable(output, files)
    if runner is None and len(files) == 1:
        rows = [Row(file=str(files[0]), status="done")]
        results = [try_file(files[0], chosen, deadline)]
    else:
        job = Job(
            try_file, FileTrials, {"settings": chosen}, chosen.seconds, machine_files(chosen.cpu)
        )
        rows, results = (runner or Runner()).run(job, files)
    tried = {result.file: result.kernels for result in results}
    trials = [kernel for row in rows for kernel in tried.get(row.file) or [_left_out(row)]]
    any_ir = any(file.suffix.lower() in IR_SUFFIXES for file in files)
    tuning = summarise(trials, chosen.metric if any_ir else "measured", top)
    tuning.cut_short = any(result.cut_short for result in results) or any(
        row.status == "interrupted" for row in rows
    )
    if output and all(row.status != "interrupted" for row in rows):
        write_whole(output, tuning.winner.as_text(output))
    return LibraryTuning(**dict(tuning), files=rows)


def _left_out(row: Row) -> Trials:
    return Trials(kernel=row.file, problem=row.error or row.status, bad_input=bool(row.error))


def try_file(path: Path, settings: Settings, deadline: Deadline | None = None) -> FileTrials:
    """What every order makes of one file."""
    deadline = deadline or Deadline.of(settings.seconds)
    source = load_source(path, settings.cpu, settings.llvm_options)
    if not isinstance(source, Module):
        return FileTrials(file=str(path), kernels=_given_trials(path, source))
    try:
        trials = _compiled_trials(source, settings, deadline)
    except ToolError as error:
        if not deadline.passed:
            raise explain_failure(source, error) from None
        trials = Trials(kernel=str(path), problem=NO_TIME)
    trials.warnings += source.notes
    return FileTrials(file=str(path), kernels=[trials], cut_short=deadline.cut_short)


def _compiled_trials(module: Module, settings: Settings, deadline: Deadline) -> Trials:
    kernel = extract(module, deadline)
    if not (loops := rewritable_loops(kernel)):
        return Trials(kernel=str(module.path), problem="it has no loop that can be rewritten")

    @cache
    def outcome(variant: Module) -> TrialOutcome:
        code = measure(variant, module, deadline)
        values = {
            "clocks": code.clocks,
            "cycles": code.cycles,
            "instructions": code.loop_instructions,
        }
        value = max(1, values[settings.metric])
        return TrialOutcome(
            value=value,
            counts_waves=settings.metric == "clocks",
            occupancy=code.occupancy,
            vgprs=code.vgprs,
        )

    def score(choices: tuple[Choice, ...]) -> TrialOutcome | None:
        if outcome.cache_info().currsize > COMPILES_PER_FILE * settings.effort or deadline.passed:
            return None
        try:
            return outcome(rewrite(kernel, dict(zip(loops, choices, strict=True)), deadline).module)
        except ToolError:
            return None

    target, baseline = target_of(load_machine(module.target_id)), outcome(module)
    name, searchable = str(module.path), list(loops.values())
    return solved_trials(name, searchable, target, baseline, score, deadline, settings.effort)


def _given_trials(path: Path, source: LoopFile) -> list[Trials]:
    machine = machine_of(source)
    kernels: dict[str, list[Loop]] = {}
    for loop in source.loops:
        kernels.setdefault(f"{path}:{loop.function or loop.name}", []).append(loop)
    target = target_of(machine) if machine else None
    trials = [measured_trials(name, loops, target) for name, loops in kernels.items()]
    return trials or [Trials(kernel=str(path), problem="it has no loops")]
