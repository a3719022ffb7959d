"""Loads an outside scorer: a Python file whose `score(cpu, assembly, memory_scale)` gives a record.

The record needs `clocks`, `clocks_floor`, `waves_per_simd`, `occupancy` and `scratch_bytes`.
"""

import hashlib
import importlib.util
import json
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


def remembering(score, source, folder):
    """`score`, with its answers kept in `folder` for as long as its `source` file is the same."""
    folder.mkdir(parents=True, exist_ok=True)
    version = source.read_text()

    def remembered(cpu, assembly, memory_scale=1):
        question = json.dumps([version, cpu, assembly, float(memory_scale)])
        file = folder / f"{hashlib.sha256(question.encode()).hexdigest()}.json"
        if not file.exists():
            file.write_text(json.dumps(vars(score(cpu, assembly, memory_scale))))
        return SimpleNamespace(**json.loads(file.read_text()))

    return remembered


def _own_score(cpu, assembly, memory_scale=1):
    score = score_assembly(assembly, load_machine(cpu))
    clocks = {0.5: score.clocks_with_fast_memory, 2: score.clocks_with_slow_memory}
    own = {"clocks": clocks.get(memory_scale, score.clocks), "clocks_floor": score.limit}
    return SimpleNamespace(**dict(score) | own)
