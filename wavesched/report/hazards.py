"""The text report of `hazards`. Findings start with `file:line:`, as a compiler's do."""

from typing import TYPE_CHECKING

from wavesched.report.tables import said_once
from wavesched.results.hazards import HazardResult, Place, TranslationWait, Unchecked, Violation
from wavesched.terminal import counted

if TYPE_CHECKING:
    from wavesched.jobs.library.checks import LibraryResults

_MOST_LISTED_LINES = 5


def hazard_report(result: HazardResult, verbose: bool = False) -> str:
    return _joined([_summary(result, verbose), *_findings(result, verbose)])


def _findings(result: HazardResult, verbose: bool) -> list[list[str]]:
    """Violations, warnings and gaps in the check are always shown."""
    file = result.file
    reported = {(one.later.line, one.later.address) for one in result.violations if one.wait}
    unreported = [
        wait
        for wait in result.xcnt_waits
        if (wait.overwriter.line, wait.overwriter.address) not in reported
    ]
    nops = [
        f"{_where(file, nop)}: {nop.text}: {counted(nop.spare, 'wait state')} not needed"
        for nop in result.unneeded_nops
    ]
    details = [
        _first_of_each(file, "caution", result.cautions),
        nops,
        [line for wait in unreported for line in _xcnt_wait(file, wait)],
    ]
    return [
        [line for violation in result.violations for line in _finding(file, violation)],
        _first_of_each(file, "warning", result.warnings),
        *(details if verbose else []),
        ["Not checked:", *map(_unchecked, result.unchecked)] if result.unchecked else [],
    ]


def _joined(sections: list[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def hazard_library_report(library: "LibraryResults[HazardResult]", verbose: bool = False) -> str:
    """A file with nothing to mend is only counted, unless `verbose`."""
    counts = [len(result.violations) for result in library.results if result.violations]
    failed = sum(row.status == "failed" for row in library.files)
    files = counted(len(library.files), "file")
    total = f"{counted(sum(counts), 'violation')} in {len(counts)} of {files}"
    sections = [[total + f"; {failed} could not be checked" * bool(failed) + "."]]
    for result in library.results:
        if verbose or result.violations or result.warnings or result.unread:
            findings = _findings(result.model_copy(update={"unchecked": result.unread}), verbose)
            sections += [[f"{result.file}: {_counts(result)}"], *findings]
    gaps = (
        (result.file, item.name)
        for result in library.results
        for item in result.unchecked
        if item not in result.unread
    )
    return _joined([*sections, list(said_once(gaps, "file", "Not checked: "))])


def unread_message(result: HazardResult) -> str:
    """Why the result is no proof, when some instruction was not understood."""
    count = sum(len(item.lines) for item in result.unread)
    first = min(result.unread, key=lambda item: item.lines[0])
    line = f"line {first.lines[0]}: " if first.lines[0] else ""
    return (
        f"{result.file}: {line}cannot read {first.name!r}; "
        f"{counted(count, 'instruction')} in all could not be checked"
    )


def _finding(file: str, finding: Violation, label: str = "") -> list[str]:
    unit = "VALU wait state" if finding.valu_only else "wait state"
    lack = finding.wait or f"{finding.missing} of {counted(finding.required, unit)}"
    return [
        f"{_where(file, finding.later)}: {label}{finding.rule}: {lack} missing",
        *map(_quoted, (finding.earlier, finding.later)),
    ]


def _first_of_each(file: str, label: str, findings: list[Violation]) -> list[str]:
    """Hand-written code has thousands of these, which would bury its violations."""
    by_rule: dict[str, list[Violation]] = {}
    for finding in findings:
        by_rule.setdefault(finding.rule, []).append(finding)
    lines = []
    for first, *others in by_rule.values():
        lines += _finding(file, first, f"{label}: ")
        lines += [f"{'':>8} and {len(others):,} more like it"] if others else []
    return lines


def _xcnt_wait(file: str, wait: TranslationWait) -> list[str]:
    return [
        f"{_where(file, wait.overwriter)}: s_wait_xcnt {wait.count} "
        f"{'stands' if wait.present else 'must be inserted'} here: {wait.held} is still held",
        *map(_quoted, (wait.holder, wait.overwriter)),
    ]


def _where(file: str, place: Place) -> str:
    return f"{file}:{_position(place)}"


def _position(place: Place) -> str:
    """A code object has no lines."""
    return str(place.line) if place.line or place.address is None else f"{place.address:#x}"


def _quoted(place: Place) -> str:
    return f"{_position(place):>8} | {place.text}"


def _unchecked(item: Unchecked) -> str:
    name = f"unknown opcode or operand: {item.name}" if item.kind == "opcode" else item.name
    if not any(item.lines):
        return f"  {name}"
    listed = ", ".join(map(str, item.lines[:_MOST_LISTED_LINES]))
    if (more := len(item.lines) - _MOST_LISTED_LINES) > 0:
        listed += f" and {more:,} more"
    return f"  {name}, at line{'s' * (len(item.lines) > 1)} {listed}"


def _counts(result: HazardResult) -> str:
    others = [(len(result.warnings), "warning"), (len(result.cautions), "caution")]
    besides = " and ".join(counted(number, noun) for number, noun in others if number)
    return (
        f"{counted(len(result.violations), 'violation')} in "
        f"{counted(result.instructions, 'instruction')}{besides and ', with ' + besides} "
        f"({result.cpu}, XNACK {'on' if result.xnack else 'off'})."
    )


def _summary(result: HazardResult, verbose: bool) -> list[str]:
    lines = [_counts(result)]
    if result.output:
        lines.append(f"Wrote {result.output}, with every violation padded.")
    elif result.violations:
        lines.append("Add what each one lacks, or pass --output to get a mended copy.")
    if (spare := sum(nop.spare for nop in result.unneeded_nops)) or verbose:
        supplied = f"No-ops supply {counted(result.nop_wait_states, 'wait state')}"
        lines.append(supplied + f", {spare:,} of them not needed" * bool(spare) + ".")
    hidden = {
        "the cautions": result.cautions,
        "the spare no-ops": result.unneeded_nops,
        "the reason for each s_wait_xcnt": result.xcnt_waits,
    }
    if not verbose and (listed := [what for what, items in hidden.items() if items]):
        lines.append(f"--verbose lists {' and '.join(listed)}.")
    return lines
