"""Each command's page."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.ir.profile import profiles_of
from wavesched.jobs.library.optimize import LibraryOptimization
from wavesched.lsr.tuning import Tuning
from wavesched.model.timing.finished_timeline import FinishedTimelines
from wavesched.report.html.page import Page, Tile
from wavesched.report.html.panels import Panel, Track, panel, track
from wavesched.report.html.wins import plots_of
from wavesched.report.optimize_details import baseline_name
from wavesched.report.schedules import weighed_cycles
from wavesched.results.optimize import OptimizeResult
from wavesched.results.pipeline import PipelineResult
from wavesched.results.schedule import Figures, RegionResult, SolveResult
from wavesched.results.score import KernelScore, LoopScore

MOST_PANELS = 48  # the hottest regions get a timeline; more would make a library's page huge
_PIPELINE_ORDERS = "LLVM", "best with the pipeline", "best without it"


def compare_page(
    result: SolveResult, report: RenderableType, machine_file: Path | None = None
) -> Page:
    solved = [region for region in result.regions if region.heuristics]
    solved.sort(key=weighed_cycles, reverse=True)
    before = sum(weighed_cycles(one, one.heuristics[one.baseline]) for one in solved)
    baseline = "LLVM" if any(one.baseline == "llvm" for one in solved) else "source order"
    proved = sum(one.status == "optimal" for one in result.regions)
    tiles = [
        *_cycle_tiles(baseline, before, sum(map(weighed_cycles, solved))),
        Tile("proved optimal", f"{proved} of {len(result.regions)}", "regions"),
    ]
    panels = [_compared(one, not result.file, machine_file) for one in solved[:MOST_PANELS]]
    subject = result.file or f"{len({one.file for one in result.regions})} files"
    return Page("compare", _on(subject, result.cpu), tiles, report, panels)


def pipeline_page(
    result: PipelineResult, report: RenderableType, machine_file: Path | None = None
) -> Page:
    machine, panels = load_machine(result.cpu, machine_file), {}
    for one in result.pipelines:
        slots = sum(other.slots for other in result.pipelines if other.region == one.region)
        tracks = [
            track(
                label,
                timing.order_cycles or timing.cycles,
                timing.schedule,
                machine,
                _filling(timing, slots),
            )
            for label, timing in zip(
                _PIPELINE_ORDERS, (one.llvm, one.best, one.unconstrained), strict=True
            )
            if timing.schedule
        ]
        if tracks:
            tracks[0]["label"] += " (stand-in)" * (not one.compiled)
            tracks[0]["label"] += "'s order, before its later passes" * bool(one.llvm.order_cycles)
            panels[one.region] = panel(one.region, tracks, machine)
    verdicts = Counter(one.verdict for one in result.pipelines)
    tiles = [Tile(verdict, str(count), "pipelines") for verdict, count in verdicts.items()]
    asked = f"of {sum(one.slots for one in result.pipelines)} slots"
    tiles += [
        Tile("filled by LLVM", str(sum(one.filled_by_llvm for one in result.pipelines)), asked),
        Tile("filled at best", str(sum(one.filled_at_best for one in result.pipelines)), asked),
    ]
    shown = list(panels.values())[:MOST_PANELS]
    return Page("pipeline", _on(result.file, result.cpu), tiles, report, shown)


def optimize_page(
    result: OptimizeResult | LibraryOptimization,
    report: RenderableType,
    machine_file: Path | None = None,
) -> Page:
    if isinstance(result, LibraryOptimization):
        return _library_page(result, report, machine_file)
    before, after = result.before, result.after
    name = baseline_name(result)
    tiles = [
        Tile(name, f"{before.clocks:,.0f}", "clocks per wave"),
        Tile("wavesched", f"{after.clocks:,.0f}", f"clocks per wave; limit: {after.limit:,.0f}"),
        Tile("speedup", f"{result.speedup:.3f}", "with all waves, estimated"),
        Tile("occupancy", f"{after.occupancy} waves", f"{name}: {before.occupancy}"),
        Tile("VGPRs", str(after.vgprs), f"{name}: {before.vgprs}"),
    ]
    panels = _optimized(result, machine_file, MOST_PANELS)
    return Page("optimize", _on(result.file, result.cpu), tiles, report, panels)


def _library_page(
    result: LibraryOptimization, report: RenderableType, machine_file: Path | None
) -> Page:
    """The hottest loop of each of the kernels that gained most."""
    kernels = result.kernels
    best = sorted(kernels, key=lambda kernel: -kernel.speedup)[:MOST_PANELS]
    panels = [one for kernel in best for one in _optimized(kernel, machine_file, 1, kernel.file)]
    faster = sum(kernel.speedup > 1 for kernel in kernels)
    tiles = [
        Tile("speedup", f"{result.speedup:.3f}", "geometric mean, estimated"),
        Tile("faster", f"{faster} of {len(kernels)}", "files"),
    ]
    return Page("optimize", f"{len(kernels)} files", tiles, report, panels)


def tune_page(tuning: Tuning, report: RenderableType) -> Page:
    tiles = [
        Tile("best score", f"{tuning.orders[0].score:.4f}", f"{tuning.metric}; lower is better"),
        Tile("orders searched", f"{tuning.orders_searched:,}"),
        Tile("finding", "conclusive" if tuning.conclusive else "inconclusive"),
    ]
    return Page("lsr tune", f"{len(tuning.kernels)} kernels", tiles, report, plots=plots_of(tuning))


def _on(subject: str, cpu: str) -> str:
    return f"{subject} on {cpu}" if cpu else subject


def _cycle_tiles(baseline: str, before: float, after: float) -> list[Tile]:
    return [
        Tile(baseline, f"{before:,.0f}", "cycles, loops weighed by their trips"),
        Tile("wavesched", f"{after:,.0f}", "cycles, loops weighed by their trips"),
        Tile("speedup", f"{before / after if after else 1:.3f}", "of one wave, estimated"),
    ]


def _filling(figures: Figures, slots: int) -> str:
    return f"fills {figures.filled_slots or 0} of {slots} group slots" * bool(slots)


def _compared(region: RegionResult, names_file: bool, machine_file: Path | None) -> Panel:
    machine, theirs = load_machine(region.cpu, machine_file), region.heuristics[region.baseline]
    label = "LLVM" if region.baseline == "llvm" else "source order"
    proof = "optimal" if region.status == "optimal" else f"lower bound {region.lower_bound:,}"
    ours = ", ".join(filter(None, [proof, _filling(region, region.slots)]))
    tracks = [
        track(label, theirs.cycles, theirs.schedule, machine, _filling(theirs, region.slots)),
        track("wavesched", region.cycles, region.schedule, machine, ours),
    ]
    name = f"{region.file}: " * names_file + region.name
    return panel(name, tracks, machine, region.loop)


def _optimized(
    result: OptimizeResult, machine_file: Path | None, count: int, file: str = ""
) -> list[Panel]:
    machine = load_machine(result.cpu, machine_file)
    sides: list[tuple[str, KernelScore, dict[str, FinishedTimelines]]] = []
    baseline = None
    for label, score, assembly in (
        (baseline_name(result), result.before, result.baseline_assembly),
        ("wavesched", result.after, result.assembly),
    ):
        profiles = profiles_of(read_program(assembly, machine.target_id).functions, baseline)
        timelines = {name: FinishedTimelines(one, machine) for name, one in profiles.items()}
        sides.append((label, score, timelines))
        baseline = profiles

    def tracks(function: str, loop_id: str) -> Iterator[Track]:
        for label, score, timelines in sides:
            if loop := score.loop(function, loop_id):
                own = score.functions[function]
                note = f"{own.vgprs} VGPRs allocated, {own.occupancy} waves"
                yield track(
                    label, loop.cycles, timelines[function].schedule(loop_id), machine, note
                )

    return [
        panel(
            _loop_name(loop, file),
            list(tracks(loop.function, loop.id)),
            machine,
            loop.depth > 0,
            shares_ids=False,
        )
        for loop in result.before.hottest_loops()[:count]
    ]


def _loop_name(loop: LoopScore, file: str) -> str:
    place = f":{loop.header}" if loop.depth else " (outside loops)"
    return f"{file}: " * bool(file) + loop.function + place
