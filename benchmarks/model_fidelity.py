"""Checks the DAG and the simulator against LLVM, on a folder of kernels. Needs llc.

    python benchmarks/model_fidelity.py FOLDER [--scorer FILE]

The DAG: does ours imply every true dependence in LLVM's? The simulator: given LLVM's post-RA order
of a loop, with no waits or no-ops yet, how close are its cycles to the finished loop's?
"""

import argparse
import re
import statistics
import sys
from pathlib import Path

from scorer import load_scorer

from wavesched.configs.machine import load_machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.ir.loops import ASSUMED_TRIPS, loops_of
from wavesched.toolchain.llc import find_llc
from wavesched.transforms.reorder.search import Reordering

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from llvm_edges import compare_with_llvm


def loop_cycles(module, scorer):
    """Per loop: its name, our prediction, and the scorer's figure for the finished code."""
    llc, machine = find_llc(), load_machine(module.target_id)
    mir = llc.compile(module, "-stop-after=si-memory-legalizer")
    parts = [p for p in Reordering(mir, machine, {}, lambda *_: []).parts if p.body.region.loop]
    assembly = llc.compile(module)
    facts = "\n".join(re.findall(r"^; (?:NumVgprs|Occupancy|ScratchSize): \d+", assembly, re.M))
    functions = read_program(assembly, machine.target_id).functions
    loops = [(f, loop) for f in functions for loop in loops_of(f) if loop.depth]
    lines = assembly.split("\n")
    for part, (function, loop) in (
        zip(parts, loops, strict=False) if len(parts) == len(loops) else ()
    ):
        code = [lines[op.line - 1] for block in loop.blocks for op in function.blocks[block].ops]
        alone = [
            ".LBB0_1: ; =>This Inner Loop Header: Depth=1",
            *code,
            "\ts_cbranch_scc1 .LBB0_1",
            facts,
        ]
        finished = scorer.score(machine.cpu, "\n".join(alone)).cycles / ASSUMED_TRIPS
        yield function.blocks[loop.header].name, part.best.rank.cycles, finished


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scorer", type=Path)
    parser.add_argument("--no-dag", action="store_true")
    arguments = parser.parse_args()
    scorer, errors, comparisons = load_scorer(arguments.scorer), [], []
    for path in sorted(arguments.folder.glob("*.ll")):
        module = load_module(path)
        for name, predicted, finished in loop_cycles(module, scorer):
            errors.append(abs(predicted / finished - 1))
            print(
                f"{path.stem:36} {name:10} {predicted:6} {finished:8.1f} {errors[-1]:6.1%}",
                flush=True,
            )
        if not arguments.no_dag:
            comparisons.append(found := compare_with_llvm(module))
            for fault in found.missing[:2] + [texts[:2] for texts in found.unmatched]:
                print(path.stem, *fault, sep="\n    ")
    close = sum(error <= 0.05 for error in errors)
    print(f"{len(errors)} loops: median error {statistics.median(errors):.1%}, {close} within 5%")
    print(
        f"{sum(c.edges for c in comparisons)} edges: {sum(len(c.missing) for c in comparisons)} not"
        f" implied, {sum(len(c.unmatched) for c in comparisons)} regions unmatched"
    )


if __name__ == "__main__":
    main()
