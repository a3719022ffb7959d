"""Our two reorderings: before register allocation, and on the allocated code."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from wavesched.clock import Deadline
from wavesched.errors import InternalError, ToolError
from wavesched.jobs.optimize.candidates import Candidate, Contest, Recipe
from wavesched.jobs.optimize.reorder import Caps, Part, Reordering
from wavesched.llvm.dag import DUMP_OPTIONS, Independence, independence_in
from wavesched.llvm.embedded import compile_embedded
from wavesched.llvm.mir import opcode_census, read_mir
from wavesched.llvm.restart import restartable
from wavesched.llvm.sameness import differences
from wavesched.llvm.writeback import Edits, edited, loop_entry_waits
from wavesched.model.values import occupancy_budget

SCHEDULED, ALLOCATED = "machine-scheduler", "si-memory-legalizer"
NO_LATER_SCHEDULER = "-enable-post-misched=0"
PRE_RA, POST_RA = "our order before allocation", "our order after allocation"
# Lanes kept free below the occupancy's limit, in turn, for what allocation adds to the peak.
MARGINS = (4, 10, 20, 36, 1024)
RESERVED_SGPRS = 8


@dataclass
class Route:
    """The reorderings of one IR: the user's own, or one with its loops rewritten."""

    contest: Contest
    root: Candidate
    _independence: Mapping[str, Independence] | None = field(default=None, init=False)

    @cached_property
    def scheduled(self) -> str:
        return self._mir(self.root, SCHEDULED)

    def independence(self) -> Mapping[str, Independence]:
        """What the embedded LLVM knows of aliasing holds only if it selects what llc selects."""
        if self._independence is None:
            options, seconds = (
                (f"-stop-after={SCHEDULED}", *DUMP_OPTIONS),
                self.contest.compile_seconds(),
            )
            dump = compile_embedded(self.root.recipe.module, *options, seconds=seconds)
            if opcode_census(dump.text) != opcode_census(self.scheduled):
                raise ToolError(
                    "not written back: llc and the embedded LLVM select different instructions"
                )
            self._independence = independence_in(dump.log)
        return self._independence

    def before_allocation(self, parent: Candidate, deadline: Deadline) -> list[Candidate]:
        """Search under ever tighter caps until allocation keeps the occupancy."""
        contest = self.contest
        mir = self.scheduled if parent is self.root else self._mir(parent, SCHEDULED)
        reordering = self._reordering(mir)
        tries: Counter[str] = Counter()
        found = []
        for attempt in range(len(MARGINS)):
            reordering.search(
                deadline.share(0.55), lambda part: self._caps(part, reordering, tries)
            )
            recipe = Recipe(
                parent.recipe.module,
                self._proved_same(mir, reordering.text()),
                f"-start-after={SCHEDULED}",
            )
            found.append(contest.enter(PRE_RA, parent, recipe.with_options(NO_LATER_SCHEDULER)))
            if (
                contest.machine.generation >= 11
            ):  # LLVM's later scheduler is what lines up VOPD pairs
                found.append(contest.enter(f"{PRE_RA}, then LLVM's after it", parent, recipe))
            spoilt = contest.spoilt_functions(found[-1 - (contest.machine.generation >= 11)])
            if not spoilt or deadline.passed:
                break
            tries.update(spoilt)
        return found

    def after_allocation(self, parent: Candidate, deadline: Deadline) -> list[Candidate]:
        contest, mir = self.contest, self._mir(parent, ALLOCATED)
        reordering = self._reordering(mir)
        reordering.search(deadline)
        text = reordering.text()
        lines, waits = text.split("\n"), Edits()
        for function in read_mir(text):
            waits |= loop_entry_waits(lines, function, contest.machine)
        variants = {POST_RA: text} | (
            {f"{POST_RA}, with a wait before loops": edited(lines, waits)} if waits else {}
        )
        restart = f"-start-after={ALLOCATED}"
        return [
            contest.enter(
                step, parent, Recipe(parent.recipe.module, self._proved_same(mir, variant), restart)
            )
            for step, variant in variants.items()
        ]

    def _mir(self, candidate: Candidate, after: str) -> str:
        llc, seconds = self.contest.llc, self.contest.compile_seconds()
        return restartable(candidate.recipe.run(llc, f"-stop-after={after}", seconds=seconds))

    def _reordering(self, mir: str) -> Reordering:
        contest = self.contest
        groups_in = contest.hints.groups_in if contest.pipelines != "ignore" else lambda *_: []
        reordering = Reordering(mir, contest.machine, self.independence(), groups_in)
        if contest.pipelines == "keep":
            reordering.want_slots(contest.baseline.filled_slots)
        return reordering

    def _proved_same(self, before: str, after: str) -> str:
        if found := differences(before, after, self.independence()):
            raise InternalError(f"the validator rejected a rewrite: {found[0]}")
        return after

    def _caps(self, part: Part, reordering: Reordering, tries: Mapping[str, int]) -> Caps:
        """The kernel-wide budget. No part need use less than it does under LLVM's own order."""
        contest, machine = self.contest, self.contest.machine
        known = part.function in contest.baseline.score.functions
        waves = contest.waves_wanted(part.function) if known else 1
        budget = occupancy_budget(machine, min(waves, machine.family.registers.max_waves))
        siblings = [other for other in reordering.parts if other.function == part.function]
        if "vector" in budget:  # AGPRs are placed above the highest VGPR, so their peaks add up
            budget["agpr"] = max(other.peaks["agpr"] for other in siblings)
            budget["vgpr"] = min(budget["vgpr"], budget.pop("vector") - budget["agpr"])
        margin = MARGINS[min(tries[part.function], len(MARGINS) - 1)]
        must_shrink = known and waves > contest.baseline.score.functions[part.function].occupancy
        caps = budget | {
            "vgpr": budget["vgpr"] - (tries[part.function] * 2 if must_shrink else margin)
        }
        caps["sgpr"] -= RESERVED_SGPRS + 4 * tries[part.function]
        return (
            caps
            if must_shrink
            else {pool: max(cap, part.peaks[pool]) for pool, cap in caps.items()}
        )
