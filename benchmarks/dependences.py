"""Checks that our DAGs imply every true dependence in LLVM's, on a folder of kernels. Needs llc.

python benchmarks/dependences.py FOLDER
"""

import sys
from pathlib import Path

from wavesched.formats.llvm_ir.reader import load_module

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from llvm_edges import compare_with_llvm


def main(folder):
    edges = missing = unmatched = 0
    for path in sorted(Path(folder).glob("*.ll")):
        found = compare_with_llvm(load_module(path))
        for fault in found.missing[:2] + [texts[:2] for texts in found.unmatched]:
            print(path.stem, *fault, sep="\n    ", flush=True)
        edges += found.edges
        missing += len(found.missing)
        unmatched += len(found.unmatched)
    print(f"{edges} edges: {missing} not implied, {unmatched} regions unmatched")


if __name__ == "__main__":
    main(*sys.argv[1:])
