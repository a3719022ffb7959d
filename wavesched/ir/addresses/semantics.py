"""What the integer instructions that make addresses and masks compute, on gfx8, gfx9 and CDNA.

Only the low word of a 64-bit sum is followed. Addresses that differ in it differ.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import or_

from wavesched.ir.addresses.graph import Node, choose, constant, leaf
from wavesched.ir.operands import Modifier, Operation

Formula = Callable[..., Node]

_HALF = 0xFFFF
_PARTS = {
    **{f"byte_{index}": (8 * index, 8) for index in range(4)},
    **{f"word_{index}": (16 * index, 16) for index in range(2)},
}
SDWA_MODIFIERS = frozenset({"dst_sel", "dst_unused", "src0_sel", "src1_sel"})


def _field(value: Node, start: Node | int, width: int, is_signed: bool) -> Node:
    if is_signed:
        return (value >> start << 32 - width).apply("ashr", 32 - width)
    return value >> start & (1 << width) - 1


def _product_24(left: Node, right: Node, is_signed: bool) -> Node:
    return _field(left, 0, 24, is_signed) * _field(right, 0, 24, is_signed)


def _signed_field(value: Node, start: Node, width: Node) -> Node:
    if width.operation != "constant" or not 0 < width.number < 32:
        return leaf(is_uniform=False)
    return _field(value.apply("ashr", start), 0, width.number, is_signed=True)


def _scalar_field(value: Node, place: Node) -> Node:
    width = place.number >> 16 & 0x7F
    if place.operation != "constant" or width >= 32:
        return leaf(is_uniform=True)
    return _field(value, place.number & 31, width, is_signed=False)


# By the opcode without `s_` or `v_`. Scalar opcodes on 64 bits apply the bitwise ones to each word.
_BITWISE: dict[str, Formula] = {
    "mov": lambda a: a,
    "not": lambda a: ~a,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
}
_FORMULAE: dict[str, Formula] = {
    **{f"{name}_b32": formula for name, formula in _BITWISE.items()},
    "mov_b64|accvgpr_(read|write|mov)(_b32)?": lambda a: a,
    "movk_i32": lambda a: _field(a, 0, 16, is_signed=True),
    "add(_co)?_[iu]32": lambda a, b: a + b,
    "sub(_co)?_[iu]32": lambda a, b: a - b,
    "subrev(_co)?_u32": lambda a, b: b - a,
    "mul_(i32|lo_[iu]32)": lambda a, b: a * b,
    "mad_(u64_u32|i64_i32)": lambda a, b, c: a * b + c,
    "mul_u32_u24": lambda a, b: _product_24(a, b, is_signed=False),
    "mul_i32_i24": lambda a, b: _product_24(a, b, is_signed=True),
    "mad_u32_u24": lambda a, b, c: _product_24(a, b, is_signed=False) + c,
    "mad_i32_i24": lambda a, b, c: _product_24(a, b, is_signed=True) + c,
    "mul_hi_u32": lambda a, b: a.apply("mul_hi", b),
    "lshl_b32": lambda a, b: a << b,
    "lshr_b32": lambda a, b: a >> b,
    "ashr_i32": lambda a, b: a.apply("ashr", b),
    "lshlrev_b32": lambda a, b: b << a,
    "lshrrev_b32": lambda a, b: b >> a,
    "ashrrev_i32": lambda a, b: b.apply("ashr", a),
    "lshlrev_b64": lambda a, b: b.apply("lshl_64", a),
    "lshl_add_u32": lambda a, b, c: (a << b) + c,
    "lshl_add_u64": lambda a, b, c: (a << (b & 7)) + c,
    "add_lshl_u32": lambda a, b, c: a + b << c,
    "lshl_or_b32": lambda a, b, c: a << b | c,
    "and_or_b32": lambda a, b, c: a & b | c,
    "or3_b32": lambda a, b, c: a | b | c,
    "add3_u32": lambda a, b, c: a + b + c,
    "xad_u32": lambda a, b, c: (a ^ b) + c,
    "bfi_b32": lambda a, b, c: a & b | ~a & c,
    "min_u32": lambda a, b: a.apply("min", b),
    "max_u32": lambda a, b: a.apply("max", b),
    # The 16-bit opcodes that gfx8 had clear the high half of their result.
    "add_u16": lambda a, b: a + b & _HALF,
    "sub_u16": lambda a, b: a - b & _HALF,
    "mul_lo_u16": lambda a, b: a * b & _HALF,
    "lshlrev_b16": lambda a, b: b << (a & 15) & _HALF,
    "lshrrev_b16": lambda a, b: (b & _HALF) >> (a & 15),
    "ashrrev_i16": lambda a, b: _field(b, 0, 16, is_signed=True).apply("ashr", a & 15) & _HALF,
}
_BY_FULL_NAME: dict[str, Formula] = {
    "s_bfe_u32": _scalar_field,
    "v_bfe_u32": lambda a, b, c: a >> b & (constant(1) << c) - 1,
    "v_bfe_i32": _signed_field,
    "v_cndmask_b32": lambda a, b, _: choose(leaf(is_uniform=False, choices=2), a, b),
    **{f"s_lshl{n}_add_u32": lambda a, b, n=n: (a << n) + b for n in (1, 2, 3, 4)},
}
_SWAPPED = {"gt": "lt", "le": "ge"}


@cache
def formula_of(mnemonic: str) -> Formula | None:
    """The low word of the first result, from the low word of each source."""
    matching = (f for name, f in _FORMULAE.items() if re.fullmatch(f"[sv]_(?:{name})", mnemonic))
    return _BY_FULL_NAME.get(mnemonic) or next(matching, None)


@cache
def mask_formula_of(mnemonic: str) -> Formula | None:
    """Each word of a 64-bit bitwise result. The last source of a `saveexec` is EXEC."""
    match = re.fullmatch(r"s_(\w+?)(_saveexec)?_b64", mnemonic)
    return _BITWISE.get(match[1]) if match else None


def comparison(mnemonic: str, left: Node, right: Node) -> Node | None:
    """SCC after an `s_cmp` of 32-bit integers."""
    if not (match := re.fullmatch(r"s_cmp_(eq|lg|lt|gt|le|ge)_([iu])32", mnemonic)):
        return None
    relation = match[1]
    if match[2] == "i":  # flipping the sign bits puts signed numbers in unsigned order
        left, right = left ^ 1 << 31, right ^ 1 << 31
    if relation in _SWAPPED:
        relation, left, right = _SWAPPED[relation], right, left
    return Node(relation, (left, right), number=2)


def truth_table(table: int, sources: Sequence[Node]) -> Node:
    """What `v_bitop3_b32` computes. The first source is the highest bit of the table's index."""
    (a, b, c) = ((~source, source) for source in sources)
    rows = (a[row >> 2] & b[row >> 1 & 1] & c[row & 1] for row in range(8) if table >> row & 1)
    return reduce(or_, rows, constant(0))


def with_sdwa(formula: Formula, operation: Operation, sources: Sequence[Node]) -> Node | None:
    """The result of an instruction that selects parts of its operands."""
    modifiers, operands = operation.modifiers, operation.operands[operation.results :]
    parts = [
        _part(source, modifiers.get(f"src{index}_sel", "dword"), operand.sext)
        for index, (source, operand) in enumerate(zip(sources, operands, strict=True))
    ]
    placed = modifiers.get("dst_sel", "dword")
    if None in parts:
        return None
    if placed == "dword":
        return formula(*parts)
    if placed not in _PARTS or modifiers.get("dst_unused") != "unused_pad":
        return None
    start, width = _PARTS[str(placed)]
    return _field(formula(*parts), 0, width, is_signed=False) << start


def _part(source: Node, select: Modifier, is_signed: bool) -> Node | None:
    if select == "dword":
        return source
    return _field(source, *_PARTS[str(select)], is_signed) if select in _PARTS else None
