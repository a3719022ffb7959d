"""Schedules as the plain data that the page's script draws."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from wavesched.configs.machine import Machine
from wavesched.ir.opcodes import DS, VMEM, Kind
from wavesched.names import shortened
from wavesched.report.labels import has_own_id, text_of
from wavesched.results.schedule import Figures, Issue
from wavesched.terminal import LONGEST_NAME

_UNITS: dict[str, str] = {
    Kind.MFMA: "matrix",
    Kind.VALU: "vector",
    Kind.COPY: "vector",
    Kind.TRANS: "trans",
    Kind.SALU: "scalar",
    Kind.SMEM: "smem",
    Kind.NOP: "nop",
    Kind.WAIT: "wait",
    **dict.fromkeys(DS, "lds"),
    **dict.fromkeys(VMEM, "vmem"),
}
_MEMORIES = {"lds": "lds-memory", "smem": "scalar-memory", "vmem": "global-memory"}  # by unit
_STALL_KINDS = {
    "latency": "dependence",
    "unit": "contention",
    "issue gap": "contention",
    "barrier": "barrier",
    "branch": "branch",
    "lds queue": "lds-memory",
    "vmem queue": "global-memory",
    "dscnt": "lds-memory",
    "kmcnt": "scalar-memory",
}


class Track(TypedDict):
    """One order of a region."""

    label: str
    cycles: int
    clocks: int | None  # beside all the other waves, where that is known
    note: str
    issues: list[dict[str, Any]]


class PipelineView(TypedDict):
    """A pipeline's verdict, and the groups that LLVM leaves short."""

    headline: str
    reasons: list[str]
    unfilled: list[list[str]]


class Panel(TypedDict):
    """The orders of one region, on one axis of time."""

    label: str  # in the menu
    loop: bool
    tracks: Sequence[Track]
    steps: list[tuple[int, int]]  # the most vector registers that allow each number of waves
    shares_ids: bool  # whether an id means the same instruction in every track
    pipelines: list[PipelineView]


def panel(
    name: tuple[str, str],
    tracks: Sequence[Track],
    machine: Machine,
    loop: bool = False,
    shares_ids: bool = True,
    verdict: str = "",
) -> Panel:
    """`name` is the owner and the region. The owner goes last, where a narrow menu cuts it off."""
    owner, region = name
    unit = "cycles" if any(one["clocks"] is None for one in tracks) else "clocks"
    times = (one["cycles"] if unit == "cycles" else one["clocks"] for one in tracks)
    figures = " → ".join(f"{time:,}" for time in times)
    parts = shortened(region, LONGEST_NAME) + " (loop)" * loop, verdict, f"{figures} {unit}", owner
    most_waves = machine.family.registers.max_waves
    steps = {machine.vector_budget(waves): waves for waves in range(1, most_waves + 1)}
    return Panel(
        label=" · ".join(filter(None, parts)),
        loop=loop,
        tracks=tracks,
        steps=sorted(steps.items()),
        shares_ids=shares_ids,
        pipelines=[],
    )


def track(
    label: str,
    cycles: int | None,
    schedule: Sequence[Issue],
    machine: Machine,
    note: str = "",
    clocks: float | None = None,
) -> Track:
    pairs = zip(schedule, _stalls(schedule), strict=True)
    return Track(
        label=label,
        cycles=cycles or 0,
        clocks=None if clocks is None else round(clocks),
        note=note,
        issues=[_issue(issue, stalls, machine) for issue, stalls in pairs],
    )


_Stall = tuple[int, str, str | None, str]  # its cycles, cause, source and colour


def _stalls(schedule: Sequence[Issue]) -> Iterator[list[_Stall]]:
    """One counter can serve two memories, so a wait is put down to the access that it awaits.

    Where that is not known, it is the last access on that counter, if need be around the loop.
    """
    units = {issue.id: _UNITS.get(issue.kind, "") for issue in schedule}
    on_lgkm = ("lds", "smem")
    last = next((unit for unit in reversed(units.values()) if unit in on_lgkm), "lds")
    for issue in schedule:
        stalls: list[_Stall] = [(1, "wait slot", None, "padding")] * issue.wait
        for stall in issue.stalls:
            kind = _STALL_KINDS.get(stall.cause, "padding")
            if stall.cause.endswith("cnt") and stall.cause not in _STALL_KINDS:
                likely = last if stall.cause == "lgkmcnt" else "vmem"
                kind = _MEMORIES.get(units.get(stall.on or "", ""), _MEMORIES[likely])
            stalls.append((stall.cycles, stall.cause, stall.on, kind))
        yield stalls
        last = units[issue.id] if units[issue.id] in on_lgkm else last


def _issue(issue: Issue, stalls: list[_Stall], machine: Machine) -> dict[str, Any]:
    vector = [issue.live.get("vgpr", 0), issue.live.get("agpr", 0)]
    return {
        "id": issue.id,
        "places": list(filter(None, [issue.id * has_own_id(issue), issue.place])),
        "text": text_of(issue),
        "unit": _UNITS.get(issue.kind, "other"),
        "cycle": issue.cycle,
        "busy": issue.busy,
        "latency": issue.latency,
        "stalls": stalls,
        "live": issue.live,
        "pressure": sum(vector) if machine.family.registers.unified else max(vector),
        "group": issue.group,
    }


def filling(figures: Figures, slots: int) -> str:
    return f"fills {figures.filled_slots or 0} of {slots} group slots" * bool(slots)
