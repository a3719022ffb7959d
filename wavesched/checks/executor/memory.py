"""Global memory, LDS and scratch.

Global memory has no size: what nothing has written is a function of its address. It is divided into
regions, each kernel argument points into its own, and a region's content is of one kind.

Every space reads and writes `size` bytes at one address for each lane. Data has a row for each
32-bit word and a column for each lane, and a narrower value stands in the low bits of one row.
"""

from collections.abc import Mapping
from enum import IntEnum
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wavesched.checks.executor.faults import Fault, OutOfWork
from wavesched.checks.executor.registers import WORD

Addresses = NDArray[np.int64]
Data = NDArray[np.uint32]

REGION_BITS = 36
_REGIONS = 1 << 11  # an address has 48 bits, and gfx12 extends the sign of the last
# A buffer starts just below a multiple of 4 GiB, so that a lost carry gives another address.
_BUFFER_START = (1 << REGION_BITS - 1) - 0x1000
_PERIOD = 8 * 32749  # content repeats after a prime number of pairs, which no stride will match
_WIDEST = 128
_WIDE = (0, 0x8000_8000, 0x0001_0001, 0x5A00_5A00, 0xC400_C400, 0xD000_D000, 0x4380_4380)
_NOT_FINITE = (0x7C00_7C00, 0xFF80_0000, 0x7FFF_7FFF)
MOST_WRITTEN_WORDS = 1 << 19


class Content(IntEnum):
    """What a region holds where nothing has written."""

    FLOATS = 0  # finite and near 1, whether read as f32, f16 or bf16
    SMALL = 1  # 32-bit integers from 2 to 5
    RISING = 2  # 32-bit integers that rise in steps of a few tiles, as tables of offsets do
    SMALL_64 = 3
    RISING_64 = 4
    ZEROS = 5
    WIDE = 6  # floats, of which each fifth word is zero, tiny or huge
    EXTREMES = 7  # the same, with infinities and NaNs as well


def buffer_address(region: int) -> int:
    return (region << REGION_BITS) + _BUFFER_START


class Space(Protocol):
    def read(self, addresses: Addresses, size: int) -> Data: ...

    def write(self, addresses: Addresses, size: int, data: Data) -> None: ...


