"""`pipeline`: was each group pipeline honoured, whose fault is it if not, and how to get it."""

from typing import Unpack

from wavesched.clock import DEFAULT_SECONDS, Deadline
from wavesched.files import errors_in
from wavesched.jobs.inputs import Selection, Source
from wavesched.jobs.pipeline.hinted_regions import load_subjects
from wavesched.jobs.pipeline.suggest import suggestion_for
from wavesched.jobs.pipeline.verdicts import PipelineAnalysis
from wavesched.jobs.solve import Progress
from wavesched.results.pipeline import PipelineResult
from wavesched.solver.rounds import run_rounds
from wavesched.solver.warm_up import warm_up

# Cycles are only a side figure here, so their search is cut short. `solve` goes on to the end.
CYCLE_ROUNDS = 2
CYCLE_SECONDS = 2.0


def pipeline(
    source: Source,
    *,
    time_limit: float | Deadline = DEFAULT_SECONDS,
    suggest: bool = False,
    progress: Progress = lambda _: None,
    **selection: Unpack[Selection],
) -> PipelineResult:
    """A verdict on each pipeline. `suggest` adds new barriers for the hottest selected region."""
    deadline = Deadline.of(time_limit).extended(warm_up(progress))
    progress("reading the input")
    loaded = load_subjects(source, selection, every_region=suggest)
    judging = deadline.share(0.5 if suggest else 0.95)
    with errors_in(loaded.name):
        inquiries = [
            PipelineAnalysis.of(s, loaded.machine) for s in loaded.subjects if s.has_pipelines
        ]
        progress("assigning groups")
        for inquiry in inquiries:
            inquiry.start(judging)
        for done, inquiry in enumerate(inquiries):
            inquiry.settle(judging.share(0.8 / (len(inquiries) - done)))
        progress("explaining empty slots")
        for done, inquiry in enumerate(inquiries):
            inquiry.explain(judging.share(0.7 / (len(inquiries) - done)))
        progress("estimating cycles")
        searches = [search for inquiry in inquiries for search in inquiry.searches(judging)]
        run_rounds(searches, judging.within(CYCLE_SECONDS), most_rounds=CYCLE_ROUNDS)
        result = PipelineResult(
            file=loaded.name,
            cpu=loaded.machine.target_id,
            phase=selection.get("phase", "pre-ra"),
            compiled=loaded.module is not None,
            pipelines=[outcome for inquiry in inquiries for outcome in inquiry.outcomes()],
            warnings=loaded.warnings,
        )
        if suggest:
            progress("working out a pipeline to suggest")
            result.suggestions += suggestion_for(loaded, deadline, result.warnings.append)
    return result
