"""`check`: verify a stored result against its regions, with no solver involved."""

from pathlib import Path
from typing import Unpack

from wavesched.errors import InputError, unknown
from wavesched.files import read_model
from wavesched.jobs.inputs import Source, load_input
from wavesched.jobs.target import Selection
from wavesched.results.record import Record
from wavesched.results.schedule import SolveResult
from wavesched.verify.schedule import check_result


class BrokenRule(Record):
    region: str
    message: str


class CheckResult(Record):
    valid: bool
    checked: list[str]
    unscheduled: list[str]  # results without a schedule: that none exists is not checked
    violations: list[BrokenRule]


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
    violations = [
        BrokenRule(region=region.name, message=message)
        for region, one in pairs
        for message in check_result(region, loaded.machine, one)
    ]
    lacks_schedule = ("infeasible", "unknown")
    return CheckResult(
        valid=not violations,
        checked=[region.name for region, one in pairs if one.status not in lacks_schedule],
        unscheduled=[region.name for region, one in pairs if one.status in lacks_schedule],
        violations=violations,
    )
