"""Our two reorderings: before register allocation, and on the allocated code."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from wavesched.clock import Deadline
from wavesched.errors import InternalError, ToolError
from wavesched.formats.edits import Edits, edited
from wavesched.formats.logs.dag import DUMP_OPTIONS, Independence, independence_in
from wavesched.formats.mir.reader import opcode_census, read_mir
from wavesched.jobs.optimize.candidates import ALLOCATED, SCHEDULED, Candidate, Contest, Recipe
from wavesched.jobs.optimize.caps import CapLadder
from wavesched.transforms.reorder.entry_waits import loop_entry_waits
from wavesched.transforms.reorder.search import Reordering
from wavesched.verify.mir import differences

NO_LATER_SCHEDULER = "-enable-post-misched=0"
PRE_RA, POST_RA = "our order before allocation", "our order after allocation"
ENTRY_WAIT = "a wait before loops"
MOST_ATTEMPTS = 8


@dataclass
class Route:
    """The reorderings of one IR: the user's own, or one with its loops rewritten."""

    contest: Contest
    root: Candidate
    effort: int = 0  # each step up searches longer, and along another path
    _independence: Mapping[str, Independence] | None = field(default=None, init=False)

    @cached_property
    def scheduled(self) -> str:
        return self._mir(self.root, SCHEDULED)

    def independence(self) -> Mapping[str, Independence]:
        """What the embedded LLVM knows of aliasing holds only if it selects what llc selects."""
        if self._independence is None:
            options = f"-stop-after={SCHEDULED}", *DUMP_OPTIONS
            seconds = self.contest.compile_seconds()
            dump = self.contest.llc.dump(self.root.recipe.module, *options, seconds=seconds)
            if opcode_census(dump.text) != opcode_census(self.scheduled):
                raise ToolError(
                    "not written back: llc and the embedded LLVM select different instructions"
                )
            self._independence = independence_in(dump.log)
        return self._independence

    def before_allocation(
        self, parent: Candidate, deadline: Deadline, cores: int | None = None
    ) -> None:
        """Search under ever tighter caps, until allocation neither spills nor loses occupancy."""
        contest = self.contest
        mir = self.scheduled if parent is self.root else self._mir(parent, SCHEDULED)
        reordering, written = self._reordering(mir), {mir}
        ladder, made = CapLadder(contest, reordering.parts, parent.score), parent
        for _ in range(MOST_ATTEMPTS):
            reordering.search(deadline.share(0.4), cores, ladder.caps)
            if (text := reordering.text()) not in written:
                written.add(text)
                restart = f"-start-after={SCHEDULED}"
                recipe = Recipe(parent.recipe.module, self._proved_same(mir, text), restart)
                made = contest.enter(PRE_RA, parent, recipe.with_options(NO_LATER_SCHEDULER))
                if ladder.slowed(made.score):  # perhaps by loads pending on entry, not by spills
                    made = min(made, self.wait_before_loops(made) or made, key=lambda c: c.merit)
                # LLVM's later scheduler is what lines up VOPD pairs.
                if contest.machine.generation >= 11 and not contest.spoilt_functions(made):
                    contest.enter(f"{PRE_RA}, then LLVM's after it", parent, recipe)
            if deadline.passed or not ladder.tighten(made):
                break

    def after_allocation(
        self, parent: Candidate, deadline: Deadline, cores: int | None = None
    ) -> None:
        contest, mir = self.contest, self._mir(parent, ALLOCATED)
        reordering = self._reordering(mir)
        reordering.search(deadline, cores)
        text = reordering.text()
        variants = {POST_RA: text}
        if (waiting := self._with_entry_waits(text)) != text:
            variants[f"{POST_RA}, with {ENTRY_WAIT}"] = waiting
        restart = f"-start-after={ALLOCATED}"
        for step, variant in variants.items():
            recipe = Recipe(parent.recipe.module, self._proved_same(mir, variant), restart)
            contest.enter(step, parent, recipe)

    def wait_before_loops(self, parent: Candidate) -> Candidate | None:
        """One of our orders with the waits added, if it has a loop."""
        if not (mir := parent.recipe.mir) or (waiting := self._with_entry_waits(mir)) == mir:
            return None
        recipe = replace(parent.recipe, mir=self._proved_same(mir, waiting))
        return self.contest.enter(ENTRY_WAIT, parent, recipe)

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
        reordering = Reordering(mir, contest.machine, self.independence(), groups_in, self.effort)
        if contest.pipelines == "keep":
            reordering.want_slots(contest.baseline.filled_slots)
        return reordering

    def _proved_same(self, before: str, after: str) -> str:
        if found := differences(before, after, self.independence()):
            raise InternalError(f"the validator rejected a rewrite: {found[0]}")
        return after
