"""Runs `optimize` on a folder of kernels, and scores it against plain `llc -O3`.

python benchmarks/optimize.py FOLDER [--scorer judge.py] [--pipelines ignore]
"""

import argparse
import statistics
from collections import Counter
from pathlib import Path

from scorer import load_scorer

import wavesched


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scorer", type=Path)
    parser.add_argument("--pipelines", default="keep")
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--only", nargs="*", default=[""], help="parts of kernel names")
    parser.add_argument("--keep", type=Path, help="a folder for the assembly")
    arguments = parser.parse_args()
    scorer, rows, stalls = load_scorer(arguments.scorer), [], Counter()
    for path in sorted(arguments.folder.glob("*.ll")):
        if any(part in path.name for part in arguments.only):
            rows.append(measure(path, scorer, arguments, stalls))
    summarise(rows)
    shares = (f"{cause} {total / len(rows):.1%}" for cause, total in stalls.most_common())
    print("mean share of our cycles still lost to:", ", ".join(shares))


def measure(path, scorer, arguments, stalls):
    output = arguments.keep and arguments.keep / f"{path.stem}.s"
    result = wavesched.optimize(
        path, output, pipelines=arguments.pipelines, effort=arguments.effort
    )
    cpu = result.cpu.partition(":")[0]
    row = {
        scale: [
            scorer.score(cpu, text, scale) for text in (result.baseline_assembly, result.assembly)
        ]
        for scale in (1, 0.5, 2)
    }
    before, after = row[1]
    ratios = " ".join(f"{old.cycles / new.cycles:.3f}" for old, new in row.values())
    second_opinion = ratio(row[1], "mca_cycles") or 0
    print(
        f"{path.stem:36} {ratios}  own {result.speedup:.3f}  mca {second_opinion:.3f}"
        f"  nops {before.nop_wait_states:3} {after.nop_wait_states:3}  {result.seconds:4.1f} s ",
        " > ".join(step.name for step in result.steps),
        *result.warnings,
        *(f"BUG {bug}" for bug in result.bugs),
        flush=True,
    )
    stalls.update({cause: n / result.after.cycles for cause, n in result.after.stalls.items()})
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
    for field in ("mca_cycles", "loop_instructions"):
        if gains := [gain for pair in pairs if (gain := ratio(pair, field))]:
            print(
                f"{field}: geomean {statistics.geometric_mean(gains):.3f} on {len(gains)} kernels"
            )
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
