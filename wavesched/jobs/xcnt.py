"""The xcnt rewrite on its own, for those who finish the compile themselves."""

from dataclasses import dataclass
from typing import get_args

from wavesched.checks.gate import Gate
from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.errors import InputError, ToolError, unknown
from wavesched.formats.mir.documents import documents_of
from wavesched.model.groups.hints import Hints
from wavesched.results.xcnt import Method, XcntReport
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.module import Module
from wavesched.transforms.contest import Contest, Context
from wavesched.transforms.restart import Point, Restart, Restarter
from wavesched.transforms.xcnt.search import KILL_DISTANCE, WINDOW, BaseSearch

RESTART = f"-start-after={Point.SGPRS_ALLOCATED}"


@dataclass(frozen=True)
class XcntRewrite:
    mir: str
    restart: str  # the llc option that continues from `mir`
    report: XcntReport


def rewrite_xcnt(
    module: Module,
    llc: Llc,
    machine: Machine,
    deadline: Deadline,
    method: Method = "best",
    window: int = WINDOW,
    kill_distance: int = KILL_DISTANCE,
    mir: str | None = None,
) -> XcntRewrite | None:
    """The module with its SGPRs allocated and its bases freed; None if the CPU has no xcnt.

    `mir`, stopped after `machine-scheduler`, is continued in place of the module's IR. Plans are
    judged under `module.options`, so those should be the ones that the compile is finished with.
    Raises a `ToolError` if the MIR cannot be finished to code that passes the gate.
    """
    if not machine.family.xcnt_cycles:
        return None
    if method not in get_args(Method):
        raise InputError(unknown("xcnt method", method, get_args(Method)))
    if min(window, kill_distance) < 0:
        raise InputError("the xcnt window and kill distance cannot be negative")
    start = [] if mir is None else [f"-start-after={Point.SCHEDULED}"]
    baseline = llc.compile(module, *start, mir=mir)
    stopped = llc.compile(module, *start, f"-stop-after={Point.SGPRS_ALLOCATED}", mir=mir)
    restarter = Restarter(llc, module)
    context = Context(restarter, Deadline.of(None))
    gate = Gate(baseline, machine, find_assembler(llc).assemble)

    if restarter.masks_for(stopped):
        raise ToolError("llc cannot finish a module with calls from MIR; use `optimize`")

    kernels, rewritten, passed = [], {}, {}
    for kernel in gate.program.kernels:
        restart = restarter.accept(module, kernel.name, Point.SGPRS_ALLOCATED, stopped)
        contest = Contest(kernel.name, module, gate, Hints(), context)
        search = BaseSearch(contest, contest.baseline, restart, window, kill_distance)
        outcome, made = search.run(method, deadline, gated=True)
        kernels.append(outcome)
        if made and isinstance(made.recipe, Restart):
            rewritten[kernel.name] = documents_of(made.recipe.mir)[-1].text
            passed[kernel.name] = made.function

    text = "".join(
        rewritten.get(one.name, one.text) for one in documents_of(llc.restartable(stopped))
    )
    finished = llc.compile(module, RESTART, mir=text)
    if faults := gate.module_faults(finished, passed):
        raise ToolError(f"this module cannot be finished from MIR: {faults[0]}")
    report = XcntReport(method=method, changed=bool(rewritten), kernels=kernels)
    return XcntRewrite(text, RESTART, report)
