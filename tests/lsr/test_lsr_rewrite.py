"""Rewritten loops run on the host beside their originals."""

import ctypes
import random
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from wavesched.clock import Deadline
from wavesched.configs.machine import load_machine
from wavesched.formats.llvm_ir.reader import load_module
from wavesched.lsr.cost import Charge, Prices
from wavesched.lsr.orders import Rules, load_order
from wavesched.lsr.selection import Selector
from wavesched.lsr.target import target_of
from wavesched.toolchain.embedded import compile_embedded
from wavesched.transforms.lsr import expand
from wavesched.transforms.lsr.check import RecurrenceProver
from wavesched.transforms.lsr.extract import extract
from wavesched.transforms.lsr.rewrite import rewrite

LOOPS = Path(__file__).with_name("loops.ll")
WORDS = 2**15
TRIPS = (0, 1, 2, 7, 40)
STARTS = (0, 5, -3, 2**31 - 9, -(2**31) + 4, 2**32 - 6)
STRIDES = (1, 3, -1, -7, 2**30 + 1, 2**31 - 1)
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, *[ctypes.c_int32] * 3)


def unlimited():
    return Deadline.of(None)


@cache
def kernel():
    return extract(load_module(LOOPS, "gfx942"), unlimited())


def loop_named(name):
    return next(loop for loop in kernel().loops if loop.data.name == name)


def untouched():
    return dict.fromkeys(kernel().reduced)


def behaviour(text):
    """What each function returns and leaves in memory, over a fixed set of inputs."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    text = re.sub(r"(?m)^target .*| addrspace\(1\)", "", text)
    text = re.sub(r"(?m)^(attributes #\d+ = ).*", r"\1{ nounwind }", text)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    engine.finalize_object()
    rng, seen = random.Random(0), {}
    initial = rng.randbytes(4 * WORDS)
    for name in re.findall(r"(?m)^define i32 @(\w+)", text):
        function = SIGNATURE(engine.get_function_address(name))
        for trips in TRIPS:
            for _ in range(6):
                start = rng.choice([*STARTS, rng.getrandbits(32)])
                stride = rng.choice([*STRIDES, rng.getrandbits(32)])
                memory = ctypes.create_string_buffer(initial)
                result = function(ctypes.addressof(memory) + 2 * WORDS, trips, start, stride)
                seen[name, trips, start, stride] = (result, hash(memory.raw))
    return seen


@cache
def original_behaviour():
    return behaviour(LOOPS.read_text())


def random_plan(rng):
    return {
        loop.header: tuple(map(rng.choice, RecurrenceProver(loop).provable_formulae()))
        for loop in kernel().loops
        if loop.data.name != "divides"
    }


@pytest.mark.parametrize("seed", range(25))
def test_random_solutions_compute_the_same_values(seed):
    rewritten = rewrite(kernel(), untouched() | random_plan(random.Random(seed)), unlimited())
    assert not rewritten.refused
    assert behaviour(rewritten.module.text) == original_behaviour()
    new_lines = re.findall(r"%lsr\.[\w.]+ = .*", rewritten.module.text)
    assert new_lines
    assert not re.search("nuw|nsw|nusw|inbounds", "\n".join(new_lines))


@pytest.mark.parametrize("seed", range(4))
def test_our_loops_and_llvms_mix(seed):
    rng = random.Random(seed)
    plan = {h: choice for h, choice in random_plan(rng).items() if rng.random() < 0.5}
    module = rewrite(kernel(), plan, unlimited()).module
    assert "%lsr.iv" in module.text and re.search(r"%lsr\.\d+ = phi", module.text)
    assert "hidden" not in module.text
    assert behaviour(module.text) == original_behaviour()
    assert "s_setpc_b64" in compile_embedded(module).text


def test_the_comparison_on_the_host_sees_a_wrong_stride():
    assert behaviour(LOOPS.read_text().replace("%k, -12", "%k, -8")) != original_behaviour()


def test_the_check_catches_a_faulty_expansion(monkeypatch):
    loop, correct = loop_named("streams"), expand.literal
    monkeypatch.setattr(expand, "literal", lambda number, bits: correct(number + 1, bits))
    rewritten = rewrite(kernel(), untouched() | {loop.header: (0,) * len(loop.sites)}, unlimited())
    assert "cannot prove" in rewritten.refused[loop.header]
    assert behaviour(rewritten.module.text) == original_behaviour()


def test_a_formula_that_is_off_by_one_is_refused():
    loop = loop_named("wraps")
    for u, use in enumerate(loop.data.uses):
        wrong = use.formulae[0].model_copy(update={"unfolded_offset": 1})
        assert bool(RecurrenceProver(loop).obstacle(u, wrong)) == bool(loop.sites[u])


@pytest.mark.parametrize(("name", "safe"), [("counted", True), ("streams", False)])
def test_an_exit_test_is_scaled_only_where_it_cannot_wrap(name, safe):
    loop = loop_named(name)
    u, test = next((u, use) for u, use in enumerate(loop.data.uses) if use.kind == "icmp_zero")
    [counter] = test.formulae[0].operands
    scaled = test.formulae[0].model_copy(update={"registers": (), "scaled": counter, "scale": 4})
    assert (RecurrenceProver(loop).obstacle(u, scaled) is None) == safe


def test_a_division_that_may_trap_keeps_llvms_choice():
    loop = loop_named("divides")
    rewritten = rewrite(kernel(), {loop.header: (0,) * len(loop.sites)}, unlimited())
    assert "division" in rewritten.refused[loop.header]


def test_outer_loops_are_skipped_with_a_reason():
    assert {(s.name, s.reason) for s in kernel().skipped} == {
        ("outer", "only innermost loops are reduced")
    }


@pytest.mark.parametrize("cpu", ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1201"])
def test_our_cost_of_llvms_choice_is_the_logged_one_and_our_optimum_no_worse(cpu):
    order, target = load_order("llvm"), target_of(load_machine(cpu))
    loops = extract(load_module(LOOPS, cpu), unlimited()).loops
    assert len(loops) == len(kernel().loops) >= 10
    for loop in loops:
        prices, chosen = Prices(loop.data, target, Rules.LLVM22), loop.data.candidate("llvm")
        cost = prices.cost(chosen.formulae)
        assert cost.model_dump(exclude={*Charge._fields[8:]}) == chosen.cost.model_dump(
            exclude={*Charge._fields[8:]}
        ), loop.header
        assert order.rank(Selector(prices).best(order.keys, unlimited()).cost) <= order.rank(cost)


def test_uses_that_llvm_merges_are_followed():
    module = replace(load_module(LOOPS, "gfx942"), options=("-lsr-complexity-limit=4",))
    merged = extract(module, unlimited())
    loop = next(loop for loop in merged.loops if loop.data.name == "unrolled")
    assert len(loop.data.uses) < len(loop_named("unrolled").data.uses)
    plan = dict.fromkeys(merged.reduced) | {loop.header: loop.data.candidate("llvm").formulae}
    rewritten = rewrite(merged, plan, unlimited())
    assert not rewritten.refused
    assert behaviour(rewritten.module.text) == original_behaviour()
