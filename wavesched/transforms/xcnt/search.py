"""Tries plans that remove the `s_wait_xcnt` stalls which reused SGPR bases cause.

Plans come from a model, so each is checked, compiled to the end and judged by its assembly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from wavesched.clock import Deadline
from wavesched.errors import ToolError
from wavesched.formats.mir.reader import read_mir
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Function, Resources
from wavesched.ir.opcodes import Kind
from wavesched.ir.profile import profile_of
from wavesched.model.timing.xcnt import predict_waits
from wavesched.results.xcnt import (
    AccessOutcome,
    Action,
    KernelOutcome,
    Method,
    XcntFigures,
)
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.restart import Restart
from wavesched.transforms.xcnt.accesses import BaseAccess
from wavesched.transforms.xcnt.check import check_rewrite
from wavesched.transforms.xcnt.emit import rewrite_for
from wavesched.transforms.xcnt.greedy import greedy_plan
from wavesched.transforms.xcnt.plan import ADDRESS_VGPRS, Choice, Policy, XcntPlan
from wavesched.transforms.xcnt.registers import allocatable_pairs, stated_limit
from wavesched.transforms.xcnt.solver import best_plan
from wavesched.transforms.xcnt.timeline import AccessTimeline

STEP = "xcnt rewrite"
WINDOW, KILL_DISTANCE = 64, 16  # in instructions
_LOW_VGPRS = 256  # reaching those above takes an s_set_vgpr_msb
_ATTEMPTS = 3  # each with fewer VGPRs, if allocation needs more than the model expects


@dataclass
class Trial:
    """A plan, and the finished code that it gave."""

    candidate: Candidate
    figures: XcntFigures
    plan: XcntPlan = field(default_factory=XcntPlan)
    added: int = 0  # instructions
    checked: int = 0  # addresses

    @property
    def cost(self) -> tuple[int, ...]:
        return self.figures.weighted_waits, self.figures.base_waits, self.added


@dataclass
class BaseSearch:
    """`start` is the MIR of `parent` once its SGPRs are allocated."""

    contest: Contest
    parent: Candidate
    start: Restart
    window: int = WINDOW
    kill_distance: int = KILL_DISTANCE

    def __post_init__(self) -> None:
        self.machine, self.lines = self.contest.machine, self.start.mir.split("\n")
        (self.function,) = read_mir(self.start.mir)
        self.original = self._trial(self.start)
        self.spare_vgprs = self._spare_vgprs(self.original.candidate.function.resources)
        pairs = allocatable_pairs(self.function, self.lines, self.machine)
        limit = stated_limit(self.start.module.text, "sgpr")
        pairs = [pair for pair in pairs if limit is None or pair + 2 <= limit]
        self.timeline = AccessTimeline(self.function, self.machine, pairs, self.window)
        self.obstacle = ""  # what kept plans from being made, or from being used
        if not self.original.figures.base_waits:
            self.obstacle = "the kernel has no wait that is due to a base"

    def run(
        self, method: Method, deadline: Deadline, *, gated: bool = False
    ) -> tuple[KernelOutcome, Candidate | None]:
        """What was done, and the rewritten kernel if that removes waits.

        With `gated`, that kernel has passed the gate.
        """
        best = greedy = self.original
        if not self.obstacle and self.timeline.distances:
            greedy = self._attempt(self._policy("convert"), deadline, greedily=True)
            for policy in self._policies(method):
                if best is self.original or best.figures.waits > 1:
                    best = min(best, self._attempt(policy, deadline), key=lambda one: one.cost)
            if method == "greedy" or (method != "rename" and greedy.cost < best.cost):
                best = greedy
        if gated and best is not self.original:
            for fault in self.contest.ruling(best.candidate).faults[:1]:
                best, self.obstacle = self.original, f"the rewrite was rejected: {fault}"
        outcome = KernelOutcome(
            name=self.function.name,
            before=self.original.figures,
            after=best.figures,
            greedy=greedy.figures,
            added_instructions=best.added,
            greedy_added_instructions=greedy.added,
            addresses_checked=best.checked,
            accesses=list(self._outcomes(best, method)),
        )
        return outcome, None if best is self.original else best.candidate

    def _spare_vgprs(self, resources: Resources) -> int:
        """How many more VGPRs cost no occupancy: 0 if the kernel spills or calls."""
        if resources.scratch_bytes or any(op.kind is Kind.CALL for op in self.function.ops()):
            return 0
        limits = [
            self.machine.vector_budget(resources.occupancy),
            stated_limit(self.start.module.text, "vgpr"),
            _LOW_VGPRS if resources.vgprs <= _LOW_VGPRS else None,
        ]
        return max(0, min(filter(None, limits)) - resources.vgprs)

    def _policy(self, *choices: Choice) -> Policy:
        at_limit = self.spare_vgprs < ADDRESS_VGPRS
        allowed = frozenset(choices) - ({"convert"} if at_limit else set())
        return Policy(allowed, self.spare_vgprs, self.kill_distance)

    def _policies(self, method: Method) -> Iterator[Policy]:
        if method != "greedy":
            policy = self._policy("rename", "convert") if method == "best" else self._policy(method)
            yield policy
            yield replace(policy, holds_operands=True)

    def _attempt(self, policy: Policy, deadline: Deadline, greedily: bool = False) -> Trial:
        """A plan under `policy` that costs no occupancy or scratch, or else the original."""
        problem, before = self.timeline.problem, self.original.candidate
        for _ in range(_ATTEMPTS):
            if deadline.passed:
                self.obstacle = "time ran out"
                break
            if greedily:
                plan = greedy_plan(problem, policy)
            else:
                plan = best_plan(problem, policy, deadline.share(0.5))
            if (trial := self._judged(plan)) and not trial.candidate.is_dearer_than(before):
                return trial
            if not plan.addresses and not plan.holds_operands:
                break
            policy = replace(policy, spare_vgprs=policy.spare_vgprs // 2 - ADDRESS_VGPRS)
            if policy.spare_vgprs < 0:
                policy = replace(policy, choices=policy.choices - {"convert"}, spare_vgprs=0)
        return self.original

    def _judged(self, plan: XcntPlan) -> Trial | None:
        if not (rewrite := rewrite_for(plan, self.timeline, self.lines)):
            return self.original
        checked = check_rewrite(self.function, read_mir(rewrite.mir)[0])
        try:
            trial = self._trial(self.start.edited(rewrite.mir))
        except ToolError as error:
            self.obstacle = f"a rewrite was dropped: {error}"
            return None
        return replace(trial, plan=plan, added=rewrite.added, checked=checked)

    def _trial(self, recipe: Restart) -> Trial:
        candidate = self.contest.build(STEP, "pre-ra", self.parent, recipe)
        return Trial(candidate, _figures(candidate.function, self.contest))

    def _outcomes(self, best: Trial, method: Method) -> Iterator[AccessOutcome]:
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

    def _why_kept(self, access: BaseAccess, best: Trial, method: Method) -> str:
        if best is self.original and self.obstacle:
            return self.obstacle
        reasons = []
        if method in ("best", "rename"):
            reasons.append("renaming it would save no wait with the SGPRs that are free")
        if method == "rename":
            pass
        elif isinstance(access.conversion, str):
            reasons.append(access.conversion)
        elif self.timeline.distances[access.op] > self.window:
            reasons.append("its base is redefined beyond the window")
        elif self.spare_vgprs < ADDRESS_VGPRS:
            reasons.append("the kernel is at its VGPR limit")
        elif method == "greedy":
            reasons.append("its address would cost occupancy")
        else:
            reasons.append("converting it would save no wait within the VGPR budget")
        return "; ".join(reasons)


def _figures(function: Function, contest: Contest) -> XcntFigures:
    counts = [sum(op.mnemonic == "s_wait_xcnt" for op in block.ops) for block in function.blocks]
    predicted = predict_waits(function, contest.machine, wait_counts)
    profile, resources = profile_of(function, contest.profile), function.resources
    return XcntFigures(
        waits=sum(counts),
        base_waits=sum(counts) - sum(wait.present and not wait.reuses_base for wait in predicted),
        weighted_waits=round(sum(n * profile.frequency(block) for block, n in enumerate(counts))),
        vgprs=resources.vgprs,
        occupancy=resources.occupancy,
        scratch_bytes=resources.scratch_bytes,
    )
