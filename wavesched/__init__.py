"""A constraint-solver scheduler and LSR optimizer for AMD GPU kernels.

Each name below is imported when it is first used, so that `import wavesched` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wavesched.errors import InputError, InternalError, ToolError, WaveschedError

if TYPE_CHECKING:
    from wavesched.ir.region import Region
    from wavesched.jobs.analyze import analyze
    from wavesched.jobs.check import check
    from wavesched.jobs.extract import extract, regions
    from wavesched.jobs.hazards import hazards
    from wavesched.jobs.lsr_rank import lsr_rank
    from wavesched.jobs.lsr_tune import lsr_tune
    from wavesched.jobs.optimize import optimize
    from wavesched.jobs.pipeline import pipeline
    from wavesched.jobs.solve import compare, solve
    from wavesched.results.schedule import SolveResult

_HOMES = {
    "Region": "ir.region",
    "SolveResult": "results.schedule",
    "analyze": "jobs.analyze",
    "check": "jobs.check",
    "compare": "jobs.solve",
    "extract": "jobs.extract",
    "hazards": "jobs.hazards",
    "lsr_rank": "jobs.lsr_rank",
    "lsr_tune": "jobs.lsr_tune",
    "optimize": "jobs.optimize",
    "pipeline": "jobs.pipeline",
    "regions": "jobs.extract",
    "solve": "jobs.solve",
}
__all__ = [
    "InputError",
    "InternalError",
    "Region",
    "SolveResult",
    "ToolError",
    "WaveschedError",
    "analyze",
    "check",
    "compare",
    "extract",
    "hazards",
    "lsr_rank",
    "lsr_tune",
    "optimize",
    "pipeline",
    "regions",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wavesched' has no attribute {name!r}")
    return getattr(import_module(f"wavesched.{_HOMES[name]}"), name)
