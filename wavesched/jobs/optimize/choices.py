"""Where a contest spends its work: which candidates to build on, and how hard to try."""

from wavesched.toolchain.module import Module
from wavesched.transforms.base import Search, Transform
from wavesched.transforms.candidate import Candidate
from wavesched.transforms.contest import Contest
from wavesched.transforms.llvm_options import COMBINABLE, STRATEGIES, UNPACKED, LlvmOption
from wavesched.transforms.ranking import cost_of, has_idle_slots, is_near_limit, promise_of
from wavesched.transforms.reschedule.transform import Reschedule

# In instructions. Below each, it is cheap enough to reorder one more rewrite of the kernel.
SMALL_KERNEL, LARGE_KERNEL = 700, 2500
SLOW_TRIAL = 1800  # instructions; above it, one trial of rescheduling takes seconds
SHORT_SEARCH = 0.1  # of the usual work
TINY_KERNEL = 100  # instructions; even the whole search is short
WIDE_GAP = 0.15  # code that is this far from its limit gets all the work
CLEAR_LEAD = 1.01  # what an option must gain alone to be tried with others
MOST_COMBINED = 8  # options that are added to one parent
_COMBINABLE = {option.name for option in COMBINABLE}


def plain_compile(contest: Contest) -> list[Candidate]:
    return [contest.start]


def best_compiles(contest: Contest) -> list[Candidate]:
    """The best of those that LLVM made unaided, and the best other strength reduction."""
    winners = _winning_compiles(contest)
    rewrites = [one for one in winners if one.step not in _COMBINABLE]
    return list(dict.fromkeys(winners[:1] + rewrites[:1]))


def best_rewrite(contest: Contest) -> list[Candidate]:
    """The best other IR whose loops are still to be reduced, as it is compiled from the top."""
    start = contest.start.module
    edits = (one for one in _winning_compiles(contest) if one.module.text != start.text)
    return [one for one in edits if one.module.options == start.options][:1]


def best_strategy(contest: Contest) -> list[Candidate]:
    names = {strategy.name for strategy in STRATEGIES}
    return [one for one in _winning_compiles(contest) if one.step in names][:1]


def sources(contest: Contest) -> list[Candidate]:
    """The best compile, the user's own, and the rewrites whose loops have the least to do."""

    def work(candidate: Candidate) -> float:
        return candidate.estimate.issued.instructions

    start = contest.start
    distinct = {one.assembly: one for one in reversed(contest.entries) if one.stage == "ir"}
    lighter = [one for one in distinct.values() if work(one) * CLEAR_LEAD < work(start)]
    found = dict.fromkeys([*_winning_compiles(contest)[:1], start, *sorted(lighter, key=work)])
    size = contest.size / max(1, contest.context.effort)
    return list(found)[: 1 + sum(size < limit for limit in (SMALL_KERNEL, LARGE_KERNEL))]


def two_leaders(contest: Contest) -> list[Candidate]:
    """The best, and the fastest that fits: reordering can mend slots, but not occupancy."""
    fastest = contest.best(2, lambda one: (not contest.fits(one), cost_of(one.estimate)))
    distinct = {one.assembly: one for one in [*contest.best(1), *fastest] if one.compiled_from}
    return list(distinct.values())[:2]


def most_promising(contest: Contest) -> list[Candidate]:
    """The best, LLVM's own most promising compile, and the baseline.

    Rescheduling evens out their orders, so what counts is that their instructions differ. A large
    baseline that is far behind takes too long for its small chance.
    """
    own = [one for one in _winning_compiles(contest) if contest.keeps_slots(one)][:1]
    found, baseline = [*contest.best(1), *map(contest.mended, own)], contest.baseline
    is_far_behind = cost_of(found[0].estimate) * (1 + WIDE_GAP) < cost_of(baseline.estimate)
    found += [] if is_far_behind and contest.size > SLOW_TRIAL else [baseline]
    return list({one.assembly: one for one in found}.values())


