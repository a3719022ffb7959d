"""Turns the masks of a row of elements into comparisons of constants with one threshold.

Attention masks each score with a test such as `x + 9 < n && x + 9 <= m`: an add, two comparisons
and an `and` for each element. With `t = min(n - x, m - x + 1)` worked out once, it is `9 < t`.

Only sums that cannot wrap are read, so the test is one on whole numbers. The threshold saturates,
which changes no comparison with a small constant. Its parts are frozen, because the old test may
have ignored one that was poison.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction
from wavesched.transforms.ir.editing import Names, blocks_in_loops

_INTEGER = r"(%[\w.]+|-?\d+)"
_METADATA = r"(?:, !.*)?"
_COMPARE = re.compile(rf"icmp (?:samesign )?s([lg])([te]) i32 {_INTEGER}, {_INTEGER}{_METADATA}")
_ADD = re.compile(rf"add (?:nuw )?nsw i32 (%[\w.]+), (-?\d+){_METADATA}")
_OR = re.compile(rf"or disjoint i32 {_INTEGER}, {_INTEGER}{_METADATA}")
_BOTH = re.compile(rf"(?:and i1|select i1) (%[\w.]+), (?:i1 )?(%[\w.]+)(?:, i1 false)?{_METADATA}")
_EITHER = re.compile(rf"(?:or i1|select i1) (%[\w.]+), (?:i1 true, i1 )?(%[\w.]+){_METADATA}")
_LEAST_ELEMENTS = 8
_LARGEST_CONSTANT = 2**20
_MOST_STEPS = 16  # that are followed to read one sum, or one combination of tests
_MIN, _MAX = -(2**31), 2**31 - 1


class _Formula(NamedTuple):
    """An instruction, with `{}` for each of its operands."""

    text: str
    operands: tuple["_Formula | str", ...]

    @property
    def size(self) -> int:
        return 1 + sum(one.size for one in self.operands if isinstance(one, _Formula))


class _Mask(NamedTuple):
    """`constant < threshold`, or the opposite."""

    constant: int
    threshold: _Formula
    is_below: bool


def share_thresholds(function: IrFunction) -> bool:
    """Returns whether anything changed."""
    in_loops = blocks_in_loops(function)
    tests = [one for one in function.instructions() if one.name and one.block.label in in_loops]
    readings = [(one, mask) for one in tests for mask in _comparisons(one, function)]
    masks = _in_rows(readings)
    known = {one.name: mask for one, mask in masks.items()}
    combined = []
    for one in tests:
        if (mask := _combination(one, known)) and mask.threshold.size <= _MOST_STEPS:
            known[one.name] = mask
            combined.append((one, mask))
    masks |= _in_rows(combined)

    names, emitted = Names(function), dict[tuple[str, _Formula], str]()

    def computed(formula: _Formula | str, before: IrInstruction) -> str:
        if isinstance(formula, str):
            return formula
        if (key := (before.block.label, formula)) not in emitted:
            body = formula.text.format(*(computed(one, before) for one in formula.operands))
            emitted[key] = names.fresh()
            function.insert(f"{emitted[key]} = {body}", before)
        return emitted[key]

    for one in filter(masks.__contains__, tests):
        constant, threshold, is_below = masks[one]
        predicate = "sgt" if is_below else "sle"
        one.text = f"{one.name} = icmp {predicate} i32 {computed(threshold, one)}, {constant}"
        one.opcode = "icmp"
    return bool(masks)


def _in_rows(readings: list[tuple[IrInstruction, _Mask]]) -> dict[IrInstruction, _Mask]:
    """Those whose threshold serves enough constants to pay for itself."""
    constants = defaultdict(set)
    for _, mask in readings:
        constants[mask.threshold].add(mask.constant)
    return {i: mask for i, mask in readings if len(constants[mask.threshold]) >= _LEAST_ELEMENTS}


def _comparisons(instruction: IrInstruction, function: IrFunction) -> Iterator[_Mask]:
    """A signed comparison as a mask, once with each side as the one that holds the constant."""
    if not (found := _COMPARE.fullmatch(instruction.body)):
        return
    is_less, is_strict = found[1] == "l", found[2] == "t"
    for index, bound, is_below in (found[3], found[4], is_less), (found[4], found[3], not is_less):
        base, constant = _split(index, function)
        if base is not None and abs(constant) <= _LARGEST_CONSTANT:
            room = _call("ssub.sat", bound, base)
            threshold = room if is_below == is_strict else _call("sadd.sat", room, "1")
            yield _Mask(constant, threshold, is_below)


def _split(value: str, function: IrFunction) -> tuple[_Formula | str | None, int]:
    """A base and a constant whose exact sum it is. The base is None if there is only a constant."""

    def body(name: str) -> str:
        return function.definitions[name].body if name in function.definitions else ""

    constant, parts = 0, list[str]()
    for _ in range(_MOST_STEPS):
        if added := _ADD.fullmatch(body(value)):
            value, constant = added[1], constant + int(added[2])
    # Parts that share no bit can be added in any order.
    pending = [value]
    while pending:
        part = pending.pop()
        if not part.startswith("%"):
            constant += int(part)
        elif len(pending) + len(parts) < _MOST_STEPS and (joined := _OR.fullmatch(body(part))):
            pending += joined.groups()
        else:
            parts.append(part)
    base: _Formula | str | None = None
    for part in sorted(parts):
        base = _Formula("or i32 {}, {}", (base, part)) if base else part
    return base, constant


def _combination(instruction: IrInstruction, masks: dict[str | None, _Mask]) -> _Mask | None:
    """The `and` or `or` of a mask with one for the same element, or with any other condition."""
    both = _BOTH.fullmatch(instruction.body)
    if not (found := both or _EITHER.fullmatch(instruction.body)):
        return None
    first, second = found.groups() if found[1] in masks else found.groups()[::-1]
    if not (mask := masks.get(first)):
        return None
    takes_least = mask.is_below == bool(both)
    own = _frozen("i32", mask.threshold)
    if other := masks.get(second):
        if (other.constant, other.is_below) != (mask.constant, mask.is_below):
            return None
        extreme = "smin" if takes_least else "smax"
        return mask._replace(threshold=_call(extreme, own, _frozen("i32", other.threshold)))
    arms = own, str(_MIN if takes_least else _MAX)
    operands = _frozen("i1", second), *(arms if both else arms[::-1])
    return mask._replace(threshold=_Formula("select i1 {}, i32 {}, i32 {}", operands))


def _call(intrinsic: str, left: _Formula | str, right: _Formula | str) -> _Formula:
    return _Formula(f"call i32 @llvm.{intrinsic}.i32(i32 {{}}, i32 {{}})", (left, right))


def _frozen(type_name: str, value: _Formula | str) -> _Formula:
    return _Formula(f"freeze {type_name} {{}}", (value,))
