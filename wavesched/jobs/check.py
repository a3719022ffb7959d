"""`check`: verify a stored result against its regions, with no solver involved."""

from pathlib import Path
from typing import Unpack

import numpy as np
from pydantic import Field

from wavesched.checks.schedule import check_result
from wavesched.configs.machine import Machine
from wavesched.errors import InputError, unknown
from wavesched.files import read_model
from wavesched.ir.region import Region
from wavesched.jobs.inputs import Source, load_input
from wavesched.jobs.target import Selection
from wavesched.model.problem import Problem
from wavesched.model.timing.simulator import new_wave, simulate
from wavesched.model.timing.tables import tables_of
from wavesched.results.record import Record
from wavesched.results.schedule import Issue, SolveResult


class BrokenRule(Record):
    region: str
    message: str


class Retimed(Record):
    """A legal order that an earlier release timed differently."""

    region: str
    stored_cycles: int
    cycles: int


class CheckResult(Record):
    valid: bool
    checked: list[str]
    unscheduled: list[str]  # results without a schedule: that none exists is not checked
    violations: list[BrokenRule]
    retimed: list[Retimed]
    # For reports: the instructions of each region that has violations.
    instructions: dict[str, list[Issue]] = Field(default_factory=dict, exclude=True)


def check(
    source: Source, result: str | Path | SolveResult, **selection: Unpack[Selection]
) -> CheckResult:
    """The CPU, phase and occupancy target default to those that the result was made for."""
    stored = result if isinstance(result, SolveResult) else read_model(Path(result), SolveResult)
    selection["cpu"] = selection.get("cpu") or stored.cpu or None
    selection.setdefault("phase", stored.phase)
    selection.setdefault("occupancy", stored.occupancy_target)
    loaded = load_input(source, selection)

    by_name = {region.name: region for region in loaded.regions}
    if len(by_name) == len(stored.regions) == 1:
        pairs = [(loaded.regions[0], stored.regions[0])]
    else:
        pairs = [(by_name[one.name], one) for one in stored.regions if one.name in by_name]
    if stored.regions and not pairs:
        raise InputError(f"{loaded.name}: {unknown('region', stored.regions[0].name, by_name)}")
    if by_name and not pairs:
        raise InputError(
            f"{result if isinstance(result, str | Path) else 'the result'}: regions: empty"
        )
    violations, retimed, is_outdated = [], [], stored.is_of_another_model
    for region, one in pairs:
        messages = check_result(region, loaded.machine, one, stated_only=is_outdated)
        violations += [BrokenRule(region=region.name, message=message) for message in messages]
        if is_outdated and one.schedule and one.cycles is not None and not messages:
            cycles = _cycles_today(region, loaded.machine, one.schedule)
            if cycles != one.cycles:
                retimed.append(Retimed(region=region.name, stored_cycles=one.cycles, cycles=cycles))
    broken = {violation.region for violation in violations}
    lacks_schedule = ("infeasible", "unknown")
    return CheckResult(
        valid=not violations,
        checked=[region.name for region, one in pairs if one.status not in lacks_schedule],
        unscheduled=[region.name for region, one in pairs if one.status in lacks_schedule],
        violations=violations,
        retimed=retimed,
        instructions={region.name: _listed(region) for region, _ in pairs if region.name in broken},
    )


def _listed(region: Region) -> list[Issue]:
    pairs = zip(region.instructions, region.ops, strict=True)
    return [Issue(id=one.id, cycle=0, text=one.text or "", place=op.place) for one, op in pairs]


def _cycles_today(region: Region, machine: Machine, schedule: list[Issue]) -> int:
    tables = tables_of(Problem.of(region, machine))
    order = np.array([region.index[issue.id] for issue in schedule], np.int64)
    return simulate(tables, new_wave(tables), order)
