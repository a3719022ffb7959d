"""The terminal reports of `extract` and `check`."""

from pathlib import Path

from rich.console import RenderableType

from wavesched.jobs.check import CheckResult
from wavesched.jobs.extract import ExtractResult
from wavesched.report.labels import RegionNames, with_instructions
from wavesched.report.tables import sections, table
from wavesched.terminal import counted

_MOST_LISTED = 8


def extract_report(result: ExtractResult, folder: Path, verbose: bool = False) -> RenderableType:
    files = table("", "file", "instructions", "depth")
    for one in result.regions if verbose else result.regions[:_MOST_LISTED]:
        files.add_row(str(one.path), str(one.size), str(one.depth))
    if hidden := len(result.regions) - files.row_count:
        files.caption = f"and {hidden} more, which --verbose lists"
    answer = f"Wrote {counted(len(result.regions), 'region')} to {folder}."
    if not result.regions:
        return answer
    return sections([answer, "`wavesched solve` and `wavesched compare` read each file."], [files])


def check_report(result: CheckResult, verbose: bool = False) -> RenderableType:
    names = RegionNames([*result.checked, *result.unscheduled])
    faults = [
        f"{names(one.region)}: {message}"
        for one in (result.violations if verbose else result.violations[:_MOST_LISTED])
        for message in with_instructions([one.message], result.instructions.get(one.region, ()))
    ]
    if hidden := len(result.violations) - len(faults):
        faults.append(f"and {hidden} more, which --verbose lists")
    notes = [f"{names(region)}: has no schedule to check" for region in result.unscheduled]
    notes += [
        f"{names(one.region)}: {one.cycles} cycles in today's model, "
        f"and {one.stored_cycles} as stored"
        for one in result.retimed
    ]
    schedules = counted(len(result.checked), "schedule")
    broken = f"invalid: {counted(len(result.violations), 'violation')} in {schedules}"
    return sections([f"valid: {schedules} checked" if result.valid else broken], faults, notes)
