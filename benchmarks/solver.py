"""How fast the solver proves optima. Needs the `peers` extra for the first part.

    python benchmarks/solver.py FOLDER [--part peers|full|scale]

peers: wavesched, SLOTHY, PyJobShop and a textbook CP-SAT model, on the same tasks, cores and time.
full:  wavesched alone on every region of every kernel, with counters, hazards and register caps.
scale: single regions of 3,000 and 30,000 instructions.

Every third kernel and generated task is held out: the solver was not tuned on those.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

from peers import Answer
from peers.tasks import as_region, generated, reduced
from timing import run_timed

import wavesched
from wavesched.checks.schedule import check_schedule
from wavesched.clock import core_count
from wavesched.configs.machine import load_machine
from wavesched.jobs.extract import region_json
from wavesched.results.schedule import Figures, Issue

PEERS = {"textbook": "textbook", "PyJobShop": "with_pyjobshop", "SLOTHY": "with_slothy"}
SIZE_CLASSES = {"up to 50": range(51), "51 to 200": range(51, 201), "over 200": range(201, 10**6)}


def split_of(index):
    return "held out" if index % 3 == 2 else "tuned on"


def tasks_from(kernels):
    """One random region of 20 to 400 instructions from each kernel; then generated tasks."""
    for index, path in enumerate(kernels):
        fitting = [r for r in wavesched.regions(path) if 20 <= len(r.instructions) <= 400]
        for region in random.Random(index).sample(fitting, min(1, len(fitting))):
            yield split_of(index), reduced(region, f"{path.stem}:{region.name.rpartition(':')[2]}")
    for seed, size in enumerate([25, 50, 100, 200] * 3):
        yield split_of(seed), generated(size, seed)


def timed(solver, task, *arguments):
    """Seconds, and the cycles of the schedule once our checker has passed it."""
    started = time.perf_counter()
    answer = solver(task, *arguments)
    seconds = time.perf_counter() - started
    if answer.times is None:
        return seconds, None, False
    schedule = [
        Issue(id=str(i), cycle=t)
        for t, i in sorted(zip(answer.times, range(task.size), strict=True))
    ]
    figures = Figures(cycles=max(answer.times) + 1)
    if faults := check_schedule(as_region(task), load_machine("gfx942"), schedule, figures):
        sys.exit(f"{task.name}: {solver.__module__} gave a wrong schedule: {faults[0]}")
    return seconds, figures.cycles, answer.proved


def against_peers(kernels, limit):
    closers = {}

    def ours(task, seconds, _):
        (result,) = wavesched.solve(as_region(task), time_limit=seconds).regions
        closers[task.name] = result.closed_by
        times = {int(issue.id): issue.cycle for issue in result.schedule}
        return Answer([times[node] for node in range(task.size)], result.status == "optimal")

    solvers = {"wavesched": ours} | {n: import_module(f"peers.{m}").solve for n, m in PEERS.items()}
    for solver in solvers.values():  # imports and caches are not what is compared
        solver(generated(30, 99), limit, core_count())
    rows = []
    print(f"{'task':44} size " + "".join(f"{name:>18}" for name in solvers))
    for split, task in tasks_from(kernels):
        runs = [timed(solver, task, limit, core_count()) for solver in solvers.values()]
        cells = "".join(
            f"{s:9.3f} s {c or '-':>5}{' ' if proved else '?'}" for s, c, proved in runs
        )
        print(f"{task.name:44} {task.size:4} {cells} {closers[task.name] or ''}", flush=True)
        rows.append((split, closers[task.name] == "bounds", runs))
    print("proved:", {name: sum(runs[k][2] for *_, runs in rows) for k, name in enumerate(solvers)})
    worse = sum(any(c and c < runs[0][1] for _, c, _ in runs[1:]) for *_, runs in rows)
    print(f"tasks: {len(rows)}; on which a peer found a better schedule: {worse}")
    for label, includes in {
        "all": lambda *_: True,
        "closed by bounds": lambda _, by_bounds: by_bounds,
        "needed the solver": lambda _, by_bounds: not by_bounds,
        "held out": lambda split, _: split == "held out",
    }.items():
        # A time-out counts as the time limit, for us and for them.
        spent = [
            [s if proved else limit for s, _, proved in r] for *key, r in rows if includes(*key)
        ]
        if ratios := [min(times[1:]) / times[0] for times in spent]:
            mean = statistics.geometric_mean(ratios)
            print(f"{label}: {mean:.1f} times the fastest peer, on {len(ratios)}")


def full_model(kernels, effort):
    found = []
    for index, path in enumerate(kernels):
        started = time.process_time()
        regions = wavesched.solve(path, effort=effort).regions
        open_ones = [
            f"{r.size}:{r.cycles}/{r.lower_bound}" for r in regions if r.status != "optimal"
        ]
        seconds = time.process_time() - started
        print(
            f"{path.stem:36} {seconds:5.1f} CPU s {len(regions):3} regions; open:",
            *open_ones,
            flush=True,
        )
        found += [(split_of(index), region) for region in regions]
    for split in ("tuned on", "held out"):
        for label, sizes in SIZE_CLASSES.items():
            if chosen := [r for s, r in found if s == split and r.size in sizes]:
                closers = Counter(r.closed_by for r in chosen if r.status == "optimal")
                gap = statistics.mean(
                    r.cycles / r.lower_bound - 1 if r.lower_bound else 0 for r in chosen
                )
                proved = f"{closers.total()} of {len(chosen)} proved {dict(closers)}"
                print(f"{split}, {label}: {proved}, mean gap {gap:.2%}")


def large_region(size):
    """Loads, MFMAs and VALU work on virtual registers, under a register cap."""
    rng, instructions, registers = random.Random(0), [], {}
    kinds = {
        "ds_read_b128": 4,
        "global_load_dword": 1,
        "v_mfma_f32_16x16x16_f16": 4,
        "v_add_f32": 1,
    }
    for node, opcode in enumerate(rng.choices(list(kinds), [2, 1, 3, 10], k=size)):
        uses = [f"r{rng.randrange(max(0, node - 40), node)}" for _ in range(min(node, 2))]
        instructions.append({"id": node, "opcode": opcode, "defs": [f"r{node}"], "uses": uses})
        registers[f"r{node}"] = f"vgpr:{kinds[opcode]}"
    return wavesched.Region(
        cpu="gfx942", occupancy=4, registers=registers, instructions=instructions
    )


def scale():
    """The whole command, with no time for search: a checked schedule and a bound."""
    for size in (3000, 30_000):
        with tempfile.TemporaryDirectory() as folder:
            region = Path(folder, "region.json")
            region.write_text(region_json(large_region(size)))
            output, seconds, megabytes = run_timed("solve", region, "--json", "--time-limit", 0)
        (found,) = json.loads(output)["regions"]
        cycles, bound = found["cycles"], found["lower_bound"]
        print(f"{size}: {seconds:.1f} s, {megabytes} MB, {cycles} cycles, bound {bound}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["peers", "full", "scale"])
    parser.add_argument("--peer-limit", type=float, default=5, help="seconds per task and tool")
    parser.add_argument("--effort", type=float, default=1, help="for the full model")
    arguments = parser.parse_args()
    kernels = sorted(arguments.folder.glob("*.ll"))
    if arguments.part in (None, "peers"):
        against_peers(kernels, arguments.peer_limit)
    if arguments.part in (None, "full"):
        full_model(kernels, arguments.effort)
    if arguments.part in (None, "scale"):
        scale()


if __name__ == "__main__":
    main()
