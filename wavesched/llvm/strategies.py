"""The pipelines that `iglp_opt` builds, read from LLVM's log."""

import re

from wavesched.errors import ToolError
from wavesched.formats.llvm_ir.reader import explain_failure
from wavesched.formats.logs.igrouplp import LOG_OPTION, Application, read_applications
from wavesched.ir.region import Phase
from wavesched.model.groups.hints import Hints
from wavesched.model.groups.pipelines import PLAIN_STRATEGIES
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.hint_calls import hint_calls, one_gemm_strategy_each, screened
from wavesched.toolchain.module import Module

SCHEDULER: dict[Phase, str] = {"pre-ra": "machine-scheduler", "post-ra": "postmisched"}


def hints_of(module: Module, phase: Phase = "pre-ra") -> Hints:
    """Compiles the module only if it uses a strategy that has to be read from LLVM's log."""
    module, _ = screened(module)
    asked = {call.number for call in hint_calls(module.text) if call.name == "iglp_opt"}
    if asked <= PLAIN_STRATEGIES.keys():
        return Hints()
    if len(copies := one_gemm_strategy_each(module)) > 1:
        return Hints([one for copy in copies for one in hints_of(copy, phase).applications])
    scheduler = SCHEDULER[phase]
    options = LOG_OPTION, f"-print-before={scheduler}", f"-stop-after={scheduler}"
    try:
        log = compile_embedded(module, *options).log
    except ToolError as error:
        raise explain_failure(module, error) from None
    is_virtual = phase == "pre-ra"
    return Hints([one for one in read_applications(log) if _has_virtual(one) == is_virtual])


def _has_virtual(application: Application) -> bool:
    return any(re.search(r"%\d+[:.]", text.partition(" :: ")[0]) for text in application.texts)
