"""Vector compares. A `cmpx` opcode computes the same as its `cmp`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wavesched.checks.executor.alu.table import Table
from wavesched.checks.executor.registers import Lanes

COMPARES = Table()

Relation = Callable[[Lanes, Lanes], Lanes]

_ORDERINGS: dict[str, Relation] = {
    "f": lambda a, b: np.zeros(len(a), np.bool_),
    "t": lambda a, b: np.ones(len(a), np.bool_),
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ge": np.greater_equal,
    "gt": np.greater,
}
_OF_INTEGERS: dict[str, Relation] = {**_ORDERINGS, "ne": np.not_equal}
_OF_FLOATS: dict[str, Relation] = {
    **_ORDERINGS,
    "tru": _ORDERINGS["t"],
    "lg": lambda a, b: (a < b) | (a > b),
    "u": lambda a, b: np.isnan(a) | np.isnan(b),
}


def _negated(relation: Relation) -> Relation:
    return lambda a, b: ~relation(a, b)


_OF_FLOATS |= {f"n{n}": _negated(_OF_FLOATS[n]) for n in ("lt", "le", "eq", "ge", "gt", "lg")}
_OF_FLOATS["o"] = _negated(_OF_FLOATS["u"])


def _in_classes(mantissa: int, bits: Lanes, classes: Lanes) -> Lanes:
    """Bits 0 and 1 of `classes` are the NaNs, and 2 to 9 run from -infinity to +infinity."""
    sign = 1 << 8 * bits.itemsize - 1
    infinity = sign - (1 << mantissa)
    bounds = [1, 1 << mantissa, infinity, infinity + 1, infinity + (1 << mantissa - 1)]
    rank = np.searchsorted(np.array(bounds, bits.dtype), bits & sign - 1, side="right")
    position = np.where(rank > 3, rank - 4, np.where(bits >= sign, 5 - rank, 6 + rank))
    member: Lanes = classes >> position & 1 == 1
    return member


for _bits, _raw, _mantissa in ((16, "bits16", 10), (32, "u32", 23), (64, "bits64", 52)):
    for _letter, _relations in (("i", _OF_INTEGERS), ("u", _OF_INTEGERS), ("f", _OF_FLOATS)):
        _t = f"{_letter}{_bits}"
        for _name, _relation in _relations.items():
            COMPARES.define(f"cmp_{_name}_{_t}", f"mask {_t} {_t}", _relation)
    COMPARES.define(
        f"cmp_class_f{_bits}", f"mask {_raw} u{min(_bits, 32)}", partial(_in_classes, _mantissa)
    )
