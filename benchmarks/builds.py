"""Checks `compare --llc`: a wrapper that asks for max-ilp must give that strategy's row.

python benchmarks/builds.py FOLDER
"""

import json
import sys
import tempfile
from pathlib import Path

from timing import run_measured

from wavesched.toolchain.llc import find_llc

FIGURES = ("cycles", "nops", "waits", "registers", "filled_slots")


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        wrapper = Path(scratch, "wrapper")
        option = "-amdgpu-sched-strategy=max-ilp"
        wrapper.write_text(f'#!/bin/sh\nexec "{find_llc().path}" {option} "$@"\n')
        wrapper.chmod(0o755)
        run = run_measured("compare", folder, "--llc", wrapper, "--effort", 0, "--json")
    result, same, compared = json.loads(run.output), 0, 0
    for region in result["regions"]:
        wanted, found = map(region["heuristics"].get, ("llvm:max-ilp", "wrapper"))
        if wanted:
            compared += 1
            is_same = found and all(found[figure] == wanted[figure] for figure in FIGURES)
            same += bool(is_same)
            if not is_same:
                cycles = found["cycles"] if found else "no row"
                print(f"{region['file']} {region['name']}: {cycles} for {wanted['cycles']} cycles")
    print(*(warning for warning in result["warnings"] if "wrapper" in warning), sep="\n")
    print(
        f"the same row on {same} of {compared} regions of {len(result['files'])} files, "
        f"in {run.cpu_seconds:.0f} s of CPU"
    )
    sys.exit(same < compared)


if __name__ == "__main__":
    main(*sys.argv[1:])
