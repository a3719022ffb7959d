"""Compiles the example Triton kernels with and without the hook, and scores both.

python benchmarks/triton_kernels.py [--scorer judge.py] [--cpus gfx942 gfx950]
"""

import argparse
import os
import runpy
import statistics
import tempfile
import time
from pathlib import Path

from scorer import load_scorer

import wavesched.triton

EXAMPLES = Path(__file__).parent.parent / "examples" / "triton_kernels.py"


def main():
    examples = runpy.run_path(str(EXAMPLES))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scorer", type=Path)
    parser.add_argument("--cpus", nargs="+", default=["gfx942", "gfx950"])
    parser.add_argument("--only", nargs="+", default=list(examples["KERNELS"]))
    parser.add_argument("--effort", type=float, default=1)
    arguments = parser.parse_args()
    scorer = load_scorer(arguments.scorer)
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        gains = [
            measure(examples["compile_for"], cpu, name, scorer, arguments.effort)
            for cpu in arguments.cpus
            for name in arguments.only
        ]
    print(f"geomean {statistics.geometric_mean(gains):.3f}, worst {min(gains):.3f}")


def measure(compile_for, cpu, name, scorer, effort):
    wavesched.triton.uninstall()
    normal = compile_for(cpu, name)
    wavesched.triton.install(effort=effort)
    started = time.monotonic()
    ours = compile_for(cpu, name)
    seconds = time.monotonic() - started
    before, after = (scorer.score(cpu, kernel.asm["amdgcn"]) for kernel in (normal, ours))
    outcome = ours.metadata.wavesched
    print(
        f"{name:10} {cpu:8} {before.cycles:7.0f} {after.cycles:7.0f}"
        f"  {before.cycles / after.cycles:.3f}  waves {before.occupancy} {after.occupancy}"
        f"  scratch {before.scratch_bytes} {after.scratch_bytes}  {seconds:4.1f} s ",
        outcome.get("reason") or " > ".join(outcome["steps"]),
        flush=True,
    )
    return before.cycles / after.cycles


if __name__ == "__main__":
    main()
