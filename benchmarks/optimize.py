"""Runs `optimize` on a folder of kernels, and scores what it writes against plain `llc -O3`.

python benchmarks/optimize.py FOLDER OUTPUT [--scorer judge.py] [OPTIONS OF OPTIMIZE...]
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from scorer import load_scorer

import wavesched
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.toolchain.llc import find_llc


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--scorer", type=Path)
    given, options = parser.parse_known_args()
    command = [sys.executable, "-m", "wavesched", "optimize", given.folder, "-o", given.output]
    done = subprocess.run([*command, *options, "--json"], stdout=subprocess.PIPE, check=True)
    kernels, scorer = json.loads(done.stdout)["kernels"], load_scorer(given.scorer)
    summarise([measure(kernel, scorer) for kernel in kernels])
    verdicts = Counter(
        function["verdict"] for kernel in kernels for function in kernel["functions"]
    )
    print("verdicts:", dict(verdicts))
    checked = (wavesched.hazards(Path(kernel["output"])) for kernel in kernels)
    print(
        "outputs that fail `hazards`:", sum(bool(one.violations or one.unread) for one in checked)
    )
    seconds = [kernel["seconds"] for kernel in kernels]
    print(f"seconds on one core: median {statistics.median(seconds):.1f}, most {max(seconds):.1f}")


def measure(kernel, scorer):
    """By memory scale, the scores of llc's code and of ours."""
    path, cpu = Path(kernel["file"]), kernel["cpu"].partition(":")[0]
    texts = find_llc().compile(load_module(path)), Path(kernel["output"]).read_text()
    row = {scale: [scorer.score(cpu, text, scale) for text in texts] for scale in (1, 0.5, 2)}
    ratios = " ".join(f"{ratio(pair, 'cycles'):.3f}" for pair in row.values())
    print(
        f"{path.stem:36} {ratios}  own {kernel['speedup']:.3f}"
        f"  clocks {ratio(row[1], 'clocks') or 0:.3f}  {kernel['seconds']:4.1f} s ",
        " > ".join(step["name"] for step in kernel["steps"]),
        *kernel["warnings"],
        *(f"BUG {bug}" for bug in kernel["bugs"]),
        flush=True,
    )
    return row


def ratio(pair, field):
    before, after = (getattr(score, field, None) for score in pair)
    return before / after if before and after else None


def summarise(rows):
    pairs = [row[1] for row in rows]
    for scale in (1, 0.5, 2):
        gains = [ratio(row[scale], "cycles") for row in rows]
        mean, median = statistics.geometric_mean(gains), statistics.median(gains)
        print(f"memory x{scale}: geomean {mean:.3f}, median {median:.3f}, worst {min(gains):.3f}")
    for field in ("clocks", "mca_cycles", "loop_instructions"):
        if gains := [gain for pair in pairs if (gain := ratio(pair, field))]:
            mean = statistics.geometric_mean(gains)
            print(f"{field}: geomean {mean:.3f}, worst {min(gains):.3f}, on {len(gains)} kernels")
    if hasattr(pairs[0][0], "floor"):
        removed = [
            (a.cycles - b.cycles) / (a.cycles - a.floor) for a, b in pairs if a.cycles > a.floor
        ]
        print(f"mean share of stall cycles removed: {statistics.mean(removed):.0%}")
    print("no-op wait states:", *(sum(pair[k].nop_wait_states for pair in pairs) for k in (0, 1)))
    dearer = sum(b.occupancy < a.occupancy or b.scratch_bytes > a.scratch_bytes for a, b in pairs)
    print(f"kernels with lower occupancy or more scratch: {dearer}")


if __name__ == "__main__":
    main()
