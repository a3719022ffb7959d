"""The patterns of `ds_swizzle_b32`."""

import re

from wavesched.checks.executor.memory import Addresses
from wavesched.checks.executor.registers import Unsupported
from wavesched.ir.operands import Modifier

_QUAD, _ROTATE, _FFT = 0x8000, 0xC000, 0xE000


def swizzle_sources(offset: Modifier, lanes: Addresses) -> Addresses:
    """The lane that each of `lanes` reads."""
    bits = offset if isinstance(offset, int) else _encoded(str(offset))
    if bits & _FFT == _FFT:
        mask = bits & 31
        mirrored = sum((lanes >> bit & 1) << 4 - bit for bit in range(5))
        return mirrored >> mask.bit_count() | lanes & mask | lanes & 32
    if bits & _ROTATE == _ROTATE:
        mask, steps = bits & 31, (bits >> 5 & 31) * (-1 if bits & 1 << 10 else 1)
        return lanes & mask | lanes + steps & ~mask & 31 | lanes & 32
    if bits & _QUAD:
        return lanes & ~3 | bits >> 2 * (lanes & 3) & 3
    return (lanes & bits & 31 | bits >> 5 & 31) ^ bits >> 10 & 31 | lanes & 32


def _encoded(text: str) -> int:
    """The offset that the assembler makes of `swizzle(...)`."""
    if pattern := re.fullmatch(r'swizzle\(bitmask_perm,"([01pi]{5})"\)', text):
        bits = list(enumerate(reversed(pattern[1])))
        return _masks(*(sum((mark in on) << at for at, mark in bits) for on in ("pi", "1", "i")))
    if not (call := re.fullmatch(r"swizzle\((\w+)((?:,(?:\d+|0x[\da-f]+))+)\)", text)):
        raise Unsupported(text)
    match call[1], [int(argument, 0) for argument in call[2].split(",")[1:]]:
        case "quad_perm", sources:
            return _QUAD | sum(source << 2 * lane for lane, source in enumerate(sources))
        case "swap", [size]:
            return _masks(31, 0, size)
        case "reverse", [size]:
            return _masks(31, 0, size - 1)
        case "broadcast", [size, lane]:
            return _masks(32 - size, lane, 0)
        case "fft", [mask]:
            return _FFT | mask
        case "rotate", [direction, steps]:
            return _ROTATE | direction << 10 | steps << 5
    raise Unsupported(text)


def _masks(kept: int, set_: int, flipped: int) -> int:
    return kept | set_ << 5 | flipped << 10
