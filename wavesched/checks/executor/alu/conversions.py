"""Conversions between integers and floats of 16 bits or more."""

from functools import partial

import numpy as np

from wavesched.checks.executor.alu.rounding import from_half, to_half
from wavesched.checks.executor.alu.table import TYPES, Table
from wavesched.checks.executor.registers import Lanes

CONVERSIONS = Table()
_define = CONVERSIONS.define


def _to_integer(t: str, values: Lanes) -> Lanes:
    """Round toward zero and saturate. NaN gives 0."""
    dtype = TYPES[t].dtype
    limits = np.iinfo(dtype)  # type: ignore[type-var]
    limited = np.minimum(np.maximum(values, limits.min, dtype=np.float64), limits.max)
    limited[np.isnan(values)] = 0
    return limited.astype(dtype)


def _to_float(t: str, values: Lanes) -> Lanes:
    return values.astype(TYPES[t].dtype)


def _pair(low: Lanes, high: Lanes) -> Lanes:
    pair: Lanes = high.view(np.uint16).astype(np.uint32) << 16 | low.view(np.uint16)
    return pair


def _toward_zero(t: str, values: Lanes) -> Lanes:
    bits = to_half(values, t)
    rounded: Lanes = bits - (np.abs(from_half(bits, t)) > np.abs(values))
    return rounded


def _stochastic(t: str, values: Lanes, seeds: Lanes) -> Lanes:
    """Round away from zero with a chance that grows with the remainder."""
    below = _toward_zero(t, values)
    low, high = from_half(below, t), from_half(below + 1, t)
    return np.where((values - low) / (high - low) + seeds / 2.0**32 >= 1, high, low)


def _normalized(t: str, values: Lanes) -> Lanes:
    least, scale = (-1, 32767) if t == "i16" else (0, 65535)
    return _to_integer(t, np.rint(np.clip(values.astype(np.float64), least, 1) * scale))


def _insert_byte(value: Lanes, position: Lanes, word: Lanes) -> Lanes:
    shift = (position & 3) << 3
    octet = np.minimum(_to_integer("u32", np.rint(value)), 255)
    inserted: Lanes = word & ~(0xFF << shift) | octet << shift
    return inserted


for _float, _width in (("f16", 16), ("f32", 32), ("f64", 32)):
    for _int in (f"i{_width}", f"u{_width}"):
        _define(f"cvt_{_int}_{_float}", f"{_int} {_float}", partial(_to_integer, _int))
        _define(f"cvt_{_float}_{_int}", f"{_float} {_int}", partial(_to_float, _float))
for _signature in ("f16 f32", "f32 f16", "f32 bf16", "f32 f64", "f64 f32"):
    _to, _from = _signature.split()
    _define(f"cvt_{_to}_{_from}", _signature, partial(_to_float, _to))
for _octet in range(4):
    _define(
        f"cvt_f32_ubyte{_octet}",
        "f32 u32",
        lambda a, shift=8 * _octet: (a >> shift & 0xFF).astype(np.float32),
    )
for _t in ("f16", "bf16"):
    _define(f"cvt_sr_{_t}_f32", f"{_t} f32 u32", partial(_stochastic, _t))
for _int in ("i16", "u16"):
    _define(f"cvt_norm_{_int}_f16", f"{_int} f16", partial(_normalized, _int))
    _define(
        f"cvt_pk_{_int}_f32",
        "u32 f32 f32",
        lambda a, b, t=_int: _pair(_to_integer(t, a), _to_integer(t, b)),
    )
    for _float in ("f16", "f32"):
        _define(
            f"cvt_pknorm_{_int}_{_float} cvt_pk_norm_{_int}_{_float}",
            f"u32 {_float} {_float}",
            lambda a, b, t=_int: _pair(_normalized(t, a), _normalized(t, b)),
        )
_define(
    "cvt_pkrtz_f16_f32 cvt_pk_rtz_f16_f32",
    "u32 f32 f32",
    lambda a, b: _pair(_toward_zero("f16", a), _toward_zero("f16", b)),
)
_define("cvt_flr_i32_f32 cvt_floor_i32_f32", "i32 f32", lambda a: _to_integer("i32", np.floor(a)))
_define(
    "cvt_rpi_i32_f32 cvt_nearest_i32_f32",
    "i32 f32",
    lambda a: _to_integer("i32", np.floor(a + 0.5)),
)
_define("cvt_off_f32_i4", "f32 i32", lambda a: (a << 28 >> 28).astype(np.float32) / 16)
_define("cvt_pk_u8_f32", "u32 f32 u32 u32", _insert_byte)
