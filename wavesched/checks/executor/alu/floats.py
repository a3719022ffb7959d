"""Vector float arithmetic.

Transcendental instructions are correctly rounded here, where hardware may be off in the last place.
Division and square roots refine that estimate, so they come out as on hardware.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from wavesched.checks.executor.alu.rounding import (
    SMALLEST_NORMAL,
    flushed,
    fma32,
    fma64,
    fma_to_odd,
)
from wavesched.checks.executor.alu.table import Table
from wavesched.checks.executor.registers import Lanes

FLOATS = Table()
_define = FLOATS.define

Function = Callable[..., Lanes]


def _extreme(pick: Function, merge_zeros: Function) -> Function:
    """A minimum or maximum in which -0 is less than +0. NumPy leaves that to operand order."""

    def extreme(a: Lanes, b: Lanes) -> Lanes:
        result, equal = pick(a, b), a == b
        if not np.count_nonzero(equal):
            return result
        bits = f"u{a.itemsize}"
        return np.where(equal, merge_zeros(a.view(bits), b.view(bits)).view(a.dtype), result)

    return extreme


_min_number, _max_number = _extreme(np.fmin, np.bitwise_or), _extreme(np.fmax, np.bitwise_and)
_minimum, _maximum = _extreme(np.minimum, np.bitwise_or), _extreme(np.maximum, np.bitwise_and)


def _then(first: Function, second: Function) -> Function:
    return lambda a, b, c: second(first(a, b), c)


def _median(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    least = _min_number(a, b)
    median = _max_number(least, _min_number(_max_number(a, b), c))
    return np.where(np.isnan(a) | np.isnan(b) | np.isnan(c), _min_number(least, c), median)


def _in_double(function: Function) -> Function:
    """NumPy's single-precision routines differ in the last place between processors."""
    return lambda a: function(a.astype(np.float64)).astype(a.dtype)


def _turns(function: Function) -> Function:
    return lambda a: function(2 * np.pi * (a - np.rint(a)))


_TRANSCENDENTAL: dict[str, Function] = {
    "rcp": np.reciprocal,
    "rcp_iflag": np.reciprocal,
    "sqrt": np.sqrt,
    "rsq": _in_double(lambda a: 1 / np.sqrt(a)),
    "exp": _in_double(np.exp2),
    "log": _in_double(np.log2),
    "tanh": _in_double(np.tanh),
    "sin": _in_double(_turns(np.sin)),
    "cos": _in_double(_turns(np.cos)),
}


def _fix_quotient(quotient: Lanes, denominator: Lanes, numerator: Lanes) -> Lanes:
    """Give the refined quotient its sign, and settle the cases that refinement cannot handle."""
    direct = numerator / denominator
    return np.where(np.isfinite(direct) & (direct != 0), np.copysign(quotient, direct), direct)


def _exponent(a: Lanes) -> Lanes:
    return np.where(np.isfinite(a), np.frexp(a)[1], 0)


def _define_type(t: str, fma: Function, below_one: float) -> None:
    unary, binary, ternary = f"{t} {t}", f"{t} {t} {t}", f"{t} {t} {t} {t}"
    _define(f"add_{t}", binary, np.add)
    _define(f"sub_{t}", binary, np.subtract)
    _define(f"subrev_{t}", binary, lambda a, b: b - a)
    _define(f"mul_{t}", binary, np.multiply)
    _define(f"fma_{t} fmaak_{t} fmamk_{t}", ternary, fma)
    _define(f"fmac_{t}", ternary, fma, accumulates=True)
    for suffix, least, most, low, high in (
        (t, "min", "max", _min_number, _max_number),
        (f"num_{t}", "min", "max", _min_number, _max_number),
        (t, "minimum", "maximum", _minimum, _maximum),
    ):
        _define(f"{least}_{suffix}", binary, low)
        _define(f"{most}_{suffix}", binary, high)
        _define(f"{least}3_{suffix}", ternary, _then(low, low))
        _define(f"{most}3_{suffix}", ternary, _then(high, high))
        _define(f"{least}{most}_{suffix}", ternary, _then(low, high))
        _define(f"{most}{least}_{suffix}", ternary, _then(high, low))
    _define(f"med3_{t} med3_num_{t}", ternary, _median)
    _define(f"floor_{t}", unary, np.floor)
    _define(f"ceil_{t}", unary, np.ceil)
    _define(f"trunc_{t}", unary, np.trunc)
    _define(f"rndne_{t}", unary, np.rint)
    _define(f"fract_{t}", unary, lambda a: np.minimum(a - np.floor(a), below_one))
    count = "i16" if t.endswith("16") else "i32"
    _define(f"ldexp_{t}", f"{t} {t} {count}", np.ldexp)
    _define(f"frexp_mant_{t}", unary, lambda a: np.frexp(a)[0])
    _define(f"frexp_exp_{count}_{t}", f"{count} {t}", _exponent)
    _define(f"div_fixup_{t}", ternary, _fix_quotient)
    for name, function in _TRANSCENDENTAL.items():
        _define(f"{name}_{t}", unary, function, flushes=t == "f32" and name != "tanh")


_define_type("f16", lambda a, b, c: a * b + c, 1 - 2.0**-11)
_define_type("bf16", fma_to_odd, 1 - 2.0**-8)
_define_type("f32", fma32, 1 - 2.0**-24)
_define_type("f64", fma64, 1 - 2.0**-53)
FLOATS["fma_legacy_f16"] = FLOATS["fma_f16"]
FLOATS["div_fixup_legacy_f16"] = FLOATS["div_fixup_f16"]


