"""The text report of `hazards`. Findings start with `file:line:`, as a compiler's do."""

from wavesched.results.hazards import HazardResult, TranslationWait, Unchecked, Violation

_MOST_LISTED_LINES = 5


def hazard_report(result: HazardResult) -> str:
    sections = [
        [line for violation in result.violations for line in _violation(result.file, violation)],
        [
            f"{result.file}:{nop.line}: {nop.text}: {_count(nop.spare, 'wait state')} not needed"
            for nop in result.unneeded_nops
        ],
        [line for wait in result.xcnt_waits for line in _xcnt_wait(result.file, wait)],
        ["Not checked:", *map(_unchecked, result.unchecked)] if result.unchecked else [],
        _summary(result),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _violation(file: str, violation: Violation) -> list[str]:
    unit = "VALU wait state" if violation.valu_only else "wait state"
    return [
        f"{file}:{violation.later.line}: {violation.rule}: "
        f"{violation.missing} of {_count(violation.required, unit)} missing",
        *(f"{place.line:>8} | {place.text}" for place in (violation.earlier, violation.later)),
    ]


def _xcnt_wait(file: str, wait: TranslationWait) -> list[str]:
    return [
        f"{file}:{wait.overwriter.line}: s_wait_xcnt {wait.count} "
        f"{'stands' if wait.present else 'must be inserted'} here: {wait.held} is still held",
        *(f"{place.line:>8} | {place.text}" for place in (wait.holder, wait.overwriter)),
    ]


def _unchecked(item: Unchecked) -> str:
    name = f"unknown opcode or operand: {item.name}" if item.kind == "opcode" else item.name
    listed = ", ".join(map(str, item.lines[:_MOST_LISTED_LINES]))
    if (more := len(item.lines) - _MOST_LISTED_LINES) > 0:
        listed += f" and {more:,} more"
    return f"  {name}" + (f", at line{'s' * (len(item.lines) > 1)} {listed}" if listed else "")


def _summary(result: HazardResult) -> list[str]:
    spare = sum(nop.spare for nop in result.unneeded_nops)
    return [
        f"{result.cpu}, XNACK {'on' if result.xnack else 'off'}: "
        f"{_count(len(result.violations), 'violation')} in "
        f"{_count(result.instructions, 'instruction')}. "
        f"No-ops supply {_count(result.nop_wait_states, 'wait state')}"
        + (f", {spare:,} of them not needed." if spare else "."),
        *([f"Wrote {result.output}, with every violation padded."] if result.output else []),
    ]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
