"""The terminal reports of `solve` and `compare`."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table

from wavesched.ir.loops import ASSUMED_TRIPS, weight_at
from wavesched.jobs.build_changes import compared_pairs
from wavesched.report.labels import RegionNames, has_own_id, text_of, with_instructions
from wavesched.report.tables import ESTIMATE, said_once, sections, table
from wavesched.results.builds import Comparison
from wavesched.results.schedule import Figures, Issue, RegionResult, SolveResult
from wavesched.terminal import counted

LISTED_REGIONS = {False: 8, True: 48}  # the hottest, without --verbose and with it
DETAILED_REGIONS = 4  # how many of a kernel's regions get a table of their own
LISTED_CHANGES = 24
SHORT_TIMELINE = 40  # a lone region's schedule is shown unasked, up to this many instructions


def solve_report(
    result: SolveResult, with_timeline: bool = False, verbose: bool = False
) -> RenderableType:
    regions, names = result.regions, _names(result)
    is_short = len(regions) == 1 and (verbose or regions[0].size <= SHORT_TIMELINE)
    shown = [region for region in regions if region.schedule and (with_timeline or is_short)]
    timelines = [[_timeline(region, names)] for region in shown]
    advice = ["--timeline prints the schedules, and --html draws them."] * bool(
        regions and not (shown or verbose)
    )
    return sections(
        [*_found(regions), *advice],
        [_summary(result, names, verbose)] if regions[1:] or (regions and verbose) else [],
        *timelines,
        _footnotes(result, names),
    )


def compare_report(
    result: Comparison, verbose: bool = False, files: Table | None = None
) -> RenderableType:
    solved, names = [region for region in result.regions if region.heuristics], _names(result)
    is_alone = len(solved) == len(result.regions) == 1
    hottest = sorted(solved, key=weighed_cycles, reverse=True)[:DETAILED_REGIONS]
    return sections(
        [*_gained(solved), *_proofs(result.regions)],
        *([_changes(result, names, *pair)] for pair in compared_pairs(result.builds)),
        [files] if files else [],
        [_summary(result, names, verbose)] * bool(result.regions and not is_alone),
        [_totals(solved)] * bool(solved and not is_alone),
        *([_comparison(region, names)] for region in hottest if verbose or is_alone),
        _footnotes(result, names),
    )


def _names(result: SolveResult) -> RegionNames:
    return RegionNames(region.name for region in result.regions)


def _found(regions: Sequence[RegionResult]) -> Iterator[str]:
    if len(regions) == 1 and regions[0].cycles is not None:
        yield f"The best schedule takes {counted(regions[0].cycles, 'cycle')}."
    elif total := sum(map(weighed_cycles, regions)):
        yield f"The best schedules take {total:,} cycles in all."
    yield from _proofs(regions)


def _gained(solved: Sequence[RegionResult]) -> Iterator[str]:
    if not solved:
        return
    # A region by itself is not weighed, so that the figures are those of its table.
    weights = [weight_at(one.depth) if solved[1:] else 1 for one in solved]
    pairs = list(zip(solved, weights, strict=True))
    theirs = sum((one.heuristics[one.baseline].cycles or 0) * weight for one, weight in pairs)
    ours = sum((one.cycles or 0) * weight for one, weight in pairs)
    is_llvm = any(one.baseline == "llvm" for one in solved)
    yield (
        f"{'LLVM' if is_llvm else 'The source order'} takes {theirs:,.0f} cycles, and the best "
        f"order found {ours:,.0f}" + f" ({ours / (theirs or 1) - 1:+.1%})" * (ours != theirs) + "."
    )
    if missed := sum(not one.heuristics[one.baseline].meets_constraints for one in solved):
        yield f"In {counted(missed, 'region')} it is over the register cap or fills fewer slots."
    if is_llvm and ours < theirs:
        yield "`wavesched optimize` tells what that gains with all waves, and writes the code."


def _proofs(regions: Sequence[RegionResult]) -> Iterator[str]:
    statuses = [region.status for region in regions]
    if not regions:
        yield "There is no region with two instructions or more, so there is nothing to order."
    elif regions[1:]:
        yield f"{statuses.count('optimal')} of {len(regions)} regions are proved optimal."
    elif statuses == ["optimal"]:
        yield "That is proved optimal."
    elif statuses == ["feasible"]:
        yield f"No order can take fewer than {regions[0].lower_bound:,}."
    if count := statuses.count("infeasible"):
        yield f"No legal schedule exists for {counted(count, 'region')}; the reason is below."
    if "feasible" in statuses or "unknown" in statuses:
        yield "A larger --effort searches for longer."


def weighed_cycles(region: RegionResult, figures: Figures | None = None) -> int:
    return int(((figures or region).cycles or 0) * weight_at(region.depth))


def _summary(result: SolveResult, names: RegionNames, verbose: bool) -> Table:
    llvm = ["LLVM"] * any("llvm" in region.heuristics for region in result.regions)
    columns = "depth", "size", *llvm, "cycles", "bound", "<status", "registers"
    title = " on ".join(filter(None, [names.function or result.file, result.cpu]))
    summary = table(title, "region", *columns, *["seconds"] * verbose)
    hottest = sorted(result.regions, key=weighed_cycles, reverse=True)
    for region in hottest[: LISTED_REGIONS[verbose]]:
        theirs = [region.heuristics.get("llvm", Figures()).cycles for _ in llvm]
        cells = region.depth, region.size, *theirs, region.cycles, region.lower_bound
        summary.add_row(
            names.cell(region.name),
            *map(_text, cells),
            region.status,
            _registers(region),
            *[f"{region.seconds:.2f}"] * verbose,
        )
    if unlisted := len(hottest) - summary.row_count:
        flag = "--json" if len(hottest) > LISTED_REGIONS[True] else "--verbose"
        summary.caption = f"and {counted(unlisted, 'colder region')}, which {flag} lists"
    return summary


def _comparison(region: RegionResult, names: RegionNames) -> Table:
    shape = "loop body" if region.loop else "region"
    title = f"{names.whole(region.name)}: {shape} of {region.size} instructions"
    if region.llvm_loop_cycles is not None:
        title += f", in a loop whose finished code takes {region.llvm_loop_cycles:,} cycles"
    slots = [f"slots of {region.slots}"] * bool(region.slots)
    target = "optimum" if region.status == "optimal" else f"bound {region.lower_bound}"
    columns = "cycles", f"gap to {target}", "no-ops", "waits", "registers", "waves", *slots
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
    return comparison


def _totals(regions: list[RegionResult]) -> Table:
    totals = table(
        "All regions", "order", "cycles", "gap to bound", "no-ops", "regions off target", "<"
    )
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


def _changes(result: Comparison, names: RegionNames, before: str, after: str) -> RenderableType:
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
        for one in [one for one in changes if one.verdict == verdict][:LISTED_CHANGES]:
            off_target = [
                side.build for side in (one.before, one.after) if not side.meets_constraints
            ]
            listed.add_row(
                *[one.file] * len(file),
                names.cell(one.region),
                *map(_text, (one.depth, one.before.cycles, one.after.cycles, verdict)),
                "at least " * (not one.optimal) + _text(one.lower_bound),
                *(_gap(side.cycles, one.lower_bound) for side in (one.before, one.after)),
                f"off target: {', '.join(off_target)}" * bool(off_target),
            )
    if unlisted := len(changes) - listed.row_count:
        listed.caption = f"the {unlisted} smallest changes are listed by --json"
    return listed


def _timeline(region: RegionResult, names: RegionNames) -> Table:
    """Stalls cite an instruction by the user's own id for it, or else by its cycle."""
    schedule = region.schedule
    cited = {one.id: one.id if has_own_id(one) else f"cycle {one.cycle}" for one in schedule}
    columns = {
        ">cycle": [str(issue.cycle) for issue in schedule],
        "<id": [issue.id * has_own_id(issue) for issue in schedule],
        "<instruction": [text_of(issue) for issue in schedule],
        "<source": [issue.place for issue in schedule],
        "<live": [_by_file(issue.live) for issue in schedule],
        "<held up by": [_causes(issue, cited) for issue in schedule],
    }
    used = {name: cells for name, cells in columns.items() if any(cells)}
    timeline = table(names.whole(region.name), *used)
    for row in zip(*used.values(), strict=True):
        timeline.add_row(*row)
    return timeline


