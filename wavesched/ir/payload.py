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
_MEMORY = VMEM | {Kind.SMEM}


class Payload(NamedTuple):
    matrix_ops: int
    has_float_ops: int  # how many there are depends on packing, so only 0 or 1
    # Accesses may be merged or split, so bytes are counted.
    memory_bytes: int  # without spills
    lds_bytes: int
    barriers: int

    def copies_of(self, other: "Payload") -> int | None:
        """The factor by which this work is a whole multiple of the other's, or None."""
        pairs = list(zip(self[:1] + self[2:], other[:1] + other[2:], strict=True))
        copies = max((mine // theirs for mine, theirs in pairs if theirs), default=0)
        is_multiple = copies and all(mine == copies * theirs for mine, theirs in pairs)
        return copies if is_multiple and self.has_float_ops == other.has_float_ops else None


def payload_of(function: Function, blocks: Iterable[int]) -> Payload:
    ops = unbundled(op for block in blocks for op in function.blocks[block].ops)
    return Payload(
        matrix_ops=sum(op.kind is Kind.MFMA for op in ops),
        has_float_ops=any(_is_float_arithmetic(op.mnemonic) for op in ops),
        memory_bytes=sum(
            _bytes(op.mnemonic) for op in ops if op.kind in _MEMORY and not _may_be_a_spill(op)
        ),
        lds_bytes=sum(_bytes(op.mnemonic) for op in ops if op.kind in DS),
        barriers=sum(op.mnemonic in ("s_barrier", "s_barrier_wait") for op in ops),
    )


@cache
def _is_float_arithmetic(mnemonic: str) -> bool:
    return bool(_FLOAT_ARITHMETIC.match(mnemonic))


@cache
def _bytes(mnemonic: str) -> int:
    """What one lane moves. An access that does not state its size counts as a dword."""
    if bits := re.search(r"_[biuf](\d+)", mnemonic):
        size = int(bits[1]) // 8
    elif dwords := re.search(r"(?:dword|_)x(\d+)", mnemonic):
        size = 4 * int(dwords[1])
    else:
        size = 1 if "byte" in mnemonic else 2 if "short" in mnemonic else 4
    return size * (2 if re.search("read2|write2|2addr", mnemonic) else 1)


def _may_be_a_spill(op: Op) -> bool:
    """Without scratch instructions, a spill is a buffer access with no vector address."""
    return op.mnemonic.startswith("scratch_") or (
        op.mnemonic.startswith("buffer_") and ", off," in op.text
    )
