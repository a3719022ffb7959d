"""Our two reorderings: before register allocation, and on the allocated code."""

from collections.abc import Iterator
from dataclasses import dataclass

from wavesched.checks.mir import differences
from wavesched.clock import Deadline
from wavesched.errors import InternalError, ToolError
from wavesched.formats.edits import edited
from wavesched.formats.logs.dag import DUMP_OPTIONS, Independence, independence_in
from wavesched.formats.mir.reader import opcode_census, read_mir
from wavesched.toolchain.debug_info import without_debug_info
from wavesched.transforms.base import Search
from wavesched.transforms.candidate import Candidate, Stage
from wavesched.transforms.contest import Contest
from wavesched.transforms.llvm_options import NO_POST_RA_SCHEDULER
from wavesched.transforms.ranking import cost_of, is_faster
from wavesched.transforms.reorder.caps import CapLadder
from wavesched.transforms.reorder.entry_waits import loop_entry_waits
from wavesched.transforms.reorder.search import Reordering
from wavesched.transforms.restart import Point, Restart

ENTRY_WAIT = "a wait before loops"
# The most that a search may do at the default effort, in simulated instructions.
FIRST_SEARCH, REPAIR, LAST_SEARCH = 150e6, 40e6, 60e6
# The caps are lowered this often, or until this many instructions have been through LLVM.
MOST_ATTEMPTS, MOST_COMPILED = 8, 12_000


@dataclass(frozen=True)
class OrderBeforeAllocation(Search):
    """Searches under ever tighter caps, until allocation neither spills nor loses occupancy."""

    name: str = "our order before allocation"
    stage: Stage = "pre-ra"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        original = contest.compiler.stop(parent.recipe, Point.SCHEDULED)
        editor = _Editor(contest, parent, original)
        reordering, written = editor.reordering(), {original.mir}
        start, waves, made = parent.function.resources, contest.waves_wanted, parent
        if is_faster(parent.estimate, contest.baseline.estimate):  # perhaps by another wave
            waves = max(waves, parent.estimate.occupancy)
        ladder = CapLadder(contest, reordering.orders, start, waves)
        attempts = min(MOST_ATTEMPTS, 2 + MOST_COMPILED // contest.size)
        effort = self.work * contest.context.effort
        for work in [FIRST_SEARCH, *[REPAIR] * (attempts - 1)]:
            reordering.search(work, effort, deadline.share(0.4), ladder.caps)
            if (text := reordering.text()) not in written:
                written.add(text)
                recipe = editor.edited(text)
                alone = recipe.with_options(NO_POST_RA_SCHEDULER)
                yield (made := contest.build(self.name, self.stage, parent, alone))
                if ladder.slowed(made):  # perhaps by loads pending on entry, not by spills
                    for waiting in WaitBeforeLoops().apply(made, contest, deadline):
                        yield waiting
                        made = min(made, waiting, key=lambda one: cost_of(one.estimate))
                # LLVM's later scheduler is what lines up VOPD pairs.
                if contest.machine.generation >= 11 and contest.fits(made):
                    step = f"{self.name}, then LLVM's after it"
                    yield contest.build(step, self.stage, parent, recipe)
            if not ladder.tighten(made) or deadline.passed:
                break


@dataclass(frozen=True)
class OrderAfterAllocation(Search):
    name: str = "our order after allocation"
    stage: Stage = "post-ra"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        editor = _Editor(contest, parent, contest.compiler.stop(parent.recipe, Point.ALLOCATED))
        reordering = editor.reordering()
        reordering.search(LAST_SEARCH, self.work * contest.context.effort, deadline)
        made = contest.build(self.name, self.stage, parent, editor.edited(reordering.text()))
        yield made
        yield from WaitBeforeLoops().apply(made, contest, deadline)


@dataclass(frozen=True)
class WaitBeforeLoops:
    """For a candidate made from MIR. Loads pending on entry tighten every iteration's waits."""

    name: str = ENTRY_WAIT
    stage: Stage = "post-ra"

    def apply(self, parent: Candidate, contest: Contest, deadline: Deadline) -> Iterator[Candidate]:
        if isinstance(restart := parent.recipe, Restart):
            lines, (function,) = restart.mir.split("\n"), read_mir(restart.mir)
            if waits := loop_entry_waits(lines, function, contest.machine):
                recipe = _Editor(contest, parent, restart).edited(edited(lines, waits))
                yield contest.build(self.name, self.stage, parent, recipe)


@dataclass
class _Editor:
    """Edits the MIR of `parent`, and lets nothing through that the validator does not prove."""

    contest: Contest
    parent: Candidate
    original: Restart

    def reordering(self) -> Reordering:
        contest, pipelines = self.contest, self.contest.context.pipelines
        groups_in = contest.hints.groups_in if pipelines != "ignore" else lambda *_: []
        reordering = Reordering(
            self.original.mir, contest.machine, self.independence, groups_in, contest.profile
        )
        if pipelines == "keep":
            reordering.want_slots(contest.baseline.filled_slots)
        return reordering

    def edited(self, mir: str) -> Restart:
        if found := differences(self.original.mir, mir, {self.contest.name: self.independence}):
            raise InternalError(f"the validator rejected a rewrite: {found[0]}")
        return self.original.edited(mir)

    @property
    def independence(self) -> Independence:
        known, source = self.contest.compiler.independence, self.parent.source
        if source not in known:
            known[source] = self._read_independence(source)
        return known[source]

    def _read_independence(self, source: Candidate) -> Independence:
        """What the embedded LLVM knows of aliasing holds only if it selects what llc selects."""
        contest, options = self.contest, (f"-stop-after={Point.SCHEDULED}", "-misched=converge")
        module, compiler = without_debug_info(source.module), contest.compiler
        dump = compiler.llc.dump(module, *options, *DUMP_OPTIONS, seconds=compiler.deadline)
        census = opcode_census(dump.text)
        # The MIR at hand mostly settles it, but LLVM's own scheduler may add instructions.
        if census != opcode_census(self.original.mir) and census != opcode_census(
            compiler.llc.compile(module, *options, seconds=compiler.deadline)
        ):
            raise ToolError(
                "not written back: llc and the embedded LLVM select different instructions"
            )
        return independence_in(dump.log).get(contest.name, Independence())
