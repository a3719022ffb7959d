"""Buffer descriptors, and the address that each lane reaches through one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.memory import Addresses

# How gfx10 and later check the range. Earlier CPUs choose by the stride and the instruction.
_INDEX_AND_OFFSET, _INDEX, _NOT_EMPTY, _BYTES = range(4)


@dataclass(frozen=True)
class Buffer:
    base: int
    stride: int
    records: int
    check: int
    swizzle_bytes: int = 0  # the size of an element; 0 if lanes are not interleaved
    index_stride: int = 0
    adds_lane: bool = False

    def offsets(self, index: Addresses | int, offset: Addresses) -> Addresses:
        """How far from the base byte `offset` of record `index` is."""
        if not self.swizzle_bytes:
            return offset + index * self.stride if self.stride else offset
        element, lanes = self.swizzle_bytes, self.index_stride
        row = index // lanes * self.stride + offset // element * element
        return np.asarray(row * lanes + index % lanes * element + offset % element, np.int64)

    def holds(self, index: Addresses | int, end: Addresses) -> NDArray[np.bool_]:
        """Whether record `index` is in range up to byte `end`."""
        if self.check == _BYTES:
            return (end + index * self.stride if self.stride else end) <= self.records
        has_record = np.less(0 if self.check == _NOT_EMPTY else index, self.records)
        inside: NDArray[np.bool_] = has_record & (
            (end <= self.stride) | (self.check != _INDEX_AND_OFFSET)
        )
        return inside


def buffer_of(words: Sequence[int], chip: Chip, is_indexed: bool) -> Buffer:
    bits = words[0] | words[1] << 32 | words[2] << 64 | words[3] << 96
    return _decoded(bits, chip.generation, chip.is_gfx125, is_indexed)


@lru_cache(maxsize=256)
def _decoded(bits: int, generation: int, is_gfx125: bool, is_indexed: bool) -> Buffer:
    def field(first: int, width: int) -> int:
        return bits >> first & (1 << width) - 1

    if is_gfx125:
        stride = field(108, 14) * (1, 4, 8, 32)[field(122, 2)]
        check = _INDEX if is_indexed and stride else _BYTES
        return Buffer(field(0, 57), stride, field(57, 45), check, 4 * field(124, 1), 32)
    stride, adds_lane = field(48, 14), bool(field(119, 1))
    if generation >= 11:
        element = (0, 4, 8, 16)[field(62, 2)]
    else:
        element = field(63, 1) * (2 << field(115, 2) if generation == 8 else 4)
    if generation >= 10:
        check = field(124, 2)
        if check == _BYTES and element and stride:
            check = _INDEX_AND_OFFSET
    elif stride and (is_indexed or adds_lane) and (generation == 9 or element):
        check = _INDEX
    else:
        check = _BYTES
    return Buffer(
        field(0, 48), stride, field(64, 32), check, element, 8 << field(117, 2), adds_lane
    )
