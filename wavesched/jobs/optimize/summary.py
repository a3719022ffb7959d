"""Sums up the results of a module's functions."""

from collections.abc import Sequence
from typing import Any

from wavesched.jobs.optimize.finalists import Finalist, FunctionResult, speedup_of
from wavesched.results.optimize import FilledSlots, FunctionOutcome, Step
from wavesched.results.score import FunctionScore, KernelScore
from wavesched.results.xcnt import Method, XcntReport


def module_fields(
    results: Sequence[FunctionResult],
    place: int | None,
    before: KernelScore,
    after: KernelScore,
    pipelines: str,
    xcnt: Method | None,
) -> dict[str, Any]:
    """The fields of an `OptimizeResult` that sum up its functions."""
    finalists = [result.at(place) for result in results]
    outcomes = [finalist.outcome for finalist in finalists]
    changed = [outcome for outcome in outcomes if outcome.steps]
    survivals = [one.order_survived for one in outcomes if one.order_survived is not None]
    rewrites = [finalist.xcnt for finalist in finalists if finalist.xcnt]
    report = None
    if xcnt and rewrites:
        has_changed = any(one.after != one.before for one in rewrites)
        report = XcntReport(method=xcnt, changed=has_changed, kernels=rewrites)

    def remarks(kind: str) -> list[str]:
        lines = (
            f"{result.name}: " * (len(results) > 1) + line
            for result in results
            for line in getattr(result.remarks, kind)
        )
        return list(dict.fromkeys(lines))

    return {
        "speedup": speedup_of(before.clocks, after.clocks),
        "functions": outcomes,
        "steps": _module_steps([step for one in changed for step in one.steps], before),
        "llvm_option": _common_option(changed, before),
        "order_survived": all(survivals) if survivals else None,
        "pipelines": _filled_slots(finalists, after, pipelines),
        "xcnt": report,
        "candidates": 1 + sum(outcome.candidates - 1 for outcome in outcomes),
        **{kind: remarks(kind) for kind in ("warnings", "bugs", "skipped")},
    }


def _module_steps(steps: Sequence[Step], before: KernelScore) -> list[Step]:
    """The same steps, each with the figures of the whole module once it is applied."""
    latest: dict[str, Step | FunctionScore] = dict(before.functions)
    clocks, cycles, applied = before.clocks, before.cycles, []
    for step in steps:
        runs, previous = before.functions[step.function].runs, latest[step.function]
        clocks += runs * (step.clocks - previous.clocks)
        cycles += runs * (step.cycles - previous.cycles)
        latest[step.function] = step
        applied.append(step.model_copy(update={"clocks": round(clocks, 1), "cycles": cycles}))
    return applied


def _common_option(changed: Sequence[FunctionOutcome], before: KernelScore) -> Step | None:
    """An option applies to a whole module, so it is named only where there is one function."""
    return changed[0].llvm_option if changed and len(before.functions) == 1 else None


def _filled_slots(
    finalists: Sequence[Finalist], after: KernelScore, mode: str
) -> FilledSlots | None:
    pairs = [(one, one.candidate) for one in finalists if one.candidate]
    filled_before = sum(winner.lineage[0].filled_slots for _, winner in pairs)
    filled_after = sum(winner.filled_slots for _, winner in pairs)
    if not filled_before + filled_after:
        return None
    clocks, cycles = after.clocks, after.cycles
    for one, winner in pairs:
        runs, fastest = after.functions[one.outcome.name].runs, (one.fastest or winner).score
        clocks -= runs * (winner.score.clocks - fastest.clocks)
        cycles -= runs * (winner.score.cycles - fastest.cycles)
    return FilledSlots(
        mode=mode,
        filled_before=filled_before,
        filled_after=filled_after,
        clocks_if_not_kept=round(clocks, 1),
        cycles_if_not_kept=cycles,
    )
