"""Filling group slots: how many can be filled at most."""

from wavesched.model.problem import Problem


def slot_bound(problem: Problem) -> int:
    """No order fills more slots than there are, nor more than there are candidates."""
    return sum(
        min(
            sum(stage.capacity for stage in pipeline.stages),
            len({node for stage in pipeline.stages if stage.size for node in stage.candidates}),
        )
        for pipeline in problem.pipelines
    )