class _Bytes:
    """An array of bytes that can be indexed by address at any width and alignment."""

    def __init__(self, octets: NDArray[np.uint8]) -> None:
        self.octets = octets
        self._views: dict[int, NDArray[np.unsignedinteger]] = {}

    def _view(self, size: int) -> NDArray[np.unsignedinteger]:
        if (view := self._views.get(size)) is None:
            shape = (len(self.octets) - size + 1, max(size // 4, 1))
            view = np.ndarray(shape, f"<u{min(size, 4)}", self.octets, strides=(1, 4))
            self._views[size] = view
        return view

    def read(self, addresses: Addresses, size: int) -> Data:
        return self._view(size)[addresses].T.astype(np.uint32, order="C")

    def write(self, addresses: Addresses, size: int, data: Data) -> None:
        self._view(size)[addresses] = data.T


@cache
def _noise(words: int, seed: int) -> Data:
    return np.random.default_rng(seed).integers(0, 1 << 32, words, np.uint32)


def _floats(words: int, seed: int) -> Data:
    return _noise(words, seed) & np.uint32(0x83FF_83FF) | np.uint32(0x3C00_3C00)


@cache
def _contents() -> _Bytes:
    """One period of each kind of content, followed by its start, for an access across the end."""
    words = _PERIOD // 4
    index = np.arange(words, dtype=np.uint32)
    small = _noise(words, 1) % 4 + 2
    is_low = 1 - index % 2
    floats = _floats(words, 0)
    kinds = [floats, small, index * 320, small * is_low, index * 160 * is_low, index * 0]
    for rare in (_WIDE, _WIDE + _NOT_FINITE):
        kinds.append(np.where(index % 5, floats, np.array(rare, np.uint32)[index // 5 % len(rare)]))
    wrapped = [np.resize(kind, words + _WIDEST // 4) for kind in kinds]
    return _Bytes(np.concatenate(wrapped).view(np.uint8))


class GlobalMemory:
    def __init__(self, contents: Mapping[int, Content], data: Mapping[int, bytes]) -> None:
        """`contents` is by region, and `data` by address."""
        self.words: dict[int, int] = {}  # what was placed or stored, by address divided by 4
        self._written_regions: set[int] = set()
        self._shift = np.zeros(_REGIONS, np.int64)
        self._start = np.zeros(_REGIONS, np.int64)
        self._is_plain = not contents
        for region, content in contents.items():
            if content is not Content.FLOATS:
                self._shift[region] = buffer_address(region)
                self._start[region] = content * (_PERIOD + _WIDEST)
        self._most_words = MOST_WRITTEN_WORDS + sum(map(len, data.values()))
        for address, octets in data.items():
            self.write_bytes(address, octets)

    def unwritten(self, addresses: Addresses, size: int) -> Data:
        if self._is_plain:
            return _contents().read(addresses % _PERIOD, size)
        regions = addresses >> REGION_BITS & _REGIONS - 1
        places = (addresses - self._shift[regions]) % _PERIOD + self._start[regions]
        return _contents().read(places, size)

    def read(self, addresses: Addresses, size: int) -> Data:
        if self._written_regions.isdisjoint((addresses >> REGION_BITS).tolist()):
            return self.unwritten(addresses, size)
        if size >= 4 and not (addresses & 3).any():
            return self._words_at(addresses, size // 4)
        words = self._words_at(addresses & ~3, (size + 6) // 4).astype(np.uint64)
        words[:-1] |= words[1:] << np.uint64(32)
        shifted = words[: max(size // 4, 1)] >> (addresses & 3).astype(np.uint64) * np.uint64(8)
        return (shifted & np.uint64((1 << 8 * min(size, 4)) - 1)).astype(np.uint32)

    def _words_at(self, addresses: Addresses, count: int) -> Data:
        data = self.unwritten(addresses, 4 * count)
        keys = word_keys(addresses, 4 * count)
        if self.words.keys().isdisjoint(keys):
            return data
        found = map(self.words.get, keys, data.ravel().tolist())
        return np.fromiter(found, np.uint32, len(keys)).reshape(data.shape)

    def write(self, addresses: Addresses, size: int, data: Data) -> None:
        if len(self.words) > self._most_words:
            raise OutOfWork(f"it writes more than {MOST_WRITTEN_WORDS >> 18} MiB")
        self._written_regions.update((addresses >> REGION_BITS).tolist())
        if size >= 4 and not (addresses & 3).any():
            self.words.update(zip(word_keys(addresses, size), data.ravel().tolist(), strict=True))
        elif size == 1 or (size == 2 and not (addresses & 1).any()):
            shifts = (addresses & 3) * 8
            self._merge(addresses, (1 << 8 * size) - 1 << shifts, data[0] << shifts)
        else:
            # Each word of data lies across two of memory.
            shifts, width = (addresses & 3) * 8, (1 << 8 * min(size, 4)) - 1
            for word, values in enumerate(data):
                start = addresses + 4 * word
                self._merge(start, width << shifts & WORD, values << shifts)
                self._merge(start + 4, width >> 32 - shifts, values >> 32 - shifts)

    def _merge(self, addresses: Addresses, masks: Addresses, values: Addresses) -> None:
        """Replace the bits of `masks` in the words that hold these addresses."""
        words, unwritten = self.words, self.unwritten(addresses & ~3, 4)[0]
        columns = addresses >> 2, unwritten, ~masks, values & masks
        for key, old, kept, new in zip(*(column.tolist() for column in columns), strict=True):
            words[key] = words.get(key, old) & kept | new

    def read_bytes(self, address: int, size: int) -> bytes:
        words = self.read(np.arange(address & ~3, address + size, 4), 4)
        return words.tobytes()[address & 3 :][:size]

    def write_bytes(self, address: int, octets: bytes) -> None:
        start, end = address & ~3, address + len(octets)
        padded = self.read_bytes(start, address - start) + octets + self.read_bytes(end, -end % 4)
        words = np.frombuffer(padded, np.uint32)
        self.write(np.arange(start, start + len(padded), 4), 4, words[None])


def word_keys(addresses: Addresses, size: int) -> list[int]:
    """The words that an aligned access touches, in the order of its data."""
    keys: list[int] = ((addresses >> 2) + _word_numbers(size)).ravel().tolist()
    return keys


@cache
def _word_numbers(size: int) -> Addresses:
    return np.arange(max(size // 4, 1))[:, None]


class Lds:
    """A workgroup's LDS. Beyond its size, reads give zero and writes are dropped."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._bytes = _Bytes(_floats((max(size, _WIDEST) + 3) // 4, 2).view(np.uint8))

    def read(self, addresses: Addresses, size: int) -> Data:
        if addresses.max() + size <= self.size:
            return self._bytes.read(addresses, size)
        if size > 4:
            return np.concatenate([self.read(addresses + at, 4) for at in range(0, size, 4)])
        inside = addresses + size <= self.size
        return self._bytes.read(addresses * inside, size) * inside

    def write(self, addresses: Addresses, size: int, data: Data) -> None:
        if addresses.max() + size <= self.size:
            self._bytes.write(addresses, size, data)
            return
        for word in range(len(data)):
            inside = addresses + 4 * word + min(size, 4) <= self.size
            self._bytes.write(addresses[inside] + 4 * word, min(size, 4), data[word, inside][None])


class Scratch:
    """One wave's private memory, lane after lane. It starts as garbage, like the registers."""

    def __init__(self, size: int, lanes: int, seed: int) -> None:
        self.size = size
        self.unwritten_reads = 0
        self._pitch = (size + 3) // 4 * 4 + _WIDEST
        garbage = np.resize(_noise(16381, 3 + seed), self._pitch * lanes // 4)
        self._bytes = _Bytes(garbage.view(np.uint8))
        self._is_written = _Bytes(np.zeros(self._pitch * lanes, np.uint8))

    def addresses(self, lanes: Addresses, offsets: Addresses, size: int) -> Addresses:
        """Where these lanes keep the bytes at these offsets of their private memory."""
        offsets = offsets & 0xFFFF_FFFF
        if (last := int(offsets.max())) + size > self.size:
            raise Fault(
                "scratch",
                f"reaches byte {last + size - 1} of scratch, whose stated size is {self.size}",
            )
        return lanes * self._pitch + offsets

    def read(self, addresses: Addresses, size: int) -> Data:
        self.unwritten_reads += not self._is_written.read(addresses, size).any()
        return self._bytes.read(addresses, size)

    def write(self, addresses: Addresses, size: int, data: Data) -> None:
        self._bytes.write(addresses, size, data)
        self._is_written.write(addresses, size, np.ones_like(data))
