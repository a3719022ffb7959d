"""Waits due to base reuse on generated gfx1250 kernels, before and after the xcnt rewrite.

Usage: python benchmarks/xcnt.py [METHOD [LLC_OPTION...]]
"""

import sys
import time
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "xcnt"))

from rows import row_kernel

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.jobs.xcnt import rewrite_xcnt
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.module import Module

ROWS = (4, 8, 16, 32, 64)
ACCESSES = ("load", "fill", "store", "copy")
SHAPES = (("xor", "<4 x float>"), ("stride", "float"))


def main(method="best", *options):
    llc, machine = find_llc(), load_machine("gfx1250")
    totals, reusing, cured = [0] * 6, 0, 0
    print("kernel | base waits: before, greedy, after | all waits | added: greedy, ours | waves")
    for (bases, element), access, loop, rows in product(SHAPES, ACCESSES, (False, True), ROWS):
        text = row_kernel(rows, access, loop=loop, bases=bases, element=element)
        module = Module(Path("rows.ll"), text, "gfx1250", options)
        start = time.monotonic()
        (kernel,) = rewrite_xcnt(module, llc, machine, Deadline.of(None), method).report.kernels
        stages = kernel.before, kernel.greedy, kernel.after
        counts = [stage.base_waits for stage in stages] + [stage.waits for stage in stages]
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
        reusing += kernel.before.base_waits > 0
        cured += kernel.before.base_waits > 0 and kernel.after.base_waits * 5 <= counts[0]
        print(
            f"{bases:6} {access:5} {rows:2} {'loop' if loop else 'once'}",
            "| {:2} {:2} {:2} | {:2} {:2} {:2} |".format(*counts),
            f"{kernel.greedy_added_instructions:3} {kernel.added_instructions:3}",
            f"| {kernel.before.occupancy:2} {kernel.after.occupancy:2}",
            f"| {time.monotonic() - start:.1f} s",
            flush=True,
        )
    print("total | {} {} {} | {} {} {}".format(*totals))
    print(f"{cured} of the {reusing} kernels that reuse a base lose at least 80% of those waits")


if __name__ == "__main__":
    main(*sys.argv[1:])
