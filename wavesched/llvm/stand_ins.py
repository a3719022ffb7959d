"""What the embedded LLVM is given in place of a module that it would choke on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from wavesched.formats.llvm_ir.split import split_module
from wavesched.model.groups.pipelines import Pipeline
from wavesched.toolchain.debug_info import without_debug_info
from wavesched.toolchain.hint_calls import HintCall, hint_calls, screened
from wavesched.toolchain.module import Module

# LLVM's group solver takes about ten seconds for this much of `_solver_work`.
MOST_SOLVER_WORK = 1e8
COMPILED_APART = (
    "the iglp_opt(1) regions were compiled one at a time: LLVM keeps counting LDS writes from "
    "one to the next, so your build may give the later ones other pipelines"
)


def prepared(module: Module) -> tuple[Module, list[str]]:
    """The module without undefined mask bits and debug information, and warnings on the bits."""
    module, warnings = screened(module)
    return without_debug_info(module), warnings


def one_gemm_strategy_each(module: Module) -> list[Module]:
    """Modules with at most one iglp_opt(1) each, since LLVM's assertions reject a second.

    The first has all the functions. Any others have one function and one of its calls each.
    """
    calls = _gemm_strategies(module)
    if len(calls) < 2:
        return [module]
    parts, split = [_without(module, calls)], split_module(module)
    for function in dict.fromkeys(call.function for call in calls):
        own = _gemm_strategies(part := split[function])
        kept = (call for call in own if call.function == function)
        parts += [_without(part, (other for other in own if other != call)) for call in kept]
    return parts


def is_too_slow_for_llvm(pipelines: Sequence[Pipeline], effort: float) -> bool:
    """Judged from their size and not by a clock, so that the answer is the same on every run."""
    return sum(map(_solver_work, pipelines)) > MOST_SOLVER_WORK * max(1, effort)


def without_pipelines(module: Module, functions: Collection[str]) -> Module:
    calls = hint_calls(module.text) if functions else ()
    return _without(
        module, (c for c in calls if c.function in functions and c.name != "sched_barrier")
    )


def _solver_work(pipeline: Pipeline) -> int:
    """It tries each candidate in each group, and each try adds edges to all members so far."""
    return sum(len(group.candidates) for group in pipeline.groups) * len(pipeline.group_of_slot)


def _gemm_strategies(module: Module) -> list[HintCall]:
    return [call for call in hint_calls(module.text) if (call.name, call.number) == ("iglp_opt", 1)]


def _without(module: Module, calls: Iterable[HintCall]) -> Module:
    lines = module.text.split("\n")
    for call in calls:
        lines[call.line] = ""
    return replace(module, text="\n".join(lines))
