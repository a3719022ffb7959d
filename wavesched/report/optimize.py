"""The report of `optimize`: the gain, the limit, and how far to trust them."""

import math
from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table

from wavesched.configs.machine import split_target_id
from wavesched.ir.loops import ASSUMED_TRIPS
from wavesched.names import told_apart
from wavesched.report.optimize_details import baseline_name, details, timings_table
from wavesched.report.tables import Name, change, said_once, sections, table
from wavesched.results.optimize import NOT_SELECTED, FunctionOutcome, OptimizeResult
from wavesched.results.score import FunctionScore

LISTED_FUNCTIONS = 12
NEAR_LIMIT = 0.02
_COMPARED_WITH_HARDWARE = ("gfx942", "gfx950")
_UNITS = {
    "matrix": "the matrix unit",
    "valu": "the VALU",
    "salu": "the scalar unit",
    "lds": "the LDS",
    "vmem": "vector memory",
    "issue": "instruction issue",
}


def optimize_report(result: OptimizeResult, verbose: bool = False) -> RenderableType:
    return sections(
        _summary(result),
        [_functions(result, verbose)] if result.functions[1:] else [],
        [timings_table(result)] if result.timings else [],
        *([part] for part in details(result) if verbose),
        _remarks(result),
    )


def _summary(result: OptimizeResult) -> Iterator[str]:
    before, after, name = result.before, result.after, baseline_name(result)
    if result.steps:
        clocks = f"{before.clocks:,.0f} to {after.clocks:,.0f} clocks per wave"
        yield f"{result.speedup:.3f} times as fast as {name} on {result.cpu}: {clocks}."
    else:
        yield f"Unchanged from {name}: {after.clocks:,.0f} clocks per wave on {result.cpu}."
    yield _limit(after)
    if result.timings:
        kept = "one of ours" if result.steps else f"the code of {name}"
        yield f"Your harness timed {len(result.timings)} versions, and {kept} was fastest."
    if result.steps:
        yield from _confidence(result)
    elif result.candidates > 1 and not result.timings:
        yield f"None of {result.candidates - 1} other versions was clearly faster or leaner."
    if result.output:
        yield f"Wrote {result.output}."
    elif result.steps:
        yield "Nothing was written: name a file with --output to get the code."


def _limit(score: FunctionScore) -> str:
    gap = score.clocks / (score.limit or 1) - 1
    waves = f"{score.waves_per_simd} wave{'s' * (score.waves_per_simd > 1)}"
    place = "At" if gap < NEAR_LIMIT else f"{gap:.0%} above"
    limit = f"the limit of {score.limit:,.0f} that {_UNITS[score.bound_by]} sets"
    return f"{place} {limit}, with {waves} per SIMD."


def _confidence(result: OptimizeResult) -> Iterator[str]:
    before, after = result.before, result.after
    fast = before.clocks_with_fast_memory / (after.clocks_with_fast_memory or 1)
    slow = before.clocks_with_slow_memory / (after.clocks_with_slow_memory or 1)
    yield f"With memory twice as fast it gains {fast:.2f} times, and twice as slow {slow:.2f}."
    if (cpu := split_target_id(result.cpu)[0]) in _COMPARED_WITH_HARDWARE:
        yield "These are estimates. On real GPUs the model's speed-ups are about 10% off."
    else:
        yield f"These are estimates, and the model's error on a real {cpu} is not known."
    if any(not loop.trips_known for loop in before.loops):
        yield f"A loop of unknown trips counts {ASSUMED_TRIPS} times, unless --trace tells."
    changed = [outcome for outcome in result.functions if outcome.steps]
    executed = [outcome.coverage or 0 for outcome in changed if outcome.verdict == "same"]
    if executed:
        share = "at least " * (len(executed) > 1) + f"{math.floor(100 * min(executed))}%"
        yield f"Verdict: same. Both were emulated with equal results; {share} of the code ran."
    if unverified := len(changed) - len(executed):
        subject = "It" if len(result.functions) == 1 else f"{unverified} of the functions"
        yield f"Verdict: unverified. {subject} could not be run, but a static proof passed."


def _functions(result: OptimizeResult, verbose: bool) -> Table:
    """Those that gain the most come first."""

    def scores(outcome: FunctionOutcome) -> tuple[FunctionScore, FunctionScore]:
        return result.before.functions[outcome.name], result.after.functions[outcome.name]

    functions = table("", "function", "clocks", "speedup", "limit", "waves", "<verdict")
    ranked = sorted(result.functions, key=lambda outcome: (not outcome.steps, -outcome.speedup))
    for outcome in ranked if verbose else ranked[:LISTED_FUNCTIONS]:
        old, new = scores(outcome)
        functions.add_row(
            Name(outcome.name),
            f"{new.clocks:,.0f}",
            f"{outcome.speedup:.3f}",
            f"{new.limit:,.0f}",
            change(old.waves_per_simd, new.waves_per_simd),
            outcome.verdict if outcome.steps else "unchanged",
        )
    if hidden := len(ranked) - functions.row_count:
        functions.caption = f"and {hidden} more, which --verbose lists"
    return functions


def _remarks(result: OptimizeResult) -> Iterator[str]:
    before, after = result.before, result.after
    if result.cut_short:
        unfinished = f": {', '.join(result.skipped)}" * bool(result.skipped)
        yield f"The work was cut short, so another run may give other code{unfinished}."
    kept: dict[str, list[str]] = {}
    names = told_apart(outcome.name for outcome in result.functions)
    for outcome in result.functions:
        name = names[outcome.name]
        if option := outcome.llvm_option:
            speedup = before.functions[outcome.name].clocks / option.clocks
            gets = f"gets {speedup:.3f}" + f" on {name}" * (len(result.functions) > 1)
            yield f"Plain LLVM {gets} with {option.name}, which is easier to ship."
        if outcome.kept_because and outcome.kept_because != NOT_SELECTED:
            kept.setdefault(outcome.kept_because, []).append(name)
    for reason, (name, *others) in kept.items():
        subject = f"{name} and {len(others)} more are" if others else f"{name} is"
        yield f"{subject} left alone, as {reason}."
    if after.occupancy > before.occupancy and (cost := after.clocks - before.clocks) > 0:
        yield f"Reaching {after.occupancy} waves costs each of them {cost:,.0f} clocks."
    if slots := result.pipelines:
        cost = 0 if slots.mode == "ignore" else after.clocks - slots.clocks_if_not_kept
        price = f"; our fastest code that fills fewer saves {cost:,.0f} clocks" * (cost >= 1)
        yield f"Group slots filled: {slots.filled_after}, to LLVM's {slots.filled_before}{price}."

    def by_function(warning: str) -> tuple[str, str]:
        function, _, rest = warning.partition(": ")
        return (names[function], rest) if function in names else ("", warning)

    yield from said_once(map(by_function, result.warnings), "function", "warning: ")
    yield from (f"discarded by a bug in wavesched; please report it: {bug}" for bug in result.bugs)
