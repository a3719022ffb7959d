"""Schedules as the plain data that the page's script draws."""

from collections.abc import Sequence
from typing import Any, TypedDict

from wavesched.configs.machine import Machine
from wavesched.ir.opcodes import DS, VMEM, Kind
from wavesched.results.schedule import Issue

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


class Track(TypedDict):
    """One order of a region."""

    label: str
    cycles: int
    note: str
    issues: list[dict[str, Any]]


class Panel(TypedDict):
    """The orders of one region, on one axis of time."""

    name: str
    loop: bool
    tracks: Sequence[Track]
    steps: list[tuple[int, int]]  # the most vector registers that allow each number of waves
    shares_ids: bool  # whether an id means the same instruction in every track


def panel(
    name: str,
    tracks: Sequence[Track],
    machine: Machine,
    loop: bool = False,
    shares_ids: bool = True,
) -> Panel:
    most_waves = machine.family.registers.max_waves
    steps = {machine.vector_budget(waves): waves for waves in range(1, most_waves + 1)}
    return Panel(
        name=name, loop=loop, tracks=tracks, steps=sorted(steps.items()), shares_ids=shares_ids
    )


def track(
    label: str, cycles: int | None, schedule: Sequence[Issue], machine: Machine, note: str = ""
) -> Track:
    issues = [_issue(issue, machine) for issue in schedule]
    return Track(label=label, cycles=cycles or 0, note=note, issues=issues)


def _issue(issue: Issue, machine: Machine) -> dict[str, Any]:
    vector = [issue.live.get("vgpr", 0), issue.live.get("agpr", 0)]
    stalls = [(stall.cycles, stall.cause, stall.on) for stall in issue.stalls]
    return {
        "id": issue.id,
        "text": issue.text or issue.kind,
        "unit": _UNITS.get(issue.kind, "other"),
        "cycle": issue.cycle,
        "busy": issue.busy,
        "latency": issue.latency,
        "stalls": [(1, "wait slot", None)] * issue.wait + stalls,
        "live": issue.live,
        "pressure": sum(vector) if machine.family.registers.unified else max(vector),
        "group": issue.group,
    }
