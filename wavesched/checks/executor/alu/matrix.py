"""Matrix instructions, as a hash that keeps their flow of data.

Each row of A and each column of B is hashed to a small number, and D[i][j] is the product of the
two less C[i][j]. So an element depends on exactly the lanes that it does on hardware, and garbage
in a row that is never stored stays out of the others. Subtracting makes the order of a chain show,
and results stay small enough to survive a conversion to 16 bits.
"""

import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from wavesched.checks.executor.alu.access import Reader, constant_bits, reader
from wavesched.checks.executor.alu.instruction import Constant, Instruction, Place, Vector
from wavesched.checks.executor.alu.rounding import canonical, from_half, to_half
from wavesched.checks.executor.alu.table import TYPES, U32, Type
from wavesched.checks.executor.registers import Lanes, Registers, Step, Stress, Target, Unsupported

_NAME = re.compile(
    r"(mfma|smfmac|wmma|swmmac)(?:_scale(?:16)?)?_(f32|f64|i32|f16|bf16)_(4|16|32)x\3x\d+\w+"
)
_HINTS = ("matrix_a_reuse", "matrix_b_reuse")
_HASHED = (
    *("cbsz", "abid", "blgp", "neg", "neg_lo", "neg_hi", "op_sel", "op_sel_hi", "clamp"),
    "index_key",
    *(f"matrix_{side}_{field}" for side in "ab" for field in ("fmt", "scale", "scale_fmt")),
)


class _Layout(NamedTuple):
    """Where a matrix instruction keeps its elements. Rows and columns count on across blocks."""

    lines: int  # how many rows A has, and how many columns B
    row: Lanes  # of each element of D, as [element, lane]
    column: Lanes


