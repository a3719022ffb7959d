"""The independent checker: is this schedule legal, and are its figures true?

It works from the region as written, in plain Python, and shares no DAG, simulator or solver with
the code that makes schedules. It does share their data: each instruction's costs, masks and hazard
rules. It cannot confirm a lower bound, and it leaves xcnt waits, which cost time but risk nothing,
to LLVM.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from wavesched.checks.schedule.figures import false_figures
from wavesched.checks.schedule.order import order_violations
from wavesched.checks.schedule.timing import timing_violations
from wavesched.configs.machine import Machine
from wavesched.errors import InternalError
from wavesched.ir.region import Pool, Region
from wavesched.model.values import register_caps
from wavesched.results.schedule import Figures, Issue, RegionResult


def check_schedule(
    region: Region,
    machine: Machine,
    schedule: Sequence[Issue],
    figures: Figures,
    caps: Mapping[Pool, int] | None = None,
    stated_only: bool = False,
) -> list[str]:
    """What is wrong with a schedule, or with the figures claimed for it.

    With `stated_only`, its times are held to the region's own numbers and not to the machine's.
    """
    if mismatches := list(_mismatched_ids(region, schedule)):
        return mismatches
    order = [region.index[issue.id] for issue in schedule]
    return list(order_violations(region, order)) or [
        *timing_violations(region, machine, schedule, figures.cycles, stated_only),
        *false_figures(region, order, figures, caps or {}),
    ]


def check_result(
    region: Region, machine: Machine, result: RegionResult, stated_only: bool = False
) -> list[str]:
    """What is wrong with a result of `solve`."""
    if result.status in ("infeasible", "unknown"):
        return [f"the status is {result.status}, yet there is a schedule"] * bool(result.schedule)
    # A result may miss its occupancy target, if it says so.
    caps = region.max_registers if result.over_cap else register_caps(region, machine)
    violations = check_schedule(region, machine, result.schedule, result, caps, stated_only)
    if result.lower_bound is not None and result.cycles is not None:
        if result.lower_bound > result.cycles:
            violations.append(f"the bound {result.lower_bound} is above the {result.cycles} cycles")
        if result.status == "optimal" and result.lower_bound < result.cycles:
            violations.append(f"optimal at {result.cycles}, but the bound is {result.lower_bound}")
    return violations


def insist(region: Region, violations: list[str]) -> None:
    """Stop one of our own schedules from being shown or written, if anything is wrong with it."""
    if violations:
        raise InternalError(f"{region.name}: the checker rejected a schedule: {violations[0]}")


def _mismatched_ids(region: Region, schedule: Sequence[Issue]) -> Iterator[str]:
    times = Counter(issue.id for issue in schedule)
    yield from (f"{name} is not in the region" for name in times if name not in region.index)
    yield from (f"{name} is not scheduled" for name in region.index if name not in times)
    yield from (f"{name} is scheduled {count} times" for name, count in times.items() if count > 1)
