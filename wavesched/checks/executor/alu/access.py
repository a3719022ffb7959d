"""Readers and writers of operands. Each is built once, and then called with a wave's registers."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from wavesched.checks.executor.alu.instruction import Constant, Place, Scalar, State, Vector
from wavesched.checks.executor.alu.rounding import (
    LARGEST_F16,
    canonical,
    flushed,
    from_half,
    to_half,
)
from wavesched.checks.executor.alu.table import MASK, TYPES, U32, Type
from wavesched.checks.executor.registers import (
    EXEC,
    MODE_DENORMAL_16_64,
    MODE_DENORMAL_32,
    MODE_DX10_CLAMP,
    MODE_FP16_OVERFLOW,
    MODE_ROUND,
    WORD,
    Lanes,
    Registers,
    Row,
    Target,
    Unsupported,
    broadcast,
    halves,
    joined,
    lanes_of,
    mask_of,
)

Reader = Callable[[Registers], Lanes]
Writer = Callable[[Registers, Lanes], None]
Finisher = Callable[[Registers, Lanes], Lanes]


def constant_bits(value: int | float, kind: Type) -> int:
    """The bits of a constant in an operand of type `kind`."""
    if isinstance(value, int):
        if kind.element == "f64" and kind.name[0] not in "iu" and 64 < value <= WORD:
            return value << 32  # a 32-bit literal is the high half of a double
        return value & (1 << max(kind.bits, 32)) - 1
    if kind.element == "f64":
        # The assembler's 1/(2 pi) is one place short of the hardware's.
        is_turn = abs(value - 0.15915494309189532) < 1e-8
        return 0x3FC45F306DC9C882 if is_turn else int.from_bytes(struct.pack(">d", value))
    if kind.element == "f16":
        return int.from_bytes(struct.pack(">e", value))
    return int.from_bytes(struct.pack(">f", value)) >> 16 * (kind.element == "bf16")


def scalar_reader(place: Place, kind: Type = U32) -> Callable[[Registers], int]:
    """Reads a scalar operand of 32 or 64 bits as an unsigned number."""
    match place:
        case Constant(value=value):
            bits = constant_bits(value, kind)
            return lambda wave: bits
        case State(read=read):
            ones = (1 << max(kind.bits, 32)) - 1
            return lambda wave: read(wave) & ones
        case Scalar(slot=slot, width=1) if kind.bits <= 32:
            return lambda wave: wave.s[slot]
        case Scalar(slot=slot, width=2) if kind.bits == 64:
            return lambda wave: wave.s[slot] | wave.s[slot + 1] << 32
    raise Unsupported(f"expected a scalar operand of {kind.bits} bits")


def scalar_writer(place: Place, bits: int = 32) -> Callable[[Registers, int], None]:
    """Writes an unsigned number that fits `bits`."""
    if isinstance(place, Constant) and place.is_null:
        return lambda wave, value: None
    if not isinstance(place, Scalar) or 32 * place.width != bits:
        raise Unsupported(f"expected a scalar destination of {bits} bits")
    slot = place.slot
    if bits == 64:
        return lambda wave, value: wave.write_scalars(slot, (value & WORD, value >> 32))
    if slot in (EXEC, EXEC + 1):
        return lambda wave, value: wave.write_scalars(slot, (value,))

    def write(wave: Registers, value: int) -> None:
        wave.s[slot] = value

    return write


def row_reader(place: Place, target: Target, kind: Type = U32) -> Callable[[Registers], Row]:
    """Reads one whole word in each lane, without modifiers."""
    size = target.wave_size
    if isinstance(place, Vector):
        slot = place.expect(1)
        return lambda wave: wave.v[slot]
    if isinstance(place, Constant):
        row = broadcast(constant_bits(place.value, kind), size)
        return lambda wave: row
    read = scalar_reader(place, kind)
    return lambda wave: broadcast(read(wave), size)


def _bits_reader(place: Place, kind: Type, target: Target) -> Reader:
    """Reads the selected part of an operand as unsigned numbers as wide as `kind`."""
    if kind.bits == 64:
        if isinstance(place, Vector):
            slot = place.expect(2)
            return lambda wave: joined(wave.v[slot], wave.v[slot + 1])
        scalar, size = scalar_reader(place, kind), target.wave_size
        return lambda wave: np.array([scalar(wave)], np.uint64).repeat(size)
    row = row_reader(place, target, kind)
    offset, bits = place.part or (0, kind.bits)
    if bits == 32:
        return row
    part = np.dtype(f"{'i' if place.sext else 'u'}{bits // 8}")
    first, stride, whole = offset // bits, 32 // bits, np.dtype(f"u{kind.bits // 8}")
    return lambda wave: row(wave).view(part)[first::stride].astype(whole)


def _with_sign_modifiers(read: Reader, place: Place, kind: Type) -> Reader:
    sign = 1 << kind.bits - 1
    if place.abs:
        return (lambda w: read(w) | sign) if place.neg else (lambda w: read(w) & sign - 1)
    return (lambda w: read(w) ^ sign) if place.neg else read


def _denormal_bits(kind: Type) -> int:
    """The bits of MODE that keep denormals of this type. Those of bf16 are always kept."""
    return {"f32": MODE_DENORMAL_32, "bf16": 0}.get(kind.name, MODE_DENORMAL_16_64)


def reader(place: Place, kind: Type, target: Target, flushes: bool = False) -> Reader:
    """Reads a source as an operation sees it."""
    if kind is MASK:
        size = target.wave_size
        mask = scalar_reader(place, TYPES[f"u{size}"])
        return lambda wave: lanes_of(mask(wave), size)
    bits = _with_sign_modifiers(_bits_reader(place, kind, target), place, kind)
    dtype, name = np.dtype(kind.dtype), kind.name
    if not kind.is_float:
        return bits if dtype.kind == "u" else lambda wave: bits(wave).view(dtype)
    keep = _denormal_bits(kind) & 0x50  # the bits for inputs
    is_half = kind.bits == 16

    def read(wave: Registers) -> Lanes:
        values = from_half(bits(wave), name) if is_half else bits(wave).view(dtype)
        return flushed(values, name) if flushes or keep & ~wave.mode else values

    return read


def finisher(
    kind: Type, target: Target, scale: float = 1, clamp: bool = False, flushes: bool = False
) -> Finisher:
    """Turns what an operation computed into the unsigned bits of its result."""
    if kind is MASK:
        return lambda wave, values: values
    unsigned = np.dtype(f"u{kind.bits // 8}")
    if not kind.is_float:
        return lambda wave, values: values.astype(unsigned, copy=False)
    name, is_half = kind.name, kind.bits == 16
    keep = _denormal_bits(kind) & 0xA0  # the bits for results
    watched = keep | MODE_ROUND | MODE_FP16_OVERFLOW * (name == "f16")
    modified = scale != 1 or clamp or flushes

    def adjusted(values: Lanes, mode: int) -> Lanes:
        if mode & MODE_ROUND:
            raise Unsupported("floats are rounded only to the nearest")
        values = values * scale
        if clamp:
            nan_to_zero = mode & MODE_DX10_CLAMP or target.generation >= 12
            at_least: Any = np.fmax if nan_to_zero else np.maximum
            values = np.minimum(at_least(values, 0), 1) + 0
        if name == "f16" and mode & MODE_FP16_OVERFLOW:
            values = np.where(np.isinf(values), values, np.clip(values, -LARGEST_F16, LARGEST_F16))
        if flushes or keep & ~mode:
            values = flushed(from_half(to_half(values, name), name) if is_half else values, name)
        return values

    def finish(wave: Registers, values: Lanes) -> Lanes:
        if modified or wave.mode & watched != keep:
            values = adjusted(values, wave.mode)
        return to_half(values, name) if is_half else canonical(values).view(unsigned)

    return finish


def writer(place: Place, kind: Type, target: Target) -> Writer:
    """Writes finished bits to the active lanes. A `part` leaves the rest of the word as it was."""
    if kind is MASK:
        scalar = scalar_writer(place, target.wave_size)
        return lambda wave, lanes: scalar(
            wave, mask_of(lanes if wave.active is None else lanes & wave.active)
        )
    if not isinstance(place, Vector):
        raise Unsupported("expected a vector destination")
    slot = place.expect(max(kind.bits // 32, 1))

    def write_word(wave: Registers, row: Lanes) -> None:
        active = wave.active
        wave.v[slot] = row if active is None else np.where(active, row, wave.v[slot])

    def write_pair(wave: Registers, values: Lanes) -> None:
        low, high = halves(values)
        write_word(wave, low)
        wave.write_row(slot + 1, high, wave.active)

    if kind.bits == 64:
        return write_pair
    if place.part is None:
        if kind.bits == 32:
            return write_word
        return lambda wave, values: write_word(wave, values.astype(np.uint32))
    offset, bits = place.part
    part, first, stride = np.dtype(f"u{bits // 8}"), offset // bits, 32 // bits

    def write_part(wave: Registers, values: Lanes) -> None:
        row = np.zeros(len(values), np.uint32) if place.pad else wave.v[slot].copy()
        row.view(part)[first::stride] = values
        if place.sext:
            spare = 32 - offset - bits
            row = (row.view(np.int32) << spare >> spare).view(np.uint32)
        write_word(wave, row)

    return write_part
