"""What an access does with its data, whichever memory it goes to: widths, atomics, transposes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavesched.checks.executor.memory import Addresses, Data, Space
from wavesched.checks.executor.registers import Registers, Unsupported

Active = NDArray[np.bool_] | None  # None if every lane is active
Values = NDArray[Any]

_NAMED_SIZES = {"byte": 1, "short": 2, "dword": 4}


@dataclass(frozen=True)
class Width:
    size: int  # in bytes
    is_signed: bool = False
    half: int | None = None  # for a d16 access, the bit of the register at which its half starts

    @property
    def words(self) -> int:
        return max(self.size // 4, 1)


def width_of(suffix: str) -> Width:
    """The width that an opcode's ending names, such as `dwordx2`, `i8` or `d16_hi_b16`."""
    parts = suffix.split("_")
    half = 16 if "hi" in parts else 0 if "d16" in parts else None
    name = "_".join(part for part in parts if part not in ("d16", "hi"))
    if match := re.fullmatch(r"([us]?)(byte|short|dword)(?:x(2|3|4|8|16))?", name):
        return Width(_NAMED_SIZES[match[2]] * int(match[3] or 1), match[1] == "s", half)
    if match := re.fullmatch(r"([bui])(8|16|32|64|96|128|256|512)", name):
        return Width(int(match[2]) // 8, match[1] == "i", half)
    raise Unsupported


def extended(data: Data, width: Width) -> Data:
    """Loaded data as 32-bit words."""
    if not width.is_signed or width.size >= 4:
        return data
    return data.astype(f"i{width.size}").astype(np.uint32)


def spread(data: Data, lanes: Addresses, size: int) -> Data:
    """The data of some lanes, with zeros for the others."""
    if len(lanes) == size:
        return data
    whole = np.zeros((len(data), size), np.uint32)
    whole[:, lanes] = data
    return whole


Receiver = Callable[[Registers, Data, Active], None]


def receiver(slot: int, width: Width, keeps_other_half: bool) -> Receiver:
    """How loaded data, with a column for every lane, goes into the registers from `slot` on."""

    def receive(wave: Registers, data: Data, active: Active) -> None:
        if width.is_signed:
            data = extended(data, width)
        if width.half is not None:
            data = (data & np.uint32(0xFFFF)) << np.uint32(width.half)
            if keeps_other_half:
                data |= wave.v[slot] & np.uint32(0xFFFF << 16 - width.half)
        if active is not None:
            data = np.where(active, data, wave.v[slot : slot + len(data)])
        wave.v[slot : slot + len(data)] = data

    return receive


def stored(wave: Registers, slot: int, width: Width) -> Data:
    """The data that a store takes from the registers from `slot` on."""
    data = np.array(wave.v[slot : slot + width.words])
    if width.size >= 4:
        return data
    return data >> np.uint32(width.half or 0) & np.uint32((1 << 8 * width.size) - 1)


def transpose_of(suffix: str, generation: int) -> tuple[Width, Callable[[Data], Data]] | None:
    """The width of a transposing load, and what it does to the data that the lanes have read."""
    if match := re.fullmatch(r"b(64|96)_tr_b(4|6|8|16)", suffix):
        size, bits = int(match[1]), int(match[2])
    elif match := re.fullmatch(r"tr(4|6|8|16)?_b(64|96|128)", suffix):
        size, bits = int(match[2]), int(match[1] or int(match[2]) // 8)
    else:
        return None
    group = 8 if generation >= 12 and bits >= 8 else 16
    return Width(size // 8), partial(_transposed, bits=bits, group=group)


def _transposed(data: Data, bits: int, group: int) -> Data:
    """Each `group` lanes hold a matrix row by row. Give each of them one column."""
    lanes = data.shape[1]
    octets = np.ascontiguousarray(data.T).view(np.uint8)
    matrices = np.unpackbits(octets, bitorder="little").reshape(lanes // group, -1, group, bits)
    columns = np.packbits(matrices.swapaxes(1, 2).ravel(), bitorder="little")
    return np.ascontiguousarray(columns.view(np.uint32).reshape(lanes, -1).T)


def _add_bf16(old: Values, operand: Values) -> Values:
    first, second = ((x.astype(np.uint32) << 16).view(np.float32) for x in (old, operand))
    total = (first + second).view(np.uint32)
    return (total + 0x7FFF + (total >> 16 & 1) >> 16).astype(np.uint16)


def _compare_and_swap(old: Values, new: Values, expected: Values) -> Values:
    return np.where(old == expected, new, old)


# The new value, from the old one and the instruction's operands.
_UPDATES: dict[str, Callable[..., Values]] = {
    "swap": lambda old, x: x,
    "cmpswap": _compare_and_swap,
    "add": np.add,
    "sub": np.subtract,
    "rsub": lambda old, x: x - old,
    "min": np.fmin,
    "max": np.fmax,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "mskor": lambda old, mask, x: old & ~mask | x,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "cond_sub": lambda old, x: np.where(old >= x, old - x, old),
    "sub_clamp": lambda old, x: np.where(old >= x, old - x, 0),
}
_OTHER_NAMES = {
    "wrxchg": "swap", "storexchg": "swap", "cmpst": "cmpswap", "cmpstore": "cmpswap",
    "csub": "sub_clamp", "min_num": "min", "max_num": "max", "pk_add": "add",
}  # fmt: skip
_ATOMIC = re.compile(
    r"(?:(?P<old_type>[suf])(?=min|max|cmpswap))?(?P<name>\w+?)"
    r"(?:_(?P<type>[buif]|bf)(?P<bits>16|32|64)|_(?P<pair>x2))?"
)


@dataclass(frozen=True)
class Atomic:
    update: Callable[..., Values]
    dtype: np.dtype[Any]
    operands: int

    @property
    def width(self) -> Width:
        return Width(max(self.dtype.itemsize, 4))

    def apply(self, space: Space, addresses: Addresses, operands: Data) -> Data:
        """Update memory for one lane after another, and return what each of them found."""
        size, words = self.width.size, self.width.words
        found = np.empty((words, len(addresses)), np.uint32)
        waiting = np.arange(len(addresses))
        while len(waiting):  # lanes with different addresses go together
            first = np.unique(addresses[waiting], return_index=True)[1]
            lanes, waiting = waiting[first], np.delete(waiting, first)
            found[:, lanes] = old = space.read(addresses[lanes], size)
            inputs = [old, *operands[:, lanes].reshape(self.operands, words, -1)]
            new = self.update(*(np.ascontiguousarray(x.T).view(self.dtype) for x in inputs))
            space.write(addresses[lanes], size, new.view(np.uint32).T)
        return found


def atomic_of(suffix: str) -> Atomic:
    """The atomic that an opcode's ending names, such as `umax_x2`, `add_f32` or `pk_add_bf16`."""
    match = _ATOMIC.fullmatch(suffix)
    if not match or (name := _OTHER_NAMES.get(match["name"], match["name"])) not in _UPDATES:
        raise Unsupported
    if match["type"] == "bf":
        return Atomic(_add_bf16, np.dtype(np.uint16), 1)
    letter = {"s": "i", "b": "u"}.get(named := match["type"] or match["old_type"] or "u", named)
    size = 8 if match["pair"] else int(match["bits"] or 32) // 8
    return Atomic(_UPDATES[name], np.dtype(f"{letter}{size}"), 1 + (name in ("cmpswap", "mskor")))
