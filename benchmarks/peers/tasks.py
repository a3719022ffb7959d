"""Tasks from real regions and generated ones, and the same as wavesched regions."""

import random

from peers import Task
from wavesched import Region
from wavesched.configs.machine import load_machine
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import lag_of


def reduced(region, name):
    """Counters and hazards become plain latencies. Registers, groups and the back edge go."""
    problem = Problem.of(region, load_machine(region.cpu))
    edges = [
        (d.source, d.target, max(1, lag_of(problem, d)))
        for d in problem.dependences
        if not d.carried
    ]
    busy = [max(1, cost.busy) for cost in problem.costs]
    return _with_sink(name, ["mfma" if cycles > 1 else "valu" for cycles in busy], busy, edges)


def generated(size, seed):
    """A sparse DAG over three units, with latencies from ALU to LDS."""
    rng = random.Random(seed)
    units = rng.choices(["valu", "mfma", "ds_read"], [5, 2, 2], k=size)
    busy = [
        {"valu": 1, "mfma": rng.choice([4, 8]), "ds_read": rng.choice([1, 2, 4])}[u] for u in units
    ]
    latency = [{"valu": rng.choice([1, 1, 4]), "mfma": 8, "ds_read": 16}[unit] for unit in units]
    edges = {
        (source, target, latency[source])
        for target in range(1, size)
        for source in (rng.randrange(max(0, target - 30), target) for _ in range(rng.randint(0, 2)))
    }
    return _with_sink(f"generated-{size}-{seed}", units, busy, sorted(edges))


def _with_sink(name, units, busy, edges):
    """Tools differ on when a schedule ends. With a last node that waits for all, they agree."""
    inner = {source for source, _, _ in edges}
    last = [(i, len(units), busy[i]) for i in range(len(units)) if i not in inner or busy[i] > 1]
    return Task(name, [*units, "salu"], [*busy, 1], edges + last)


def as_region(task):
    return Region(
        cpu="gfx942",
        name=task.name,
        # Stated latencies replace the counters, and no unit here has a pipe behind it.
        instructions=[
            {"id": node, "class": "trans" if unit == "ds_read" else unit, "busy": busy}
            for node, (unit, busy) in enumerate(zip(task.units, task.busy, strict=True))
        ],
        edges=[{"from": a, "to": b, "latency": latency} for a, b, latency in task.edges],
    )
