"""Rewritten masks and pointers run on the host beside their originals, on extreme numbers."""

import ctypes
import random
from itertools import product

import llvmlite.binding as llvm
import pytest

from wavesched.formats.llvm_ir.function import read_functions, with_functions
from wavesched.formats.llvm_ir.names import named
from wavesched.transforms.ir.masks import share_thresholds
from wavesched.transforms.ir.pointers import share_pointers
from wavesched.transforms.lsr.tidy import remove_dead_code

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int32] * 3)
MIN, MAX = -(2**31), 2**31 - 1
BOUNDS = (MIN, MIN + 1, MIN + 70, -3, 0, 1, 5, 9, 66, MAX - 60, MAX - 1, MAX)
ROW = range(10)


def looped(before, phis, lines, results):
    """A function of three numbers that mixes these 64-bit results over three iterations."""
    mixed = [
        f"%k{n} = mul i64 %h{n}, 1000003\n%h{n + 1} = add i64 %k{n}, {result}"
        for n, result in enumerate(results)
    ]
    return "\n".join(
        [
            "define i64 @f(i32 %x, i32 inreg %y, i32 inreg %z) {\nentry:",
            *before,
            "br label %loop\nloop:\n%i = phi i32 [ 0, %entry ], [ %next, %loop ]",
            f"%h0 = phi i64 [ 0, %entry ], [ %h{len(results)}, %loop ]",
            *phis,
            *lines,
            *mixed,
            "%next = add i32 %i, 1\n%more = icmp ult i32 %next, 3",
            f"br i1 %more, label %loop, label %exit\nexit:\nret i64 %h{len(results)}\n}}",
        ]
    )


def results(text, inputs):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly(text.replace(" addrspace(1)", "").replace(" inreg", ""))
    module.verify()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    function = SIGNATURE(engine.get_function_address("f"))
    return [function(*arguments) for arguments in inputs]


def checked(rewrite, text, inputs):
    """The rewritten function, which gives the same results, or None if nothing changed."""
    text, _ = named(text)
    (function,) = read_functions(text)
    if not rewrite(function):
        return None
    remove_dead_code(function)
    assert results(with_functions(text, [function]), inputs) == results(text, inputs)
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
    return looped(before, [], lines, [f"%r{n}" for n in ROW])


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
MASK_INPUTS = list(product((MIN, -64, 0, 64, MAX), BOUNDS, BOUNDS))


def comparisons(bound):
    orders = (f"{{}}, {bound}", f"{bound}, {{}}")
    return [f"{p} i32 {order}" for p in ("slt", "sle", "sgt", "sge") for order in orders]


@pytest.mark.parametrize("combine", COMBINATIONS)
def test_masks_keep_their_values(combine):
    rng = random.Random(combine)
    for first, second in product(comparisons("%y"), [None, *rng.sample(comparisons("%z"), 3)]):
        tests = rng.sample([first, second], 2)
        assert checked(share_thresholds, masks(rng.choice(INDICES), tests, combine), MASK_INPUTS)


def test_a_causal_mask_takes_one_comparison_for_each_element():
    text = masks(INDICES[0], ["slt i32 {}, %y", "sge i32 %z, {}"])
    new = str(checked(share_thresholds, text, MASK_INPUTS))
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
    assert checked(share_thresholds, masks(index, [test, None]), MASK_INPUTS) is None


def pointers(row, extension, step="%stride"):
    word = "ptr addrspace(1)"
    before = [
        "%lane = and i32 %x, -64",
        "%stride = sext i32 %y to i64",
        f"%root = inttoptr i32 %z to {word}",
    ]
    phis, lines = [], ["%count = sext i32 %i to i64"]
    for n in range(3):
        before += [
            f"%row{n} = {row.format(16 * n)}",
            f"%wide{n} = {extension} i32 %row{n} to i64",
            f"%at{n} = mul i64 %wide{n}, %stride",
            f"%part{n} = getelementptr half, {word} %root, i64 %at{n}",
            f"%start{n} = getelementptr i32, {word} %part{n}, i32 %z",
        ]
        phis.append(f"%p{n} = phi {word} [ %start{n}, %entry ], [ %q{n}, %loop ]")
        lines += [
            f"%q{n} = getelementptr i64, {word} %p{n}, i64 {step}",
            f"%r{n} = ptrtoint {word} %q{n} to i64",
        ]
    return looped(before, phis, lines, ["%r0", "%r1", "%r2"])


POINTER_INPUTS = list(product(BOUNDS, repeat=3))


@pytest.mark.parametrize(
    ("row", "extension"),
    [
        ("or disjoint i32 %lane, {}", "sext"),
        ("or disjoint i32 %lane, {}", "zext"),
        ("add nsw i32 %lane, {}", "sext"),
        ("add nuw i32 %lane, {}", "zext"),
    ],
)
def test_shared_pointers_keep_their_addresses(row, extension):
    new = checked(share_pointers, pointers(row, extension), POINTER_INPUTS)
    assert str(new).count("phi ptr") == 1


@pytest.mark.parametrize(
    "text",
    [
        pointers("add i32 %x, {}", "sext"),
        pointers("add nuw i32 %lane, {}", "sext"),
        pointers("add nsw i32 %lane, {}", "zext"),
        pointers("or i32 %x, {}", "zext"),
        pointers("add nsw i32 %lane, {}", "sext", step="%count"),
    ],
)
def test_pointers_that_may_drift_apart_are_left_alone(text):
    assert checked(share_pointers, text, POINTER_INPUTS) is None
