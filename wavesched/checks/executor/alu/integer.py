"""Vector integer and bit operations. What does not depend on the sign is computed unsigned."""

from collections.abc import Callable
from functools import cache

import numpy as np

from wavesched.checks.executor.alu.table import Table
from wavesched.checks.executor.registers import WORD, Lanes, joined, lane_ids

INTEGER = Table()
_define = INTEGER.define


def _u24(a: Lanes) -> Lanes:
    return a & 0xFF_FFFF


def _i24(a: Lanes) -> Lanes:
    return ((a & 0xFF_FFFF) ^ 0x80_0000) - 0x80_0000


def _wide_product(a: Lanes, b: Lanes) -> Lanes:
    product: Lanes = np.multiply(a, b, dtype=f"{a.dtype.kind}8")
    return product


def _high_product(a: Lanes, b: Lanes) -> Lanes:
    return (_wide_product(a, b) >> 32).astype(a.dtype)


def _median(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    median: Lanes = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return median


def _distance(a: Lanes, b: Lanes) -> Lanes:
    distance: Lanes = np.maximum(a, b) - np.minimum(a, b)
    return distance


def _define_arithmetic(t: str) -> None:
    binary, ternary = f"{t} {t} {t}", f"{t} {t} {t} {t}"
    _define(f"add_{t} add_nc_{t}", binary, np.add, saturates=True)
    _define(f"sub_{t} sub_nc_{t}", binary, np.subtract, saturates=True)
    _define(f"subrev_{t} subrev_nc_{t}", binary, lambda a, b: b - a, saturates=True)
    _define(f"mul_{t} mul_lo_{t}", binary, np.multiply)
    _define(f"mad_{t} mad_legacy_{t}", ternary, lambda a, b, c: a * b + c, saturates=True)
    _define(f"min_{t}", binary, np.minimum)
    _define(f"max_{t}", binary, np.maximum)
    _define(f"min3_{t}", ternary, lambda a, b, c: np.minimum(np.minimum(a, b), c))
    _define(f"max3_{t}", ternary, lambda a, b, c: np.maximum(np.maximum(a, b), c))
    _define(f"minmax_{t}", ternary, lambda a, b, c: np.maximum(np.minimum(a, b), c))
    _define(f"maxmin_{t}", ternary, lambda a, b, c: np.minimum(np.maximum(a, b), c))
    _define(f"med3_{t}", ternary, _median)
    _define(f"add_min_{t}", ternary, lambda a, b, c: np.minimum(_saturated_sum(a, b), c))
    _define(f"add_max_{t}", ternary, lambda a, b, c: np.maximum(_saturated_sum(a, b), c))


def _saturated_sum(a: Lanes, b: Lanes) -> Lanes:
    limits = np.iinfo(a.dtype)
    total: Lanes = np.clip(a.astype(np.int64) + b, limits.min, limits.max).astype(a.dtype)
    return total


def _define_bitwise(bits: int) -> None:
    t, signed, low = f"u{bits}", f"i{bits}", bits - 1
    _define(f"mov_b{bits}", f"{t} {t}", lambda a: a)
    _define(f"not_b{bits}", f"{t} {t}", np.invert)
    _define(f"and_b{bits}", f"{t} {t} {t}", np.bitwise_and)
    _define(f"or_b{bits}", f"{t} {t} {t}", np.bitwise_or)
    _define(f"xor_b{bits}", f"{t} {t} {t}", np.bitwise_xor)
    _define(f"cndmask_b{bits}", f"{t} {t} {t} mask", lambda a, b, mask: np.where(mask, b, a))
    _define(f"bitop3_b{bits}", f"{t} {t} {t} {t}", _bitop3, options=("bitop3",))
    count = f"u{min(bits, 32)}"
    _define(f"lshlrev_b{bits}", f"{t} {count} {t}", lambda n, a: a << (n & low))
    _define(f"lshrrev_b{bits}", f"{t} {count} {t}", lambda n, a: a >> (n & low))
    _define(f"ashrrev_i{bits}", f"{signed} i{count[1:]} {signed}", lambda n, a: a >> (n & low))


@cache
def _truth_function(table: int, inputs: int) -> Callable[..., Lanes]:
    """A bitwise function from its truth table, in which the first input is the highest bit."""
    half = 1 << inputs - 1
    if0, if1 = table & (1 << half) - 1, table >> half
    if inputs == 1:
        return (lambda a: a ^ a, np.invert, lambda a: a, lambda a: a | ~a)[table]
    clear, set_ = _truth_function(if0, inputs - 1), _truth_function(if1, inputs - 1)
    if if0 == if1:
        return lambda a, *rest: clear(*rest)
    if if0 == 0:
        return lambda a, *rest: a & set_(*rest)
    if if1 == (1 << half) - 1:
        return lambda a, *rest: a | clear(*rest)
    return lambda a, *rest: a & set_(*rest) | ~a & clear(*rest)


def _bitop3(table: int, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return _truth_function(table & 0xFF, 3)(a, b, c)


for _name in ("u16", "i16", "u32", "i32", "u64", "i64"):
    _define_arithmetic(_name)
for _bits in (16, 32, 64):
    _define_bitwise(_bits)


def _add_with_carry(a: Lanes, b: Lanes, carry: Lanes | None = None) -> tuple[Lanes, Lanes]:
    total = a + b
    if carry is None:
        return total, total < a
    return total + carry, (total < a) | carry & (total == WORD)


def _subtract_with_borrow(a: Lanes, b: Lanes, borrow: Lanes | None = None) -> tuple[Lanes, Lanes]:
    if borrow is None:
        return a - b, a < b
    return a - b - borrow, (a < b) | borrow & (a == b)


def _wide_mad(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The flag is bit 64 of the exact result."""
    product = _wide_product(a, b)
    total = product + c
    if total.dtype == np.uint64:
        return total, total < c
    return total, (product & c | (product | c) & ~total) < 0


for _names, _compute in (
    (("add_co_u32", "addc_co_u32 add_co_ci_u32"), _add_with_carry),
    (("sub_co_u32", "subb_co_u32 sub_co_ci_u32"), _subtract_with_borrow),
    (
        ("subrev_co_u32", "subbrev_co_u32 subrev_co_ci_u32"),
        lambda a, b, borrow=None: _subtract_with_borrow(b, a, borrow),
    ),
):
    _define(_names[0], "u32 u32 u32", _compute, flag=True, saturates=True)
    _define(_names[1], "u32 u32 u32 mask", _compute, flag=True)


def _define_products(sign: str, narrow: Callable[[Lanes], Lanes]) -> None:
    t, wide = f"{sign}32", f"{sign}64"
    binary, ternary = f"{t} {t} {t}", f"{t} {t} {t} {t}"
    _define(f"mul_hi_{t}", binary, _high_product)
    _define(f"mul_{t}_{sign}24", binary, lambda a, b: narrow(a) * narrow(b), saturates=True)
    _define(f"mul_hi_{t}_{sign}24", binary, lambda a, b: _high_product(narrow(a), narrow(b)))
    _define(f"mad_{t}_{sign}24", ternary, lambda a, b, c: narrow(a) * narrow(b) + c, saturates=True)
    _define(
        f"mad_{t}_{sign}16",
        f"{t} {sign}16 {sign}16 {t}",
        lambda a, b, c: a.astype(c.dtype) * b + c,
        saturates=True,
    )
    _define(f"mad_{wide}_{t} mad_co_{wide}_{t}", f"{wide} {t} {t} {wide}", _wide_mad, flag=True)
    _define(f"mad_nc_{wide}_{t}", f"{wide} {t} {t} {wide}", lambda a, b, c: _wide_product(a, b) + c)


_define_products("u", _u24)
_define_products("i", _i24)


def _bit_length(a: Lanes) -> Lanes:
    length: Lanes = np.frexp(a.astype(np.float64))[1].astype(np.uint32)
    return length


def _leading_zeros(a: Lanes) -> Lanes:
    return np.where(a == 0, WORD, 32 - _bit_length(a))


def _octets(a: Lanes) -> Lanes:
    """The four bytes of each lane, as [lanes, 4]."""
    return a.view(np.uint8).reshape(-1, 4)


_REVERSED_OCTETS = np.array([int(f"{octet:08b}"[::-1], 2) for octet in range(256)], np.uint8)


def _permute_bytes(high: Lanes, low: Lanes, selectors: Lanes) -> Lanes:
    choices = joined(low, high).view(np.uint8).reshape(-1, 8)
    if np.count_nonzero(selectors & 0xF8F8_F8F8):
        signs = (choices[:, 1::2].view(np.int8) >> 7).view(np.uint8)
        zeros = np.zeros((len(low), 1), np.uint8)
        choices = np.concatenate([choices, signs, zeros, ~zeros], axis=1)
    picked: Lanes = choices[lane_ids(len(low))[:, None], np.minimum(_octets(selectors), 13)]
    return picked.view(np.uint32).ravel()


def _signed_field(a: Lanes, offset: Lanes, width: Lanes) -> Lanes:
    spare = 32 - (width & 31)  # NumPy shifts by 32 in full, so a width of 0 gives 0
    field: Lanes = a >> (offset & 31) << spare >> spare
    return field


def _lanes_below(mask: Lanes, first: int) -> Lanes:
    """How many bits of `mask`, whose bit 0 is lane `first`, belong to lower lanes."""
    count: Lanes = np.bitwise_count(mask & _lower_lanes(len(mask), first))
    return count


@cache
def _lower_lanes(size: int, first: int) -> Lanes:
    return np.array([((1 << lane) - 1) >> first & WORD for lane in range(size)], np.uint32)


def _align(high: Lanes, low: Lanes, bits: Lanes) -> Lanes:
    aligned: Lanes = low >> bits | high << 32 - bits
    return aligned


def _octet_distances(a: Lanes, b: Lanes, masked: bool = False) -> Lanes:
    distances = _distance(_octets(a), _octets(b)) * ((_octets(b) != 0) | (not masked))
    total: Lanes = distances.sum(axis=1, dtype=np.uint32)
    return total


def _lerp(a: Lanes, b: Lanes, rounding: Lanes) -> Lanes:
    total = _octets(a).astype(np.uint16) + _octets(b) + (_octets(rounding) & 1)
    return (total >> 1).astype(np.uint8).view(np.uint32).ravel()


def _packed(low: Lanes, high: Lanes, bits: int, signed: bool) -> Lanes:
    """Two values, each saturated to `bits`, side by side."""
    least = -(1 << bits - 1) if signed else 0
    ones = (1 << bits) - 1
    low, high = (np.clip(x.astype(np.int64), least, least + ones) & ones for x in (low, high))
    return (low | high << bits).astype(f"u{bits // 4}")


_define("accvgpr_read_b32 accvgpr_write_b32 accvgpr_mov_b32", "u32 u32", lambda a: a)
_define("accvgpr_read accvgpr_write", "u32 u32", lambda a: a)
_define("bfrev_b32", "u32 u32", lambda a: _REVERSED_OCTETS[_octets(a.byteswap())].view("u4")[:, 0])
_define("ffbh_u32 clz_i32_u32", "u32 u32", _leading_zeros)
_define("ffbh_i32 cls_i32", "u32 i32", lambda a: _leading_zeros(a ^ a >> 31))
_define("ffbl_b32 ctz_i32_b32", "u32 u32", lambda a: _bit_length(a & -a) - 1)
_define("prng_b32", "u32 u32", lambda a: a << 1 ^ (a >> 31) * 197)
_define("cvt_u32_u16", "u32 u16", lambda a: a.astype(np.uint32))
_define("cvt_i32_i16", "i32 i16", lambda a: a.astype(np.int32))
_define("sat_pk_u8_i16", "u16 i32", lambda a: _packed(a << 16 >> 16, a >> 16, 8, False))
_define("cvt_pk_u16_u32", "u32 u32 u32", lambda a, b: _packed(a, b, 16, False))
_define("cvt_pk_i16_i32", "u32 i32 i32", lambda a, b: _packed(a, b, 16, True))
for _name in ("u8", "i8"):
    _define(
        f"ashr_pk_{_name}_i32",
        "u16 i32 i32 i32",
        lambda a, b, n, t=_name: _packed(a >> (n & 31), b >> (n & 31), 8, t == "i8"),
    )
_define("pack_b32_f16", "u32 bits16 bits16", lambda a, b: b.astype(np.uint32) << 16 | a)
_define("bitop2_b32", "u32 u32 u32", lambda t, a, b: _bitop3(t, a, b, a ^ a), options=("bitop3",))
_define("bfe_i32", "i32 i32 i32 i32", _signed_field)
_define("lshl_add_u64", "u64 u64 u32 u64", lambda a, n, c: (a << (n & 7)) + c)

_ON_WORDS: dict[str, Callable[..., Lanes]] = {
    "xnor_b32": lambda a, b: ~(a ^ b),
    "bfm_b32": lambda width, offset: (1 << (width & 31)) - 1 << (offset & 31),
    "bcnt_u32_b32": lambda a, b: np.bitwise_count(a) + b,
    "mbcnt_lo_u32_b32": lambda mask, b: _lanes_below(mask, 0) + b,
    "mbcnt_hi_u32_b32": lambda mask, b: _lanes_below(mask, 32) + b,
    "add3_u32": lambda a, b, c: a + b + c,
    "or3_b32": lambda a, b, c: a | b | c,
    "xor3_b32": lambda a, b, c: a ^ b ^ c,
    "and_or_b32": lambda a, b, c: a & b | c,
    "xad_u32": lambda a, b, c: (a ^ b) + c,
    "lshl_add_u32": lambda a, n, c: (a << (n & 31)) + c,
    "lshl_or_b32": lambda a, n, c: a << (n & 31) | c,
    "add_lshl_u32": lambda a, b, n: a + b << (n & 31),
    "bfi_b32": lambda mask, a, b: mask & a | ~mask & b,
    "bfe_u32": lambda a, offset, width: a >> (offset & 31) & (1 << (width & 31)) - 1,
    "alignbit_b32": lambda high, low, n: _align(high, low, n & 31),
    "alignbyte_b32": lambda high, low, n: _align(high, low, (n & 3) << 3),
    "perm_b32": _permute_bytes,
    "lerp_u8": _lerp,
    "sad_u32": lambda a, b, c: _distance(a, b) + c,
    "sad_u16": lambda a, b, c: _distance(a & 0xFFFF, b & 0xFFFF) + _distance(a >> 16, b >> 16) + c,
    "sad_u8": lambda a, b, c: _octet_distances(a, b) + c,
    "sad_hi_u8": lambda a, b, c: (_octet_distances(a, b) << 16) + c,
    "msad_u8": lambda a, b, c: _octet_distances(a, b, masked=True) + c,
}
for _name, _function in _ON_WORDS.items():
    _define(_name, "u32 " * (1 + _function.__code__.co_argcount), _function)
