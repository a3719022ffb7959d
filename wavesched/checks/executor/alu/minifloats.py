"""Conversions to and from floats of 8, 6 and 4 bits, scaled or not.

Stochastic rounding takes its chance from the seed's high bits. It is right on average, but need not
pick the neighbour that the hardware picks.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from wavesched.checks.executor.alu.access import Reader, finisher, reader, row_reader, writer
from wavesched.checks.executor.alu.instruction import HALVES, Instruction, Place
from wavesched.checks.executor.alu.rounding import FNUZ_MINIFLOATS, MINIFLOATS, Minifloat
from wavesched.checks.executor.alu.table import TYPES, U32, Type
from wavesched.checks.executor.registers import (
    MODE_FP16_OVERFLOW,
    Lanes,
    Registers,
    Step,
    Target,
)

_NAME = re.compile(r"cvt_(scalef32_)?(sr_)?(2x)?(?:pk(\d*)_)?([a-z]+\d+)_([a-z]+\d+)")
_WIDE = ("f32", "f16", "bf16")


@dataclass(frozen=True)
class _Conversion:
    narrow: Minifloat
    wide: Type
    count: int  # of elements in each lane
    scaled: bool
    stochastic: bool
    apart: bool  # the even and the odd elements come from two sources

    @property
    def narrow_bits(self) -> int:
        return self.count * self.narrow.bits


def decode_minifloat(instruction: Instruction) -> Step | None:
    if not (match := _NAME.fullmatch(instruction.name)):
        return None
    scaled, stochastic, doubled, count, to, source = match.groups()
    formats = (
        FNUZ_MINIFLOATS if instruction.target.cpu in ("gfx940", "gfx941", "gfx942") else MINIFLOATS
    )
    narrow, wide = (to, source) if to in formats else (source, to)
    if narrow not in formats or wide not in _WIDE:
        return None
    count = 1 if count is None else int(count or 2) * (2 if doubled else 1)
    apart = bool(doubled) or (count == 2 and source == "f32" and not stochastic)
    conversion = _Conversion(
        formats[narrow], TYPES[wide], count, bool(scaled), bool(stochastic), apart
    )
    return (_narrowing if to == narrow else _widening)(instruction, conversion)


def _scale_reader(places: list[Place], conversion: _Conversion, target: Target) -> Reader:
    """Only the exponent of a scale counts. Its highest value stands for NaN."""
    if not conversion.scaled:
        return lambda wave: np.ones(1)
    scales = np.append(np.exp2(np.arange(-127.0, 128)), np.nan)
    read = row_reader(places[-1], target)
    return lambda wave: scales[read(wave) >> 23 & 0xFF]


def _narrow_part(instruction: Instruction, place: Place, bits: int, select: list[int]) -> Place:
    """The byte or half of a register that holds the narrow elements."""
    index = sum(flag << position for position, flag in enumerate(select))
    index = instruction.take_number("byte_sel", index)
    return (
        place
        if bits >= 32 or (place.part and not index)
        else replace(place, part=(index * bits, bits))
    )


def _wide_elements(place: Place, conversion: _Conversion) -> list[Place]:
    per_word = 32 // conversion.wide.bits
    if conversion.count == 1:
        return [place]
    words = [place.word(index // per_word) for index in range(conversion.count)]
    if conversion.count == per_word:
        words = [place] * per_word
    return words if per_word == 1 else [replace(w, part=HALVES[i % 2]) for i, w in enumerate(words)]


def _words(place: Place, bits: int) -> list[Place]:
    return [place] if bits <= 32 else [place.word(index) for index in range(bits // 32)]


def _widening(instruction: Instruction, conversion: _Conversion) -> Step:
    target, narrow, wide = instruction.target, conversion.narrow, conversion.wide
    destination, *sources = instruction.expect(2 + conversion.scaled)
    select = list(instruction.take_flags("op_sel"))
    if conversion.count == 1 and wide.bits == 16 and not destination.part:
        destination = replace(destination, part=HALVES[select.pop() if select else 0])
    source = _narrow_part(instruction, sources[0], conversion.narrow_bits, select[:2])
    words = [reader(word, U32, target) for word in _words(source, conversion.narrow_bits)]
    scale = _scale_reader(sources, conversion, target)
    finish = finisher(wide, target)
    writers = [writer(place, wide, target) for place in _wide_elements(destination, conversion)]

    def step(wave: Registers) -> None:
        rows, factor = [read(wave) for read in words], scale(wave)
        for index, write in enumerate(writers):
            word, offset = divmod(index * narrow.bits, 32)
            codes = rows[word] >> offset
            if offset + narrow.bits > 32:
                codes = codes | rows[word + 1] << 32 - offset
            values = narrow.values[codes & (1 << narrow.bits) - 1] * factor
            write(wave, finish(wave, values.astype(wide.dtype)))

    return step


def _narrowing(instruction: Instruction, conversion: _Conversion) -> Step:
    target, narrow, wide = instruction.target, conversion.narrow, conversion.wide
    destination, *sources = instruction.expect(
        2 + conversion.apart + conversion.stochastic + conversion.scaled
    )
    select = list(instruction.take_flags("op_sel"))
    if conversion.count == 1 and select[:1] == [1]:
        sources[0] = replace(sources[0], part=HALVES[1])
    position = select[-1:] if conversion.narrow_bits == 16 else select[2:]
    destination = _narrow_part(instruction, destination, conversion.narrow_bits, position)
    if conversion.apart:
        elements = [sources[i % 2].word(i // 2) for i in range(conversion.count)]
    else:
        elements = _wide_elements(sources[0], conversion)
    readers = [reader(place, wide, target) for place in elements]
    seed = row_reader(sources[1], target) if conversion.stochastic else None
    scale = _scale_reader(sources, conversion, target)
    writers = [writer(word, U32, target) for word in _words(destination, conversion.narrow_bits)]

    def step(wave: Registers) -> None:
        values = np.array([read(wave) for read in readers]) / scale(wave)
        dither = seed(wave) / 2.0**32 if seed else None
        codes = narrow.encode(values, bool(wave.mode & MODE_FP16_OVERFLOW), dither)
        rows: Lanes = np.zeros((len(writers) + 1, wave.size), np.uint32)
        for index, code in enumerate(codes):
            word, offset = divmod(index * narrow.bits, 32)
            rows[word] |= code << offset
            rows[word + 1] |= code >> 32 - offset
        for write, row in zip(writers, rows, strict=False):
            write(wave, row)

    return step
