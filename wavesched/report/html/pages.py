"""The pages of `solve`, `compare`, `optimize` and `lsr tune`."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import RenderableType

from wavesched.configs.machine import Machine, load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.ir.profile import profiles_of
from wavesched.jobs.library.optimize import LibraryOptimization
from wavesched.lsr.tuning import Tuning
from wavesched.model.timing.finished_timeline import FinishedTimelines
from wavesched.names import told_apart
from wavesched.report.html.page import MOST_PANELS, Page, Tile, left_out, on_cpu
from wavesched.report.html.panels import Panel, Track, filling, panel, track
from wavesched.report.html.wins import plots_of
from wavesched.report.labels import RegionNames
from wavesched.report.lsr import tune_report
from wavesched.report.optimize_details import baseline_name
from wavesched.report.schedules import solve_report, weighed_cycles
from wavesched.results.optimize import OptimizeResult
from wavesched.results.schedule import RegionResult, SolveResult
from wavesched.results.score import KernelScore
from wavesched.terminal import counted

_WEIGHED = "cycles, loops weighed by their trips"


def solve_page(result: SolveResult, machine_file: Path | None = None) -> Page:
    solved = sorted(
        (one for one in result.regions if one.schedule), key=weighed_cycles, reverse=True
    )
    names, panels = RegionNames(region.name for region in solved), []
    for region in solved[:MOST_PANELS]:
        machine = load_machine(region.cpu, machine_file)
        panels.append(
            panel(names.parts(region.name), [_best(region, machine)], machine, region.loop)
        )
    tiles = [Tile("wavesched", f"{sum(map(weighed_cycles, solved)):,}", _WEIGHED), _proved(result)]
    subject, report = on_cpu(result.file, result.cpu), solve_report(result, verbose=True)
    rest = left_out(len(panels), len(result.regions), "regions")
    return Page("solve", subject, tiles, report, panels, rest)


def compare_page(
    result: SolveResult, report: RenderableType, machine_file: Path | None = None
) -> Page:
    solved = [region for region in result.regions if region.heuristics]
    solved.sort(key=weighed_cycles, reverse=True)
    before = sum(weighed_cycles(one, one.heuristics[one.baseline]) for one in solved)
    baseline = "LLVM" if any(one.baseline == "llvm" for one in solved) else "source order"
    tiles = [*_cycle_tiles(baseline, before, sum(map(weighed_cycles, solved))), _proved(result)]
    names = RegionNames(region.name for region in solved)
    panels = [_compared(one, names, not result.file, machine_file) for one in solved[:MOST_PANELS]]
    subject = result.file or f"{len({one.file for one in result.regions})} files"
    rest = left_out(len(panels), len(result.regions), "regions")
    return Page("compare", on_cpu(subject, result.cpu), tiles, report, panels, rest)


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
    rest = left_out(len(panels), len(before.hottest_loops()), "parts")
    return Page("optimize", on_cpu(result.file, result.cpu), tiles, report, panels, rest)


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
    rest = f"Only the hottest part is drawn of each of the {len(best)} files that gained most."
    return Page("optimize", f"{len(kernels)} files", tiles, report, panels, rest)


def tune_page(tuning: Tuning) -> Page:
    first, *others = tuning.winner.keys
    tiles = [
        Tile("winner", f"{first} first", f"then {', '.join(others)}"),
        Tile("its score", f"{tuning.orders[0].score:.4f}", f"{tuning.metric}; lower is better"),
        Tile("orders searched", f"{tuning.orders_searched:,}"),
        Tile("finding", "conclusive" if tuning.conclusive else "inconclusive"),
    ]
    subject, report = counted(len(tuning.kernels), "kernel"), tune_report(tuning, verbose=True)
    return Page("lsr tune", subject, tiles, report, plots=plots_of(tuning))


def _proved(result: SolveResult) -> Tile:
    proved = sum(one.status == "optimal" for one in result.regions)
    return Tile("proved optimal", f"{proved} of {len(result.regions)}", "regions")


def _cycle_tiles(baseline: str, before: float, after: float) -> list[Tile]:
    return [
        Tile(baseline, f"{before:,.0f}", _WEIGHED),
        Tile("wavesched", f"{after:,.0f}", _WEIGHED),
        Tile("speedup", f"{before / after if after else 1:.3f}", "of one wave, estimated"),
    ]


def _best(region: RegionResult, machine: Machine) -> Track:
    proof = "optimal" if region.status == "optimal" else f"lower bound {region.lower_bound:,}"
    note = ", ".join(filter(None, [proof, filling(region, region.slots)]))
    return track("wavesched", region.cycles, region.schedule, machine, note)


def _compared(
    region: RegionResult, names: RegionNames, names_file: bool, machine_file: Path | None
) -> Panel:
    machine, theirs = load_machine(region.cpu, machine_file), region.heuristics[region.baseline]
    label = "LLVM" if region.baseline == "llvm" else "source order"
    tracks = [
        track(label, theirs.cycles, theirs.schedule, machine, filling(theirs, region.slots)),
        _best(region, machine),
    ]
    function, block = names.parts(region.name)
    return panel((_owner(function, region.file * names_file), block), tracks, machine, region.loop)


def _owner(function: str, file: str) -> str:
    return " in ".join(filter(None, [function, file]))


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
                note = (
                    f"with {counted(own.waves_per_simd, 'wave')} per SIMD and {own.vgprs} VGPRs; "
                    f"the chart shows one wave, in {loop.cycles:,} cycles"
                )
                schedule = timelines[function].schedule(loop_id)
                yield track(label, loop.cycles, schedule, machine, note, loop.clocks)

    names = told_apart(result.before.functions)
    return [
        panel(
            (_owner(names[loop.function], file), loop.header if loop.depth else "outside loops"),
            list(tracks(loop.function, loop.id)),
            machine,
            loop.depth > 0,
            shares_ids=False,
        )
        for loop in result.before.hottest_loops()[:count]
    ]
