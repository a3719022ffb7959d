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
    from wavesched.jobs.extract import extract, regions, schema
    from wavesched.jobs.hazards import hazards
    from wavesched.jobs.library.checks import analyze_library, hazards_library, pipeline_library
    from wavesched.jobs.library.compare import compare_library
    from wavesched.jobs.library.optimize import optimize_library
    from wavesched.jobs.lsr_rank import lsr_extract, lsr_rank, lsr_schema
    from wavesched.jobs.lsr_tune import lsr_tune
    from wavesched.jobs.optimize import optimize
    from wavesched.jobs.pipeline import pipeline
    from wavesched.jobs.solve import compare, solve
    from wavesched.jobs.verify import verify
    from wavesched.launcher.api import cc
    from wavesched.results.schedule import SolveResult

_HOMES = {
    "Region": "ir.region",
    "SolveResult": "results.schedule",
    "analyze": "jobs.analyze",
    "analyze_library": "jobs.library.checks",
    "cc": "launcher.api",
    "check": "jobs.check",
    "compare": "jobs.solve",
    "compare_library": "jobs.library.compare",
    "extract": "jobs.extract",
    "hazards": "jobs.hazards",
    "hazards_library": "jobs.library.checks",
    "lsr_extract": "jobs.lsr_rank",
    "lsr_rank": "jobs.lsr_rank",
    "lsr_schema": "jobs.lsr_rank",
    "lsr_tune": "jobs.lsr_tune",
    "optimize": "jobs.optimize",
    "optimize_library": "jobs.library.optimize",
    "pipeline": "jobs.pipeline",
    "pipeline_library": "jobs.library.checks",
    "regions": "jobs.extract",
    "schema": "jobs.extract",
    "solve": "jobs.solve",
    "verify": "jobs.verify",
}
__all__ = [
    "InputError",
    "InternalError",
    "Region",
    "SolveResult",
    "ToolError",
    "WaveschedError",
    "analyze",
    "analyze_library",
    "cc",
    "check",
    "compare",
    "compare_library",
    "extract",
    "hazards",
    "hazards_library",
    "lsr_extract",
    "lsr_rank",
    "lsr_schema",
    "lsr_tune",
    "optimize",
    "optimize_library",
    "pipeline",
    "pipeline_library",
    "regions",
    "schema",
    "solve",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wavesched' has no attribute {name!r}")
    return getattr(import_module(f"wavesched.{_HOMES[name]}"), name)
