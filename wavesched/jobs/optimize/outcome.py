"""From a module's contests to the code that is written, and the result that describes it."""

from dataclasses import dataclass

from wavesched.jobs.optimize.finalists import FunctionResult
from wavesched.jobs.optimize.functions import Build, ModuleContests
from wavesched.jobs.optimize.measure import MEASURED_CANDIDATES, Harness, measured
from wavesched.jobs.optimize.summary import module_fields
from wavesched.results.optimize import NOT_SELECTED, OptimizeResult
from wavesched.results.score import KernelScore
from wavesched.results.xcnt import Method


@dataclass(frozen=True)
class Outcome:
    result: OptimizeResult  # the caller adds the files and the time
    content: str | bytes


def outcome_of(
    contests: ModuleContests,
    function: str | None = None,
    harness: Harness | None = None,
    xcnt: Method | None = None,
) -> Outcome:
    gate, deadline = contests.gate, contests.context.deadline
    before = contests.score(Build(gate.assembly))
    kept = _kept_functions(before, function and gate.program.function(function).name)
    searching = deadline.within(max(deadline.left - contests.reserve, deadline.left / 2))
    entrants = [name for name in before.functions if name not in kept]
    held = contests.run(entrants, searching, MEASURED_CANDIDATES if harness else 1)
    by_name = kept | {result.name: result for result in held}
    results = [by_name[name] for name in before.functions]

    place, timings = measured(contests, results, harness) if harness else (0, [])
    build = contests.build(results, place)
    content, after = contests.content(build), contests.score(build)
    result = OptimizeResult(
        cpu=gate.machine.target_id,
        baseline=contests.baseline,
        before=before,
        after=after,
        timings=timings,
        cut_short=deadline.cut_short,
        assembly=build.assembly,
        baseline_assembly=gate.assembly,
        **module_fields(results, place, before, after, contests.context.pipelines, xcnt),
    )
    result.warnings[:0] = contests.notes
    return Outcome(result, content)


def _kept_functions(before: KernelScore, selected: str | None) -> dict[str, FunctionResult]:
    """Those that get no contest."""
    kept = {}
    for name, score in before.functions.items():
        if selected and name != selected:
            kept[name] = FunctionResult.kept(name, NOT_SELECTED)
        elif not selected and not score.runs:
            kept[name] = FunctionResult.kept(name, "it runs only on the way to a trap")
    return kept
