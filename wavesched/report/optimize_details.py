"""The tables that `optimize --verbose` adds to its report."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table

from wavesched.report.tables import Name, table
from wavesched.report.xcnt import xcnt_report
from wavesched.results.optimize import OptimizeResult

LISTED_LOOPS = 8
_FIGURES = {
    "clocks": "clocks per wave",
    "clocks_with_fast_memory": "  with memory twice as fast",
    "clocks_with_slow_memory": "  with memory twice as slow",
    "limit": "  at the limit",
    "cycles": "cycles of one wave alone",
    "waves_per_simd": "waves per SIMD",
    "vgprs": "VGPRs",
    "scratch_bytes": "scratch bytes",
    "loop_instructions": "instructions in loops",
    "nops": "no-op wait states",
    "waits": "waits",
    "xcnt_waits": "  of them on xcnt",
    "vopd_pairs": "VOPD pairs",
    "memory_clauses": "memory clauses",
}
_ONLY_IF_PRESENT = ("xcnt_waits", "vopd_pairs")


def baseline_name(result: OptimizeResult) -> str:
    return "LLVM" if result.baseline == "llvm" else "the input"


def details(result: OptimizeResult) -> Iterator[RenderableType]:
    yield _figures(result)
    if any(loop.depth for loop in result.before.loops):
        yield _loops(result)
    if result.steps:
        yield _steps(result)
    if result.xcnt and any(kernel.accesses for kernel in result.xcnt.kernels):
        yield xcnt_report(result.xcnt)
    if result.order_survived is False:
        yield "LLVM's later passes changed our order in places."


def timings_table(result: OptimizeResult) -> Table:
    timings = table("Measured by your harness", "candidate", "estimated clocks", "time", "")
    for one in result.timings:
        name = "\n".join(one.steps) or baseline_name(result)
        time = f"{one.time:.6g} {one.unit}".strip()
        timings.add_row(name, f"{one.clocks:,.0f}", time, "kept" * one.kept)
    return timings


def _figures(result: OptimizeResult) -> Table:
    figures = table(result.file, "", baseline_name(result), "wavesched")
    for field, label in _FIGURES.items():
        old, new = getattr(result.before, field), getattr(result.after, field)
        if old or new or field not in _ONLY_IF_PRESENT:
            figures.add_row(label, f"{old:,.0f}", f"{new:,.0f}")
    return figures


def _loops(result: OptimizeResult) -> Table:
    columns = "", "clocks", "limit", "work", "no-ops", "waits"
    loops = table("Hot loops, per iteration", "loop", *columns)
    for old in [loop for loop in result.before.hottest_loops() if loop.depth][:LISTED_LOOPS]:
        name = Name(old.function, f":{old.header}") if result.functions[1:] else old.header
        for label, loop in ("before", old), ("after", result.after.loop(old.function, old.id)):
            if loop:
                counts = loop.clocks, loop.limit, loop.instructions, loop.nops, loop.waits
                loops.add_row(
                    name if loop is old else "", label, *(f"{n or 0:,.0f}" for n in counts)
                )
    return loops


def _steps(result: OptimizeResult) -> Table:
    function = ["function"] if result.functions[1:] else []
    steps = table("Where the gain came from", *function, "<step", "clocks", "change")
    previous = result.before.clocks
    for step in result.steps:
        figures = f"{step.clocks:,.0f}", f"{step.clocks - previous:+,.0f}"
        steps.add_row(*(Name(step.function) for _ in function), step.name, *figures)
        previous = step.clocks
    return steps
