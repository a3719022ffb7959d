"""`lsr rank` and `lsr extract`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from wavesched.clock import Deadline
from wavesched.errors import InputError, ToolError, unknown
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.formats.load import FileKind, expect
from wavesched.jobs.lsr_inputs import kernel_of, load_source, machine_of, measure
from wavesched.lsr.data import LLVM, NO_TIME, UNTOUCHED, LoopFile, Skipped
from wavesched.lsr.orders import Order, default_order, load_order
from wavesched.lsr.ranking import RankedLoop, Ranking, Solution, rank_loop
from wavesched.lsr.target import target_of
from wavesched.names import symbol_for
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr.extract import LsrKernel
from wavesched.transforms.lsr.rewrite import rewrite


def lsr_extract(
    path: Path | str,
    *,
    cpu: str | None = None,
    llvm_options: Sequence[str] = (),
    time_limit: float | Deadline | None = None,
) -> LoopFile:
    """The loops of an IR file, as data that `lsr_rank` reads back."""
    expect(path := Path(path), "loops are extracted from LLVM IR (.ll, .bc)", FileKind.IR)
    module = load_module(path, cpu, llvm_options)
    return _loops_of(module, kernel_of(module, Deadline.of(time_limit)))


def lsr_rank(
    path: Path | str,
    *,
    order: Order | Path | str | None = None,
    top: int = 3,
    compile: bool = False,
    function: str | None = None,
    cpu: str | None = None,
    llvm_options: Sequence[str] = (),
    time_limit: float | Deadline | None = None,
    effort: float = 1,
    progress: Callable[[str], None] = lambda _: None,
) -> Ranking:
    """Rank each loop's formulae and solutions. `compile` backs the ranking with real code."""
    deadline, path = Deadline.of(time_limit), Path(path)
    order = load_order(order) if isinstance(order, str | Path) else order
    source, kernel = load_source(path, cpu, llvm_options), None
    warnings = list(source.notes) if isinstance(source, Module) else []
    if isinstance(source, Module):
        kernel = kernel_of(source, deadline)
        source = _loops_of(source, kernel)
    elif compile:
        raise InputError(f"{path}: --compile needs LLVM IR, and this file holds only loop data")
    if function is not None:
        source = _only(function, source, path)

    machine = machine_of(source)
    order = order or default_order(machine)
    target = target_of(machine) if machine else None
    rankable = [loop for loop in source.loops if loop.uses or loop.candidates]
    empty = [
        Skipped(name=loop.name, function=loop.function, reason="it has no uses and no candidates")
        for loop in source.loops
        if not (loop.uses or loop.candidates)
    ]
    ranked = []
    for done, loop in enumerate(rankable):
        progress(f"ranking {loop.name}")
        share = deadline.share(1 / (len(rankable) - done))
        ranked.append(rank_loop(loop, target, order, top, share, effort))
    if compile and kernel:
        _compile_all(kernel, ranked, deadline, progress)
    skipped = [*source.skipped, *empty]
    return Ranking(
        file=str(path),
        cpu=source.cpu,
        order=order,
        loops=ranked,
        skipped=skipped,
        warnings=warnings,
        cut_short=deadline.cut_short,
    )


def _loops_of(module: Module, kernel: LsrKernel | None) -> LoopFile:
    if kernel:
        return kernel.as_file()
    unread = Skipped(name="every loop", reason=NO_TIME)
    return LoopFile(cpu=module.target_id, loops=(), skipped=(unread,))


def _only(function: str, loops: LoopFile, path: Path) -> LoopFile:
    owners = [loop.function for loop in loops.loops] + [loop.function for loop in loops.skipped]
    function = symbol_for(function, filter(None, owners))
    if function not in owners and (names := sorted(set(filter(None, owners)))):
        raise InputError(f"{path}: {unknown('function with loops', function, names)}")
    return LoopFile(
        cpu=loops.cpu,
        loops=tuple(loop for loop in loops.loops if loop.function == function),
        skipped=tuple(loop for loop in loops.skipped if loop.function in (function, None)),
    )


def _compile_all(
    kernel: LsrKernel, loops: list[RankedLoop], deadline: Deadline, progress: Callable[[str], None]
) -> None:
    """Every loop's first solution comes before any loop's second, in case time runs out."""
    turns = [(n, loop, s) for loop in loops for n, s in enumerate(loop.solutions)]
    for _, loop, solution in sorted(turns, key=lambda turn: (turn[2].name != LLVM, turn[0])):
        progress(f"compiling {loop.name}: {solution.name}")
        try:
            _compile(kernel, f"%{loop.name}", solution, deadline)
        except ToolError as error:
            solution.not_applied = NO_TIME if deadline.passed else str(error)


def _compile(kernel: LsrKernel, header: str, solution: Solution, deadline: Deadline) -> None:
    """Only this loop changes: the others keep LLVM's choice."""
    if deadline.passed:
        raise ToolError(NO_TIME)
    plan = {header: None if solution.name == UNTOUCHED else solution.choice}
    module, refused = rewrite(kernel, {} if solution.name == LLVM else plan, deadline)
    if refused:
        solution.not_applied = f"keeps LLVM's choice: {refused[header]}"
    else:
        solution.compiled = measure(module, kernel.module, deadline, header)


def lsr_schema() -> dict[str, Any]:
    """The JSON Schema of a file of loops."""
    return LoopFile.model_json_schema()
