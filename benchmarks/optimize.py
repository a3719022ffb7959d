"""Runs `optimize` on each kernel of a folder, and scores what it writes against `llc -O3`.

python benchmarks/optimize.py FOLDER OUTPUT [--from-assembly] [--only REGEX] [--scorer FILE]
    [--scales 1 0.5 2] [OPTIONS OF OPTIMIZE...]

Each kernel is one command, which has all cores to itself. With `--from-assembly` it is given
llc's code and no IR. An outside scorer's figures are kept in OUTPUT/scores for later runs.
"""

import argparse
import json
import re
import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from scorer import load_scorer, remembering
from timing import run_measured

import wavesched
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.toolchain.llc import find_llc

FEW_WAVES = 2
CDNA = ("gfx908", "gfx90a", "gfx942", "gfx950")


@dataclass
class Row:
    name: str
    cpu: str
    result: dict  # what the command printed
    run: object  # its time and memory
    scores: dict  # by memory scale, those of llc's code and of ours
    has_hazards: bool

    def gain(self, scale=1):
        before, after = self.scores[scale]
        return before.clocks / after.clocks

    @property
    def waves(self):
        return self.scores[1][0].waves_per_simd

    @property
    def limit(self):
        before = self.scores[1][0]
        return before.clocks / before.clocks_floor

    @property
    def is_dearer(self):
        before, after = self.scores[1]
        has_fewer_waves = after.occupancy < before.occupancy or after.waves_per_simd < self.waves
        return has_fewer_waves or after.scratch_bytes > before.scratch_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--from-assembly", action="store_true")
    parser.add_argument("--only", default="")
    parser.add_argument("--scorer", type=Path)
    parser.add_argument("--scales", type=float, nargs="+", default=[1, 0.5, 2])
    given, options = parser.parse_known_args()
    (given.output / "llc").mkdir(parents=True, exist_ok=True)
    score = load_scorer(given.scorer).score
    if given.scorer:
        score = remembering(score, given.scorer, given.output / "scores")
    paths = [path for path in sorted(given.folder.glob("*.ll")) if re.search(given.only, path.stem)]
    summarise([shown(measure(path, given, options, score)) for path in paths])


def measure(path, given, options, score):
    module = load_module(path)
    plain, output = given.output / "llc" / f"{path.stem}.s", given.output / f"{path.stem}.s"
    plain.write_text(find_llc().compile(module))
    source = plain if given.from_assembly else path
    run = run_measured("optimize", source, "-o", output, *options, "--json")
    output.with_suffix(".json").write_text(run.output)
    scores = {
        scale: [score(module.cpu, file.read_text(), scale) for file in (plain, output)]
        for scale in dict.fromkeys([1, *given.scales])
    }
    checked = wavesched.hazards(output)
    has_hazards = bool(checked.violations or checked.unread)
    return Row(path.stem, module.cpu, json.loads(run.output), run, scores, has_hazards)


def shown(row):
    gains = " ".join(f"{row.gain(scale):.3f}" for scale in row.scores)
    print(
        f"{row.name:34} {row.waves:2.0f} waves  {gains} of {row.limit:.2f}"
        f"  own {row.result['speedup']:.3f}  {row.run.seconds:4.1f} s"
        f" ({row.run.cpu_seconds:4.1f} CPU) {row.run.megabytes:4} MB ",
        " > ".join(step["name"] for step in row.result["steps"]),
        *row.result["warnings"],
        *(f"BUG {bug}" for bug in row.result["bugs"]),
        flush=True,
    )
    return row


def summarise(rows):
    few = [row for row in rows if row.waves <= FEW_WAVES]
    groups = {
        "all": rows,
        f"at most {FEW_WAVES} waves": few,
        "  of them on CDNA": [row for row in few if row.cpu in CDNA],
        "more waves": [row for row in rows if row not in few],
    }
    for title, group in groups.items():
        if group:
            figures = ((row.gain(), row.limit, row.result["speedup"]) for row in group)
            gain, limit, own = map(statistics.geometric_mean, zip(*figures, strict=True))
            print(f"{title} ({len(group)}): {gain:.3f} of {limit:.3f}; by our model {own:.3f}")
    for scale in rows[0].scores:
        worst = min(rows, key=lambda row: row.gain(scale))
        mean = statistics.geometric_mean(row.gain(scale) for row in rows)
        print(f"memory x{scale}: {mean:.3f}, worst {worst.gain(scale):.3f} ({worst.name})")
    doubted = [row.name for row in rows if row.gain() > 1.05 and row.result["speedup"] <= 1]
    print("gains over 5% that our model does not see:", doubted)
    print("fewer waves or more scratch:", [row.name for row in rows if row.is_dearer])
    print("outputs that fail `hazards`:", [row.name for row in rows if row.has_hazards])
    functions = [function for row in rows for function in row.result["functions"]]
    print("changed functions:", dict(Counter(one["verdict"] for one in functions if one["steps"])))
    for title, field in ("seconds", "seconds"), ("CPU seconds", "cpu_seconds"), ("MB", "megabytes"):
        values = [getattr(row.run, field) for row in rows]
        print(f"{title}: median {statistics.median(values):.1f}, most {max(values):.1f}")


if __name__ == "__main__":
    main()
