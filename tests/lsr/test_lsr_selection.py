"""Costs by hand, and the solver against brute force."""

import random
from itertools import permutations, product

import pytest

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.lsr.cost import Prices
from wavesched.lsr.data import Candidate, Cost, Formula, Loop, Role, Use, UseKind
from wavesched.lsr.every_order import optima
from wavesched.lsr.orders import Key, Order, Rules, default_order, load_order
from wavesched.lsr.ranking import rank_loop
from wavesched.lsr.selection import Selector
from wavesched.lsr.target import target_of

GFX942 = target_of(load_machine("gfx942"))
GFX9 = load_order("gfx9")
IV = {"role": "recurrence"}


def soon():
    return Deadline.after(60)


def cost_of(registers, *uses, rules=Rules.GFX9):
    loop = Loop(name="loop", registers=registers, uses=uses)
    return Prices(loop, GFX942, rules).cost((0,) * len(uses))


def use(kind="basic", space=1, fixups=(0,), **formula):
    return {"kind": kind, "address_space": space, "fixups": fixups, "formulae": [formula]}


def test_a_shared_register_is_charged_once_and_the_fourth_costs_an_instruction():
    registers = {"i": IV, "a": {"setup": 2}, "b": {}, "c": {}}
    cost = cost_of(registers, *(use(registers=[base], scaled="i") for base in "abc"))
    assert (cost.num_regs, cost.add_rec_cost, cost.num_base_adds, cost.setup_cost) == (4, 1, 3, 5)
    assert cost.insns == 1 + 3 + 1


@pytest.mark.parametrize(
    ("space", "rules", "scale_cost", "adds"),
    [(3, Rules.GFX9, 1, 0), (3, Rules.LLVM22, 0, 0), (1, Rules.GFX9, 0, 1)],
)
def test_an_index_beside_a_base_costs_one_add_on_gfx9(space, rules, scale_cost, adds):
    indexed = use("address", space, registers=["a"], scaled="i")
    cost = cost_of({"i": IV, "a": {}}, indexed, rules=rules)
    assert (cost.scale_cost, cost.num_base_adds) == (scale_cost, adds)


@pytest.mark.parametrize(("rules", "registers"), [(Rules.GFX9, 3), (Rules.LLVM22, 4)])
def test_only_llvm_charges_a_step_twice(rules, registers):
    known = {"s": {}, "p": IV | {"step": "s"}, "q": IV | {"step": "s"}}
    cost = cost_of(known, use(registers=["p"]), use(registers=["q"]), rules=rules)
    assert cost.num_regs == registers


def test_immediates_cost_their_bits_and_an_add_where_they_do_not_fold():
    cost = cost_of({"p": IV}, use("address", fixups=(0, -4096, 4096), registers=["p"]))
    assert (cost.imm_cost, cost.num_base_adds) == (13 + 14, 1)


@pytest.mark.parametrize(
    ("cpu", "space", "last"),
    [
        ("gfx803", 1, 0),
        ("gfx900", 1, 4095),
        ("gfx1030", 1, 2047),
        ("gfx1010", 0, 0),
        ("gfx1201", 1, 2**23 - 1),
        ("gfx942", 3, 65535),
        ("gfx900", 5, 4095),
    ],
)
def test_offset_limits(cpu, space, last):
    address = Use(kind=UseKind.ADDRESS, address_space=space, formulae=[Formula()])
    target = target_of(load_machine(cpu))
    assert target.folds(address, last, True, 0)
    assert not target.folds(address, last + 1, True, 0)


def test_the_default_order_depends_on_the_generation():
    assert " ".join(default_order(load_machine("gfx900")).keys) == (
        "eff_insns num_iv_muls add_rec_cost num_base_adds setup_cost imm_cost num_regs"
    )
    assert default_order(load_machine("gfx803")).keys[0] == Key.NUM_REGS


