"""How long `analyze` takes on each file, and how far a longer run of the model moves its clocks.

python benchmarks/analyze.py FILE...
"""

import json
import resource
import sys
from pathlib import Path
from statistics import median

from timing import run_timed

from wavesched.jobs.analyze.inputs import load
from wavesched.model.throughput.clocks import time_loop
from wavesched.model.throughput.launch import Launch, residents_of


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def drift(path):
    """The change in the first kernel's clocks when the run is eight times as long."""
    kernel = load(path, {}).kernels[0]
    residents = residents_of(kernel.function, kernel.machine, Launch())
    usual, longer = (
        sum(
            one.weight * time_loop(one, kernel.machine, residents, length=length).clocks
            for one in kernel.paths
        )
        for length in (1, 8)
    )
    return abs(longer / usual - 1)


def main(paths):
    times, drifts = [], []
    for path in paths:
        drifts.append(drift(path))  # this also compiles the model, the first time
        before = cpu_seconds()
        output, _, _ = run_timed("analyze", path, "--json")
        times.append(cpu_seconds() - before)
        kernel = json.loads(output)["kernels"][0]
        print(
            f"{path.stem:36}{times[-1]:5.2f} s {drifts[-1]:5.1%} {kernel['waves_per_simd']:2} waves"
            f"{kernel['clocks']:10.0f}  {kernel['advice']}"
        )
    print(f"CPU time: median {median(times):.2f} s, at most {max(times):.2f} s")
    print(f"A longer run: median {median(drifts):.2%}, at most {max(drifts):.2%}")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
