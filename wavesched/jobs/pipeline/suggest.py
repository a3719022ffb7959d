"""Turns a region's best schedule into group barriers, and tries them on stock LLVM."""

from collections.abc import Callable, Iterator, Sequence

from wavesched.checks.gate import Gate
from wavesched.clock import Deadline
from wavesched.errors import ToolError
from wavesched.ir.masks import MASK_BITS, mask_name, matches
from wavesched.ir.region import Group
from wavesched.jobs.pipeline.hinted_regions import HintedRegion, HintedRegions
from wavesched.llvm.hint_sites import barrier_call, site_of
from wavesched.llvm.strategies import hints_of
from wavesched.model.groups.hints import Hints
from wavesched.model.groups.patterns import Run, folded, merged, smoothed, spelt
from wavesched.model.problem import Problem
from wavesched.results.pipeline import Suggestion
from wavesched.solver.groups.greedy import greedy_order
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.rounds import run_rounds
from wavesched.solver.search import Search
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.embedded_llc import EmbeddedLlc
from wavesched.transforms.contest import Contest, Context
from wavesched.transforms.group_barriers import GroupBarriers
from wavesched.transforms.restart import Restarter

_SLOW = ("mfma", "ds_read", "ds_write", "vmem_read", "vmem_write")
_CLASSES = _SLOW, (*_SLOW, "trans"), (*_SLOW, "trans", "valu")  # ever more detailed descriptions
SEARCH_ROUNDS = 4
MOST_LINES = 24
TRIAL_SYNC = 0x7E57  # tells the suggested groups from the kernel's own


def suggestion_for(
    loaded: HintedRegions, deadline: Deadline, warn: Callable[[str], None]
) -> Iterator[Suggestion]:
    """For the hottest region: of a few short descriptions, the one that LLVM does best with."""
    mixed = [s for s in loaded.regions if len({op.kind for op in s.region.ops}) > 1]
    if mixed:
        hottest = max(mixed, key=lambda s: (s.region.depth, s.has_pipelines, len(s.region.ops)))
        region = hottest.region.model_copy(update={"groups": (), "iglp_opt": None})
        search = Search(Problem.of(region, loaded.machine), deadline)
        run_rounds([search], deadline.share(0.3), most_rounds=SEARCH_ROUNDS)
        if drafts := _drafts(search.best):
            if not loaded.assembly:
                tried = (_on_stand_in(search.best, runs) for runs in drafts)
                yield min(tried, key=lambda one: (one.cycles, len(one.hip)))
            else:
                yield _on_llvm(loaded, hottest, search.best, drafts, deadline, warn)
            return
    warn("nothing to suggest: the hottest region has no two classes of instruction to interleave")


def _drafts(best: Incumbent) -> list[list[Run]]:
    ops, drafts = best.problem.region.ops, []
    for names in _CLASSES:
        masks = [MASK_BITS[name] for name in names]
        classes = (next((m for m in masks if matches(m, ops[node])), 0) for node in best.order)
        exact = merged(Run(mask, 1) for mask in classes)
        for runs in exact, smoothed(exact, MOST_LINES):
            if len(runs) > 1 and runs not in drafts:
                drafts.append(runs)
    short = [runs for runs in drafts if len(_hip_lines(runs)) <= MOST_LINES]
    return short or sorted(drafts, key=lambda runs: len(_hip_lines(runs)))[:1]


def _untried(best: Incumbent, runs: list[Run]) -> Suggestion:
    return Suggestion(
        region=best.problem.region.name,
        pattern=spelt(runs),
        hip=_hip_lines(runs),
        ir=list(map(barrier_call, _groups(runs))),
        slots=sum(run.length for run in runs),
        target_cycles=best.rank.cycles,
    )


def _on_stand_in(best: Incumbent, runs: list[Run]) -> Suggestion:
    region = best.problem.region.model_copy(update={"groups": tuple(_groups(runs))})
    problem = Problem.of(region, best.problem.machine)
    order, suggestion = greedy_order(problem), _untried(best, runs)
    suggestion.filled_by_llvm = problem.pipelines[0].filled_by(order.tolist())
    suggestion.cycles = best.measure(order).cycles
    return suggestion


def _on_llvm(
    loaded: HintedRegions,
    hottest: HintedRegion,
    best: Incumbent,
    drafts: list[list[Run]],
    deadline: Deadline,
    warn: Callable[[str], None],
) -> Suggestion:
    """The draft that wins a contest, if LLVM compiles any."""
    module, name, cause = loaded.module, hottest.function, "its place in the IR was not found"
    assert module is not None
    gate = Gate(loaded.assembly, loaded.machine, lambda *text: find_assembler().assemble(*text))
    context = Context(Restarter(EmbeddedLlc(), module), deadline, pipelines="ignore")
    contest = Contest(name, module, gate, Hints(), context)
    by_pattern = {spelt(runs): runs for runs in sorted(drafts, key=lambda r: len(_hip_lines(r)))}
    try:
        if site := site_of(module, loaded.machine, name, hottest.ops, deadline):
            barriers = (
                GroupBarriers(pattern, site, tuple(_groups(runs, TRIAL_SYNC)))
                for pattern, runs in by_pattern.items()
            )
            made = contest.run(((one, contest.baseline) for one in barriers), deadline)
            if winner := min(made, key=contest.standing, default=None):
                suggestion = _untried(best, by_pattern[winner.step])
                suggestion.ir_line = site.before + 1
                filled = hints_of(winner.module).filled_in(winner.assembly, TRIAL_SYNC)
                suggestion.filled_by_llvm = filled[name]
                suggestion.before, suggestion.after = contest.baseline.score, winner.score
                return suggestion
            cause = next(iter(contest.remarks.warnings), "the time ran out")
    except ToolError as error:
        cause = str(error)
    warn(f"{hottest.region.name}: the suggestion was not compiled: {cause}")
    return _untried(best, drafts[0])


def _groups(runs: Sequence[Run], sync: int = 0) -> list[Group]:
    return [Group(mask=mask, size=length, sync=sync) for mask, length in runs]


def _hip_lines(runs: Sequence[Run]) -> list[str]:
    lines = []
    for repeat in folded(runs):
        body = [
            f"__builtin_amdgcn_sched_group_barrier({mask:#05x}, {length}, 0);  // {mask_name(mask)}"
            for mask, length in repeat.runs
        ]
        if repeat.times > 1:
            loop = f"for (int i = 0; i < {repeat.times}; ++i) {{"
            body = ["#pragma unroll", loop, *(f"  {line}" for line in body), "}"]
        lines += body
    return lines
