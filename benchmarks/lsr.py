"""Measures strength reduction on a folder of kernels.

    python benchmarks/lsr.py FOLDER [--scorer "COMMAND"]

For each kernel: whether our cost of LLVM's choice is the logged one, how long ranking takes, and
what the variants that `optimize` is offered compile to. An outside scorer is run as
`COMMAND CPU FILE.s`, and must print a JSON object with cycles, loop_instructions, occupancy and
scratch_bytes.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.jobs.lsr_rank import lsr_rank
from wavesched.model.timing.score import score_assembly
from wavesched.toolchain.llc import find_llc
from wavesched.toolchain.module import Module
from wavesched.transforms.lsr.variants import LsrChoices

NOT_LLVMS = {"alu_ops", "vgprs"}


class Score(NamedTuple):
    loop_instructions: int
    cycles: float
    occupancy: int
    scratch_bytes: int


def score(assembly: str, baseline: str, module: Module, scorer: str | None) -> Score:
    if scorer is None:
        fields = score_assembly(assembly, load_machine(module.target_id), baseline).model_dump()
    else:
        with tempfile.NamedTemporaryFile("w", suffix=".s") as file:
            print(assembly, file=file, flush=True)
            printed = subprocess.check_output(
                [*shlex.split(scorer), module.cpu, file.name]
            ).decode()
        fields = json.loads(printed[printed.index("{") :])
    return Score(*(fields[name] for name in Score._fields))


def agreement(path: Path) -> list[tuple[bool, bool]]:
    """For each loop: is our cost the logged one, and is a proved optimum no worse than that?"""
    ranking, found = lsr_rank(path, order="llvm"), []
    for loop in ranking.loops:
        llvm = next(solution for solution in loop.solutions if solution.name == "llvm")
        ours = next(solution for solution in loop.solutions if solution.name == "solver 1")
        assert llvm.logged_cost
        same = llvm.cost.model_dump(exclude=NOT_LLVMS) == llvm.logged_cost.model_dump(
            exclude=NOT_LLVMS
        )
        no_worse = ranking.order.rank(ours.cost) <= ranking.order.rank(llvm.logged_cost)
        found.append((same, no_worse and loop.status == "optimal"))
    return found


def main(folder: Path, scorer: str | None) -> None:
    loops, smallest, fastest, cycles, slowest = [], [], [], [], 0.0
    print(f"{'kernel':38} rank s  variants s  LLVM  fewest  in fastest  cycles")
    for path in sorted(folder.glob("*.ll")):
        module, started = load_module(path), time.monotonic()
        loops += agreement(path)
        ranked = time.monotonic()
        variants = [variant for _, variant in LsrChoices(module, Deadline.of(None)).variants()]
        offered, slowest = time.monotonic(), max(slowest, ranked - started)
        compiled = [find_llc().compile(one) for one in (module, *variants)]
        base, *scores = (score(one, compiled[0], module, scorer) for one in compiled)
        kept = [base] + [
            s
            for s in scores
            if s.occupancy >= base.occupancy and s.scratch_bytes <= base.scratch_bytes
        ]
        small, fast = min(kept), min(kept, key=lambda s: (s.cycles, s.loop_instructions))
        if base.loop_instructions:
            smallest.append(small.loop_instructions / base.loop_instructions)
            fastest.append(fast.loop_instructions / base.loop_instructions)
            cycles.append(fast.cycles / base.cycles)
        print(
            f"{path.stem:38} {ranked - started:6.1f} {offered - ranked:11.1f} "
            f"{base.loop_instructions:5} {small.loop_instructions:7} {fast.loop_instructions:11} "
            f"{fast.cycles / base.cycles - 1:+7.1%}",
            flush=True,
        )
    print(
        f"\nOf {len(loops)} loops, our cost is the logged one in {sum(same for same, _ in loops)}"
    )
    print(f"and a proved optimum is no worse than LLVM's choice in {sum(ok for _, ok in loops)}.")
    print(f"The slowest ranking took {slowest:.1f} s. Over {len(cycles)} kernels with loops:")
    for title, ratios in (
        ("loop instructions, in the variant with the fewest", smallest),
        ("loop instructions, in the fastest variant", fastest),
        ("cycles, in the fastest variant", cycles),
    ):
        print(f"  {geometric_mean(ratios or [1]) - 1:+.2%} {title}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scorer")
    main(**vars(parser.parse_args()))
