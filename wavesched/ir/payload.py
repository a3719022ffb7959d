"""The work in some blocks that no schedule, allocation or choice of addresses changes.

It tells one loop from another, in MIR and in finished code alike, and shows unrolling.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from wavesched.ir.code import Function, Op, unbundled
from wavesched.ir.opcodes import DS, VMEM, Kind

_FLOAT_ARITHMETIC = re.compile(r"v_(pk_|dual_)?(add|sub|subrev|mul|fma|mac|mad|dot).*_b?f\d")


class Payload(NamedTuple):
    matrix_ops: int
    has_float_ops: int  # how many there are depends on packing, so only 0 or 1
    memory_accesses: int  # without spills
    lds_accesses: int
    barriers: int

    def copies_of(self, other: "Payload") -> int | None:
        """How many times over this is the other's work, if it is a whole multiple."""
        pairs = list(zip(self[:1] + self[2:], other[:1] + other[2:], strict=True))
        copies = max((mine // theirs for mine, theirs in pairs if theirs), default=0)
        is_multiple = copies and all(mine == copies * theirs for mine, theirs in pairs)
        return copies if is_multiple and self.has_float_ops == other.has_float_ops else None


def payload_of(function: Function, blocks: Iterable[int]) -> Payload:
    ops = unbundled(op for block in blocks for op in function.blocks[block].ops)
    return Payload(
        matrix_ops=sum(op.kind is Kind.MFMA for op in ops),
        has_float_ops=any(_is_float_arithmetic(op.mnemonic) for op in ops),
        memory_accesses=sum(op.kind in VMEM and not _may_be_a_spill(op) for op in ops),
        lds_accesses=sum(op.kind in DS for op in ops),
        barriers=sum(op.mnemonic in ("s_barrier", "s_barrier_wait") for op in ops),
    )


@cache
def _is_float_arithmetic(mnemonic: str) -> bool:
    return bool(_FLOAT_ARITHMETIC.match(mnemonic))


def _may_be_a_spill(op: Op) -> bool:
    """Without scratch instructions, a spill is a buffer access with no vector address."""
    return op.mnemonic.startswith("scratch_") or (
        op.mnemonic.startswith("buffer_") and ", off," in op.text
    )
