"""`pipeline`: was each group pipeline honoured, whose fault is it if not, and how to get it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

from wavesched.clock import SECOND, Budget, Deadline
from wavesched.files import errors_in
from wavesched.jobs.inputs import Source
from wavesched.jobs.pipeline.analysis import PipelineAnalysis
from wavesched.jobs.pipeline.hinted_regions import load_hinted_regions
from wavesched.jobs.pipeline.suggest import suggestion_for
from wavesched.jobs.pipeline.verdicts import outcomes_of
from wavesched.jobs.solve import Progress, started
from wavesched.jobs.target import Selection
from wavesched.results.pipeline import PipelineResult
from wavesched.solver.rounds import run_rounds

# At the default effort, for a whole file.
ASSIGNING_WORK, EXPLAINING_WORK = 18 * SECOND, 6 * SECOND
# Cycles are only a side figure here, so their search is brief. `solve` goes further.
CYCLE_WORK, CYCLE_ROUNDS = 4 * SECOND, 2


def pipeline(
    source: Source,
    *,
    time_limit: float | Deadline | None = None,
    effort: float = 1,
    suggest: bool = False,
    progress: Progress = lambda _: None,
    **selection: Unpack[Selection],
) -> PipelineResult:
    """A verdict on each pipeline. `suggest` adds new barriers for the hottest selected region."""
    skipped: list[str] = []

    @contextmanager
    def step(name: str, limit: Deadline) -> Iterator[Deadline]:
        progress(name)
        yield (own := limit.part())
        if own.cut_short:
            skipped.append(f"the rest of {name}")

    with started(time_limit, effort, progress) as deadline:
        loaded = load_hinted_regions(source, selection, effort, every_region=suggest)
        judging = deadline.share(0.5 if suggest else 0.95)
        with errors_in(loaded.name):
            hinted = [one for one in loaded.regions if one.has_pipelines]
            analyses = [PipelineAnalysis.of(one, loaded.machine) for one in hinted]
            with step("assigning groups", judging.share(0.8)) as limit:
                for analysis in analyses:
                    analysis.start(limit)
                unproved = [analysis for analysis in analyses if analysis.needs_settling]
                for analysis, share in _shares(unproved, Budget(ASSIGNING_WORK * effort, limit)):
                    analysis.settle(share)
            with step("estimating cycles", judging.share(0.6)) as limit:
                searches = [search for analysis in analyses for search in analysis.searches(limit)]
                run_rounds(searches, limit, work=CYCLE_WORK * effort, most_rounds=CYCLE_ROUNDS)
                for analysis in analyses:
                    analysis.learn_from_searches()
            with step("explaining empty slots", judging) as limit:
                short = [analysis for analysis in analyses if analysis.has_empty_slots]
                for analysis, share in _shares(short, Budget(EXPLAINING_WORK * effort, limit)):
                    analysis.explain(share)
            result = PipelineResult(
                file=loaded.name,
                cpu=loaded.machine.target_id,
                phase=selection.get("phase", "pre-ra"),
                compiled=loaded.module is not None and all(one.orders for one in hinted),
                pipelines=[outcome for analysis in analyses for outcome in outcomes_of(analysis)],
                warnings=loaded.warnings,
            )
            if suggest:
                with step("working out a pipeline to suggest", deadline) as limit:
                    result.suggestions += suggestion_for(loaded, limit, result.warnings.append)
    result.cut_short, result.skipped = deadline.cut_short, skipped
    return result


def _shares(
    analyses: list[PipelineAnalysis], budget: Budget
) -> Iterator[tuple[PipelineAnalysis, Budget]]:
    """Each gets an even share of what those before it have left."""
    for done, analysis in enumerate(analyses):
        yield analysis, budget.share(1 / (len(analyses) - done))
