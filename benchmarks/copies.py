"""Times a command on a module of many copies of the example GEMM, with and without -g.

python benchmarks/copies.py compare|optimize [OPTIONS...]

It needs clang 22. Times are CPU seconds, child processes included.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import run_timed

SOURCE = Path(__file__).parent.parent / "examples" / "gemm.hip"
CLANG = "clang-22 -x hip --offload-arch=gfx942 --offload-device-only -nogpulib -nogpuinc -O3"


def module_of(copies, flags, path):
    text = SOURCE.read_text()
    start = text.index('extern "C"')
    kernels = (text[start:].replace("gemm(", f"gemm{k}(") for k in range(copies))
    command = [*CLANG.split(), *flags, "-S", "-emit-llvm", "-", "-o", path]
    subprocess.run(command, input=text[:start] + "".join(kernels), text=True, check=True)


def main(command, *options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "copies.ll"
        for flags in [], ["-g"]:
            for copies in 6, 18, 60:
                module_of(copies, flags, path)
                before = sum(os.times()[:4])
                _, _, megabytes = run_timed(command, path, *options)
                seconds = sum(os.times()[:4]) - before
                print(
                    f"{copies:3} copies {''.join(flags):2} {seconds:.1f} s {megabytes} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
