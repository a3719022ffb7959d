"""Conflicts in the user's terms. Groups are numbered from 1 within their pipeline."""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

from wavesched.ir.masks import mask_name
from wavesched.ir.region import Pool
from wavesched.model.groups.pipelines import Pipeline
from wavesched.model.problem import Problem
from wavesched.solver.groups.conflicts import Clash, Inversion, Shortage

MOST_LISTED = 6


def groups_named(pipeline: Pipeline, groups: Sequence[int]) -> str:
    """Such as `group 1 (mfma) and groups 2, 4 (ds_read)`."""
    by_mask: dict[int, list[str]] = {}
    for index in groups:
        by_mask.setdefault(pipeline.groups[index].mask, []).append(str(index + 1))
    return " and ".join(
        f"group{'s' * (len(numbers) > 1)} {_listed(numbers)} ({mask_name(mask)})"
        for mask, numbers in by_mask.items()
    )


def shortage_text(pipeline: Pipeline, shortage: Shortage) -> str:
    return (
        f"too few candidates: {shortage.candidates} for the {_counted(shortage.slots, 'slot')} "
        f"of {groups_named(pipeline, shortage.groups)}"
    )


def clash_text(problem: Problem, clash: Clash) -> str:
    parts = [
        (problem.pipelines[index], [group for _, group in places])
        for index, places in groupby(clash.places, lambda place: place[0])
    ]
    doubt = " (fewer groups may clash too; the search stopped early)" * (not clash.is_minimal)
    if len(parts) == 1:
        return f"no legal order fills all of {groups_named(*parts[0])}{doubt}"
    rivals = (f"{groups_named(p, groups)} of sync {p.sync}" for p, groups in parts)
    nodes = sorted({n for p, groups in parts for k in groups for n in p.groups[k].candidates})
    names = _listed(list(map(problem.name, nodes)))
    return f"{', against '.join(rivals)}: they need different orders of {names}{doubt}"


def inversion_text(problem: Problem, inversion: Inversion) -> str:
    reasons = {(d.source, d.target): d.cause for d in problem.dependences if not d.carried}
    steps = [
        f"{problem.name(target)} follows {problem.name(source)} "
        f"({_REASONS.get(reason := reasons.get((source, target), 'bundle'), reason)})"
        for source, target in pairwise(inversion.path)
    ]
    first, last = (_instruction(problem, inversion.path[end]) for end in (0, -1))
    return (
        f"for example, {last} in group {inversion.earlier + 1} cannot precede {first} "
        f"in group {inversion.later + 1}: {_listed(steps[::-1])}"
    )


def register_limit_text(limits: Mapping[Pool, int], is_proved: bool) -> str:
    stated = ", ".join(f"{count} {pool}" for pool, count in limits.items())
    if is_proved:
        return f"max_registers ({stated}) rules out the orders that fill more"
    return f"the orders found that fill more exceed max_registers ({stated})"


def aliasing_text(filled: int | None) -> str:
    """`filled` is what an order reaches if the accesses are independent, where one was found."""
    gain = "more slots may be fillable" if filled is None else f"an order fills {filled} slots"
    return (
        "this rests on a cautious guess: memory accesses that may alias keep their order. "
        f"If they are independent, {gain}; `restrict` or `noalias` can say so"
    )


_REASONS = {"edge": "a stated or memory dependence", "bundle": "a bundle stays whole"}


def _instruction(problem: Problem, node: int) -> str:
    op = problem.region.ops[node]
    return f"{problem.name(node)} ({op.mnemonic or op.kind.value})"


def _listed(items: Sequence[str]) -> str:
    if len(items) <= MOST_LISTED:
        return ", ".join(items)
    return ", ".join([*items[:3], f"... {len(items) - 4} more ...", items[-1]])


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
