"""Which regions got better or worse from one build of llc to another."""

from collections.abc import Iterable, Sequence

from wavesched.ir.loops import weight_at
from wavesched.results.builds import Change, Standing
from wavesched.results.schedule import RegionResult


def compared_pairs(builds: Sequence[str]) -> list[tuple[str, str]]:
    """Each later build is held against the first, and a lone one against the embedded LLVM."""
    if len(builds) == 1:
        return [("llvm", builds[0])]
    return [(builds[0], other) for other in builds[1:]]


def changes_between(builds: Sequence[str], regions: Iterable[RegionResult]) -> list[Change]:
    found = (_change(region, *pair) for region in regions for pair in compared_pairs(builds))
    return sorted(
        filter(None, found),
        key=lambda one: -abs(one.after.cycles - one.before.cycles) * weight_at(one.depth),
    )


def _change(region: RegionResult, first: str, second: str) -> Change | None:
    if first not in region.heuristics or second not in region.heuristics:
        return None
    before, after = _standing(region, first), _standing(region, second)
    old, new = ((one.cycles, not one.meets_constraints) for one in (before, after))
    if old == new:
        return None
    return Change(
        file=region.file,
        region=region.name,
        depth=region.depth,
        verdict="better" if new < old else "worse",
        before=before,
        after=after,
        lower_bound=region.lower_bound or 0,
        optimal=region.status == "optimal",
    )


def _standing(region: RegionResult, build: str) -> Standing:
    row = region.heuristics[build]
    cycles = row.cycles or 0
    gap = cycles - (region.lower_bound or 0)
    return Standing(build=build, cycles=cycles, gap=gap, meets_constraints=row.meets_constraints)
