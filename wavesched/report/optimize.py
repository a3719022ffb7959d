"""The before-and-after report of `optimize`."""

import math
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from wavesched.ir.loops import ASSUMED_TRIPS
from wavesched.report.tables import change, short, table
from wavesched.report.xcnt import xcnt_report
from wavesched.results.optimize import NOT_SELECTED, FunctionOutcome, OptimizeResult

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
    parts: list[RenderableType] = [_kernel(result), "", _functions(result)]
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
    for old in [loop for loop in result.before.hottest_loops() if loop.depth][:LISTED_LOOPS]:
        name = f"{short(old.function, 24)}:{old.header}", str(old.depth)
        for label, loop in ("LLVM", old), ("wavesched", result.after.loop(old.function, old.id)):
            if loop:
                counts = loop.cycles, loop.unit_bound, loop.instructions, loop.nops, loop.waits
                stalls = ", ".join(
                    f"{cycles} {cause}" for cause, cycles in list(loop.stalls.items())[:3]
                )
                loops.add_row(
                    *(name if loop is old else ("", "")), label, *(f"{n:,}" for n in counts), stalls
                )
    return loops


def _functions(result: OptimizeResult) -> Table:
    columns = "LLVM", "wavesched", "speedup", "VGPRs", "occupancy", "<execution"
    functions = table("Cycles of each function", "function", *columns)
    for outcome in result.functions:
        old, new = (score.functions[outcome.name] for score in (result.before, result.after))
        functions.add_row(
            short(outcome.name, 40),
            f"{old.cycles:,.0f}",
            f"{new.cycles:,.0f}",
            f"{outcome.speedup:.3f}",
            change(old.vgprs, new.vgprs),
            change(old.occupancy, new.occupancy),
            _execution(outcome),
        )
    return functions


def _execution(outcome: FunctionOutcome) -> str:
    if outcome.coverage is None:
        return "unchanged"
    if outcome.verdict == "same":
        return f"same; {math.floor(100 * outcome.coverage)}% of it ran"
    return "unverified; its order is proved"


def _steps(result: OptimizeResult) -> Table:
    steps = table("Where the gain came from", "step", "cycles", "change")
    previous = result.before.cycles
    for step in result.steps:
        name = f"{short(step.function, 24)}: " * (len(result.functions) > 1) + step.name
        steps.add_row(name, f"{step.cycles:,.0f}", f"{step.cycles - previous:+,.0f}")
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
    if result.cut_short:
        unfinished = f": {', '.join(result.skipped)}" * bool(result.skipped)
        yield f"The work was cut short, so another run may give other code{unfinished}."
    for outcome in result.functions:
        name = short(outcome.name, 60)
        if option := outcome.llvm_option:
            speedup = before.functions[outcome.name].cycles / option.cycles
            gets = f"gets {speedup:.3f}" + f" on {name}" * (len(result.functions) > 1)
            yield f"Plain LLVM {gets} with {option.name}, which is easier to ship."
        if outcome.kept_because not in (None, NOT_SELECTED):
            yield f"{name} keeps LLVM's code, as {outcome.kept_because}."
    if after.occupancy > before.occupancy and (cost := after.cycles - before.cycles) > 0:
        yield f"Reaching {after.occupancy} waves costs each of them {cost:,.0f} cycles."
    if slots := result.pipelines:
        cost = 0 if slots.mode == "ignore" else after.cycles - slots.cycles_if_not_kept
        price = f"; our fastest code that fills fewer saves {cost:,.0f} cycles" * (cost > 0)
        yield f"Group slots filled: {slots.filled_after}, to LLVM's {slots.filled_before}{price}."
    if result.order_survived is False:
        yield "LLVM's later passes changed our order in places; the figures are of the final code."
    yield from (f"warning: {warning}" for warning in result.warnings)
    yield from (f"discarded by a bug in wavesched; please report it: {bug}" for bug in result.bugs)
    yield f"Cycles are estimates, and a loop of unknown trips counts {ASSUMED_TRIPS} times."
    yield "Where the limit at this occupancy hardly moves, other waves may already hide the stalls."
