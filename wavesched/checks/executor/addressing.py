"""Where each lane of a global, flat, scratch or buffer instruction goes."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from wavesched.checks.executor.buffers import buffer_of
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.fields import (
    is_absent,
    number,
    pair_reader,
    scalar,
    vector,
    word_reader,
)
from wavesched.checks.executor.memory import REGION_BITS, Addresses, Space
from wavesched.checks.executor.registers import (
    PRIVATE_BASE,
    SHARED_BASE,
    WORD,
    Unsupported,
    joined,
)
from wavesched.checks.executor.wave import Wave
from wavesched.ir.operands import Operand, Operation

SCRATCH_REGION = 0x7F0  # where the descriptor of scratch points


class Part(NamedTuple):
    """The lanes of an access that go to one memory, with `size` bytes from data word `word` on."""

    space: Space
    lanes: Addresses
    addresses: Addresses
    size: int
    word: int = 0


Locator = Callable[[Wave], list[Part]]


@cache
def all_lanes(size: int) -> Addresses:
    return np.arange(size)


def select(wave: Wave, values: Addresses) -> tuple[Addresses, Addresses]:
    """The active lanes, and their values."""
    if wave.active is None:
        return all_lanes(wave.size), values
    lanes = wave.active.nonzero()[0]
    return lanes, values[lanes]


def scratch_offset(wave: Wave) -> int:
    """How far into the scratch of the dispatch this wave's begins."""
    return wave.index << 24


def locator(operation: Operation, operands: Sequence[Operand], size: int, chip: Chip) -> Locator:
    """`operands` are those of the address, in their order."""
    family = operation.mnemonic.split("_")[0]
    if family == "buffer":
        return _buffer(operation, operands, size, chip)
    if family == "scratch":
        return _scratch(operation, operands, size)
    addresses = _flat_addresses(operation, operands, size, chip)

    def locate(wave: Wave) -> list[Part]:
        if not wave.exec:
            return []
        lanes, places = select(wave, addresses(wave))
        if family == "flat":
            return _by_aperture(wave, lanes, places, size, chip)
        return [Part(wave.group.memory, lanes, places, size)]

    return locate


def _flat_addresses(
    operation: Operation, operands: Sequence[Operand], size: int, chip: Chip
) -> Callable[[Wave], Addresses]:
    offset = number(operation, "offset")
    if len(operands) == 1 or is_absent(operands[1]):
        low = vector(operands[0], 2)
        return lambda wave: joined(wave.v[low], wave.v[low + 1]).view(np.int64) + offset
    slot, base = vector(operands[0], 1), pair_reader(operands[1])
    scale = np.int64(size if number(operation, "scale_offset") else 1)
    kind = np.int32 if chip.is_gfx125 else np.uint32
    return lambda wave: wave.v[slot].view(kind) * scale + base(wave) + offset


def _by_aperture(
    wave: Wave, lanes: Addresses, addresses: Addresses, size: int, chip: Chip
) -> list[Part]:
    shared = addresses >> 32 == SHARED_BASE >> 32
    if chip.is_gfx125:  # the address names the lane, so that any lane can use it
        private = addresses >> 58 == PRIVATE_BASE >> 58
        owners = addresses >> 52 & wave.size - 1
    else:
        private, owners = addresses >> 32 == PRIVATE_BASE >> 32, lanes
    parts = []
    if shared.any():
        parts.append(Part(wave.group.lds, lanes[shared], addresses[shared] & WORD, size))
    if private.any():
        places = wave.scratch.addresses(owners[private], addresses[private], size)
        parts.append(Part(wave.scratch, lanes[private], places, size))
    if (rest := ~(shared | private)).any():
        parts.append(Part(wave.group.memory, lanes[rest], addresses[rest], size))
    return parts


def _private(wave: Wave, offsets: Addresses, size: int) -> list[Part]:
    lanes, offsets = select(wave, offsets)
    return [Part(wave.scratch, lanes, wave.scratch.addresses(lanes, offsets, size), size)]


def _scratch(operation: Operation, operands: Sequence[Operand], size: int) -> Locator:
    offset, base = number(operation, "offset"), word_reader(operands[1])
    slot = None if is_absent(operands[0]) else vector(operands[0], 1)
    scale = np.int64(size if number(operation, "scale_offset") else 1)

    def locate(wave: Wave) -> list[Part]:
        if not wave.exec:
            return []
        own = np.zeros(wave.size, np.int64) if slot is None else wave.v[slot] * scale
        return _private(wave, own + (base(wave) + offset), size)

    return locate


def _buffer(operation: Operation, operands: Sequence[Operand], size: int, chip: Chip) -> Locator:
    has_index, has_offset = number(operation, "idxen"), number(operation, "offen")
    if len(operands) != 3:
        raise Unsupported
    slot = vector(operands[0], has_index + has_offset) if has_index or has_offset else 0
    descriptor, scalar_offset = scalar(operands[1], 4), word_reader(operands[2])
    constant = np.int64(number(operation, "offset"))
    wrap = -1 if chip.is_gfx125 else WORD  # gfx1250 extends each term before it adds them

    def locate(wave: Wave) -> list[Part]:
        if not wave.exec:
            return []
        buffer = buffer_of(wave.s[descriptor : descriptor + 4], chip, bool(has_index))
        base = buffer.base + scalar_offset(wave)
        if has_offset:
            offsets = wave.v[slot + has_index] + constant & wrap
        else:
            offsets = np.full(wave.size, constant)
        if buffer.base >> REGION_BITS == SCRATCH_REGION:
            # The lanes are interleaved, so a scalar offset counts the bytes of all of them.
            start = base - (SCRATCH_REGION << REGION_BITS) - scratch_offset(wave)
            return _private(wave, offsets + (start & WORD) // wave.size, size)
        lanes, offsets = select(wave, offsets)
        index: Addresses | int = wave.v[slot][lanes].astype(np.int64) if has_index else 0
        if buffer.adds_lane:
            index = index + lanes
        memory = wave.group.memory
        if not buffer.swizzle_bytes and buffer.holds(index, offsets + size).all():
            return [Part(memory, lanes, base + buffer.offsets(index, offsets), size)]
        parts, piece = [], min(size, 4)
        for word in range(size // piece):  # each word is in range or not by itself
            if (inside := buffer.holds(index, offsets + 4 * word + piece)).any():
                places = base + buffer.offsets(index, offsets + 4 * word)
                parts.append(Part(memory, lanes[inside], places[inside], piece, word))
        return parts

    return locate
