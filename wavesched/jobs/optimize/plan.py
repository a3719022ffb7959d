"""The order in which candidates are made, and how the time limit is spent on them."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from wavesched.clock import Deadline, core_count
from wavesched.errors import ToolError
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Function
from wavesched.jobs.optimize.candidates import ALLOCATED, Candidate, Contest, Recipe
from wavesched.jobs.optimize.stages import NO_LATER_SCHEDULER, POST_RA, PRE_RA, Route
from wavesched.jobs.xcnt import rewrite_xcnt
from wavesched.llvm.kernel import ALTERNATIVES
from wavesched.lsr.orders import Order
from wavesched.model.regions.hand_waits import counted_sequence, hides_loads
from wavesched.results.xcnt import Method, XcntReport
from wavesched.transforms.lsr.variants import lsr_variants

LLVM_OPTIONS = (
    *ALTERNATIVES["pre-ra"].values(),
    *ALTERNATIVES["post-ra"].values(),
    NO_LATER_SCHEDULER,
    "-disable-lsr",
    "-lsr-drop-solution",
)
XCNT = "xcnt rewrite"
TIME_FOR_SECOND_PASS = 0.3  # the share of the time limit that must be left
# In instructions. Below each there is time to reorder one more rewrite of the kernel.
SMALL_KERNEL, LARGE_KERNEL = 700, 2500


@dataclass
class Plan:
    contest: Contest
    lsr_order: Order | None
    xcnt: Method | Literal["off"]
    progress: Callable[[str], None]
    routes: dict[Candidate, Route] = field(default_factory=dict)  # by root
    xcnt_reports: dict[Candidate, XcntReport] = field(default_factory=dict)

    def run(self, deadline: Deadline) -> None:
        contest = self.contest
        self.routes[contest.baseline] = Route(contest, contest.baseline)
        allowed = deadline.left
        may_reallocate = contest.attempt("reading hand-written waits", self._respect_hand_waits)
        if may_reallocate:
            self._search_before_allocation(deadline)
        self.progress("ordering after register allocation")
        self._reorder(POST_RA, Route.after_allocation, self._leaders(2), deadline)
        if may_reallocate and deadline.left > allowed * TIME_FOR_SECOND_PASS:
            self._search_again(deadline)

    def _search_again(self, deadline: Deadline) -> None:
        """Spend what is left on the most promising IR, with a longer search."""
        self.progress("searching longer, with the time that is left")
        leaders = self._leaders(1)
        route = self._route_of(leaders[0])
        route.effort += 1
        self._reorder(PRE_RA, Route.before_allocation, [route.root], deadline.share(0.8))
        parents = list(dict.fromkeys(leaders + self._leaders(2)))[-2:]
        self._reorder(POST_RA, Route.after_allocation, parents, deadline)

    def _respect_hand_waits(self) -> bool:
        """Admit only code whose counted accesses keep LLVM's order. False if no other can."""
        contest = self.contest
        if not re.search(r"\basm\b|@llvm\.amdgcn\.s\.wait", contest.baseline.recipe.module.text):
            return True

        def allocated(recipe: Recipe) -> list[Function]:
            stop, seconds = f"-stop-after={ALLOCATED}", contest.compile_seconds()
            return read_mir(recipe.run(contest.llc, stop, seconds=seconds))

        def sequences(functions: list[Function]) -> dict[str, object]:
            return {
                f.name: found for f in functions if (found := counted_sequence(f, contest.machine))
            }

        def vet(recipe: Recipe) -> None:
            if not recipe.is_allocated and sequences(allocated(recipe)) != original:
                raise ToolError("dropped, as it reorders accesses that a hand-written wait counts")

        functions = allocated(contest.baseline.recipe)
        if any(map(hides_loads, functions)):
            contest.notes.append("inline asm loads into registers, so LLVM's allocation is kept")
            return False
        if original := sequences(functions):
            contest.vet = vet
        return True

    def _search_before_allocation(self, deadline: Deadline) -> None:
        contest = self.contest
        self.progress("trying LLVM's own options, and other strength reductions")
        early = deadline.share(0.3)
        options = [partial(self._try_option, option, early) for option in LLVM_OPTIONS]
        _side_by_side([partial(self._try_lsr_variants, early), *options])

        self.progress("ordering before register allocation")
        self._reorder(PRE_RA, Route.before_allocation, self._starts(), deadline.share(0.7))
        if contest.machine.family.xcnt_cycles and self.xcnt != "off":
            self.progress("freeing reused address registers")
            part, is_small = deadline.share(0.3), self._size < SMALL_KERNEL
            parents = dict.fromkeys(self._leaders(1) + [contest.baseline] * is_small)
            _side_by_side(partial(self._free_bases, parent, self.xcnt, part) for parent in parents)

    def _try_option(self, option: str, deadline: Deadline) -> None:
        contest, baseline = self.contest, self.contest.baseline
        if not deadline.passed:
            recipe = baseline.recipe.with_options(option)
            made = contest.attempt(option, lambda: contest.enter(option, baseline, recipe))
            if made and "lsr" in option:  # other IR has other memory operands
                self.routes[made] = Route(contest, made)

    def _try_lsr_variants(self, deadline: Deadline) -> None:
        contest, baseline = self.contest, self.contest.baseline

        def enter_all() -> None:
            for label, module in lsr_variants(baseline.recipe.module, deadline, self.lsr_order):
                enter = partial(contest.enter, label, baseline, Recipe(module))
                if made := contest.attempt(label, enter):
                    self.routes[made] = Route(contest, made)

        contest.attempt("LSR", enter_all)

    def _free_bases(self, parent: Candidate, method: Method, deadline: Deadline) -> None:
        contest, recipe = self.contest, parent.recipe

        def rewrite() -> None:
            done = rewrite_xcnt(
                recipe.module, contest.llc, contest.machine, deadline, method, mir=recipe.mir
            )
            if done:
                changed = Recipe(recipe.module, done.mir, done.restart)
                made = contest.enter(XCNT, parent, changed) if done.report.changed else parent
                self.xcnt_reports[made] = done.report

        contest.attempt(XCNT, rewrite)

    @property
    def _size(self) -> int:
        return sum(loop.instructions for loop in self.contest.baseline.score.loops)

    def _route_of(self, candidate: Candidate) -> Route:
        return next(self.routes[c] for c in reversed(candidate.lineage) if c in self.routes)

    def _starts(self) -> list[Candidate]:
        """The user's own IR, and the rewrites of it whose loops have the least to do."""
        baseline = self.contest.baseline
        distinct = {root.assembly: root for root in reversed(self.routes)}.values()
        others = [root for root in distinct if root is not baseline and root.work < baseline.work]
        best = self._route_of(self.contest.ranking()[0]).root
        starts = dict.fromkeys([best, baseline, *sorted(others, key=lambda root: root.work)])
        affordable = 1 + sum(self._size < size for size in (SMALL_KERNEL, LARGE_KERNEL))
        return list(starts)[: max(affordable, core_count() // 2)]

    def _leaders(self, count: int) -> list[Candidate]:
        """Reordering can mend speed and slots, but not occupancy or scratch."""
        contest = self.contest
        ranked = sorted(contest.entries, key=lambda c: (bool(contest.spoilt_functions(c)), c.merit))
        first = contest.ranking()[0]
        distinct = {c.assembly: c for c in reversed([first, *ranked])}
        return list(dict.fromkeys(distinct[c.assembly] for c in [first, *ranked]))[:count]

    def _reorder(
        self,
        step: str,
        stage: Callable[[Route, Candidate, Deadline, int], None],
        parents: list[Candidate],
        deadline: Deadline,
    ) -> None:
        cores = max(1, core_count() // len(parents))

        def run(parent: Candidate) -> None:
            if not deadline.passed:
                self.contest.attempt(
                    step, lambda: stage(self._route_of(parent), parent, deadline, cores)
                )

        _side_by_side((partial(run, parent) for parent in parents), len(parents))


def _side_by_side(jobs: Iterable[Callable[[], None]], threads: int = 0) -> None:
    with ThreadPoolExecutor(threads or core_count()) as pool:
        for job in [pool.submit(job) for job in jobs]:
            job.result()
