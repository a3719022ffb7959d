"""The text report of `hazards`. Findings start with `file:line:`, as a compiler's do."""

from typing import TYPE_CHECKING

from wavesched.results.hazards import HazardResult, Place, TranslationWait, Unchecked, Violation

if TYPE_CHECKING:
    from wavesched.jobs.library.checks import LibraryResults

_MOST_LISTED_LINES = 5


def hazard_report(result: HazardResult) -> str:
    file = result.file
    reported = {(one.later.line, one.later.address) for one in result.violations if one.wait}
    unreported = [
        wait
        for wait in result.xcnt_waits
        if (wait.overwriter.line, wait.overwriter.address) not in reported
    ]
    sections = [
        [line for violation in result.violations for line in _finding(file, violation)],
        _first_of_each(file, "warning", result.warnings),
        _first_of_each(file, "caution", result.cautions),
        [
            f"{_where(file, nop)}: {nop.text}: {_count(nop.spare, 'wait state')} not needed"
            for nop in result.unneeded_nops
        ],
        [line for wait in unreported for line in _xcnt_wait(file, wait)],
        ["Not checked:", *map(_unchecked, result.unchecked)] if result.unchecked else [],
        _summary(result),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def hazard_library_report(library: "LibraryResults[HazardResult]") -> str:
    reports = [f"{result.file}\n{hazard_report(result)}" for result in library.results]
    counts = [len(result.violations) for result in library.results if result.violations]
    failed = sum(row.status == "failed" for row in library.files)
    files = _count(len(library.files), "file")
    total = f"{_count(sum(counts), 'violation')} in {len(counts)} of {files}"
    return "\n\n".join([*reports, total + f"; {failed} could not be checked" * bool(failed) + "."])


def unread_message(result: HazardResult) -> str:
    """Why the result is no proof, when some instruction was not understood."""
    count = sum(len(item.lines) for item in result.unread)
    first = min(result.unread, key=lambda item: item.lines[0])
    line = f"line {first.lines[0]}: " if first.lines[0] else ""
    return (
        f"{result.file}: {line}cannot read {first.name!r}; "
        f"{_count(count, 'instruction')} in all could not be checked"
    )


def _finding(file: str, finding: Violation, label: str = "") -> list[str]:
    unit = "VALU wait state" if finding.valu_only else "wait state"
    lack = finding.wait or f"{finding.missing} of {_count(finding.required, unit)}"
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


def _summary(result: HazardResult) -> list[str]:
    spare = sum(nop.spare for nop in result.unneeded_nops)
    others = [(len(result.warnings), "warning"), (len(result.cautions), "caution")]
    besides = " and ".join(_count(number, noun) for number, noun in others if number)
    return [
        f"{result.cpu}, XNACK {'on' if result.xnack else 'off'}: "
        f"{_count(len(result.violations), 'violation')} in "
        f"{_count(result.instructions, 'instruction')}{besides and ', with ' + besides}. "
        f"No-ops supply {_count(result.nop_wait_states, 'wait state')}"
        + (f", {spare:,} of them not needed." if spare else "."),
        *([f"Wrote {result.output}, with every violation padded."] if result.output else []),
    ]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
