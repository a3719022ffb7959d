"""Checks that what `optimize` makes of a kernel depends on neither the machine nor other kernels.

python benchmarks/repeatable.py load KERNEL.ll...     idle, beside four busy processes, on one core
python benchmarks/repeatable.py linked KERNEL.ll...   alone, and linked into one module
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from timing import run_timed

from wavesched.toolchain.llc import find_llc

BUSY = [sys.executable, "-c", "while True: pass"]


def digests(kernels, folder):
    found = []
    for kernel in kernels:
        run_timed("optimize", kernel, "-o", output := folder / "out.s")
        found.append(hashlib.sha256(output.read_bytes()).hexdigest()[:12])
    return found


def load(kernels, folder):
    idle = digests(kernels, folder)
    with ExitStack() as stack:
        for _ in range(4):
            stack.callback(stack.enter_context(subprocess.Popen(BUSY)).kill)
        busy = digests(kernels, folder)
    os.environ["WAVESCHED_CORES"] = "1"
    for kernel, *three in zip(kernels, idle, busy, digests(kernels, folder), strict=True):
        print(f"{Path(kernel).stem:36}", *three, "same" if len(set(three)) == 1 else "DIFFERENT")


def speedups(kernel):
    result = json.loads(run_timed("optimize", kernel, "--json")[0])
    return {function["name"]: function["speedup"] for function in result["functions"]}


def linked(kernels, folder):
    link = Path(find_llc().path).resolve().with_name("llvm-link")
    subprocess.run([link, *kernels, "-S", "-o", module := folder / "linked.ll"], check=True)
    together = speedups(module)
    for kernel in kernels:
        for name, alone in speedups(kernel).items():
            print(f"{name[:48]:48} alone {alone:.4f}  linked {together[name]:.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"load": load, "linked": linked}[sys.argv[1]](sys.argv[2:], Path(scratch))
