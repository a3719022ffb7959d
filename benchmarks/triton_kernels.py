"""Compiles Triton kernels with and without the hook, and scores both in clocks with their LDS.

    python benchmarks/triton_kernels.py [--scorer FILE] [--triton DIR] [--cpus gfx942 gfx950]

`--triton` names a folder from `pip install --no-deps --target DIR triton==3.6.0`. The scorer's
`score` must take `lds_bytes`. Without a scorer, the figures are the hook's own estimates.
"""

import argparse
import logging
import os
import runpy
import statistics
import sys
import tempfile
from pathlib import Path

from scorer import load_scorer

import wavesched.triton

ROOT = Path(__file__).parent.parent
SOURCES = ROOT / "examples" / "triton_kernels.py", ROOT / "tests" / "triton" / "larger_kernels.py"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scorer", type=Path)
    parser.add_argument("--triton", type=Path)
    parser.add_argument("--cpus", nargs="+", default=["gfx942", "gfx950"])
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the assembly, before and after")
    arguments = parser.parse_args()
    if arguments.triton:
        sys.path.insert(0, str(arguments.triton))
    modules = [runpy.run_path(str(source)) for source in SOURCES]
    kernels = {name: module["compile_for"] for module in modules for name in module["KERNELS"]}
    scorer = arguments.scorer and load_scorer(arguments.scorer)
    logging.getLogger("wavesched.triton").setLevel(logging.ERROR)  # the rows give the reasons
    print("Triton", sys.modules["triton"].__version__)
    print("kernel     cpu         LDS  waves  clocks before, after  gain   CPU time")
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        gains = [
            measure(kernels[name], cpu, name, scorer, arguments)
            for cpu in arguments.cpus
            for name in arguments.only or kernels
        ]
    print(f"geomean {statistics.geometric_mean(gains):.3f}, worst {min(gains):.3f}")


def measure(compile_for, cpu, name, scorer, arguments):
    wavesched.triton.uninstall()
    normal = compile_for(cpu, name)
    wavesched.triton.install(effort=arguments.effort)
    started = sum(os.times()[:4])
    ours = compile_for(cpu, name)
    seconds = sum(os.times()[:4]) - started
    outcome, lds = ours.metadata.wavesched, ours.metadata.shared
    texts = normal.asm["amdgcn"], ours.asm["amdgcn"]
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
        for which, text in zip(("before", "after"), texts, strict=True):
            (arguments.keep / f"{name}-{cpu}.{which}.s").write_text(text)
    if scorer:
        scores = {text: scorer.score(cpu, text, lds_bytes=lds) for text in set(texts)}
        before, after = (scores[text].clocks for text in texts)
        waves = " ".join(f"{scores[text].waves_per_simd:g}" for text in texts)
    else:
        before, after = (outcome.get(f"clocks_{which}", 0) for which in ("before", "after"))
        waves = outcome.get("waves_per_simd", "")
    gain = before / after if after else 1
    print(
        f"{name:10} {cpu:8} {lds:6} {waves:>6} {before:10.0f} {after:10.0f}  {gain:.3f}",
        f"{seconds:5.1f} s ",
        outcome.get("reason") or f"{outcome['verdict']}: {' > '.join(outcome['steps'])}",
        flush=True,
    )
    return gain


if __name__ == "__main__":
    main()
