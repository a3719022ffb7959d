"""The terminal report of `analyze`: the clocks, what to do next, and where the clocks go."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import PurePath

from rich.console import RenderableType
from rich.table import Table

from wavesched.names import readable, told_apart
from wavesched.report.tables import Name, said_once, sections, table
from wavesched.results.analyze import AnalyzeResult, FileAnalysis, KernelAnalysis, LoopAnalysis
from wavesched.terminal import counted

_MOST_KERNELS, _MOST_LOOPS, _MOST_WAITS = 12, 6, 3
_MOST_INSTRUCTIONS = {False: 3, True: 10}  # without --verbose, and with it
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


def analyze_report(result: AnalyzeResult, verbose: bool = False) -> RenderableType:
    parts = _comparison(result, verbose) if result.other else _kernels(result, verbose)
    files = [result, *[result.other] * bool(result.other)]
    remarks = (remark for file in files if file for remark in remarks_of(file))
    return sections(*parts, said_once(remarks, "kernel", "Note: "))


def remarks_of(file: FileAnalysis) -> Iterator[tuple[str, str]]:
    """Each warning, apart from the kernel that it starts with, whose name may be cut short."""
    for warning in file.warnings:
        start, _, rest = warning.partition(": ")
        name = next((one.name for one in file.kernels if rest and one.name.startswith(start)), "")
        yield readable(name), (rest if name else warning).rstrip(".") + "."


def hot_parts(kernel: KernelAnalysis) -> list[LoopAnalysis]:
    return [part for rank, part in enumerate(kernel.parts) if not rank or part.share >= _HOT]


def title_of(loop: LoopAnalysis, kernel: KernelAnalysis) -> str:
    name = loop.name if loop.depth else "outside loops"
    return name + f" in {readable(loop.function)}" * (loop.function != kernel.name)


def _kernels(result: AnalyzeResult, verbose: bool) -> Iterator[list[RenderableType]]:
    """The slowest comes first. The others are only listed, unless `verbose`."""
    kernels = sorted(result.kernels, key=lambda kernel: -kernel.clocks)
    names = told_apart(kernel.name for kernel in kernels)
    for kernel in kernels if verbose else kernels[:1]:
        yield _answer(kernel, names[kernel.name])
        yield [_loop_table(kernel, verbose)]
        for loop in hot_parts(kernel) if verbose else kernel.parts[:1]:
            yield list(_loop(loop, kernel, verbose))
    if kernels[1:]:
        summary = table("", "Kernel", "Waves", "Clocks", "Limit", "<Bound by")
        for one in kernels if verbose else kernels[:_MOST_KERNELS]:
            figures = (str(one.waves_per_simd), _clocks(one.clocks), _clocks(one.limit))
            summary.add_row(Name(one.name), *figures, one.bound_by)
        if not verbose:
            summary.caption = (
                f"The slowest of {len(kernels)} kernels is shown above. "
                "--function shows another, and --verbose all."
            )
        yield [summary]
    is_assumed = any(not loop.trips_known for one in kernels for loop in one.loops)
    yield [
        "A loop's clocks are one wave's per iteration." + " Trips with ? are assumed." * is_assumed
    ]


def _answer(kernel: KernelAnalysis, name: str) -> list[RenderableType]:
    measured = f" (measured {_clocks(kernel.measured_clocks)})" if kernel.measured_clocks else ""
    lag = ", in ping-pong" * bool(kernel.barrier_lag and kernel.waves_per_simd > 1)
    return [
        f"{name}: {_clocks(kernel.clocks)} clocks per wave{measured}, "
        f"{kernel.clocks / (kernel.limit or 1):.2f}x the limit set by {UNITS[kernel.bound_by]}.",
        kernel.advice,
        f"{kernel.cpu}, {counted(kernel.waves_per_simd, 'wave')} per SIMD, "
        f"{kernel.vgprs} VGPRs, {kernel.lds_bytes} bytes of LDS, "
        f"workgroups of {kernel.workgroup_size}{lag}.",
    ]


def _loop_table(kernel: KernelAnalysis, verbose: bool) -> Table:
    traced = ["Measured"] * bool(kernel.measured_clocks)
    loops = table("", "Loop", "Share", "Trips", "Clocks", *traced, "Limit", "<Bound by")
    for loop in kernel.parts if verbose else kernel.parts[:_MOST_LOOPS]:
        loops.add_row(
            title_of(loop, kernel),
            f"{loop.share:.0%}",
            f"{loop.trips:.5g}{'?' * (not loop.trips_known)}" if loop.depth else "",
            _clocks(loop.clocks),
            *(_clocks(loop.measured_clocks) if loop.measured_clocks else "" for _ in traced),
            _clocks(loop.limit),
            loop.bound_by,
        )
    if hidden := len(kernel.parts) - loops.row_count:
        loops.caption = f"and {hidden} more, which --verbose lists"
    return loops


def _loop(loop: LoopAnalysis, kernel: KernelAnalysis, verbose: bool) -> Iterator[RenderableType]:
    yield ("Loop " if loop.depth else "Code ") + title_of(loop, kernel)
    yield f"  Units busy: {_shares(loop.units, loop.clocks)}"
    yield f"  A wave stalls on: {_shares(loop.stalls, loop.clocks)}"
    if loop.memory_scale not in (None, 1):
        yield f"  In the trace, memory took {loop.memory_scale:g}x its usual time."
    costly = (wait for wait in loop.early_waits if wait.clocks >= _NOTICEABLE * loop.clocks)
    for wait in islice(costly, _MOST_WAITS):
        one = loop.instructions[wait.instruction]
        counter = "loadcnt" if "loadcnt" in one.text else "vmcnt"
        yield (
            f"  Early {counter}(0) at {one.place}, {_clocks(wait.clocks)} clocks: "
            f"{wait.explanation}."
        )
    stalled = sorted(loop.instructions, key=lambda one: -sum(one.stalls.values()))
    stalled = [one for one in stalled[: _MOST_INSTRUCTIONS[verbose]] if one.stalls]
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
            one.text,
            *(file_and_line(one.source or "") for _ in source),
        )
    yield from ("", listing) if stalled else ()


def _comparison(result: AnalyzeResult, verbose: bool) -> Iterator[list[RenderableType]]:
    assert result.other is not None
    yield [result.advice]
    summary = table("", "Kernel", "First", "Second", "Speed-up")
    changed = sorted(result.comparison, key=lambda one: min(one.speedup, 1 / one.speedup))
    for one in changed:
        figures = (_clocks(one.clocks), _clocks(one.other_clocks), f"{one.speedup:.2f}x")
        summary.add_row(Name(one.name), *figures)
    summary.caption = f"Clocks per wave in {result.file} and {result.other.file}."
    yield [summary]
    firsts, seconds = ({k.name: k for k in file.kernels} for file in (result, result.other))
    for one in changed if verbose else changed[:1]:
        yield [_differences(firsts[one.name], seconds[one.other_name])]
    unpaired = [name for name in firsts | seconds if (name in firsts) != (name in seconds)]
    if unpaired and len(firsts) + len(seconds) > 2:
        yield [f"In one file only: {', '.join(told_apart(unpaired).values())}."]


def _differences(first: KernelAnalysis, second: KernelAnalysis) -> Table:
    """Stalls are on the scale of the kernel's clocks, so that they compare across occupancies."""
    rows = table(readable(first.name), "", "First", "Second")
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


def file_and_line(source: str) -> str:
    """A trace gives a whole chain of inlined calls, with the innermost first."""
    return PurePath(source.split(" -> ")[0]).name


def _clocks(value: float) -> str:
    return f"{value:,.0f}" if value < 1e7 else f"{value:.3g}"
