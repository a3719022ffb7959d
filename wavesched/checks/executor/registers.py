"""The registers of one wave.

A vector register is a row of 32-bit words, one for each lane. Rows are never changed in place: a
write puts a new row in the register's slot. So a move copies nothing, and a store in flight can
hold on to the rows that it read.

Compilers copy and compute with registers that nothing wrote, and that is harmless unless the value
reaches memory or a branch. So reads are not tracked. Each register starts with garbage that depends
on a seed, and code that relies on such a value gives another result under another seed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavesched.ir.code import Register

Row = NDArray[np.uint32]
Lanes = NDArray[Any]  # one value of any type for each lane

WORD = 0xFFFF_FFFF

# Slots of `Registers.s`. Those up to EXEC are numbered as in the hardware's encoding.
VCC, TTMP, M0, EXEC, FLAT_SCRATCH, XNACK_MASK = 106, 108, 124, 126, 128, 130
_SCALAR_SLOTS = 132
_SCALAR_FILES = {  # the first slot and the number of slots
    "s": (0, VCC),
    "vcc": (VCC, 2),
    "ttmp": (TTMP, 16),
    "m0": (M0, 1),
    "exec": (EXEC, 2),
    "flat_scratch": (FLAT_SCRATCH, 2),
    "xnack_mask": (XNACK_MASK, 2),
}
AGPRS = 1024  # the slot of a0 in `Registers.v`
_VECTOR_FILES = {"v": (0, AGPRS), "a": (AGPRS, 256)}
SPARE = AGPRS + 256  # two slots of `Registers.v` for values within one instruction

# Where LDS and scratch appear among flat addresses. Each aperture has 4 GiB.
# gfx1250 also puts the lane's number in bits 52 to 56 of a scratch address.
SHARED_BASE, PRIVATE_BASE = 1 << 48, 1 << 58

# Fields of the MODE register. A set bit keeps denormals: the low bit for inputs, the high for
# results.
MODE_ROUND, MODE_DENORMAL_32, MODE_DENORMAL_16_64 = 0xF, 0x30, 0xC0
MODE_DX10_CLAMP, MODE_IEEE, MODE_FP16_OVERFLOW = 1 << 8, 1 << 9, 1 << 23
DEFAULT_MODE = MODE_DENORMAL_32 | MODE_DENORMAL_16_64 | MODE_DX10_CLAMP | MODE_IEEE


class Unsupported(Exception):
    """The executor does not know what an instruction does, and will not guess."""


@dataclass(frozen=True)
class Target:
    """What decides the meaning of an instruction."""

    cpu: str
    wave_size: int

    @property
    def generation(self) -> int:
        """9 for gfx942 and gfx9-generic, 12 for gfx1250."""
        digits = self.cpu.removeprefix("gfx")
        return int(digits[:2] if digits[0] == "1" else digits[0])


class Stress(Enum):
    """A departure from real arithmetic that brings hidden faults out. Equal code stays equal."""

    ROUNDING = "magnified rounding errors"  # so that a sum's last bit survives narrowing
    NANS = "NaNs from matrix instructions"  # as their hash does not pass them on


class Registers:
    """One wave's registers. Write EXEC through `set_exec` or `write_scalars`, never through `s`."""

    __slots__ = (
        "active", "exec", "full", "indexing", "mode", "s", "scc", "seed", "size", "stress", "v",
    )  # fmt: skip

    def __init__(self, size: int, seed: int = 0) -> None:
        scalars, rows = _garbage(size, seed)
        self.size, self.seed = size, seed
        self.s = list(scalars)
        self.v = list(rows)
        self.scc = seed & 1
        self.mode = DEFAULT_MODE
        self.indexing = False  # whether s_set_gpr_idx_on is in force
        self.stress: Stress | None = None
        self.full = (1 << size) - 1
        self.exec = self.full
        self.active: NDArray[np.bool_] | None = None  # None while every lane is active
        self.set_exec(self.full)

    def set_exec(self, mask: int) -> None:
        self.exec = mask = mask & self.full
        self.s[EXEC] = mask & WORD
        self.s[EXEC + 1] = mask >> 32
        self.active = None if mask == self.full else lanes_of(mask, self.size)

    @property
    def vcc(self) -> int:
        return (self.s[VCC] | self.s[VCC + 1] << 32) & self.full

    def write_scalars(self, slot: int, words: Sequence[int]) -> None:
        self.s[slot : slot + len(words)] = words
        if slot <= EXEC + 1 and slot + len(words) > EXEC:
            self.set_exec(self.s[EXEC] | self.s[EXEC + 1] << 32)

    def write_row(self, slot: int, row: Row, active: NDArray[np.bool_] | None) -> None:
        """Write the `active` lanes: EXEC's, or for a load those of the time when it was issued."""
        self.v[slot] = row if active is None else np.where(active, row, self.v[slot])

    def is_unwritten(self, register: Register) -> bool:
        """Whether some part of `register` still holds its garbage in every lane."""
        scalars, rows = _garbage(self.size, self.seed)
        if register.name in _VECTOR_FILES:
            first = vector_slot(register)
            return any(self.v[i] is rows[i] for i in range(first, first + register.width))
        if register.name in _SCALAR_FILES:
            first = scalar_slot(register)
            return any(self.s[i] == scalars[i] for i in range(first, first + register.width))
        return False


Step = Callable[[Registers], None]  # a decoded instruction


@lru_cache(maxsize=16)
def _garbage(size: int, seed: int) -> tuple[list[int], list[Row]]:
    random = np.random.default_rng(seed)
    scalars = random.integers(0, 1 << 32, _SCALAR_SLOTS).tolist()
    rows = random.integers(0, 1 << 32, (SPARE + 2, size), np.uint32)
    rows.flags.writeable = False
    return scalars, list(rows)


def _slot(register: Register, files: dict[str, tuple[int, int]]) -> int:
    first, count = files.get(register.name, (0, 0))
    if register.first + register.width > count:
        raise Unsupported(f"{register} cannot be used here")
    return first + register.first


def scalar_slot(register: Register) -> int:
    """Where `register` starts in `Registers.s`."""
    return _slot(register, _SCALAR_FILES)


def vector_slot(register: Register) -> int:
    """Where `register` starts in `Registers.v`."""
    return _slot(register, _VECTOR_FILES)


@lru_cache(maxsize=1 << 12)
def lanes_of(mask: int, size: int) -> NDArray[np.bool_]:
    """A lane mask as one truth value for each lane."""
    octets = np.frombuffer(mask.to_bytes(8, "little"), np.uint8)
    return np.unpackbits(octets, count=size, bitorder="little").view(np.bool_)


def mask_of(lanes: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(lanes, bitorder="little").tobytes(), "little")


@lru_cache(maxsize=1 << 12)
def broadcast(word: int, size: int) -> Row:
    """A row with `word` in every lane."""
    return np.array([word], np.uint32).repeat(size)


@cache
def lane_ids(size: int) -> Row:
    return np.arange(size, dtype=np.uint32)


def joined(low: Row, high: Row) -> NDArray[np.uint64]:
    """The 64-bit values that a pair of rows holds."""
    words = np.empty(2 * len(low), np.uint32)
    words[0::2] = low
    words[1::2] = high
    return words.view(np.uint64)


def halves(values: Lanes) -> tuple[Row, Row]:
    """The low and the high row of 64-bit values."""
    words = values.view(np.uint32)
    return words[0::2].copy(), words[1::2].copy()
