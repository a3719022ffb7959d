"""Our two reorderings: before register allocation, and on the allocated code."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from wavesched.clock import Deadline
from wavesched.errors import InternalError, ToolError
from wavesched.jobs.optimize.candidates import Candidate, Contest, Recipe
from wavesched.jobs.optimize.reorder import Caps, Part, Reordering
from wavesched.llvm.dag import DUMP_OPTIONS, Independence, independence_in
from wavesched.llvm.mir import opcode_census, read_mir
from wavesched.llvm.sameness import differences
from wavesched.llvm.writeback import Edits, edited, loop_entry_waits
from wavesched.model.values import occupancy_budget

SCHEDULED, ALLOCATED = "machine-scheduler", "si-memory-legalizer"
NO_LATER_SCHEDULER = "-enable-post-misched=0"
PRE_RA, POST_RA = "our order before allocation", "our order after allocation"
ENTRY_WAIT = "a wait before loops"
# The percentage of the VGPR budget kept free, in turn, for what allocation adds to the peak.
MARGINS = (2, 5, 9, 14, 22)
DISAPPOINTMENT = 1.15  # finished cycles over predicted ones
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
            dump = self.contest.llc.dump(self.root.recipe.module, *options, seconds=seconds)
            if opcode_census(dump.text) != opcode_census(self.scheduled):
                raise ToolError(
                    "not written back: llc and the embedded LLVM select different instructions"
                )
            self._independence = independence_in(dump.log)
        return self._independence

    def before_allocation(self, parent: Candidate, deadline: Deadline) -> None:
        """Search under ever tighter caps, until allocation neither spills nor loses occupancy."""
        contest = self.contest
        mir = self.scheduled if parent is self.root else self._mir(parent, SCHEDULED)
        reordering, written = self._reordering(mir), {mir}
        setbacks: Counter[Part] = Counter()
        troubled = reordering.parts
        for _ in MARGINS:
            reordering.search(
                deadline.share(0.5), lambda part: self._caps(part, reordering, setbacks[part])
            )
            if (text := reordering.text()) not in written:
                written.add(text)
                recipe = Recipe(
                    parent.recipe.module, self._proved_same(mir, text), f"-start-after={SCHEDULED}"
                )
                made = contest.enter(PRE_RA, parent, recipe.with_options(NO_LATER_SCHEDULER))
                troubled = _troubled(made, reordering, contest.spoilt_functions(made))
                if contest.machine.generation >= 11:  # LLVM's later scheduler lines up VOPD pairs
                    contest.enter(f"{PRE_RA}, then LLVM's after it", parent, recipe)
            if not troubled or deadline.passed:
                break
            setbacks.update(troubled)

    def after_allocation(self, parent: Candidate, deadline: Deadline) -> None:
        contest, mir = self.contest, self._mir(parent, ALLOCATED)
        reordering = self._reordering(mir)
        reordering.search(deadline)
        text = reordering.text()
        variants = {POST_RA: text}
        if (waiting := self._with_entry_waits(text)) != text:
            variants[f"{POST_RA}, with {ENTRY_WAIT}"] = waiting
        restart = f"-start-after={ALLOCATED}"
        for step, variant in variants.items():
            contest.enter(
                step, parent, Recipe(parent.recipe.module, self._proved_same(mir, variant), restart)
            )

    def wait_before_loops(self, parent: Candidate) -> None:
        """Add the waits to one of our orders, for a compiler that cannot restart any later."""
        if (mir := parent.recipe.mir) and (waiting := self._with_entry_waits(mir)) != mir:
            recipe = replace(parent.recipe, mir=self._proved_same(mir, waiting))
            self.contest.enter(ENTRY_WAIT, parent, recipe)

    def _with_entry_waits(self, mir: str) -> str:
        lines, waits = mir.split("\n"), Edits()
        for function in read_mir(mir):
            waits |= loop_entry_waits(lines, function, self.contest.machine)
        return edited(lines, waits)

    def _mir(self, candidate: Candidate, after: str) -> str:
        llc, seconds = self.contest.llc, self.contest.compile_seconds()
        return llc.restartable(candidate.recipe.run(llc, f"-stop-after={after}", seconds=seconds))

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

    def _caps(self, part: Part, reordering: Reordering, setbacks: int) -> Caps:
        """The kernel-wide budget, less a margin. Ours starts at LLVM's peak if that is more."""
        contest, machine, name = self.contest, self.contest.machine, part.function
        before = contest.baseline.score.functions.get(name)
        waves = contest.waves_wanted(name) if before else 1
        budget = occupancy_budget(machine, min(waves, machine.family.registers.max_waves))
        siblings = [other for other in reordering.parts if other.function == name]
        if "vector" in budget:  # AGPRs are placed above the highest VGPR, so their peaks add up
            budget["agpr"] = max(other.peaks["agpr"] for other in siblings)
            budget["vgpr"] = min(budget["vgpr"], budget.pop("vector") - budget["agpr"])
        budget["sgpr"] -= RESERVED_SGPRS + 4 * setbacks
        caps = {pool: max(cap, part.peaks[pool]) for pool, cap in budget.items()}
        margin = -(-budget["vgpr"] * MARGINS[setbacks] // 100)
        caps["vgpr"] = budget["vgpr"] - margin
        if part.peaks["vgpr"] <= budget["vgpr"] and (before is None or waves == before.occupancy):
            caps["vgpr"] = max(caps["vgpr"], part.peaks["vgpr"] - margin * bool(setbacks))
        return caps


def _troubled(made: Candidate, reordering: Reordering, spoilt: list[str]) -> list[Part]:
    """The parts that allocation has slowed with copies or reloads; else all of a spoilt function."""
    surplus: Counter[tuple[str, int]] = Counter()
    for loop in made.score.loops:
        surplus[loop.function, loop.depth] += loop.cycles
    for part in reordering.parts:
        surplus[part.function, part.depth] -= round(DISAPPOINTMENT * part.best.rank.cycles)
    slowed = [p for p in reordering.parts if surplus[p.function, p.depth] > 0 and p.is_near_cap]
    unexplained = set(spoilt) - {part.function for part in slowed}
    return slowed + [part for part in reordering.parts if part.function in unexplained]
