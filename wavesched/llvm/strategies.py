"""The pipelines that a module asks for. Those of `iglp_opt` 1 and 2 are read from LLVM's log."""

from wavesched.errors import ToolError
from wavesched.formats.llvm_ir.reader import explain_failure
from wavesched.formats.logs.igrouplp import LOG_OPTION, Application, read_applications
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Function
from wavesched.ir.region import Phase
from wavesched.llvm.stand_ins import one_gemm_strategy_each, prepared
from wavesched.model.groups.hints import Hints
from wavesched.model.groups.pipelines import PLAIN_STRATEGIES
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.hint_calls import hint_calls
from wavesched.toolchain.module import Module

SCHEDULER: dict[Phase, str] = {"pre-ra": "machine-scheduler", "post-ra": "postmisched"}


def hints_of(module: Module) -> Hints:
    """Compiles the module, as far as the scheduler, only if it asks for a pipeline."""
    if all(call.name == "sched_barrier" for call in hint_calls(module.text)):
        return Hints()
    module, _ = prepared(module)
    try:
        logged = [one for part in one_gemm_strategy_each(module) for one in applications_in(part)]
        return Hints.of(functions_before(module, "pre-ra"), logged)
    except ToolError as error:
        raise explain_failure(module, error) from None


def functions_before(module: Module, phase: Phase) -> list[Function]:
    """The MIR that the scheduler of this phase is given."""
    return read_mir(compile_embedded(module, f"-stop-before={SCHEDULER[phase]}").text)


def applications_in(module: Module) -> list[Application]:
    """What LLVM's group solver logs, if the module has a strategy that only the log explains."""
    asked = {call.number for call in hint_calls(module.text) if call.name == "iglp_opt"}
    if asked <= PLAIN_STRATEGIES.keys():
        return []
    scheduler = SCHEDULER["pre-ra"]
    options = LOG_OPTION, f"-print-before={scheduler}", f"-stop-after={scheduler}"
    return list(read_applications(compile_embedded(module, *options).log))
