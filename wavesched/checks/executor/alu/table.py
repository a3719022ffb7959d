"""The vocabulary of the opcode tables: operand types, and operations on whole rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Type:
    """How an operand's bits are read. Names follow the opcodes' suffixes."""

    name: str
    bits: int
    dtype: type[np.generic]  # what an operation sees
    element: str = ""  # the float type in which an inline constant such as 1.0 is given
    is_float: bool = False


TYPES = {
    kind.name: kind
    for kind in (
        Type("u16", 16, np.uint16, "f32"),
        Type("i16", 16, np.int16, "f32"),
        Type("u32", 32, np.uint32, "f32"),
        Type("i32", 32, np.int32, "f32"),
        Type("u64", 64, np.uint64, "f64"),
        Type("i64", 64, np.int64, "f64"),
        # 16-bit floats are computed in double precision, so that they are rounded only once.
        Type("f16", 16, np.float64, "f16", is_float=True),
        Type("bf16", 16, np.float64, "bf16", is_float=True),
        Type("f32", 32, np.float32, "f32", is_float=True),
        Type("f64", 64, np.float64, "f64", is_float=True),
        # Floats that an operation takes as plain bits, alone or in pairs.
        Type("bits16", 16, np.uint16, "f16"),
        Type("bits64", 64, np.uint64, "f64"),
        Type("f16x2", 32, np.uint32, "f16"),
        Type("bf16x2", 32, np.uint32, "bf16"),
        Type("mask", 1, np.bool_),
    )
}
U32, F32, MASK = TYPES["u32"], TYPES["f32"], TYPES["mask"]


@dataclass(frozen=True)
class Operation:
    """What a VALU opcode computes in each lane."""

    result: Type
    sources: tuple[Type, ...]
    compute: Callable[..., Any]
    accumulates: bool = False  # the destination is also the last source
    flag: bool = False  # a lane mask, such as a carry, is a second result
    flushes: bool = False  # denormals are flushed whatever the mode
    saturates: bool = False  # `clamp` limits the exact integer result to the type's range
    options: tuple[str, ...] = ()  # integer modifiers that `compute` takes before the sources
    terms: Callable[..., Any] | None = None  # for a sum of f32, the two exact values that it adds


class Table(dict[str, Operation]):
    def define(
        self, names: str, signature: str, compute: Callable[..., Any], **traits: Any
    ) -> None:
        """Add opcodes, named without `v_`. `signature` is the result's type, then the sources'."""
        result, *sources = (TYPES[name] for name in signature.split())
        for name in names.split():
            self[name] = Operation(result, tuple(sources), compute, **traits)
