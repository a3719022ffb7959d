"""The checker rejects a wrong schedule of each kind, and exactly the illegal orders."""

from itertools import permutations

import pytest
from random_regions import legal_orders, random_problem
from support import best_of, edge, region

from wavesched.checks.schedule import check_result
from wavesched.checks.schedule.order import order_violations
from wavesched.configs.machine import load_machine
from wavesched.results.schedule import Issue, RegionResult

GFX942 = load_machine("gfx942")


def op(name, opcode, defs=(), uses=(), **fields):
    return {"id": name, "opcode": opcode, "defs": defs, "uses": uses} | fields


PAIR = "a:valu", "b:valu"
WRITE, READ = op("a", "v_mov_b32", ["v0"]), op("b", "v_add_f32", ["v1"], ["v0"])
LOAD = op("a", "global_load_dword", ["v0"], ["v[2:3]"])
READS = [op(name, "ds_read_b128") for name in "abcde"]
WIDE = {"registers": {"x": "vgpr:8", "y": "vgpr:8"}}
TWO_LIVES = [
    op("a", "v_mov_b32", ["x"]),
    op("b", "v_cmp_eq_u32", [], ["x"]),
    op("c", "v_mov_b32", ["y"]),
]

MUTATIONS = {
    "missing": (region(*PAIR), "a0", "b is not scheduled"),
    "twice": (region(*PAIR), "a0 b1 a2", "a is scheduled 2 times"),
    "stranger": (region(*PAIR), "a0 b1 z2", "z is not in the region"),
    "one slot": (region(*PAIR), "a0 b0", "already taken"),
    "edge": (region(*PAIR, edges=[edge("a", "b")]), "b0 a1", "b must follow a"),
    "latency": (region(*PAIR, edges=[edge("a", "b", latency=3)]), "a0 b2", "3 cycles or more"),
    "wait states": (region(*PAIR, edges=[edge("a", "b", wait_states=2)]), "a0 b2", "2 wait states"),
    "unit": (region("a:mfma", "b:mfma"), "a0 b3", "holds the mfma unit"),
    "register": (region(WRITE, READ), "b0 a1", "b gets v from the entry, not from a"),
    "counter": (region(LOAD, READ), "a0 b108", "needs a wait after a"),
    "hold": (region(op("a", "v_exp_f32"), "b:salu"), "a0 b3", "already taken"),
    "gap": (region(WRITE, op("b", "ds_read_b32")), "a0 b2", "an issue gap of 3 cycles after a"),
    "pipe": (
        region(READS[0], READS[1] | {"defs": ["v0"]}, op("u", "v_add_f32", [], ["v0"])),
        "a0 b1 u21",
        "needs a wait after b",
    ),
    "queue": (region(*READS), "a0 b1 c2 d3 e7", "the lds queue is full"),
    "jump": (region(WRITE, loop=True), "a0", "already taken"),
    "bandwidth": (region(LOAD, loop=True), "a6", "cannot do an iteration's work in 7 cycles"),
    "hazard": (
        region(WRITE, op("b", "v_mov_b32_dpp", ["v1"], ["v0"])),
        "a0 b1",
        "2 wait states after a",
    ),
    "clause": (
        region(LOAD, op("b", "global_store_dword", [], ["v[4:5]", "v6"])),
        "a0 b1",
        "soft clause",
    ),
    "bundle": (region(*PAIR, "c:salu", bundles=[["a", "b"]]), "a0 c1 b2", "straight after a"),
    "barrier": (region("a:ds_write", "b:barrier"), "b0 a1", "a may not cross b"),
    "sched_barrier": (
        region("a:valu", {"id": "b", "class": "sched_barrier", "mask": "salu"}),
        "b0 a0",
        "a may not cross b",
    ),
    "cap": (region(*TWO_LIVES, max_registers={"vgpr": 8}, **WIDE), "a0 c1 b2", "over the cap of 8"),
    "carried": (
        region(*PAIR, loop=True, edges=[edge("b", "a", latency=5, carried=True)]),
        "a0 b1",
        "5 cycles or more after b",
    ),
}


@pytest.mark.parametrize("kind", MUTATIONS)
def test_a_wrong_schedule_is_rejected(kind):
    typed, listed, complaint = MUTATIONS[kind]
    assert check_result(typed, GFX942, best_of(typed)) == []
    schedule = [Issue(id=word[0], cycle=int(word[1:])) for word in listed.split()]
    result = RegionResult(schedule=schedule, cycles=schedule[-1].cycle + 1)
    assert complaint in "\n".join(check_result(typed, GFX942, result))


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        ({"cycles": 2}, "takes 3 cycles"),
        ({"lower_bound": 4}, "the bound 4 is above"),
        ({"lower_bound": 2}, "optimal at 3, but"),
        ({"registers": {"vgpr": 7}}, "needs 8 vgpr"),
        ({"filled_slots": 2}, "fills 1 group slots"),
        ({"status": "infeasible"}, "yet there is a schedule"),
    ],
)
def test_a_false_figure_is_rejected(claim, complaint):
    typed = region(*TWO_LIVES, groups=[{"mask": "valu"}, {"mask": "mfma"}], **WIDE)
    assert complaint in "\n".join(
        check_result(typed, GFX942, best_of(typed).model_copy(update=claim))
    )


def test_the_checker_accepts_no_order_that_the_dag_forbids_but_for_unread_writes():
    for seed in range(150):
        problem = random_problem(seed, most=5)
        written = [
            reg_unit for one in problem.region.ops for r in one.defs for reg_unit in r.reg_units()
        ]
        accepted = [
            list(order)
            for order in permutations(range(problem.size))
            if not any(order_violations(problem.region, order))
        ]
        legal = sorted(legal_orders(problem))
        assert all(order in accepted for order in legal), seed
        if len(written) == len(set(written)) and not any(
            i.waits for i in problem.region.instructions
        ):
            assert accepted == legal, seed
