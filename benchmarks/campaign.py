"""Takes generated kernels through every transform of `optimize`, and executes every candidate.

Usage: python benchmarks/campaign.py [--kernels N] [--first SEED] [--jobs N] [--keep DIR]
                                     [--tiled] [--host]

Each difference from the host's result is listed with its seed, its transforms and the check that
stopped it, and so is a right edit of finished code that a static check refuses.
Exits with 1 if one passed the gate, or if a transform broke one of its own checks.
`--tiled` takes kernels like those of matrix libraries through the transforms of finished code.
`--host` only compares LLVM's own code with the host, on larger kernels, which tests the executor.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from generated.economy import economize
from generated.kernels import generate
from generated.tiles import generate_tiled
from generated.trials import ESCAPED, STATEMENTS, Trial, try_baseline, try_kernel

from wavesched.checks.executor.faults import Stop
from wavesched.errors import WaveschedError
from wavesched.toolchain.llc import find_llc

llc = cache(find_llc)


def run_seed(seed, tiled, host_only, keep):
    if tiled:
        kernel = generate_tiled(seed)
    else:
        kernel = generate(seed) if host_only else generate(seed, statements=STATEMENTS)
    attempt = try_baseline if host_only else partial(try_kernel, only_finished=tiled)
    with tempfile.TemporaryDirectory() as folder:
        try:
            trial = attempt(kernel, llc(), Path(folder))
        except (WaveschedError, Stop) as error:
            trial = Trial(bugs=[f"{type(error).__name__}: {error}"])
    if keep and (trial.differences or trial.bugs):
        (keep / f"{seed}.ll").write_text(kernel.text)
        (keep / f"{seed}.s").write_text(trial.baseline)
        for index, difference in enumerate(trial.differences):
            (keep / f"{seed}.{index}.s").write_text(difference.assembly)
    return kernel, trial


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kernels", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="where to write the files of what goes wrong")
    parser.add_argument("--tiled", action="store_true")
    parser.add_argument("--host", action="store_true")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    seeds = range(options.first, options.first + options.kernels)
    made, wrong, executed, failures = Counter(), Counter(), 0, 0
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), economize) as pool:
        work = partial(run_seed, tiled=options.tiled, host_only=options.host, keep=options.keep)
        for done, (kernel, trial) in enumerate(pool.map(work, seeds), 1):
            place = f"seed {kernel.seed} ({kernel.cpu}, wave{kernel.wave_size})"
            made.update(trial.steps)
            executed += trial.executed
            for one in trial.differences:
                steps = one.steps or ("LLVM",)
                wrong[steps[-1]] += 1
                print(f"{place}, {one.function}, {' > '.join(steps)}: {one.symptom}")
                print(f"    stopped by {one.stopped_by}", flush=True)
            for bug in trial.bugs:
                print(f"{place}: {bug}", flush=True)
            failures += len(trial.bugs) + sum(d.stopped_by == ESCAPED for d in trial.differences)
            if done % 25 == 0:
                totals = f"{executed} builds, {wrong.total()} differences, {failures} failures"
                print(f"{done} kernels: {totals}", file=sys.stderr, flush=True)

    print(f"\n{'last transform':48}{'candidates':>12}{'different':>12}")
    for step in made | wrong:
        print(f"{step:48}{made[step]:12}{wrong[step]:12}")
    seconds = sum(os.times()[:4])
    print(f"\n{len(seeds)} kernels, {executed} builds executed, {seconds:.0f} s of CPU")
    print(f"{wrong.total()} differences, {failures} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
