"""Small random regions with a switch per kind of constraint, and their optimum by brute force."""

import random
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from wavesched.configs.machine import load_machine
from wavesched.files import validate
from wavesched.ir.region import Region
from wavesched.model.cost import Rank, new_scratch, rank_of
from wavesched.model.problem import Problem, UnsatisfiableError
from wavesched.model.timing.tables import tables_of

FEATURES = (
    "latencies",
    "units",
    "memory",
    "waits",
    "wait_states",
    "registers",
    "cap",
    "barriers",
    "groups",
    "bundles",
    "loop",
    "hazards",
    "ports",
    "queues",
)
SMALL_QUEUES = Path(__file__).parent / "model" / "small_queues.toml"
CPUS = ("gfx900", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1250")
MASKS = ("valu", "salu", "mfma", "alu", "ds", "vmem|ds_read", "valu|mfma")
# Opcode, then the files of its results and of its operands.
REAL = [
    ("v_add_f32", "v", "vv"),
    ("v_exp_f32", "v", "v"),
    ("v_readfirstlane_b32", "s", "v"),
    ("v_mov_b32_dpp", "v", "v"),
    ("v_dot2_f32_f16", "v", "vvv"),
    ("v_mfma_f32_4x4x4f16", "w", "vvw"),
    ("s_mov_b32", "s", "s"),
    ("global_load_dword", "v", "vs"),
    ("global_store_dword", "", "vvs"),
    ("s_load_dword", "s", "s"),
    ("ds_read_b128", "w", "v"),
]
# Each leaves an issue gap, holds the wave for long, or uses a pipe.
PORTED = [
    "v_add_f32",
    "v_add_f32",
    "v_pk_add_f32",
    "v_exp_f32",
    "v_mul_lo_u32",
    "v_mfma_f32_16x16x16_f16",
    "s_mov_b32",
    "s_barrier",
    "ds_read_b32",
    "ds_write_b128",
    "global_load_dword",
]
PIPED = ["ds_read_b128", "ds_write_b32", "global_load_dwordx4", "global_store_dwordx2"]


def random_problem(seed, most=7, always=()):
    """The features are drawn from the seed too. Bundles that cannot stay whole are drawn again."""
    rng = random.Random(seed)
    features = {name for name in FEATURES if rng.random() < 0.45} | set(always)
    config = SMALL_QUEUES if "queues" in features else None
    while True:
        data = random_region(rng, rng.randint(2, most), features)
        try:
            return Problem.of(validate(Region, data), _machine(data["cpu"], config))
        except UnsatisfiableError:
            continue


_machine = cache(load_machine)


def config_of(problem):
    """The machine file that `solve` needs for a random problem."""
    return None if problem.machine is load_machine(problem.region.cpu) else SMALL_QUEUES


def random_region(rng, size, features):
    ids = [f"n{k}" for k in range(size)]
    region = {"cpu": rng.choice(CPUS), "loop": "loop" in features}
    region["instructions"] = [{"id": name} | _instruction(rng, features) for name in ids]
    pairs = [(a, b) for k, a in enumerate(ids) for b in ids[k + 1 :] if rng.random() < 0.18]
    region["edges"] = [{"from": a, "to": b} | _distances(rng, features) for a, b in pairs]
    if "loop" in features:
        ends = [{"from": rng.choice(ids), "to": rng.choice(ids)} for _ in range(rng.randint(0, 2))]
        region["edges"] += [edge | {"carried": True} | _distances(rng, features) for edge in ends]
    if "hazards" in features:
        region["preceded_by"] = [{"id": "p", "wait_states_since": rng.randint(0, 2)} | _real(rng)]
    elif features & {"registers", "cap"}:
        _add_registers(rng, region)
    if "cap" in features:
        region["register_budget"] = {"vgpr": rng.randint(2, 8)}
    if "groups" in features:
        region["groups"] = [
            {"mask": rng.choice(MASKS), "size": rng.randint(0, 2), "sync": rng.randint(0, 1)}
            | ({"above": rng.randint(1, size)} if rng.random() < 0.3 else {})
            for _ in range(rng.randint(1, 5))
        ]
    if "bundles" in features:
        region["bundles"] = [sorted(rng.sample(ids, 2))]
    return region


def _instruction(rng, features):
    if "barriers" in features and rng.random() < 0.15:
        barrier = {"class": "sched_barrier", "mask": rng.choice(("none", *MASKS))}
        return rng.choice([barrier, {"class": "barrier"}, {"class": "meta"}])
    if "waits" in features and rng.random() < 0.15:
        counts = {rng.choice(["vm", "lgkm"]): rng.randint(0, 1)}
        return {"class": rng.choice(["wait", "fence"]), "waits": counts}
    if "hazards" in features:
        return _real(rng)
    if "queues" in features and rng.random() < 0.6:
        return {"opcode": rng.choice(PIPED)}
    if "ports" in features and rng.random() < 0.8:
        return {"opcode": rng.choice(PORTED)}
    if features & {"memory", "waits"} and rng.random() < 0.45:
        load = rng.choice(
            [{"opcode": "ds_read_b128"}, {"opcode": "ds_write_b64"}, {"class": "ds_read"}]
        )
        access = rng.choice([load, load, {"class": "vmem_read"}, {"class": "smem"}])
        return access | ({"latency": rng.randint(1, 6)} if rng.random() < 0.7 else {})
    instruction = {"class": rng.choice(["valu", "valu", "salu", "mfma", "trans"])}
    if "units" in features:
        instruction |= {"busy": rng.randint(1, 4), "slots": rng.choice([1, 1, 1, 2])}
    return instruction


def _real(rng):
    def register(file):
        return rng.choice(["v[0:3]", "v[4:7]"]) if file == "w" else f"{file}{rng.randrange(6)}"

    opcode, defs, uses = rng.choice(REAL)
    return {"opcode": opcode, "defs": list(map(register, defs)), "uses": list(map(register, uses))}


def _distances(rng, features):
    edge = {"latency": rng.randint(0, 6)} if "latencies" in features and rng.random() < 0.7 else {}
    if "wait_states" in features and rng.random() < 0.6:
        edge["wait_states"] = rng.randint(1, 4)
    return edge


def _add_registers(rng, region):
    widths = {"in": rng.randint(1, 2)}
    for instruction in region["instructions"]:
        instruction["uses"] = [name for name in widths if rng.random() < 0.25]
        if rng.random() < 0.75:
            name = rng.choice(list(widths)) if rng.random() < 0.15 else f"r{len(widths)}"
            widths.setdefault(name, rng.randint(1, 3))
            instruction["defs"] = [name if rng.random() < 0.8 else f"{name}[0]"]
    region["registers"] = {name: f"vgpr:{width}" for name, width in widths.items()}
    region["live_out"] = [name for name in widths if rng.random() < 0.2]


def legal_orders(problem):
    before = {
        node: {a for a, b in problem.precedences if b == node} for node in range(problem.size)
    }
    mates = {a: b for bundle in problem.bundles for a, b in pairwise(bundle)}

    def extend(order):
        if len(order) == problem.size:
            yield order
        forced = mates.get(order[-1]) if order else None
        for node in before if forced is None else [forced]:
            if node not in order and before[node].issubset(order):
                yield from extend([*order, node])

    return extend([])


def brute_force(problem):
    tables = tables_of(problem)
    scratch = new_scratch(tables)
    return min(Rank(*rank_of(tables, scratch, np.array(order))) for order in legal_orders(problem))
