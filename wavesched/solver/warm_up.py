"""Compiles the solver's native code, on the first run after an install."""

import time
from collections.abc import Callable
from functools import cache

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.files import validate
from wavesched.ir.region import Region
from wavesched.model.native import is_cached
from wavesched.model.problem import Problem
from wavesched.solver.annealing import anneal
from wavesched.solver.enumeration import explore
from wavesched.solver.search import Search


def warm_up(progress: Callable[[str], None]) -> float:
    """Returns the seconds that it took, which no time limit should be charged for.

    It searches a problem of its own, so no later result depends on whether it ran.
    """
    if _is_warm():
        return 0
    progress("compiling the solver; this happens once")
    started = time.monotonic()
    pair = [{"id": "a", "class": "valu"}, {"id": "b", "class": "valu"}]
    search = Search(Problem.of(validate(Region, {"instructions": pair}), load_machine("gfx942")))
    # With a bound that no order meets, every method has work to do.
    search.best.lower_bounds = search.best.lower_bounds._replace(cycles=0)
    search.step(Deadline.of(None))
    _is_warm.cache_clear()
    return time.monotonic() - started


@cache
def _is_warm() -> bool:
    return is_cached(anneal) and is_cached(explore)
