"""The verdict on each pipeline of a region, and the figures that go with it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from wavesched.checks.schedule import check_schedule, insist
from wavesched.ir.masks import mask_name
from wavesched.jobs.pipeline.analysis import PipelineAnalysis
from wavesched.model.groups.matching import slot_bound
from wavesched.model.groups.patterns import Run, spelt
from wavesched.model.groups.pipelines import Assignment, Pipeline, at_most, member_count
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import tables_of
from wavesched.model.timing.timeline import timeline
from wavesched.results.pipeline import (
    GroupOutcome,
    OrderFigures,
    Patterns,
    PipelineOutcome,
    Verdict,
)

Timings = dict[str, OrderFigures]  # "llvm", "best" and "unconstrained"


def outcomes_of(analysis: PipelineAnalysis) -> Iterator[PipelineOutcome]:
    order = _best_order(analysis)
    timings, notes = _timings(analysis, order), list(_occupancy_notes(analysis, order))
    for index in range(len(analysis.problem.pipelines)):
        yield _outcome(analysis, index, order, timings, notes)


def _best_order(analysis: PipelineAnalysis) -> list[int]:
    """Of all the orders found that fill the most slots, the best by registers and cycles."""
    known = [analysis.assignment.order, *analysis.found_orders()]
    if not analysis.problem.region.max_registers:
        known.append(analysis.llvm_order)
    if (capped := analysis.capped) is None:
        return known[0]
    fullest = filter(analysis.fills_the_most, known)
    return min(fullest, key=lambda order: capped.best.measure(np.array(order)))


def _timings(analysis: PipelineAnalysis, order: list[int]) -> Timings:
    problem, capped = analysis.problem, analysis.capped
    if capped is None or analysis.unconstrained is None:
        empty = OrderFigures(cycles=0, optimal=True)
        return dict.fromkeys(("llvm", "best", "unconstrained"), empty)
    free = analysis.unconstrained.best
    for known in analysis.llvm_order, order, *analysis.found_orders():
        free.offer(known)
    rank = capped.best.measure(np.array(order))
    llvm = _figures(problem, analysis.llvm_order)
    best = _figures(problem, order, rank[:3] == capped.best.lower_bounds[:3])
    unconstrained = _figures(problem, free.order.tolist(), free.is_optimal)
    if (loop := analysis.hinted.finished_loop) and problem.region.loop:
        finished = {"cycles": loop.cycles, "nops": loop.nops, "waits": loop.waits}
        llvm = llvm.model_copy(update=finished | {"order_cycles": llvm.cycles})
        # Later passes can make LLVM's loop quicker than the model has any order of the region.
        pipelines = range(len(problem.pipelines))
        if all(analysis.filled_by_llvm(k) == analysis.filled_at_best(k) for k in pipelines):
            best = min(best, llvm, key=_cycles)
        unconstrained = min(unconstrained, llvm, key=_cycles)
    return {"llvm": llvm, "best": best, "unconstrained": unconstrained}


def _occupancy_notes(analysis: PipelineAnalysis, order: list[int]) -> Iterator[str]:
    if capped := analysis.capped:
        over = capped.best.measure(np.array(order)).excess
        if over > capped.best.rank.excess:
            yield (
                f"the best order is {over} registers over the occupancy target; the best found "
                f"within it fills {-capped.best.rank.unfilled} of the region's slots"
            )


def _outcome(
    analysis: PipelineAnalysis, index: int, order: list[int], timings: Timings, notes: list[str]
) -> PipelineOutcome:
    problem, hinted, assignment = analysis.problem, analysis.hinted, analysis.assignment
    pipeline, final = problem.pipelines[index], analysis.final_order
    by_llvm, at_best = analysis.filled_by_llvm(index), analysis.filled_at_best(index)
    filled_after = {
        phase: member_count(_seen(analysis, index, nodes, at_best))
        for phase, nodes in analysis.orders.items()
    }
    filled_after[list(filled_after)[-1]] = by_llvm
    llvm_members, best_members = _seen(analysis, index, final, by_llvm), pipeline.assignment(order)
    llvm_pattern, best_pattern = _pattern(pipeline, final), _pattern(pipeline, order)
    if delivery := hinted.delivery:
        llvm_pattern = _pattern(delivery.pipelines[pipeline.sync], range(len(delivery.ops)))
    bound = min(assignment.bounds[index], at_best + assignment.bound - assignment.filled)
    if at_best > member_count(best_members):
        best_members, best_pattern = llvm_members, llvm_pattern
        notes = [*notes, "LLVM's code fills more slots than any order that wavesched found legal"]
        bound = bound if bound >= at_best else slot_bound(pipeline)
    verdict = _verdict(pipeline.group_slots, by_llvm, at_best, bound)
    return PipelineOutcome(
        region=problem.region.name,
        depth=problem.region.depth,
        sync=pipeline.sync,
        iglp_opt=problem.region.iglp_opt,
        verdict=verdict,
        rests_on_aliasing=index in analysis.aliasing,
        compiled=bool(hinted.orders),
        slots=pipeline.group_slots,
        filled_by_llvm=by_llvm,
        filled_at_best=at_best,
        most_slots=max(bound, at_best),
        filled_after=filled_after,
        lost_in=_worst_phase(at_best, filled_after) if verdict == "missed" else None,
        conflict=analysis.conflicts.get(index, []),
        notes=[*notes, *filter(None, [analysis.aliasing.get(index)])],
        patterns=Patterns(
            asked=spelt(Run(group.mask, group.size) for group in pipeline.groups),
            llvm=llvm_pattern,
            best=best_pattern,
        ),
        groups=[
            GroupOutcome(
                mask=mask_name(group.mask),
                size=group.size,
                candidates=len(group.candidates),
                by_llvm=list(map(problem.name, theirs)),
                at_best=list(map(problem.name, ours)),
            )
            for group, theirs, ours in zip(pipeline.groups, llvm_members, best_members, strict=True)
        ],
        llvm_loop_cycles=hinted.finished_loop.cycles if hinted.finished_loop else None,
        **timings,
    )


def _seen(analysis: PipelineAnalysis, index: int, order: list[int], most: int) -> Assignment:
    """Who fills the slots in one of LLVM's orders."""
    pipeline = analysis.problem.pipelines[index]
    seen = pipeline.among(analysis.problem.region.ops) if analysis.hinted.orders else pipeline
    return at_most(most, seen.assignment(order))


