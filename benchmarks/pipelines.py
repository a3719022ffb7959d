"""Group assignment beside LLVM's exact solver, and the verdicts on kernels of your own.

Usage: python benchmarks/pipelines.py [KERNEL.ll...]

Without files it runs a family of load, multiply and store chains, under a pipeline that asks for
each round backwards. Times are CPU seconds, child processes included.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from wavesched import pipeline, regions
from wavesched.clock import SECOND, Budget, Deadline
from wavesched.configs.machine import load_machine
from wavesched.model.problem import Problem
from wavesched.solver.groups.assignment import AssignmentSearch
from wavesched.toolchain.llc import find_llc

CPU = "gfx942"
CHAINS = (2, 3, 4, 5, 6, 20, 67, 100)
GIVE_UP_SECONDS = 25
REPEATS = 5  # of the assignment, which is too quick to time once


def family(chains):
    lines = ["define void @chains(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {"]
    for k in range(chains):
        lines += [
            f"%from{k} = getelementptr float, ptr addrspace(1) %in, i32 {32 * k}",
            f"%to{k} = getelementptr float, ptr addrspace(1) %out, i32 {32 * k}",
            f"%value{k} = load float, ptr addrspace(1) %from{k}",
            f"%square{k} = fmul float %value{k}, %value{k}",
            f"store float %square{k}, ptr addrspace(1) %to{k}",
        ]
    barrier = "call void @llvm.amdgcn.sched.group.barrier(i32 {}, i32 1, i32 0)"
    lines += [barrier.format(mask) for mask in (0x40, 0x2, 0x20)] * chains
    return "\n".join(['target triple = "amdgcn-amd-amdhsa"', *lines, "ret void", "}"])


def timed(action):
    before = sum(os.times()[:4])
    result = action()
    return sum(os.times()[:4]) - before, result


def run(*command):
    """Its time, or None if it had to be stopped."""
    options = {"capture_output": True, "check": True, "timeout": GIVE_UP_SECONDS}
    try:
        return timed(lambda: subprocess.run(command, **options))[0]
    except subprocess.TimeoutExpired:
        return None


def assigned(region):
    problem = Problem.of(region, load_machine(CPU))
    assignment = AssignmentSearch(problem, problem.pipelines, problem.source_order)
    assignment.settle(Budget(GIVE_UP_SECONDS * SECOND, Deadline.of(None)))
    return assignment


def side_by_side(path):
    llc, exact = (find_llc().path, f"-mcpu={CPU}", path, "-o", os.devnull), 0.0
    print("slots | llc, greedy | llc, exact | our assignment | filled | proved | whole command")
    for chains in CHAINS:
        path.write_text(family(chains))
        greedy = run(*llc)
        exact = None if exact is None else run(*llc, "-amdgpu-igrouplp-exact-solver")
        (region,) = regions(path, cpu=CPU)
        ours, (best, *_) = timed(lambda: [assigned(region) for _ in range(REPEATS)])  # noqa: B023
        whole = run(sys.executable, "-m", "wavesched", "pipeline", path, "--cpu", CPU)
        shown = [
            f"{t:.3f}" if t is not None else "-" for t in (greedy, exact, ours / REPEATS, whole)
        ]
        print(3 * chains, *shown[:3], best.filled, best.is_proved, shown[3], sep=" | ", flush=True)


def verdicts(paths):
    print("kernel | seconds | verdicts | slots | filled by LLVM | at best")
    for path in paths:
        seconds, result = timed(lambda: pipeline(path))  # noqa: B023
        fields = "slots", "filled_by_llvm", "filled_at_best"
        totals = (sum(getattr(one, field) for one in result.pipelines) for field in fields)
        counts = dict(Counter(one.verdict for one in result.pipelines))
        print(path.stem, f"{seconds:.1f}", counts, *totals, sep=" | ", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        verdicts(map(Path, sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            side_by_side(Path(folder) / "chains.ll")
