"""The figures of `verify`. FOLDER holds .ll files, which llc compiles, or .s files.

python benchmarks/verify.py strategies FOLDER    llc's code beside llc's under other strategies
python benchmarks/verify.py faults FOLDER        faults seeded in each kernel's hottest loop
"""

import argparse
import random
import re
import resource
import statistics
import subprocess
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from wavesched.checks.execution import Baseline
from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.ir.code import reg_units_of
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import IMMOVABLE, MEMORY, Kind
from wavesched.toolchain.tools import find_tool

STRATEGIES = {
    "max-ilp": "-amdgpu-sched-strategy=max-ilp",
    "max-memory-clause": "-amdgpu-sched-strategy=max-memory-clause",
    "iterative-minreg": "-amdgpu-sched-strategy=iterative-minreg",
    "no-lsr": "-disable-lsr",
}
COUNT = re.compile(r"((?:vm|lgkm)cnt\(|s_wait_(?:load|ds|km|async|loadcnt_ds)cnt )(\w+)")


def compiled(path, *options):
    """llc's code, or None if llc fails with these options."""
    if path.suffix == ".s":
        return path.read_text()
    cpu = re.findall(r"gfx[0-9a-f]+", path.name + " " + path.read_text())[0]
    command = [find_tool("llc"), "-O3", f"-mcpu={cpu}", *options, path, "-o", "-"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if done.returncode else done.stdout


def baseline_of(text):
    program = read_program(text)
    return Baseline(program, program.kernels[0].name, load_machine(program.target_id))


def strategies(paths):
    """The time is that of the first comparison, which includes the search for arguments."""
    print(f"| Kernel | Coverage | CPU seconds | {' | '.join(STRATEGIES)} |")
    print("| --- | ---: | ---: |" + " --- |" * len(STRATEGIES))
    totals, times = Counter(), []
    for path in paths:
        text, others = compiled(path), [compiled(path, option) for option in STRATEGIES.values()]
        start = time.process_time()
        baseline = baseline_of(text)
        verdicts = [baseline.compare(read_program(others[0]))]
        times.append(time.process_time() - start)
        verdicts += [other and baseline.compare(read_program(other)) for other in others[1:]]
        words = [verdict.verdict if verdict else "llc fails" for verdict in verdicts]
        totals.update(words)
        print(
            f"| {path.stem} | {verdicts[0].coverage:.0%} | {times[-1]:.1f} | {' | '.join(words)} |"
        )
        for fault in (fault for verdict in verdicts if verdict for fault in verdict.faults):
            print(f"  {fault.message}")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"\n{dict(totals)}; median {statistics.median(times):.1f} s, most {max(times):.1f} s")
    print(f"{megabytes} MB at the peak")


def hot_blocks(function):
    """The blocks of the innermost loop that has the most instructions."""
    loops = [loop for loop in loop_tree(function).loops if loop.depth and not loop.children]
    bodies = ([function.blocks[block].ops for block in loop.blocks] for loop in loops)
    return max(bodies, key=lambda blocks: sum(map(len, blocks)), default=[])


def seeded_faults(blocks):
    """Every fault of each kind, as the new text of some lines."""
    faults = {kind: [] for kind in ("swap", "dropped wait", "loosened wait", "offset", "operand")}
    for ops in blocks:
        working = [op for op in ops if op.defs or op.uses or op.kind is Kind.WAIT]
        for first, second in pairwise(working):
            feeds = set(reg_units_of(first.defs)) & set(reg_units_of(second.uses))
            if feeds and second.kind not in IMMOVABLE and first.text != second.text:
                faults["swap"].append({first.line: second.text, second.line: first.text})
        for op in ops:
            if count := COUNT.search(op.text):
                looser = op.text.replace(count[0], f"{count[1]}{int(count[2], 0) + 1}")
                faults["dropped wait"].append({op.line: ""})
                faults["loosened wait"].append({op.line: looser})
            elif op.kind in MEMORY and (offset := re.search(r"(offset[01]?:)(-?\d+)", op.text)):
                step = 16 if offset[1] == "offset:" else 1
                moved = op.text.replace(offset[0], f"{offset[1]}{int(offset[2]) + step}")
                faults["offset"].append({op.line: moved})
            if changed := with_another_source(op):
                faults["operand"].append({op.line: changed})
    return faults


def with_another_source(op):
    """The instruction with its first vector source replaced by the registers that follow it."""
    source = next((use for use in op.uses if use.file == "vgpr" and use not in op.defs), None)
    if source is None:
        return None
    other = source._replace(first=source.first + source.width)
    text, count = re.subn(rf"(?<!\w){re.escape(str(source))}(?!\d)", str(other), op.text, count=1)
    return text if count else None


def faults(paths, each, seed):
    seeded, caught = Counter(), Counter()
    for path in paths:
        text, chooser = compiled(path), random.Random(path.stem + seed)
        baseline, lines = baseline_of(text), text.splitlines()
        for kind, edits in seeded_faults(hot_blocks(baseline.program.kernels[0])).items():
            for edit in chooser.sample(edits, min(each, len(edits))):
                wrong = "\n".join(edit.get(number, line) for number, line in enumerate(lines, 1))
                verdict = baseline.compare(read_program(wrong)).verdict
                seeded[kind] += 1
                caught[kind] += verdict == "different"
                if verdict != "different":
                    print(f"{path.stem}: {kind}, {verdict}: {edit}", flush=True)
    print("\n| Fault | Seeded | Caught |\n| --- | ---: | ---: |")
    for kind in seeded:
        print(f"| {kind} | {seeded[kind]} | {caught[kind]} |")
    print(f"| all | {seeded.total()} | {caught.total()} ({caught.total() / seeded.total():.1%}) |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["strategies", "faults"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="a part of the names of the files to use")
    parser.add_argument("--each", type=int, default=2, help="faults of each kind in each kernel")
    parser.add_argument("--seed", default="", help="any text, to draw other faults")
    options = parser.parse_args()
    paths = sorted(
        p for p in options.folder.iterdir() if p.suffix in (".ll", ".s") and options.only in p.name
    )
    if options.what == "strategies":
        strategies(paths)
    else:
        faults(paths, options.each, options.seed)


if __name__ == "__main__":
    main()
