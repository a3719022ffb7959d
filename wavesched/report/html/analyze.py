"""The page of `analyze`: each hot loop as one wave's mean iteration, beside the other waves."""

from collections.abc import Iterator
from pathlib import PurePath

from wavesched.configs.machine import Machine, load_machine
from wavesched.ir.opcodes import Kind, mnemonic_of
from wavesched.names import told_apart
from wavesched.report.analyze import UNITS, analyze_report, file_and_line, title_of
from wavesched.report.html.page import Page, Tile, left_out
from wavesched.report.html.panels import Panel, Track, panel, track
from wavesched.results.analyze import AnalyzeResult, InstructionCost, KernelAnalysis, LoopAnalysis
from wavesched.results.schedule import Issue, Stall

_MOST_KERNELS, _MOST_LOOPS = 20, 6
# The chart's words for the causes that it gives a colour of their own.
_CAUSES = dict.fromkeys(UNITS, "unit") | {
    "dependence": "latency",
    "lds": "lds queue",
    "vmem": "vmem queue",
}


def analyze_page(result: AnalyzeResult) -> Page:
    kernels = sorted(result.kernels, key=lambda kernel: -kernel.clocks)
    names = told_apart(kernel.name for kernel in kernels)
    drawn = kernels[:_MOST_KERNELS]
    panels = [one for kernel in drawn for one in _panels(kernel, names[kernel.name], result)]
    rest = left_out(len(panels), sum(len(kernel.parts) for kernel in kernels), "parts")
    files = (PurePath(one.file).name for one in (result, result.other) if one)
    tiles = _tiles(kernels[0], result)
    return Page(
        "analyze", " and ".join(files), tiles, analyze_report(result, verbose=True), panels, rest
    )


def _tiles(kernel: KernelAnalysis, result: AnalyzeResult) -> list[Tile]:
    measured = f"measured {kernel.measured_clocks:,.0f}" if kernel.measured_clocks else "predicted"
    tiles = [
        Tile("Clocks per wave", f"{kernel.clocks:,.0f}", measured),
        Tile("Limit", f"{kernel.limit:,.0f}", f"set by {UNITS[kernel.bound_by]}"),
        Tile("Waves per SIMD", str(kernel.waves_per_simd), f"{kernel.vgprs} VGPRs"),
    ]
    pairs = (one for one in result.comparison if one.name == kernel.name)
    return [*(Tile("Speed-up", f"{one.speedup:.2f}x", "second file") for one in pairs), *tiles]


def _panels(kernel: KernelAnalysis, name: str, result: AnalyzeResult) -> Iterator[Panel]:
    """In a comparison, loops pair by their rank."""
    machine = load_machine(kernel.cpu)
    names = [one.other_name for one in result.comparison if one.name == kernel.name]
    other = (
        next((k for k in result.other.kernels if k.name in names), None) if result.other else None
    )
    for rank, loop in enumerate(kernel.parts[:_MOST_LOOPS]):
        tracks = [_track("first file" if other else "predicted", loop, machine)]
        if other:
            tracks += [_track("second file", one, machine) for one in other.parts[rank : rank + 1]]
        elif loop.instructions[0].measured_clocks is not None:
            tracks.append(_track("measured", loop, machine, is_measured=True))
        yield panel(
            (name, title_of(loop, kernel)),
            tracks,
            machine,
            loop=loop.depth > 0,
            shares_ids=not other,
        )


def _track(label: str, loop: LoopAnalysis, machine: Machine, is_measured: bool = False) -> Track:
    """The chart counts cycles, which are issue slots."""
    slot, now, issues = machine.family.simd.issue, 0.0, []
    for index, one in enumerate(loop.instructions):
        issuing = one.clocks - sum(one.stalls.values())
        waited = {"traced": max(0, (one.measured_clocks or 0) - issuing)}
        stalls = []
        for cause, clocks in (waited if is_measured else one.stalls).items():
            if cycles := round((now + clocks) / slot) - round(now / slot):
                stalls.append(Stall(cycles=cycles, cause=_chart_cause(cause, one)))
            now += clocks
        kind = Kind(one.kind)
        busy = machine.timing(kind, mnemonic_of(one.text.split()[0])).busy
        issues.append(
            Issue(
                id=f"i{index}",
                text=one.text,
                place=", ".join([one.place, *[file_and_line(one.source or "")] * bool(one.source)]),
                kind=kind,
                cycle=round(now / slot),
                busy=busy if issuing >= 1 else 0,
                latency=0,
                stalls=stalls,
            )
        )
        now += issuing
    clocks = (is_measured and loop.measured_clocks) or loop.clocks
    return track(
        label, round(now / slot), issues, machine, f"a cycle is {slot} clocks" * (slot > 1), clocks
    )


def _chart_cause(cause: str, one: InstructionCost) -> str:
    """A trace gives no causes, so the model's, or else the kind of instruction, stands in."""
    if cause == "traced":
        cause = next(iter(one.stalls), "waitcnt" if one.kind == Kind.WAIT else "unit")
    return _CAUSES.get(cause, cause)