def best_tried(contest: Contest) -> list[Candidate]:
    """The code that the best trial of rescheduling started from."""
    tried = [one for one in contest.entries if Reschedule.name in (o.step for o in one.lineage)]
    if not tried:
        return []
    best = min(tried, key=lambda one: (contest.standing(one)[:3], cost_of(one.estimate)))
    return [next(one.parent for one in best.lineage if one.parent and one.step == Reschedule.name)]


def with_xcnt(contest: Contest) -> list[Candidate]:
    if not contest.machine.family.xcnt_cycles:
        return []
    leaders = [one for one in contest.best(1) if one.compiled_from]
    return list(
        dict.fromkeys(leaders + [contest.start] * (contest.size < SMALL_KERNEL or not leaders))
    )


def _winning_compiles(contest: Contest) -> list[Candidate]:
    """Those that clearly promise more than the plain compile, the best first."""
    start = contest.start
    bar = promise_of(start.estimate) / CLEAR_LEAD if contest.fits(start) else float("inf")
    winners = (
        one
        for one in contest.entries
        if isinstance(one.compiled_from, Module)
        and one.stage != "post-ra"
        and contest.fits(one)
        and promise_of(one.estimate) < bar
    )
    return sorted(winners, key=lambda one: (not contest.keeps_slots(one), promise_of(one.estimate)))


def if_it_may_help(contest: Contest, transform: Transform, parent: Candidate) -> Transform | None:
    """Searches shrink with what they can gain, and options need something to act on."""
    work = _work_for(contest, parent)
    if isinstance(transform, Search):
        return transform.scaled(work) if work * contest.context.effort else None
    if isinstance(transform, LlvmOption):
        is_idle = transform.only_reorders and not work
        return None if is_idle or not transform.suits(parent.function) else transform
    return transform


def if_it_won_alone(contest: Contest, transform: Transform, parent: Candidate) -> Transform | None:
    """One of the few options that did best alone, unless this combination has been compiled."""
    alone = [one.step for one in _winning_compiles(contest) if one.parent is contest.start]
    winners = [name for name in alone if name in _COMBINABLE][:MOST_COMBINED]
    if not isinstance(transform, LlvmOption) or transform.name not in winners:
        return None
    taken = {one.step.partition("=")[0] for one in parent.lineage if "-mattr" not in one.step}
    steps = {transform.name, *(one.step for one in parent.lineage)}
    is_known = any(steps == {one.step for one in entry.lineage} for entry in contest.entries)
    return None if is_known or transform.name.partition("=")[0] in taken else transform


def is_dead_end(contest: Contest, candidate: Candidate) -> bool:
    """Whether it may round differently, and has not shown itself both promising and exact.

    The gate would reject it only after all the work that was built on it.
    """
    if candidate.step != UNPACKED.name or candidate.parent is None:
        return False
    is_promising = promise_of(candidate.estimate) * CLEAR_LEAD < promise_of(
        candidate.parent.estimate
    )
    if not (is_promising and contest.fits(candidate)):
        return True
    return contest.gate.execute(candidate.program, contest.name).verdict != "same"


def _work_for(contest: Contest, parent: Candidate) -> float:
    """The share of the usual search that a new order of `parent` deserves. It may be none."""
    is_enforced = contest.context.pipelines == "enforce" and parent.code.deliveries
    if is_enforced or not contest.fits(parent):
        return 1
    estimate, short = parent.estimate, min(1, max(SHORT_SEARCH, (TINY_KERNEL / contest.size) ** 2))
    if is_near_limit(estimate):
        is_unfinished = bool(estimate.issued.nops or estimate.issued.xcnt_waits)
        has_many = has_idle_slots(estimate) or has_idle_slots(contest.baseline.estimate)
        return short * (is_unfinished and has_many)
    return min(1, max(short, (estimate.clocks() / estimate.limit - 1) / WIDE_GAP))
