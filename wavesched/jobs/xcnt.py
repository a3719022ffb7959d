"""Removes the `s_wait_xcnt` stalls that reused SGPR bases cause.

Plans come from a model, so each is checked, compiled to the end and judged by its assembly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import get_args

from wavesched.clock import Deadline
from wavesched.configs.machine import Machine
from wavesched.errors import InputError, ToolError, unknown
from wavesched.formats.asm.reader import read_assembly
from wavesched.formats.mir.reader import read_mir
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function
from wavesched.ir.loops import loops_of
from wavesched.model.timing.xcnt import predict_waits
from wavesched.results.xcnt import (
    AccessOutcome,
    Action,
    KernelOutcome,
    Method,
    XcntFigures,
    XcntReport,
)
from wavesched.toolchain.llc import Llc
from wavesched.toolchain.mir_repairs import restartable
from wavesched.toolchain.module import Module
from wavesched.transforms.xcnt.accesses import BaseAccess
from wavesched.transforms.xcnt.check import check_rewrite
from wavesched.transforms.xcnt.emit import Edits, apply_edits, edits_for
from wavesched.transforms.xcnt.greedy import greedy_plan
from wavesched.transforms.xcnt.plan import ADDRESS_VGPRS, Choice, Policy, XcntPlan
from wavesched.transforms.xcnt.registers import allocatable_pairs, stated_limit
from wavesched.transforms.xcnt.solver import best_plan
from wavesched.transforms.xcnt.timeline import AccessTimeline

# One pass after `virtregrewriter,0`, from where llc 22 crashes on a function that spills SGPRs.
_SGPRS_ALLOCATED = "stack-slot-coloring,0"
RESTART = f"-start-after={_SGPRS_ALLOCATED}"
_LOW_VGPRS = 256  # reaching those above takes an s_set_vgpr_msb
_ATTEMPTS = 3  # each with fewer VGPRs, if allocation needs more than the model expects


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
    window: int = 64,
    kill_distance: int = 16,
    mir: str | None = None,
) -> XcntRewrite | None:
    """The module with its SGPRs allocated and its bases freed; None if the CPU has no xcnt.

    `mir`, stopped after `machine-scheduler`, is continued in place of the module's IR. Plans are
    judged under `module.options`, so those should be the ones that the compile is finished with.
    """
    if not machine.family.xcnt_cycles:
        return None
    if method not in get_args(Method):
        raise InputError(unknown("xcnt method", method, get_args(Method)))
    if min(window, kill_distance) < 0:
        raise InputError("the xcnt window and kill distance cannot be negative")
    start = [] if mir is None else ["-start-after=machine-scheduler"]
    text = restartable(llc.compile(module, *start, f"-stop-after={_SGPRS_ALLOCATED}", mir=mir))
    job = _Job(module, llc, machine, text.split("\n"), window, kill_distance)
    baseline = job.finish(text)
    functions = [f for f in read_mir(text) if f.name in baseline and any(f.ops())]
    searches = [_Search(job, function, baseline[function.name]) for function in functions]
    waiting = sum(search.is_worthwhile for search in searches)
    kernels, changes = [], []
    for search in searches:
        outcome, edits = search.run(method, deadline.share(1 / max(1, waiting)))
        waiting -= search.is_worthwhile
        kernels.append(outcome)
        changes.append(edits)
    report = XcntReport(method=method, changed=any(changes), kernels=kernels)
    return XcntRewrite(apply_edits(job.lines, changes), RESTART, report)


def xcnt_figures(function: Function, machine: Machine) -> XcntFigures:
    """The waits and registers of one function of finished assembly."""
    counts = [sum(op.mnemonic == "s_wait_xcnt" for op in block.ops) for block in function.blocks]
    predicted = predict_waits(function, machine, wait_counts)
    return XcntFigures(
        waits=sum(counts),
        base_waits=sum(counts) - sum(wait.present and not wait.reuses_base for wait in predicted),
        weighted_waits=sum(
            loop.weight * counts[block] for loop in loops_of(function) for block in loop.blocks
        ),
        vgprs=function.facts.get("vgprs"),
        occupancy=function.facts.get("occupancy"),
        scratch_bytes=function.facts.get("scratch_bytes"),
    )


@dataclass(frozen=True)
class _Job:
    module: Module
    llc: Llc
    machine: Machine
    lines: list[str]
    window: int
    kill_distance: int

    def finish(self, mir: str, *options: str) -> dict[str, XcntFigures]:
        assembly = self.llc.compile(self.module, RESTART, *options, mir=mir)
        functions = read_assembly(assembly, self.machine.wave_size)
        return {f.name.strip('"'): xcnt_figures(f, self.machine) for f in functions}

    def spare_vgprs(self, figures: XcntFigures) -> int:
        """How many more VGPRs cost no occupancy: 0 if the kernel spills, or LLVM cannot say."""
        if not figures.occupancy or figures.vgprs is None or figures.scratch_bytes != 0:
            return 0
        limits = [
            self.machine.vector_budget(figures.occupancy),
            stated_limit(self.module.text, "vgpr"),
            _LOW_VGPRS if figures.vgprs <= _LOW_VGPRS else None,
        ]
        return max(0, min(filter(None, limits)) - figures.vgprs)


@dataclass
class _Candidate:
    figures: XcntFigures
    plan: XcntPlan = field(default_factory=XcntPlan)
    edits: Edits = field(default_factory=Edits)
    checked: int = 0

    @property
    def cost(self) -> tuple[int, ...]:
        return self.figures.weighted_waits, self.figures.base_waits, self.edits.added


class _Search:
    """Tries plans on one function."""

    def __init__(self, job: _Job, function: Function, before: XcntFigures) -> None:
        self.job, self.function, self.original = job, function, _Candidate(before)
        self.spare_vgprs = job.spare_vgprs(before)
        pairs = allocatable_pairs(function, job.lines, job.machine)
        limit = stated_limit(job.module.text, "sgpr")
        pairs = [pair for pair in pairs if limit is None or pair + 2 <= limit]
        self.timeline = AccessTimeline(function, job.machine, pairs, job.window)
        self.obstacle = ""  # what kept plans from being made, or from being used
        if not function.facts.get("isEntryFunction"):
            self.obstacle = "it is not in a kernel, and more registers would cost the callers"
        elif not before.base_waits:
            self.obstacle = "the kernel has no wait that is due to a base"
        self.is_worthwhile = not self.obstacle and bool(self.timeline.distances)

    def run(self, method: Method, deadline: Deadline) -> tuple[KernelOutcome, Edits]:
        best = greedy = self.original
        if self.is_worthwhile:
            greedy = self._attempt(self._policy("convert"), deadline, greedily=True)
            for policy in self._policies(method):
                if best is self.original or best.figures.waits > 1:
                    best = min(best, self._attempt(policy, deadline), key=lambda c: c.cost)
            if method == "greedy" or (method != "rename" and greedy.cost < best.cost):
                best = greedy
        outcome = KernelOutcome(
            name=self.function.name,
            before=self.original.figures,
            after=best.figures,
            greedy=greedy.figures,
            added_instructions=best.edits.added,
            greedy_added_instructions=greedy.edits.added,
            addresses_checked=best.checked,
            accesses=list(self._outcomes(best, method)),
        )
        return outcome, best.edits

    def _policy(self, *choices: Choice) -> Policy:
        at_limit = self.spare_vgprs < ADDRESS_VGPRS
        allowed = frozenset(choices) - ({"convert"} if at_limit else set())
        return Policy(allowed, self.spare_vgprs, self.job.kill_distance)

    def _policies(self, method: Method) -> Iterator[Policy]:
        if method != "greedy":
            policy = self._policy("rename", "convert") if method == "best" else self._policy(method)
            yield policy
            if self.original.figures.occupancy:
                yield replace(policy, holds_operands=True)

    def _attempt(self, policy: Policy, deadline: Deadline, greedily: bool = False) -> _Candidate:
        """A plan under `policy` that costs no occupancy or scratch, or else the original."""
        problem, before = self.timeline.problem, self.original.figures
        for _ in range(_ATTEMPTS):
            if deadline.passed:
                self.obstacle = "time ran out"
                break
            if greedily:
                plan = greedy_plan(problem, policy)
            else:
                plan = best_plan(problem, policy, deadline.share(0.5))
            candidate = self._judged(plan)
            if candidate and not _costs_resources(before, candidate.figures):
                return candidate
            if not plan.addresses and not plan.holds_operands:
                break
            policy = replace(policy, spare_vgprs=policy.spare_vgprs // 2 - ADDRESS_VGPRS)
            if policy.spare_vgprs < 0:
                policy = replace(policy, choices=policy.choices - {"convert"}, spare_vgprs=0)
        return self.original

    def _judged(self, plan: XcntPlan) -> _Candidate | None:
        edits = edits_for(plan, self.timeline)
        if not edits:
            return self.original
        mir = apply_edits(self.job.lines, [edits])
        rewritten = next(f for f in read_mir(mir) if f.name == self.function.name)
        checked = check_rewrite(self.function, rewritten)
        try:
            figures = self.job.finish(mir, "-verify-machineinstrs")[self.function.name]
        except ToolError as error:
            self.obstacle = f"a rewrite was dropped: {error}"
            return None
        return _Candidate(figures, plan, edits, checked)

    def _outcomes(self, best: _Candidate, method: Method) -> Iterator[AccessOutcome]:
        visits = self.timeline.problem.visits
        pending = {visit.access for visit in visits if visit.due["keep"] < visit.freed}
        for block in self.function.blocks:
            for op in filter(self.timeline.distances.__contains__, block.ops):
                access = self.timeline.accesses[op]
                action: Action
                if (pair := best.plan.pairs.get(access.base.key)) is not None:
                    how = "moved" if access.base.web else "copied"
                    action, detail = "renamed", f"{how} to s[{pair}:{pair + 1}]"
                elif op.line in best.plan.addresses:
                    action, detail = "converted", "its address is now in VGPRs"
                elif op.line in pending:
                    action, detail = "skipped", self._why_kept(access, best, method)
                else:
                    action, detail = "skipped", "it is translated before its base is overwritten"
                yield AccessOutcome(
                    instruction=op.text.partition(", implicit")[0],
                    block=block.name,
                    base=str(access.base.register),
                    action=action,
                    detail=detail,
                )

    def _why_kept(self, access: BaseAccess, best: _Candidate, method: Method) -> str:
        if best is self.original and self.obstacle:
            return self.obstacle
        reasons = []
        if method in ("best", "rename"):
            reasons.append("renaming it would save no wait with the SGPRs that are free")
        if method == "rename":
            pass
        elif isinstance(access.conversion, str):
            reasons.append(access.conversion)
        elif self.timeline.distances[access.op] > self.job.window:
            reasons.append("its base is redefined beyond the window")
        elif self.spare_vgprs < ADDRESS_VGPRS:
            reasons.append("the kernel is at its VGPR limit")
        elif method == "greedy":
            reasons.append("its address would cost occupancy")
        else:
            reasons.append("converting it would save no wait within the VGPR budget")
        return "; ".join(reasons)


def _costs_resources(before: XcntFigures, after: XcntFigures) -> bool:
    fewer_waves = (after.occupancy or 0) < (before.occupancy or 0)
    return fewer_waves or (after.scratch_bytes or 0) > (before.scratch_bytes or 0)
