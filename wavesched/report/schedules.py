"""Tables for `solve` and `compare`."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from wavesched.ir.loops import ASSUMED_TRIPS, weight_at
from wavesched.jobs.build_changes import compared_pairs
from wavesched.report.tables import ESTIMATE, short, table
from wavesched.results.builds import Comparison
from wavesched.results.schedule import Figures, Issue, RegionResult, SolveResult

LISTED_REGIONS = 24  # the hottest; --json has them all
DETAILED_REGIONS = 4  # how many of a kernel's regions get a table of their own


def solve_report(result: SolveResult, with_timeline: bool) -> RenderableType:
    parts: list[RenderableType] = [_summary(result)]
    for region in result.regions:
        if region.schedule and (with_timeline or len(result.regions) == 1):
            parts += ["", _timeline(region)]
    return Group(*parts, *_footnotes(result))


def compare_report(result: Comparison) -> RenderableType:
    solved = [region for region in result.regions if region.heuristics]
    parts: list[RenderableType] = []
    for region in sorted(solved, key=weighed_cycles, reverse=True)[:DETAILED_REGIONS]:
        parts += [_comparison(region), ""]
    if len(result.regions) > 1 or not solved:
        parts += [_summary(result), "", _totals(solved)]
    for before, after in compared_pairs(result.builds):
        parts += ["", _changes(result, before, after)]
    return Group(*parts, *_footnotes(result))


def weighed_cycles(region: RegionResult, figures: Figures | None = None) -> int:
    return int(((figures or region).cycles or 0) * weight_at(region.depth))


def _summary(result: SolveResult) -> Table:
    with_llvm = any("llvm" in region.heuristics for region in result.regions)
    columns = [
        "depth",
        "size",
        *["LLVM's order"] * with_llvm,
        "cycles",
        "bound",
        "status",
        "registers",
        "seconds",
    ]
    summary = table(" ".join(filter(None, [result.file, result.cpu])), "region", *columns)
    for region in sorted(result.regions, key=weighed_cycles, reverse=True)[:LISTED_REGIONS]:
        llvm = region.heuristics.get("llvm", Figures()).cycles
        cells = region.depth, region.size, *[llvm] * with_llvm, region.cycles, region.lower_bound
        summary.add_row(
            _name(region),
            *map(_text, cells),
            region.status,
            _registers(region),
            f"{region.seconds:.2f}",
        )
    if len(result.regions) > 1:
        proved = sum(region.status == "optimal" for region in result.regions)
        unlisted = max(0, len(result.regions) - LISTED_REGIONS)
        rest = f"; the {unlisted} coldest are listed by --json" * bool(unlisted)
        summary.caption = f"{proved} of {len(result.regions)} regions are proved optimal{rest}"
    return summary


def _comparison(region: RegionResult) -> Table:
    shape = "loop body" if region.loop else "region"
    title = f"{_name(region)}: {shape} of {region.size} instructions at depth {region.depth}"
    slots = [f"slots of {region.slots}"] * bool(region.slots)
    target = "optimum" if region.status == "optimal" else f"bound {region.lower_bound}"
    columns = "cycles", f"gap to {target}", "no-ops", "waits", "registers", "occupancy", *slots
    comparison = table(title, "order", *columns, "")

    def add(name: str, figures: Figures, note: str, style: str = "") -> None:
        gap = _gap(figures.cycles or 0, region.lower_bound or 0)
        counts = figures.nops, figures.waits, _registers(figures), figures.occupancy
        cells = figures.cycles, gap, *counts, *[figures.filled_slots] * len(slots)
        comparison.add_row(name, *map(_text, cells), note, style=style)

    add("wavesched", region, region.status, "bold")
    for name, heuristic in sorted(
        region.heuristics.items(), key=lambda entry: entry[1].cycles or 0
    ):
        fewer_slots = (heuristic.filled_slots or 0) < (region.filled_slots or 0)
        missed = "fills fewer slots" if fewer_slots else "over the register cap"
        add(name, heuristic, heuristic.note if heuristic.meets_constraints else missed)
    if region.llvm_loop_cycles is not None:
        comparison.caption = (
            f"The finished loop takes {region.llvm_loop_cycles:,} cycles. "
            "The rows are the model's figures for orders of this region alone."
        )
    return comparison


def _totals(regions: list[RegionResult]) -> Table:
    title = f"All regions, each counted {ASSUMED_TRIPS} times per level of loop"
    totals = table(title, "order", "cycles", "gap to bound", "no-ops", "regions off target", "<")
    bound = sum((r.lower_bound or 0) * weight_at(r.depth) for r in regions)
    for name in ["wavesched", *dict.fromkeys(name for r in regions for name in r.heuristics)]:
        rows: list[tuple[RegionResult, Figures]] = [
            (r, r.heuristics.get(name, r)) for r in regions if name in ("wavesched", *r.heuristics)
        ]
        if len(rows) < len(regions):
            totals.add_row(name, *"----", f"no total: ran on {len(rows)} of {len(regions)} regions")
            continue
        cycles = sum(weighed_cycles(region, figures) for region, figures in rows)
        off_target = sum(not getattr(figures, "meets_constraints", True) for _, figures in rows)
        cells = cycles, _gap(cycles, bound), sum(figures.nops for _, figures in rows), off_target
        totals.add_row(name, *map(_text, cells), style="bold" * (name == "wavesched"))
    return totals


def _changes(result: Comparison, before: str, after: str) -> RenderableType:
    changes = [one for one in result.changes if one.after.build == after]
    both = sum({before, after} <= region.heuristics.keys() for region in result.regions)
    worse = sum(one.verdict == "worse" for one in changes)
    title = (
        f"From {before} to {after}: {len(changes) - worse} better, {worse} worse, "
        f"{both - len(changes)} the same, {len(result.regions) - both} not comparable"
    )
    if not changes:
        return title
    file = ["<file"] * (not result.file)
    columns = "depth", before, after, "<verdict", "<best possible", "gap before", "gap after", ""
    listed = table(title, *file, "<region", *columns)
    for verdict in "worse", "better":
        for one in [one for one in changes if one.verdict == verdict][:LISTED_REGIONS]:
            off_target = [
                side.build for side in (one.before, one.after) if not side.meets_constraints
            ]
            listed.add_row(
                *[one.file] * len(file),
                _short_name(one.region),
                *map(_text, (one.depth, one.before.cycles, one.after.cycles, verdict)),
                "at least " * (not one.optimal) + _text(one.lower_bound),
                *(_gap(side.cycles, one.lower_bound) for side in (one.before, one.after)),
                f"off target: {', '.join(off_target)}" * bool(off_target),
            )
    if unlisted := len(changes) - listed.row_count:
        listed.caption = f"the {unlisted} smallest changes are listed by --json"
    return listed


def _timeline(region: RegionResult) -> Table:
    timeline = table(_name(region), ">cycle", "<id", "<instruction", "<live", "<held up by")
    for issue in region.schedule:
        live = " ".join(f"{count}{file[0]}" for file, count in issue.live.items())
        timeline.add_row(
            str(issue.cycle), issue.id, short(issue.text or issue.kind, 70), live, _causes(issue)
        )
    return timeline


def _causes(issue: Issue) -> str:
    causes = [f"{s.cycles} {s.cause}" + f" of {s.on}" * bool(s.on) for s in issue.stalls]
    return ", ".join(causes + ["1 wait slot"] * issue.wait)


def _footnotes(result: SolveResult) -> Iterator[str]:
    yield ""
    for region in result.regions:
        yield from (f"{_name(region)}: {conflict}" for conflict in region.conflict)
    yield from (f"warning: {warning}" for warning in result.warnings)
    yield from (f"cut short: skipped {work}" for work in result.skipped)
    yield ESTIMATE


def _name(region: RegionResult) -> str:
    return _short_name(region.name)


def _short_name(region: str) -> str:
    function, colon, place = region.rpartition(":")
    return short(function, 28) + colon + place


def _gap(cycles: int, bound: int) -> str:
    return f"{cycles / bound - 1:+.1%}" if bound and cycles != bound else "0"


def _registers(figures: Figures) -> str:
    return " ".join(f"{count}{file[0]}" for file, count in figures.registers.items())


def _text(value: object) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
