"""Runs `wavesched compare` on a folder of kernels: time, memory, and each heuristic's loss.

python benchmarks/compare.py FOLDER [OPTIONS OF COMPARE]
"""

import json
import statistics
import sys
from collections import Counter, defaultdict
from pathlib import Path

from timing import run_timed

from wavesched.ir.loops import ASSUMED_TRIPS


def main(folder, *options):
    ratios, nops, runs, behind = defaultdict(list), Counter(), [], 0
    for path in sorted(Path(folder).glob("*.ll")):
        output, seconds, megabytes = run_timed("compare", path, "--json", *options)
        regions, cycles = json.loads(output)["regions"], Counter()
        for region in regions:
            heuristics = region["heuristics"]
            fair = [one["cycles"] for one in heuristics.values() if one["meets_constraints"]]
            behind += region["cycles"] > min(fair, default=region["cycles"])
            for name, figures in ({"wavesched": region} | heuristics).items():
                cycles[name] += figures["cycles"] * ASSUMED_TRIPS ** region["depth"]
                nops[name] += figures["nops"]
        everywhere = set.intersection(*(set(region["heuristics"]) for region in regions))
        for name in everywhere | {"wavesched"}:
            ratios[name].append(cycles[name] / cycles["llvm"])
        runs.append((seconds, megabytes))
        print(
            f"{path.stem:36} {len(regions):3} regions {seconds:5.1f} s {megabytes:4} MB", flush=True
        )
    for name, found in sorted(ratios.items()):
        mean = statistics.geometric_mean(found)
        print(f"{name:24} {mean:.3f} of LLVM's cycles on {len(found)} kernels, {nops[name]} no-ops")
    seconds, megabytes = map(max, zip(*runs, strict=True))
    print(f"at most {seconds:.1f} s and {megabytes} MB; behind a heuristic on {behind} regions")


if __name__ == "__main__":
    main(*sys.argv[1:])
