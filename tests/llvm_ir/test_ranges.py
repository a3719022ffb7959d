"""Ranges hold every value that small functions can compute."""

import operator
import random

import pytest

from wavesched.formats.llvm_ir.function import IrFunction
from wavesched.formats.llvm_ir.ranges import Ranges

BITS = 6
SIZE = 2**BITS
OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "udiv": operator.floordiv,
    "urem": operator.mod,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
TESTS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


def signed(value):
    return value - SIZE * (value >= SIZE // 2)


def result(opcode, flag, left, right):
    """None stands for poison."""
    if (opcode in ("udiv", "urem") and not right) or (opcode in ("shl", "lshr") and right >= BITS):
        return None
    exact = OPERATIONS[opcode](left, right)
    if flag == "nuw" and exact not in range(SIZE):
        return None
    if flag == "nsw" and OPERATIONS[opcode](signed(left), signed(right)) != signed(exact % SIZE):
        return None
    return None if flag == "disjoint" and left & right else exact % SIZE


def ranges_of(*lines):
    return Ranges(IrFunction("\n".join(["define void @f() {", "entry:", *lines, "}"])))


@pytest.mark.parametrize("opcode", OPERATIONS)
def test_operations(opcode):
    rng, narrowed = random.Random(0), 0
    wraps = opcode in ("add", "sub", "mul", "shl")
    flags = ["", "nuw", "nsw"] if wraps else ["", "disjoint"] if opcode == "or" else [""]
    for _ in range(300):
        flag = rng.choice(flags)
        a, b = (range(*sorted(rng.sample(range(rng.choice([6, 32, SIZE])), 2))) for _ in "ab")
        low, high = ranges_of(
            f"  %a = call range(i6 {a.start}, {a.stop}) i6 @g()",
            f"  %b = call range(i6 {b.start}, {b.stop}) i6 @g()",
            f"  %c = {f'{opcode} {flag}'.strip()} i6 %a, %b",
        ).of("%c", BITS)
        values = {result(opcode, flag, x, y) for x in a for y in b} - {None}
        assert all(low <= value <= high for value in values), (flag, a, b)
        narrowed += high - low < SIZE - 1
    assert narrowed > 10


def test_counters():
    rng, narrowed = random.Random(0), 0
    for _ in range(1500):
        start, step, limit = rng.randrange(40), rng.randrange(1, 9), rng.randrange(SIZE)
        flag, tested = rng.choice(["", "nuw", "nsw"]), rng.choice(["%i", "%next"])
        predicate = rng.choice(["eq", "ne", *(sign + test for sign in "us" for test in TESTS)])
        targets = rng.sample(["%loop", "%exit"], 2)
        low, high = ranges_of(
            "  br label %loop",
            "loop:",
            f"  %i = phi i6 [ {signed(start)}, %entry ], [ %next, %loop ]",
            f"  %next = {f'add {flag}'.strip()} i6 %i, {step}",
            f"  %test = icmp {predicate} i6 {tested}, {signed(limit)}",
            f"  br i1 %test, label {targets[0]}, label {targets[1]}",
            "exit:",
            "  ret void",
        ).of("%i", BITS)
        narrowed += high < SIZE // 2 - 1
        read, i = signed if predicate[0] == "s" else int, start
        compare = TESTS.get(predicate[1:]) or getattr(operator, predicate)
        for _ in range(SIZE):
            assert low <= i <= high, (start, step, limit, flag, tested, predicate, targets)
            if (following := result("add", flag, i, step)) is None:
                break
            holds = compare(read(i if tested == "%i" else following), read(limit))
            if targets[not holds] == "%exit":
                break
            i = following
    assert narrowed > 100
