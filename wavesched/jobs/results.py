"""Turns what a search found into results, each of which has passed the checker."""

from typing import Any

from wavesched.checks.schedule import check_result, check_schedule, insist
from wavesched.ir.region import Region
from wavesched.model.groups.matching import slot_bound
from wavesched.model.timing.timeline import timeline
from wavesched.results.schedule import HeuristicResult, RegionResult, Status
from wavesched.solver.search import Search


def infeasible(region: Region, conflict: list[str], status: Status = "infeasible") -> RegionResult:
    return RegionResult(**_identity(region), status=status, conflict=conflict)


def breaks_hard_limits(search: Search) -> bool:
    peaks, limits = search.best.peaks, search.best.problem.region.max_registers
    return any(peaks[pool] > limit for pool, limit in limits.items())


def heuristic_results(search: Search) -> dict[str, HeuristicResult]:
    problem, tables = search.best.problem, search.best.tables
    by_order: dict[bytes, HeuristicResult] = {}
    results = {}
    for name, order in search.heuristics.items():
        if order.tobytes() not in by_order:
            figures, schedule = timeline(problem, tables, order.tolist())
            insist(
                problem.region, check_schedule(problem.region, problem.machine, schedule, figures)
            )
            by_order[order.tobytes()] = HeuristicResult(**dict(figures), schedule=schedule)
        stated = problem.region.orders.get(name)
        is_adjusted = stated is not None and list(stated) != list(map(problem.name, order.tolist()))
        note = "adjusted to obey this region's dependences" * is_adjusted
        results[name] = by_order[order.tobytes()].model_copy(update={"note": note})
    return results


def result_of(search: Search, heuristics: dict[str, HeuristicResult]) -> RegionResult:
    best, problem = search.best, search.best.problem
    if breaks_hard_limits(search):
        status: Status = "infeasible" if best.lower_bounds.excess else "unknown"
        return infeasible(problem.region, _register_conflict(search, "max_registers"), status)
    for name, heuristic in heuristics.items():
        heuristic.meets_constraints = best.measure(search.heuristics[name])[:2] == best.rank[:2]
    figures, schedule = timeline(problem, best.tables, best.order.tolist())
    slots = sum(pipeline.group_slots for pipeline in problem.pipelines)
    conflict = _register_conflict(search, "the occupancy target")
    if -best.lower_bounds.unfilled < slots:
        conflict.append(_slot_conflict(search, slots))
    result = RegionResult(
        **_identity(problem.region),
        **dict(figures),
        status="optimal" if best.is_optimal else "feasible",
        lower_bound=best.lower_bounds.cycles,
        seconds=round(search.seconds, 4),
        closed_by=best.closed_by,
        slots=slots,
        most_slots=-best.lower_bounds.unfilled,
        register_cap=dict(problem.caps.items()),
        over_cap=best.rank.excess,
        conflict=conflict,
        heuristics=heuristics,
        schedule=schedule,
    )
    insist(problem.region, check_result(problem.region, problem.machine, result))
    return result


def _identity(region: Region) -> dict[str, Any]:
    return {
        "name": region.name,
        "size": len(region.instructions),
        "loop": region.loop,
        "depth": region.depth,
    }


def _register_conflict(search: Search, limit: str) -> list[str]:
    best, peaks = search.best, search.best.peaks
    verdict = "no order fits" if best.lower_bounds.excess else "the search found no order that fits"
    return [
        f"{limit} allows {cap} {pool} registers, and {verdict}: the best found needs {peaks[pool]}"
        for pool, cap in best.problem.caps.items()
        if peaks[pool] > cap
    ]


def _slot_conflict(search: Search, slots: int) -> str:
    """Unless candidates are lacking, the bound holds only for the region's edges and caps."""
    problem, most = search.best.problem, -search.best.lower_bounds.unfilled
    text = f"at most {most} of {slots} group slots can be filled in order"
    if most == slot_bound(*problem.pipelines):
        return text
    edges = "the region's dependences, with any between accesses that may alias"
    return f"{text}, given {'the register cap and ' * bool(problem.caps)}{edges}"