@cache
def _layout(target: Target, side: int, elements: int, is_double: bool) -> _Layout:
    element, lane = np.ogrid[:elements, : target.wave_size]
    block, group = 0 * lane, lane // side
    if target.generation == 11:
        row = element * (target.wave_size // 16) + group
    elif target.generation > 11:
        row = element + 8 * (group % 2) + 4 * (group // 2)
    elif is_double:
        block, row = (group % 4, lane // 16) if side == 4 else (block, 4 * element + group)
    elif side == 4:
        block, row = group, element
    else:
        block, within = np.divmod(element, side * side // 64)
        row = within // 4 * 8 + 4 * group + within % 4
    blocks = elements * target.wave_size // side**2
    if not blocks or row.max() >= side:
        raise Unsupported("wrong size of the result")
    row, column, _ = np.broadcast_arrays(side * block + row, side * block + lane % side, element)
    return _Layout(blocks * side, row, column)


def _lanes_of_b(pattern: int) -> Lanes:
    """The lane that stands in for each lane of B under `blgp`."""
    lane = np.arange(64)
    patterns = [lane, lane % 32, lane % 32 + 32, (lane + 16) % 64]
    return patterns[pattern] if pattern < 4 else lane % 16 + 16 * (pattern % 4)


def _words_reader(place: Place, target: Target) -> Callable[[Registers], list[Lanes]]:
    if isinstance(place, Vector) and place.part is None:
        span = slice(place.slot, place.slot + place.width)
        return lambda wave: wave.v[span]
    words = [place] if place.width == 1 else [place.word(i) for i in range(place.width)]
    readers = [reader(word, U32, target) for word in words]
    return lambda wave: [read(wave) for read in readers]


def _extra_sources(instruction: Instruction, kind: str, extras: list[Place]) -> list[Place]:
    """The parts that are read of the sparsity index, or of the scales of A and B."""
    if kind == "mfma" and extras:
        low, high = instruction.take_flags("op_sel", 3), instruction.take_flags("op_sel_hi", 3)
        return [replace(e, part=(8 * low[i] + 16 * high[i], 8)) for i, e in enumerate(extras)]
    return extras


def decode_matrix(instruction: Instruction) -> Step | None:
    if not (match := _NAME.fullmatch(instruction.name)):
        return None
    kind, result, side, target = match[1], TYPES[match[2]], int(match[3]), instruction.target
    sparse = kind in ("smfmac", "swmmac")
    destination, a, b, *rest = instruction.expect(6 if "_scale" in instruction.name else 4)
    addend = destination if sparse else rest.pop(0)
    if not isinstance(destination, Vector):
        raise Unsupported("expected a vector destination")
    for hint in _HINTS:
        instruction.take(hint)
    salt = repr([instruction.name, *map(instruction.take, _HASHED)])
    # gfx11 keeps one 16-bit element in each register, in the half that `op_sel` names.
    spread = result.bits == 16 and target.generation == 11
    half = instruction.take_flags("op_sel", 3)[2] if spread else None
    elements = destination.width * 32 // (32 if spread else result.bits)
    layout = _layout(target, side, elements, result.bits == 64)

    extras = _extra_sources(instruction, kind, rest)
    operands = [a, *extras[:1]], [b, *extras[1:]]
    hashes = _hasher(instruction, operands, layout.lines, salt)
    rows, columns = layout.row, layout.column + layout.lines
    if kind == "mfma" and "f8f6f4" not in instruction.name:
        shared = (1 << instruction.take_number("cbsz", 0)) - 1
        block = rows // side & ~shared | instruction.take_number("abid", 0) & shared
        rows = (block * side + rows % side) % layout.lines
    read_addend = _accumulator_reader(addend, destination.width, result, target)
    span = slice(destination.slot, destination.slot + destination.width)

    def step(wave: Registers) -> None:
        factors = hashes(wave)
        if result.is_float:
            factors = (factors * 2.0**-63).astype(np.float64 if result.bits == 64 else np.float32)
            if wave.stress is Stress.NANS:
                factors[factors > 0.97] = np.nan
        else:
            factors = (factors >> 55).astype(np.int32)
        product = factors.take(rows) * factors.take(columns)
        wave.v[span] = _accumulate(read_addend(wave), product, result, half, wave.v[span])

    return step


def _hasher(
    instruction: Instruction, operands: tuple[list[Place], list[Place]], lines: int, salt: str
) -> Reader:
    """Hashes each row of A and then each column of B to a signed 64-bit number."""
    target = instruction.target
    readers = [_words_reader(place, target) for side in operands for place in side]
    widths = tuple(sum(place.width for place in side) for side in operands)
    swizzles = instruction.name.startswith("mfma") and "f8f6f4" not in instruction.name
    pattern = (
        instruction.take_number("blgp", 0) if swizzles and "f64" not in instruction.name else 0
    )
    order, starts, weights = _hash_plan(target.wave_size, widths, lines, pattern, salt)

    def hashes(wave: Registers) -> Lanes:
        words = np.concatenate([row for read in readers for row in read(wave)])
        return np.add.reduceat(words.take(order) * weights, starts).view(np.int64)

    return hashes


@cache
def _hash_plan(
    size: int, widths: tuple[int, ...], lines: int, pattern: int, salt: str
) -> tuple[Lanes, Lanes, Lanes]:
    """The words in order of their row or column, where each of those starts, and multipliers."""
    words = np.arange(sum(widths) * size).reshape(-1, size)
    of_a, of_b = words[: widths[0]], words[widths[0] :, _lanes_of_b(pattern)[:size]]
    groups = [side[:, line::lines].ravel() for side in (of_a, of_b) for line in range(lines)]
    order = np.concatenate(groups)
    starts = np.cumsum([0, *map(len, groups[:-1])])
    random = np.random.default_rng(zlib.crc32(salt.encode()))
    return order, starts, random.integers(0, 1 << 64, len(order), np.uint64) | 1


def _accumulator_reader(place: Place, width: int, kind: Type, target: Target) -> Reader:
    """Reads C as [register, lane]. A constant stands for every element."""
    if isinstance(place, Constant):
        element = constant_bits(place.value, kind) & (1 << kind.bits) - 1
        words = np.array([element] * 2 * width, f"u{kind.bits // 8}").view(np.uint32)[:width]
        rows = words[:, None].repeat(target.wave_size, axis=1)
        return lambda wave: rows
    place.expect(width)
    read = _words_reader(place, target)
    return lambda wave: np.array(read(wave))


def _accumulate(
    addend: Lanes, product: Lanes, kind: Type, half: int | None, old: list[Lanes]
) -> Lanes:
    """The rows of D, from the rows of C and the elements of the product."""
    if kind.bits == 32:
        total = product - addend.view(kind.dtype)
        return (canonical(total) if kind.is_float else total).view(np.uint32)
    if half is not None:
        parts = np.array(old).view(np.uint16)
        values = from_half(addend.view(np.uint16)[:, half::2], kind.name)
        parts[:, half::2] = to_half(product - values, kind.name)
        return parts.view(np.uint32)
    by_lane = addend.T.copy()
    if kind.bits == 64:
        total = canonical(product.T - by_lane.view(np.float64))
    else:
        total = to_half(product.T - from_half(by_lane.view(np.uint16), kind.name), kind.name)
    return np.ascontiguousarray(total).view(np.uint32).T.copy()