def _mad32(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    total: Lanes = flushed(a * b, "f32") + c
    return total


def _mad16(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    total: Lanes = flushed((a * b).astype(np.float16), "f16") + c
    return total


def _legacy(function: Function) -> Function:
    """In DX9's arithmetic, zero times anything is +0."""

    def legacy(a: Lanes, b: Lanes, *rest: Lanes) -> Lanes:
        zero = (a == 0) | (b == 0)
        return function(np.where(zero, 0, a), np.where(zero, 0, b), *rest)

    return legacy


for _t, _mad in (("f32", _mad32), ("f16", _mad16)):
    _define(f"mad_{_t} madak_{_t} madmk_{_t}", f"{_t} " * 4, _mad, flushes=True)
    _define(f"mac_{_t}", f"{_t} " * 4, _mad, flushes=True, accumulates=True)
FLOATS["mad_legacy_f16"] = FLOATS["mad_f16"]
_define("mul_legacy_f32 mul_dx9_zero_f32", "f32 " * 3, _legacy(np.multiply))
_define("mad_legacy_f32", "f32 " * 4, _legacy(_mad32), flushes=True)
_define("mac_legacy_f32", "f32 " * 4, _legacy(_mad32), flushes=True, accumulates=True)
_define("fma_legacy_f32 fma_dx9_zero_f32", "f32 " * 4, _legacy(fma32))
_define("fmac_legacy_f32 fmac_dx9_zero_f32", "f32 " * 4, _legacy(fma32), accumulates=True)


def _fused_terms(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return np.multiply(a, b, dtype=np.float64), c


_SUMS: dict[str, Callable[..., tuple[Lanes, Lanes]]] = {
    "add": lambda a, b: (a, b),
    "sub": lambda a, b: (a, -b),
    "subrev": lambda a, b: (b, -a),
    "fma fmaak fmamk fmac": _fused_terms,
    "mad madak madmk mac": lambda a, b, c: (flushed(np.multiply(a, b, dtype=np.float32), "f32"), c),
}
for _stems, _terms in _SUMS.items():
    for _stem in _stems.split():
        FLOATS[f"{_stem}_f32"] = replace(FLOATS[f"{_stem}_f32"], terms=_terms)


def _scale_for_division(
    t: str, step: int, value: Lanes, denominator: Lanes, numerator: Lanes
) -> tuple[Lanes, Lanes]:
    """Scale `value`, one of the other two, by 2**step so that refinement meets no denormal.

    The flag says that only one of the two is scaled, which v_div_fmas must undo.
    """
    tiny, info = SMALLEST_NORMAL[t], np.finfo(value.dtype)
    exponent = np.frexp(numerator)[1]
    gap = exponent - np.frexp(denominator)[1]
    huge_quotient = gap >= info.maxexp * 3 // 4
    tiny_quotient = (np.abs(numerator / denominator) < tiny) & (numerator != 0)
    huge_denominator = np.abs(denominator) > 1 / tiny
    tiny_numerator = exponent <= info.minexp + info.nmant + 1
    cases = (
        (huge_quotient, step * (value == denominator)),
        (np.abs(denominator) < tiny, step),
        (huge_denominator & tiny_quotient, -step * (value == denominator)),
        (huge_denominator, -step),
        (tiny_quotient, step * (value == numerator)),
        (tiny_numerator, step),
    )
    shift: Lanes = np.zeros(len(value), np.int32)
    for condition, amount in reversed(cases):
        if np.count_nonzero(condition):
            shift = np.where(condition, amount, shift)
    return np.ldexp(value, shift), huge_quotient | tiny_quotient


def _unscaling(step: int, quotient: Lanes, scaled: Lanes) -> Lanes:
    return np.where(np.abs(quotient) >= 2, step, -step) * scaled


_define("div_scale_f32", "f32 " * 4, partial(_scale_for_division, "f32", 64), flag=True)
_define("div_scale_f64", "f64 " * 4, partial(_scale_for_division, "f64", 128), flag=True)
_define(
    "div_fmas_f32",
    "f32 f32 f32 f32 mask",
    lambda a, b, c, vcc: np.ldexp(fma_to_odd(a, b, c), _unscaling(64, c, vcc)).astype(np.float32),
    terms=lambda a, b, c, vcc: np.ldexp(_fused_terms(a, b, c), _unscaling(64, c, vcc)),
)
_define(
    "div_fmas_f64",
    "f64 f64 f64 f64 mask",
    lambda a, b, c, vcc: fma64(a, b, c, _unscaling(128, c, vcc)),
)


@cache
def _two_over_pi(bits: int) -> int:
    """The first `bits` bits of 2/pi, from Machin's formula."""
    one = 1 << bits + 64

    def arccot(x: int) -> int:
        return sum((-1) ** k * (one // x ** (2 * k + 1) // (2 * k + 1)) for k in range(bits // 4))

    return (2 * one << bits) // (16 * arccot(5) - 4 * arccot(239))


def _trig_segment(a: Lanes, segment: Lanes) -> Lanes:
    """53 bits of 2/pi, chosen for reducing the argument `a`."""
    exponent = (a.view(np.int64) >> 52) & 0x7FF
    shift = (segment & 31) * 53 + np.maximum(exponent - 1077, 0)
    digits = _two_over_pi(1201)
    chosen = [float((digits << n) >> 1201 - 53 & (1 << 53) - 1) for n in shift.tolist()]
    result: Lanes = np.ldexp(chosen, 128 * (exponent >= 1968) - 53 - shift)
    return result


_define("trig_preop_f64", "f64 f64 u32", _trig_segment)
