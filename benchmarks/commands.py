"""Times each command, and its Python function, on a small input and on a large kernel.

    python benchmarks/commands.py LARGE.ll

Searches stop after one round, and `optimize` after 5 s, so that the rest of the work shows.
"""

import sys
import tempfile
import time
from pathlib import Path

from peers.tasks import as_region, generated
from timing import run_timed

import wavesched
from wavesched.jobs.extract import region_json
from wavesched.jobs.hazards import check_file
from wavesched.jobs.lsr_rank import lsr_rank

SMALL = Path(__file__).parent.parent / "examples" / "gemm.ll"


def jobs(kernel, folder):
    """Each command's arguments, and the call that does the same."""
    result, assembly = folder / "result.json", folder / "out.s"
    result.write_text(wavesched.solve(kernel, rounds=0).model_dump_json())
    return [
        (["solve", kernel, "--rounds", 1], lambda: wavesched.solve(kernel, rounds=1)),
        (["compare", kernel, "--rounds", 1], lambda: wavesched.compare(kernel, rounds=1)),
        (["extract", kernel, "-o", folder], lambda: wavesched.extract(kernel, folder)),
        (["check", kernel, result], lambda: wavesched.check(kernel, result)),
        (["pipeline", kernel], lambda: wavesched.pipeline(kernel)),
        (
            ["optimize", kernel, "-o", assembly],
            lambda: wavesched.optimize(kernel),
        ),
        (["hazards", assembly], lambda: check_file(assembly)),
        (["lsr", "rank", kernel], lambda: lsr_rank(kernel)),
    ]


def report(label, arguments, call):
    whole = run_timed(*arguments)[1]
    started = time.perf_counter()
    call()
    print(f"{label:44} command {whole:5.2f} s, function {time.perf_counter() - started:5.2f} s")


def main(large):
    with tempfile.TemporaryDirectory() as name:
        folder, region = Path(name), Path(name, "thirty.json")
        region.write_text(region_json(as_region(generated(29, 0))))
        wavesched.solve(region)
        print(f"--help: {run_timed('--help')[1]:.2f} s")
        report("solve, 30 instructions", ["solve", region], lambda: wavesched.solve(region))
        for kernel in (SMALL, Path(large)):
            for arguments, call in jobs(kernel, folder):
                report(f"{arguments[0]} {kernel.stem}", arguments, call)


if __name__ == "__main__":
    main(*sys.argv[1:])
