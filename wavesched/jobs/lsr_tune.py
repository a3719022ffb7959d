"""`lsr tune`: each file is tried on its own, and the results are then weighed together."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Literal

from wavesched.clock import DEFAULT_SECONDS, Deadline, core_count
from wavesched.configs.machine import load_machine
from wavesched.errors import InputError, ToolError
from wavesched.files import check_writable, write_whole
from wavesched.ir.result import Record
from wavesched.jobs.lsr_inputs import load_source, machine_of, measure, rewritable_loops
from wavesched.llvm.lsr.extract import extract
from wavesched.llvm.lsr.rewrite import rewrite
from wavesched.llvm.module import IR_SUFFIXES, Module
from wavesched.lsr.data import NO_TIME, Choice, Loop, LoopFile
from wavesched.lsr.target import target_of
from wavesched.lsr.trials import Outcome, Trials, measured_trials, solved_trials
from wavesched.lsr.tuning import Tuning, summarise

Metric = Literal["cycles", "instructions"]


@dataclass(frozen=True)
class Settings:
    metric: Metric = "cycles"
    cpu: str | None = None
    llvm_options: tuple[str, ...] = ()
    seconds: float = DEFAULT_SECONDS  # for each file


class FileTrials(Record):
    """An IR file is one kernel. A JSON file has one for each function, or else for each loop."""

    file: str
    kernels: list[Trials]


def lsr_tune(
    paths: Sequence[Path | str],
    settings: Settings | None = None,
    *,
    output: Path | None = None,
    top: int = 10,
    deadline: Deadline | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Tuning:
    """Search every order of the seven keys. `output` gets the winner, as a config."""
    files, chosen = list(dict.fromkeys(map(Path, paths))), settings or Settings()
    if not files:
        raise InputError("no files to tune on")
    if output:
        check_writable(output)
    for file in files:  # a mistyped name should not cost a long run
        load_source(file, chosen.cpu, chosen.llvm_options)

    # Small files go first, and the time that they do not need passes on to the large ones.
    queue = sorted(files, key=lambda file: file.stat().st_size)
    whole = deadline or Deadline.after(chosen.seconds * len(files))
    ends = [whole.extended(-chosen.seconds * later) for later in reversed(range(len(queue)))]
    results = {}
    with ThreadPoolExecutor(core_count()) as pool:  # the work is in LLVM and CP-SAT
        for result in pool.map(try_file, queue, repeat(chosen), ends):
            results[result.file] = result.kernels
            progress(f"{len(results)} of {len(files)} files tried")
    any_ir = any(file.suffix.lower() in IR_SUFFIXES for file in files)
    trials = [kernel for file in files for kernel in results[str(file)]]
    tuning = summarise(trials, chosen.metric if any_ir else "measured", top)
    if output:
        write_whole(output, tuning.winner.as_text(output))
    return tuning


def try_file(path: Path, settings: Settings, deadline: Deadline | None = None) -> FileTrials:
    """What every order makes of one file. Whatever goes wrong in it is reported in its record."""
    deadline = deadline or Deadline.after(settings.seconds)
    try:
        source = load_source(path, settings.cpu, settings.llvm_options)
        if isinstance(source, Module):
            kernels = [_compiled_trials(source, settings.metric, deadline)]
        else:
            kernels = _given_trials(path, source)
    except (InputError, ToolError) as error:
        problem = NO_TIME if deadline.passed else str(error)
        kernels = [Trials(kernel=str(path), problem=problem, bad_input=problem != NO_TIME)]
    return FileTrials(file=str(path), kernels=kernels)


def _compiled_trials(module: Module, metric: Metric, deadline: Deadline) -> Trials:
    kernel = extract(module, deadline)
    if not (loops := rewritable_loops(kernel)):
        return Trials(kernel=str(module.path), problem="it has no loop that can be rewritten")

    @cache
    def outcome(variant: Module) -> Outcome:
        code = measure(variant, deadline)
        value = code.cycles if metric == "cycles" else code.loop_instructions
        return Outcome(value=max(1, value), occupancy=code.occupancy, vgprs=code.vgprs)

    def score(choices: tuple[Choice, ...]) -> Outcome | None:
        if deadline.passed:
            return None
        try:
            return outcome(rewrite(kernel, dict(zip(loops, choices, strict=True)), deadline).module)
        except ToolError:
            return None

    target, baseline = target_of(load_machine(module.target_id)), outcome(module)
    return solved_trials(str(module.path), [*loops.values()], target, baseline, score, deadline)


def _given_trials(path: Path, source: LoopFile) -> list[Trials]:
    machine = machine_of(source)
    kernels: dict[str, list[Loop]] = {}
    for loop in source.loops:
        kernels.setdefault(f"{path}:{loop.function or loop.name}", []).append(loop)
    target = target_of(machine) if machine else None
    trials = [measured_trials(name, loops, target) for name, loops in kernels.items()]
    return trials or [Trials(kernel=str(path), problem="it has no loops")]
