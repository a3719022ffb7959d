"""Measures what `wavesched cc` adds to a compile that needs no search.

    python benchmarks/launcher.py COMPILER [HIP OPTIONS...]

It builds the example library for gfx90a and gfx942. Each figure is the least of several runs.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "examples" / "hip_library" / "scores.hip"
LAUNCHER = [sys.executable, "-m", "wavesched", "cc", "--effort=0.02"]
RUNS = 5


def cost(command, prepare=lambda: None):
    """Seconds on the clock, and of CPU time."""
    costs = []
    for _ in range(RUNS):
        prepare()
        before = time.perf_counter(), _cpu_seconds()
        subprocess.run(command, check=True)
        costs.append((time.perf_counter() - before[0], _cpu_seconds() - before[1]))
    return [min(column) for column in zip(*costs, strict=True)]


def _cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def edit_host_code():
    with Path("scores.hip").open("a") as source:
        source.write(f"int added_{time.time_ns()}() {{ return 0; }}\n")


def main(compiler, *options):
    hip = [compiler, *options, "-O3", "--offload-arch=gfx90a", "--offload-arch=gfx942", "-c"]
    shutil.copy(SOURCE, ".")
    Path("host.cpp").write_text("int answer() { return 42; }\n")
    subprocess.run([*LAUNCHER, *hip, "scores.hip"], check=True)
    for label, command, prepare in [
        ("host-only compile", [compiler, "-c", "host.cpp"], lambda: None),
        ("host-only, with HIP's options", [*hip, "host.cpp"], lambda: None),
        ("cached, two GPUs", [*hip, "scores.hip"], lambda: None),
        ("cached, after an edit of host code", [*hip, "scores.hip"], edit_host_code),
    ]:
        (wall, cpu), (our_wall, our_cpu) = cost(command), cost([*LAUNCHER, *command], prepare)
        print(
            f"{label:36} {wall:5.2f} s, adds {our_wall - wall:5.2f} s ({our_cpu - cpu:.2f} of CPU)"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