@pytest.mark.parametrize("place", range(7))
def test_each_key_decides_a_tie_of_those_before_it(place):
    fields = [key.fields[0] for key in GFX9.keys]
    loser = Cost(**dict.fromkeys(fields[:place], 5), **{fields[place]: 2})
    winner = Cost(
        **dict.fromkeys(fields, 9) | dict.fromkeys(fields[:place], 5) | {fields[place]: 1}
    )
    candidates = [Candidate(name="loser", cost=loser), Candidate(name="winner", cost=winner)]
    first, second = rank_loop(
        Loop(name="l", candidates=candidates), None, GFX9, 3, soon()
    ).solutions
    assert (first.name, second.decided_by) == ("winner", GFX9.keys[place])


@pytest.mark.parametrize(("order", "dropped"), [("gfx9", True), ("instructions-first", False)])
def test_a_solution_worse_than_the_untouched_loop_is_dropped(order, dropped):
    candidates = [
        Candidate(name="indexed", cost=Cost(insns=4, scale_cost=1)),
        Candidate(name="Untouched", cost=Cost(insns=3)),
    ]
    ranked = rank_loop(Loop(name="l", candidates=candidates), None, load_order(order), 3, soon())
    assert [(s.name, s.dropped) for s in ranked.solutions] == [
        ("Untouched", False),
        ("indexed", dropped),
    ]


def random_loop(rng):
    registers = {
        f"r{n}": {
            "role": rng.choice([*Role, Role.RECURRENCE, Role.RECURRENCE, Role.INVARIANT]),
            "bits": rng.choice([32, 64]),
            "uniform": rng.random() < 0.5,
            "setup": rng.choice([0, 1, 1, 2, 3, 40_000]),
        }
        for n in range(rng.randint(4, 10))
    }
    for name, register in list(registers.items())[2:]:
        if register["role"] == Role.RECURRENCE and rng.random() < 0.6:
            registers[name]["step"] = rng.choice(["r0", "r1"])

    def formula():
        scaled, *bases = rng.sample(sorted(registers), rng.randint(2, 3))
        return {
            "registers": bases,
            "scaled": rng.choice([None, scaled]),
            "scale": rng.choice([1, 1, -1, 4]),
            "offset": rng.choice([0, 0, 16, -8, 70_000]),
            "unfolded_offset": rng.choice([0, 0, 0, 4]),
        }

    uses = [
        {
            "kind": rng.choice([*UseKind]),
            "address_space": rng.choice([1, 3, 4]),
            "fixups": rng.sample([0, 4, 4096], rng.randint(1, 2)),
            "formulae": [formula() for _ in range(rng.randint(1, 5))],
        }
        for _ in range(rng.randint(1, 4))
    ]
    return Loop(name="random", registers=registers, uses=uses)


def every_cost(prices):
    choices = product(*(range(len(use.formulae)) for use in prices.loop.uses))
    return [prices.cost(choice) for choice in choices]


@pytest.mark.parametrize("seed", range(150))
def test_the_best_three_equal_brute_force(seed):
    rng = random.Random(seed)
    order = Order(keys=rng.sample([*Key], rng.randint(1, len(Key))), rules=rng.choice([*Rules]))
    prices = Prices(random_loop(rng), GFX942, order.rules)
    found = Selector(prices, keep=3).top(order.keys, 3, soon())
    assert all(one.proved for one in found)
    assert [order.rank(one.cost) for one in found] == sorted(map(order.rank, every_cost(prices)))[
        :3
    ]


@pytest.mark.parametrize("seed", range(8))
def test_every_order_at_once_equals_brute_force(seed):
    rng = random.Random(seed)
    prices, keys = Prices(random_loop(rng), GFX942, Rules.GFX9), rng.sample(GFX9.keys, 4)
    costs = every_cost(prices)
    for some, choice in zip(
        permutations(keys), optima(Selector(prices), keys, soon()), strict=True
    ):
        order = Order(keys=some)
        assert order.rank(prices.cost(choice)) == min(map(order.rank, costs))