def _figures(problem: Problem, order: list[int], optimal: bool = False) -> OrderFigures:
    figures, schedule = timeline(problem, tables_of(problem), order)
    insist(problem.region, check_schedule(problem.region, problem.machine, schedule, figures))
    return OrderFigures(**dict(figures), optimal=optimal, schedule=schedule)


def _cycles(figures: OrderFigures) -> int:
    return figures.cycles or 0


def _verdict(slots: int, by_llvm: int, at_best: int, bound: int) -> Verdict:
    if by_llvm >= slots:
        return "honoured"
    if at_best > by_llvm:
        return "missed"
    return "impossible" if bound <= at_best else "unknown"


def _worst_phase(at_best: int, filled_after: dict[str, int]) -> str:
    """Of the phases since every possible slot was last filled, the one that lost the most."""
    counts = [at_best, *filled_after.values()]
    losses = list(zip(filled_after, (was - now for was, now in pairwise(counts)), strict=True))
    since = max(index for index, count in enumerate(counts) if count >= at_best)
    return max(losses[since:], key=lambda loss: loss[1])[0]


def _pattern(pipeline: Pipeline, order: Sequence[int]) -> str:
    """Each candidate under the mask of the group that it fills, or else of the first it could."""
    groups = pipeline.groups
    mask_of = {node: s.mask for s in reversed(groups) if s.size for node in s.candidates}
    for group, members in zip(groups, pipeline.assignment(order), strict=True):
        mask_of |= dict.fromkeys(members, group.mask)
    return spelt(Run(mask_of[node], 1) for node in order if node in mask_of)
