"""Turns a region's best schedule into group barriers, and tries them on stock LLVM."""

from collections.abc import Callable, Iterator, Sequence

from wavesched.clock import Deadline
from wavesched.errors import ToolError
from wavesched.ir.masks import MASK_BITS, mask_name, matches
from wavesched.ir.region import Group
from wavesched.jobs.pipeline.hinted_regions import HintedRegion, HintedRegions
from wavesched.llvm.hint_sites import barrier_call, site_of
from wavesched.llvm.strategies import hints_of
from wavesched.model.groups.patterns import Run, folded, merged, smoothed, spelt
from wavesched.model.problem import Problem
from wavesched.model.timing.score import score_assembly
from wavesched.results.pipeline import Suggestion
from wavesched.solver.groups.greedy import greedy_order
from wavesched.solver.incumbent import Incumbent
from wavesched.solver.rounds import run_rounds
from wavesched.solver.search import Search
from wavesched.toolchain.embedded import compile_embedded

_SLOW = ("mfma", "ds_read", "ds_write", "vmem_read", "vmem_write")
_CLASSES = _SLOW, (*_SLOW, "trans"), (*_SLOW, "trans", "valu")  # ever more detailed descriptions
SEARCH_ROUNDS = 4
MOST_LINES = 24
TRIAL_SYNC = 0x7E57  # tells the suggested groups from the kernel's own


def suggestion_for(
    loaded: HintedRegions, deadline: Deadline, warn: Callable[[str], None]
) -> Iterator[Suggestion]:
    """For the hottest region: of a few short descriptions, the one that LLVM does best with."""
    subjects = [s for s in loaded.regions if len({op.kind for op in s.region.ops}) > 1]
    if subjects:
        subject = max(subjects, key=lambda s: (s.region.depth, s.has_pipelines, len(s.region.ops)))
        region = subject.region.model_copy(update={"groups": (), "iglp_opt": None})
        search = Search(Problem.of(region, loaded.machine), deadline)
        run_rounds([search], deadline.share(0.3), most_rounds=SEARCH_ROUNDS)
        if drafts := _drafts(search.best):
            if loaded.module is None:
                tried = [_on_stand_in(search.best, runs) for runs in drafts]
            else:
                tried = _on_llvm(loaded, subject, search.best, drafts, deadline, warn)
            yield min(tried, key=_merit)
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
    subject: HintedRegion,
    best: Incumbent,
    drafts: list[list[Run]],
    deadline: Deadline,
    warn: Callable[[str], None],
) -> list[Suggestion]:
    module, machine, tried = loaded.module, loaded.machine, []
    assert module is not None
    before = score_assembly(loaded.assembly, machine)
    cause = "its place in the IR was not found"
    try:
        site = site_of(module, machine, subject.function, subject.ops, deadline.left)
        for runs in drafts if site else ():
            assert site is not None
            variant = site.filled_with(module, _groups(runs, TRIAL_SYNC))
            assembly = compile_embedded(variant, seconds=deadline.left).text
            tried.append(suggestion := _untried(best, runs))
            suggestion.ir_line = site.before + 1
            suggestion.filled_by_llvm = hints_of(variant).filled_in(assembly, TRIAL_SYNC)[
                subject.function
            ]
            suggestion.before, suggestion.after = before, score_assembly(assembly, machine)
    except ToolError as error:
        cause = str(error)
    if not tried:
        warn(f"{subject.region.name}: the suggestion was not compiled: {cause}")
    return tried or [_untried(best, drafts[0])]


def _merit(suggestion: Suggestion) -> tuple[float, ...]:
    if after := suggestion.after:
        return after.scratch_bytes, -after.occupancy, after.cycles, len(suggestion.hip)
    return suggestion.cycles or 0, len(suggestion.hip)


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
