"""Loads an outside scorer: a Python file whose `score(cpu, assembly, memory_scale)` gives a record.

The record needs `cycles`, `occupancy` and `scratch_bytes`. `clocks`, `mca_cycles`, `floor`,
`nop_wait_states` and `loop_instructions` are reported if it has them.
"""

import importlib.util
import sys
from types import SimpleNamespace

from wavesched.configs.machine import load_machine
from wavesched.model.timing.score import score_assembly


def load_scorer(path):
    """The module at `path`, or without one a stand-in that scores with our own simulator."""
    if path is None:
        return SimpleNamespace(score=_own_score)
    spec = importlib.util.spec_from_file_location("outside_scorer", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _own_score(cpu, assembly, memory_scale=1):
    score = score_assembly(assembly, load_machine(cpu))
    cycles = {0.5: score.cycles_with_fast_memory, 2: score.cycles_with_slow_memory}
    own = {"cycles": cycles.get(memory_scale, score.cycles), "nop_wait_states": score.nops}
    return SimpleNamespace(**dict(score) | own)
