"""The error of the model of all waves, on loops that were timed on real GPUs.

    python benchmarks/hardware.py MANIFEST

The manifest has `cases`, each with a `name`, `cpu`, `listing` (one iteration, relative to the
manifest), `waves_per_simd`, `waves_per_workgroup`, `clocks_per_iteration` and `source.repo`, and
optionally `barrier_lag` and `ratio_only`. Its `pairs` have a `before`, an `after` and a `speedup`.
An error is the mean of |ln(predicted / measured)|.
"""

import argparse
import json
from dataclasses import replace
from itertools import product
from math import log
from pathlib import Path
from statistics import mean

from wavesched.jobs.analyze.inputs import load
from wavesched.model.throughput.clocks import time_loop
from wavesched.model.throughput.launch import Residents, barrier_lag_of

# The only fitted numbers, with the values that a fit tries. They apply to the CPUs before gfx10.
FITTED = {
    "memory_latency": (300, 400, 500, 600),
    "memory_bandwidth": (24, 32, 40, 48),
    "stream_bandwidth": (8, 10, 12, 16),
}


class Case:
    def __init__(self, entry, folder):
        self.name, self.cpu = entry["name"], entry["cpu"]
        self.source = entry.get("source", {}).get("repo", "")
        self.measured = None if entry.get("ratio_only") else entry["clocks_per_iteration"]
        subject = load(folder / entry["listing"], {"cpu": self.cpu}).kernels[0]
        self.machine, self.function = subject.machine, subject.function
        self.path = max(subject.paths, key=lambda path: path.weight * len(path.ops))
        threads = entry["waves_per_workgroup"] * self.machine.wave_size
        self.residents = Residents(entry["waves_per_simd"], threads, entry.get("barrier_lag", 0))

    def predict(self, numbers=(), length=1, **changes):
        machine = self.machine
        if numbers and machine.generation < 10:
            simd = machine.family.simd.model_copy(update=dict(zip(FITTED, numbers, strict=True)))
            machine = replace(machine, family=machine.family.model_copy(update={"simd": simd}))
        residents = replace(self.residents, **changes)
        return time_loop(self.path, machine, residents, length=length).clocks


def errors(cases, clocks):
    return [abs(log(clocks[case.name] / case.measured)) for case in cases if case.measured]


def speedup(pair, cases, clocks):
    before, after = (
        clocks[name] / cases[name].residents.waves for name in (pair["before"], pair["after"])
    )
    return before / after


def summary(title, cases, pairs, clocks):
    def line(label, values):
        if values:
            print(f"  {label:44}{mean(values):6.1%} of {len(values)}")

    print(title)
    line("clocks per iteration", errors(cases.values(), clocks))
    for field in ("cpu", "source"):
        for value in sorted({getattr(case, field) for case in cases.values()}):
            chosen = [case for case in cases.values() if getattr(case, field) == value]
            line(f"  {value}", errors(chosen, clocks))
    for is_equal, label in ((True, "at equal occupancy"), (False, "from more waves")):
        chosen = [
            pair
            for pair in pairs
            if is_equal
            == (cases[pair["before"]].residents.waves == cases[pair["after"]].residents.waves)
        ]
        ratios = [speedup(pair, cases, clocks) / pair["speedup"] for pair in chosen]
        line(f"speed-ups {label}", [abs(log(ratio)) for ratio in ratios])
        line('  guessing "no change"', [abs(log(pair["speedup"])) for pair in chosen])


def left_out_in_turn(cases):
    """Each case's clocks with the numbers that fit the other sources best."""
    grid = {
        numbers: {name: case.predict(numbers) for name, case in cases.items()}
        for numbers in product(*FITTED.values())
    }

    def fit(chosen):
        return min(grid, key=lambda numbers: sum(errors(chosen, grid[numbers])))

    print(f"Best fit of {', '.join(FITTED)}\n  to all: {fit(cases.values())}")
    clocks = {}
    for source in sorted({case.source for case in cases.values()}):
        numbers = fit([case for case in cases.values() if case.source != source])
        print(f"  without {source}: {numbers}")
        clocks |= {name: grid[numbers][name] for name in cases if cases[name].source == source}
    return clocks


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    path = parser.parse_args().manifest
    manifest = json.loads(path.read_text(encoding="utf-8-sig"))
    cases = {entry["name"]: Case(entry, path.parent) for entry in manifest["cases"]}
    pairs = manifest.get("pairs", [])
    clocks = {name: case.predict() for name, case in cases.items()}

    print(f"{'Loop':30}{'CPU':>8}{'Measured':>10}{'Predicted':>10}{'Error':>7}")
    for name, case in cases.items():
        error = f"{log(clocks[name] / case.measured):+.0%}" if case.measured else ""
        print(f"{name:30}{case.cpu:>8}{case.measured or '':>10}{clocks[name]:10.0f}{error:>7}")
    print(f"\n{'Speed-up':56}{'Measured':>10}{'Predicted':>10}")
    for pair in pairs:
        label = f"{pair['before']} to {pair['after']}"
        print(f"{label:56}{pair['speedup']:10.2f}{speedup(pair, cases, clocks):10.2f}")
    print()
    summary("With the shipped numbers", cases, pairs, clocks)
    inferred = {
        name: case.predict(barrier_lag=barrier_lag_of(case.function))
        for name, case in cases.items()
    }
    summary("With ping-pong told from the listing alone", cases, pairs, inferred)
    summary("With each source left out of the fit", cases, pairs, left_out_in_turn(cases))
    change = max(abs(case.predict(length=8) / clocks[name] - 1) for name, case in cases.items())
    print(f"A run eight times as long changes a loop by at most {change:.1%}.")


if __name__ == "__main__":
    main()
