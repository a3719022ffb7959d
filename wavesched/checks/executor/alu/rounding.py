"""Float formats that NumPy lacks, and arithmetic that must be rounded exactly once."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from wavesched.checks.executor.registers import Lanes

SMALLEST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126, "f64": 2.0**-1022}
LARGEST_F16 = 65504.0


def flushed(values: Lanes, kind: str) -> Lanes:
    """`values` with each denormal of the type `kind` replaced by a zero of its sign."""
    return np.where(np.abs(values) < SMALLEST_NORMAL[kind], values * 0, values)


def canonical(values: Lanes) -> Lanes:
    """`values` with one NaN for all. Hardware passes payloads on, so commuting would show."""
    nans = np.isnan(values)
    return np.where(nans, np.nan, values) if np.count_nonzero(nans) else values


def from_half(bits: Lanes, kind: str) -> Lanes:
    """The values of f16 or bf16 bit patterns."""
    if kind == "f16":
        return bits.view(np.float16).astype(np.float64)
    return (bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)


def to_half(values: Lanes, kind: str) -> Lanes:
    """The bit patterns of the nearest f16 or bf16 values."""
    values = canonical(values)
    if kind == "f16":
        return values.astype(np.float16).view(np.uint16)
    single = values.astype(np.float32)
    if values.dtype == np.float64:
        single = _to_odd(single, values - single)
    bits = single.view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def _to_odd(nearest: Lanes, error: Lanes) -> Lanes:
    """Round `nearest + error` to odd, after which rounding to a narrower type is still right."""
    even = nearest.view(f"u{nearest.itemsize}") & 1 == 0
    neighbour = np.nextafter(nearest, np.copysign(np.inf, error).astype(nearest.dtype))
    return np.where(even & (error != 0) & np.isfinite(error), neighbour, nearest)


def _sum_error(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
    """What rounding lost in `total = a + b` (Knuth's two-sum)."""
    part = total - a
    error: Lanes = (a - (total - part)) + (b - part)
    return error


def fma_to_odd(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """`a * b + c` for f32 or narrower values, as doubles that narrow without a second error."""
    product = np.multiply(a, b, dtype=np.float64)
    total: Lanes = product + c
    # Only a sum that ends in many zeros can look like a tie to the next rounding.
    if np.count_nonzero(total.view(np.uint64) & 0xFFF_FFFF) == len(total):
        return total
    error = _sum_error(product, c, total)
    return _to_odd(total, error) if np.count_nonzero(error) else total


def fma32(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return fma_to_odd(a, b, c).astype(np.float32)


def magnified(rounded: Lanes, first: Lanes, second: Lanes) -> Lanes:
    """The f32 sum of two exact terms, with its rounding error made large enough to show in bf16.

    The result depends only on the exact sum, so commuting, packing or negating does not show. Lone
    products and sums too large to have a fraction stay as they are, as integer division uses them.
    """
    error = np.add(first, second, dtype=np.float64) - rounded
    is_changed = (error != 0) & (second != 0) & (np.abs(rounded) < 2.0**23)
    return np.where(is_changed, (rounded + error * 2.0**16).astype(np.float32), rounded)


def _split(value: Lanes) -> tuple[Lanes, Lanes]:
    """Two doubles of 26 bits that sum to `value` (Veltkamp's split)."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high


def fma64(a: Lanes, b: Lanes, c: Lanes, scale: Lanes | int = 0) -> Lanes:
    """`(a * b + c) * 2**scale`, by Boldo and Melquiond's emulation on the mantissas."""
    (x, x_exponent), (y, y_exponent), (z, z_exponent) = np.frexp(a), np.frexp(b), np.frexp(c)
    exponent = x_exponent + y_exponent
    far = 200  # binades beyond which a term can only break a tie
    z = np.ldexp(z, np.clip(z_exponent - exponent, -far, far))
    (x1, x2), (y1, y2) = _split(x), _split(y)
    product = x * y
    product_error = x1 * y1 - product + x1 * y2 + x2 * y1 + x2 * y2
    total = product + z
    total_error = _sum_error(product, z, total)
    tail = total_error + product_error
    mantissa = total + _to_odd(tail, _sum_error(total_error, product_error, tail))
    result = np.ldexp(mantissa, exponent + scale)

    ordinary = np.isfinite(product) & (product != 0)
    only_c = ~np.isfinite(c) | (c != 0) & (z_exponent - exponent >= far)
    result = np.where(
        ordinary & ~only_c, result, np.ldexp(np.where(ordinary, c, product + c), scale)
    )
    # `ldexp` rounds a denormal a second time, so those rare lanes are done in exact arithmetic.
    binade = np.frexp(mantissa)[1] + exponent + scale
    scales = np.broadcast_to(scale, a.shape)
    for lane in np.flatnonzero(ordinary & ~only_c & (binade <= -1022) & (binade >= -1075)):
        exact = Fraction(a[lane]) * Fraction(b[lane]) + Fraction(c[lane])
        result[lane] = float(exact * Fraction(2) ** int(scales[lane]))
    return result


@dataclass(frozen=True)
class Minifloat:
    """A float of 8 bits or fewer."""

    bits: int
    mantissa: int
    bias: int
    finite_codes: int  # how many codes without the sign bit are finite
    overflow: int | None = None  # the code of too large a value; None if it saturates
    nan: int | None = None
    signed_zero: bool = True

    @cached_property
    def values(self) -> Lanes:
        """The value of each code."""
        codes = np.arange(1 << self.bits - 1)
        magnitudes = np.where(codes < self.finite_codes, self._magnitude(codes), np.nan)
        if self.overflow not in (None, self.nan):
            magnitudes[self.overflow] = np.inf
        values = np.concatenate([magnitudes, -magnitudes])
        if not self.signed_zero:
            values[len(codes)] = np.nan
        return values

    def _magnitude(self, codes: Lanes) -> Lanes:
        exponent, fraction = np.divmod(codes, 1 << self.mantissa)
        significand = fraction + (exponent > 0) * float(1 << self.mantissa)
        magnitude: Lanes = np.ldexp(
            significand, np.maximum(exponent, 1) - self.bias - self.mantissa
        )
        return magnitude

    @cached_property
    def _steps(self) -> Lanes:
        """The finite magnitudes, and the first that is too large."""
        return self._magnitude(np.arange(self.finite_codes + 1))

    def encode(self, values: Lanes, saturate: bool, dither: Lanes | None = None) -> Lanes:
        """The nearest codes, or with `dither` in [0, 1) those of stochastic rounding."""
        position = np.interp(np.abs(values), self._steps, np.arange(len(self._steps)))
        position = np.rint(position) if dither is None else np.floor(position + dither)
        codes = np.nan_to_num(position, nan=self.finite_codes).astype(np.uint32)
        too_large = codes >= self.finite_codes
        codes[too_large] = self.finite_codes - 1
        if self.overflow is not None:
            codes[np.isinf(values) if saturate else too_large] = self.overflow
        negative = np.signbit(values) & ((codes != 0) | self.signed_zero)
        codes |= negative.astype(np.uint32) << self.bits - 1
        if self.nan is not None:
            codes[np.isnan(values)] = self.nan
        return codes


MINIFLOATS = {
    "fp8": Minifloat(8, 3, 7, 0x7F, overflow=0x7F, nan=0x7F),
    "bf8": Minifloat(8, 2, 15, 0x7C, overflow=0x7C, nan=0x7E),
    "fp6": Minifloat(6, 3, 1, 32),
    "bf6": Minifloat(6, 2, 3, 32),
    "fp4": Minifloat(4, 1, 1, 8),
}
# gfx942 has 8-bit floats of its own, with no infinity and with NaN in the place of -0.
FNUZ_MINIFLOATS = {
    "fp8": Minifloat(8, 3, 8, 0x80, overflow=0x80, nan=0x80, signed_zero=False),
    "bf8": Minifloat(8, 2, 16, 0x80, overflow=0x80, nan=0x80, signed_zero=False),
}
