"""Rewritten masks run on the host beside their originals, on extreme numbers."""

import ctypes
import random
from itertools import product

import llvmlite.binding as llvm
import pytest

from wavesched.formats.llvm_ir.function import read_functions, with_functions
from wavesched.formats.llvm_ir.names import named
from wavesched.transforms.ir.masks import share_thresholds
from wavesched.transforms.lsr.tidy import remove_dead_code

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int32] * 3)
MIN, MAX = -(2**31), 2**31 - 1
BOUNDS = (MIN, MIN + 1, MIN + 70, -3, 0, 1, 5, 9, 66, MAX - 60, MAX - 1, MAX)
INPUTS = list(product((MIN, -64, 0, 64, MAX), BOUNDS, BOUNDS))
ROW = range(10)


def looped(before, lines, results):
    """A function of three numbers that mixes these 64-bit results over three iterations."""
    mixed = [
        f"%k{n} = mul i64 %h{n}, 1000003\n%h{n + 1} = add i64 %k{n}, {result}"
        for n, result in enumerate(results)
    ]
    return "\n".join(
        [
            "define i64 @f(i32 %x, i32 %y, i32 %z) {\nentry:",
            *before,
            "br label %loop\nloop:\n%i = phi i32 [ 0, %entry ], [ %next, %loop ]",
            f"%h0 = phi i64 [ 0, %entry ], [ %h{len(results)}, %loop ]",
            *lines,
            *mixed,
            "%next = add i32 %i, 1\n%more = icmp ult i32 %next, 3",
            f"br i1 %more, label %loop, label %exit\nexit:\nret i64 %h{len(results)}\n}}",
        ]
    )


def results(text):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly(text)
    module.verify()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    function = SIGNATURE(engine.get_function_address("f"))
    return [function(*arguments) for arguments in INPUTS]


def checked(text):
    """The rewritten function, which gives the same results, or None if nothing changed."""
    text, _ = named(text)
    (function,) = read_functions(text)
    if not share_thresholds(function):
        return None
    remove_dead_code(function)
    assert results(with_functions(text, [function])) == results(text)
    return function


def masks(index, tests, combine="and i1 {}, {}"):
    """`%x` has its low six bits cleared, so `index` may claim not to wrap."""
    before = ["%base = and i32 %x, -64", "%flag = trunc i32 %z to i1", "%bit = and i32 %y, 32"]
    lines = []
    for n in ROW:
        lines.append(index.format(e=f"%e{n}", n=n))
        one, other = (
            f"%{name}{n}" if test else "%flag" for name, test in zip("ab", tests, strict=True)
        )
        lines += [
            f"{name} = icmp {test.format(f'%e{n}')}"
            for name, test in zip((one, other), tests, strict=True)
            if test
        ]
        lines += [f"%m{n} = {combine.format(one, other)}", f"%r{n} = zext i1 %m{n} to i64"]
    return looped(before, lines, [f"%r{n}" for n in ROW])


INDICES = (
    "{e} = or disjoint i32 %base, {n}",
    "{e} = add nsw i32 %base, {n}",
    "{e}.in = or disjoint i32 %bit, {n}\n{e} = or disjoint i32 {e}.in, %base",
)
COMBINATIONS = (
    "and i1 {}, {}",
    "or i1 {}, {}",
    "select i1 {}, i1 {}, i1 false",
    "select i1 {}, i1 true, i1 {}",
)


def comparisons(bound):
    orders = (f"{{}}, {bound}", f"{bound}, {{}}")
    return [f"{p} i32 {order}" for p in ("slt", "sle", "sgt", "sge") for order in orders]


@pytest.mark.parametrize("combine", COMBINATIONS)
def test_masks_keep_their_values(combine):
    rng = random.Random(combine)
    for first, second in product(comparisons("%y"), [None, *rng.sample(comparisons("%z"), 3)]):
        tests = rng.sample([first, second], 2)
        assert checked(masks(rng.choice(INDICES), tests, combine))


def test_a_causal_mask_takes_one_comparison_for_each_element():
    text = masks(INDICES[0], ["slt i32 {}, %y", "sge i32 %z, {}"])
    new = str(checked(text))
    assert new.count("icmp s") == len(ROW)
    assert "and i1" not in new
    assert "disjoint" not in new


@pytest.mark.parametrize(
    ("index", "test"),
    [
        ("{e} = add i32 %x, {n}", "slt i32 {}, %y"),
        ("{e} = or i32 %x, {n}", "slt i32 {}, %y"),
        (INDICES[0], "ult i32 {}, %y"),
    ],
)
def test_a_mask_that_may_wrap_is_left_alone(index, test):
    assert checked(masks(index, [test, None])) is None