def _causes(issue: Issue, cited: dict[str, str]) -> str:
    causes = [
        f"{stall.cycles} {stall.cause}" + (f" of {cited[stall.on]}" if stall.on in cited else "")
        for stall in issue.stalls
    ]
    return ", ".join(causes + ["1 wait slot"] * issue.wait)


def _footnotes(result: SolveResult, names: RegionNames) -> Iterator[str]:
    conflicts = (
        (names(region.name), conflict)
        for region in result.regions
        for conflict in with_instructions(region.conflict, region.schedule)
    )
    yield from said_once(conflicts, "region")
    warnings = (_with_file(result, warning) for warning in result.warnings)
    yield from said_once(warnings, "file", "warning: ")
    skipped = (_with_file(result, work) for work in result.skipped)
    yield from said_once(
        ((file, f"skipped {work}") for file, work in skipped), "file", "cut short: "
    )
    if result.regions[1:] and any(region.depth for region in result.regions):
        yield f"In totals, a region counts {ASSUMED_TRIPS} times for each loop around it."
    yield ESTIMATE


def _with_file(result: SolveResult, remark: str) -> tuple[str, str]:
    """In a result of many files, each remark starts with its own."""
    file, _, rest = remark.partition(": ")
    return (file, rest) if rest and not result.file else ("", remark)


def _gap(cycles: int, bound: int) -> str:
    return f"{cycles / bound - 1:+.1%}" if bound and cycles != bound else "0"


def _registers(figures: Figures) -> str:
    return _by_file(figures.registers)


def _by_file(counts: dict[str, int]) -> str:
    return " ".join(f"{count}{file[0]}" for file, count in counts.items())


def _text(value: object) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
