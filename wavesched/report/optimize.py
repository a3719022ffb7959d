"""The before-and-after report of `optimize`."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from wavesched.ir.loops import TRIPS_PER_LEVEL, weight_at
from wavesched.report.tables import short, table
from wavesched.report.xcnt import xcnt_report
from wavesched.results.optimize import OptimizeResult
from wavesched.results.score import KernelScore, LoopScore

LoopKey = tuple[str, int, int]

LISTED_LOOPS = 8
_FIGURES = {
    "vgprs": "VGPRs",
    "occupancy": "occupancy",
    "scratch_bytes": "scratch bytes",
    "loop_instructions": "instructions in loops",
    "nops": "no-op wait states",
    "waits": "waits",
    "xcnt_waits": "  of them on xcnt",
    "vopd_pairs": "VOPD pairs",
    "memory_clauses": "memory clauses",
}
_ONLY_IF_PRESENT = ("xcnt_waits", "vopd_pairs")


def optimize_report(result: OptimizeResult) -> RenderableType:
    parts: list[RenderableType] = [_kernel(result)]
    if any(loop.depth for loop in result.before.loops):
        parts += ["", _loops(result)]
    if result.steps:
        parts += ["", _steps(result)]
    if result.timings:
        parts += ["", _timings(result)]
    if result.xcnt and any(kernel.accesses for kernel in result.xcnt.kernels):
        parts += ["", xcnt_report(result.xcnt)]
    return Group(*parts, "", *_remarks(result))


def _kernel(result: OptimizeResult) -> Table:
    before, after = result.before, result.after
    kernel = table(f"{result.file} {result.cpu}", "", "LLVM", "wavesched")

    def add(label: str, old: float, new: float, style: str = "") -> None:
        kernel.add_row(label, f"{old:,.0f}", f"{new:,.0f}", style=style)

    add("cycles of one wave", before.cycles, after.cycles, "bold")
    for cause in before.stalls | after.stalls:
        add(f"  lost to {cause}", before.stalls.get(cause, 0), after.stalls.get(cause, 0))
    add(
        "  with memory twice as fast", before.cycles_with_fast_memory, after.cycles_with_fast_memory
    )
    add(
        "  with memory twice as slow", before.cycles_with_slow_memory, after.cycles_with_slow_memory
    )
    add("limit per wave at this occupancy", before.cycles_at_occupancy, after.cycles_at_occupancy)
    for field, label in _FIGURES.items():
        old, new = getattr(before, field), getattr(after, field)
        if old or new or field not in _ONLY_IF_PRESENT:
            add(label, old, new)
    return kernel


def _loops(result: OptimizeResult) -> Table:
    columns = "depth", "", "cycles", "unit limit", "instructions", "no-ops", "waits", "<stalls"
    loops = table("Hot loops, per iteration", "loop", *columns)
    ours = numbered_loops(result.after)
    hottest = [(key, loop) for key, loop in hottest_first(result.before) if loop.depth]
    for key, old in hottest[:LISTED_LOOPS]:
        name = f"{short(old.function, 24)}:{old.header}", str(old.depth)
        for label, loop in ("LLVM", old), ("wavesched", ours.get(key)):
            if loop:
                counts = loop.cycles, loop.unit_bound, loop.instructions, loop.nops, loop.waits
                stalls = ", ".join(
                    f"{cycles} {cause}" for cause, cycles in list(loop.stalls.items())[:3]
                )
                loops.add_row(
                    *(name if loop is old else ("", "")), label, *(f"{n:,}" for n in counts), stalls
                )
    return loops


def numbered_loops(score: KernelScore) -> dict[LoopKey, LoopScore]:
    """Block numbers can change, so a loop is known by its place among those of its depth."""
    numbered: dict[LoopKey, LoopScore] = {}
    for loop in score.loops:
        place = sum(key[:2] == (loop.function, loop.depth) for key in numbered)
        numbered[loop.function, loop.depth, place] = loop
    return numbered


def hottest_first(score: KernelScore) -> list[tuple[LoopKey, LoopScore]]:
    loops = numbered_loops(score).items()
    return sorted(loops, key=lambda entry: -entry[1].cycles * weight_at(entry[1].depth))


def _steps(result: OptimizeResult) -> Table:
    steps = table("Where the gain came from", "step", "cycles", "change")
    previous = result.before.cycles
    for step in result.steps:
        steps.add_row(step.name, f"{step.cycles:,.0f}", f"{step.cycles - previous:+,.0f}")
        previous = step.cycles
    return steps


def _timings(result: OptimizeResult) -> Table:
    timings = table("Measured by your harness", "candidate", "estimated cycles", "time", "")
    for one in result.timings:
        name, time = " > ".join(one.steps) or "LLVM", f"{one.time:.6g} {one.unit}".strip()
        timings.add_row(name, f"{one.cycles:,.0f}", time, "kept" * one.kept)
    return timings


def _remarks(result: OptimizeResult) -> Iterator[str]:
    before, after = result.before, result.after
    where = f"Wrote {result.output}: " if result.output else ""
    if result.timings:
        kept = "one of ours" if result.steps else "LLVM's own code"
        yield f"{where}{kept}, the fastest of {len(result.timings)} by your harness."
    elif result.steps:
        yield f"{where}{result.speedup:.3f} times LLVM's speed, the best of {result.candidates}."
    else:
        yield f"{where}LLVM's own code. None of {result.candidates - 1} other candidates beat it."
    if option := result.llvm_option:
        speedup = before.cycles / option.cycles
        yield f"Plain LLVM gets {speedup:.3f} with {option.name}, which is easier to ship."
    if after.occupancy > before.occupancy and (cost := after.cycles - before.cycles) > 0:
        yield f"Reaching {after.occupancy} waves costs each of them {cost:,.0f} cycles."
    if slots := result.pipelines:
        cost = 0 if slots.mode == "ignore" else after.cycles - slots.cycles_if_not_kept
        price = f", which costs at least {cost:,.0f} cycles" * (cost > 0)
        yield f"Group slots filled: {slots.filled_after}, to LLVM's {slots.filled_before}{price}."
    if result.order_survived is False:
        yield "LLVM's later passes changed our order in places; the figures are of the final code."
    yield from (f"warning: {warning}" for warning in result.warnings)
    yield from (f"discarded by a bug in wavesched; please report it: {bug}" for bug in result.bugs)
    yield f"Cycles are estimates, and each loop counts {TRIPS_PER_LEVEL} times per level."
    yield "Where the limit at this occupancy hardly moves, other waves may already hide the stalls."
