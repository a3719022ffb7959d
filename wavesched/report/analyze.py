"""The terminal report of `analyze`. It leads with the answer, and fits 80 columns."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import PurePath
from textwrap import fill

from rich.console import Group, RenderableType
from rich.table import Table

from wavesched.report.tables import short, table
from wavesched.results.analyze import AnalyzeResult, KernelAnalysis, LoopAnalysis

WIDTH = 80
_MOST_KERNELS, _MOST_LOOPS, _MOST_INSTRUCTIONS, _MOST_WAITS = 3, 6, 5, 3
_HOT = 0.2  # the share of a kernel's clocks from which a second loop is shown in full
_NOTICEABLE = 0.01  # the least part of a loop's clocks that is listed
UNITS = {
    "matrix": "the matrix unit",
    "valu": "the VALU",
    "salu": "the scalar unit",
    "lds": "the LDS",
    "vmem": "vector memory",
    "issue": "one wave's issue rate",
}


def analyze_report(result: AnalyzeResult) -> RenderableType:
    parts = list(_comparison(result) if result.other else _kernels(result))
    warnings = dict.fromkeys([*result.warnings, *(result.other.warnings if result.other else ())])
    parts += [_text(f"Note: {warning.rstrip('.')}.") for warning in warnings]
    return Group(*parts, *[""] * bool(warnings), _text(result.advice))


def hot_parts(kernel: KernelAnalysis) -> list[LoopAnalysis]:
    return [part for rank, part in enumerate(kernel.parts) if not rank or part.share >= _HOT]


def title_of(loop: LoopAnalysis, kernel: KernelAnalysis) -> str:
    name = loop.name if loop.depth else "outside loops"
    return name if loop.function == kernel.name else f"{name} in {loop.function}"


def _kernels(result: AnalyzeResult) -> Iterator[RenderableType]:
    """The slowest comes last, next to the closing sentence, which is about it."""
    kernels = sorted(result.kernels, key=lambda kernel: -kernel.clocks)
    if kernels[1:]:
        summary = table("", "Kernel", "Waves", "Clocks", "Limit", "<Bound by")
        for one in kernels:
            figures = (str(one.waves_per_simd), _clocks(one.clocks), _clocks(one.limit))
            summary.add_row(short(one.name, 32), *figures, one.bound_by)
        yield from (summary, "")
    if kernels[_MOST_KERNELS:]:
        yield from (f"The {_MOST_KERNELS} slowest follow; --function shows any other.", "")
    for kernel in reversed(kernels[:_MOST_KERNELS]):
        yield from _kernel(kernel)
        if kernel is not kernels[0]:
            yield from (_text(kernel.advice), "")


def _kernel(kernel: KernelAnalysis) -> Iterator[RenderableType]:
    measured = f" (measured {_clocks(kernel.measured_clocks)})" if kernel.measured_clocks else ""
    lag = ", in ping-pong" * bool(kernel.barrier_lag and kernel.waves_per_simd > 1)
    yield _text(
        f"{short(kernel.name, 60)}: {_clocks(kernel.clocks)} clocks per wave{measured}, "
        f"{kernel.clocks / (kernel.limit or 1):.2f}x the limit set by {UNITS[kernel.bound_by]}."
    )
    yield _text(
        f"{kernel.cpu}, {kernel.waves_per_simd} wave{'s' * (kernel.waves_per_simd > 1)} per SIMD, "
        f"{kernel.vgprs} VGPRs, {kernel.lds_bytes} bytes of LDS, "
        f"workgroups of {kernel.workgroup_size}{lag}."
    )
    yield from ("", _loop_table(kernel))
    is_assumed = not all(loop.trips_known for loop in kernel.parts[:_MOST_LOOPS])
    yield "Clocks are one wave's per iteration." + " Trips with ? are assumed." * is_assumed
    for loop in hot_parts(kernel):
        yield from ("", *_loop(loop, kernel))
    yield ""


def _loop_table(kernel: KernelAnalysis) -> Table:
    traced = ["Measured"] * bool(kernel.measured_clocks)
    loops = table("", "Loop", "Share", "Trips", "Clocks", *traced, "Limit", "<Bound by")
    for loop in kernel.parts[:_MOST_LOOPS]:
        loops.add_row(
            short(title_of(loop, kernel), 16 if traced else 24),
            f"{loop.share:.0%}",
            f"{loop.trips:.5g}{'?' * (not loop.trips_known)}" if loop.depth else "",
            _clocks(loop.clocks),
            *(_clocks(loop.measured_clocks) if loop.measured_clocks else "" for _ in traced),
            _clocks(loop.limit),
            loop.bound_by,
        )
    return loops


def _loop(loop: LoopAnalysis, kernel: KernelAnalysis) -> Iterator[RenderableType]:
    yield short(("Loop " if loop.depth else "Code ") + title_of(loop, kernel), WIDTH)
    yield _text(f"  Units busy: {_shares(loop.units, loop.clocks)}", indent=4)
    yield _text(f"  A wave stalls on: {_shares(loop.stalls, loop.clocks)}", indent=4)
    if loop.memory_scale not in (None, 1):
        yield f"  In the trace, memory took {loop.memory_scale:g}x its usual time."
    costly = (wait for wait in loop.early_waits if wait.clocks >= _NOTICEABLE * loop.clocks)
    for wait in islice(costly, _MOST_WAITS):
        one = loop.instructions[wait.instruction]
        counter = "loadcnt" if "loadcnt" in one.text else "vmcnt"
        yield _text(
            f"  Early {counter}(0) at {one.place}, {_clocks(wait.clocks)} clocks: "
            f"{wait.explanation}.",
            indent=4,
        )
    stalled = sorted(loop.instructions, key=lambda one: -sum(one.stalls.values()))
    stalled = [one for one in stalled[:_MOST_INSTRUCTIONS] if one.stalls]
    source = ["<Source"] * any(one.source for one in stalled)
    listing = table(
        "",
        ">Stall",
        "<Cause",
        "Line" if stalled and stalled[0].line else "At",
        "<Instruction",
        *source,
    )
    for one in stalled:
        listing.add_row(
            _clocks(sum(one.stalls.values())),
            next(iter(one.stalls)),
            one.place.removeprefix("line "),
            short(one.text, 22 if source else 42),
            *(_file_and_line(one.source or "") for _ in source),
        )
    yield from ("", listing) if stalled else ()


def _comparison(result: AnalyzeResult) -> Iterator[RenderableType]:
    assert result.other is not None
    summary = table("", "Kernel", "First", "Second", "Speed-up")
    for one in result.comparison:
        figures = (_clocks(one.clocks), _clocks(one.other_clocks), f"{one.speedup:.2f}x")
        summary.add_row(short(one.name, 38), *figures)
    yield from (summary, _text(f"Clocks per wave in {result.file} and {result.other.file}."), "")
    firsts, seconds = ({k.name: k for k in file.kernels} for file in (result, result.other))
    changed = sorted(result.comparison, key=lambda one: min(one.speedup, 1 / one.speedup))
    for one in changed[:_MOST_KERNELS]:
        yield from (_differences(firsts[one.name], seconds[one.other_name]), "")
    unpaired = [name for name in firsts | seconds if (name in firsts) != (name in seconds)]
    if unpaired and len(firsts) + len(seconds) > 2:
        yield from (_text(f"In one file only: {', '.join(short(n, 40) for n in unpaired)}."), "")


def _differences(first: KernelAnalysis, second: KernelAnalysis) -> Table:
    """Stalls are on the scale of the kernel's clocks, so that they compare across occupancies."""
    rows = table(short(first.name, 60), "", "First", "Second")
    rows.add_row("waves per SIMD", str(first.waves_per_simd), str(second.waves_per_simd))
    rows.add_row("VGPRs", str(first.vgprs), str(second.vgprs))
    rows.add_row("limit", _clocks(first.limit), _clocks(second.limit))
    rows.add_row("bound by", first.bound_by, second.bound_by)
    before, after = _kernel_stalls(first), _kernel_stalls(second)
    for cause in sorted(before | after, key=lambda c: -abs(before.get(c, 0) - after.get(c, 0))):
        figures = before.get(cause, 0), after.get(cause, 0)
        if max(figures) >= _NOTICEABLE * first.clocks:
            rows.add_row(f"{cause} stalls", *map(_clocks, figures))
    return rows


def _kernel_stalls(kernel: KernelAnalysis) -> dict[str, float]:
    stalls: dict[str, float] = {}
    for part in kernel.parts:
        for cause, clocks in part.stalls.items():
            stalls[cause] = stalls.get(cause, 0) + clocks * part.iterations / kernel.waves_per_simd
    return stalls


def _shares(clocks: Mapping[str, float], whole: float) -> str:
    shown = ((name, part / whole) for name, part in clocks.items() if part >= _NOTICEABLE * whole)
    return ", ".join(f"{name} {share:.0%}" for name, share in shown) or "nothing"


def _file_and_line(source: str) -> str:
    """A trace gives a whole chain of inlined calls, with the innermost first."""
    name = PurePath(source.split(" -> ")[0]).name
    return name if len(name) <= 18 else "..." + name[-15:]


def _clocks(value: float) -> str:
    return f"{value:,.0f}" if value < 1e7 else f"{value:.3g}"


def _text(sentence: str, indent: int = 0) -> str:
    return fill(sentence, WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)
