"""Which memory accesses of MIR must stay in order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wavesched.formats.logs.dag import Independence, access_key
from wavesched.ir.code import Op
from wavesched.ir.opcodes import DS, READS_MEMORY, WRITES_MEMORY, Kind

_ORDERED = re.compile(r"[( ](volatile|monotonic|acquire|release|acq_rel|seq_cst) ")
_GLOBAL, _LDS, _SCRATCH = 1, 2, 4
_ANYWHERE = _GLOBAL | _LDS | _SCRATCH
_SPACES = {"1": _GLOBAL, "4": _GLOBAL, "6": _GLOBAL, "3": _LDS, "5": _SCRATCH}
_SPACES |= dict.fromkeys("789", _GLOBAL)  # buffers


class _Access(NamedTuple):
    key: str
    spaces: int
    writes: bool
    is_ordered: bool  # keeps its place among all other accesses


def is_invariant(op: Op) -> bool:
    """Whether it reads memory that never changes, by LLVM's own test."""
    operands = op.memory.split("), (") if op.kind not in WRITES_MEMORY else [""]
    return not _ORDERED.search(op.memory) and all(
        "dereferenceable invariant load" in operand for operand in operands
    )


def memory_order(ops: Sequence[Op], independence: Independence) -> Iterator[tuple[int, int]]:
    """Pairs that imply the order of every two accesses that may touch the same bytes."""
    nodes: list[int] = []
    ancestors: list[int] = []  # by access, a bit for each access that it is known to follow
    accesses: list[_Access] = []
    alike: dict[_Access, int] = defaultdict(int)  # the accesses so far, by all but their key
    for node, op in enumerate(ops):
        if not (op.kind in READS_MEMORY or op.kind in WRITES_MEMORY) or is_invariant(op):
            continue
        access, follows = _access(op), 0
        open_pairs = sum(bits for other, bits in alike.items() if _may_conflict(access, other))
        while open_pairs:
            earlier = open_pairs.bit_length() - 1
            other = accesses[earlier]
            if (
                access.is_ordered
                or other.is_ordered
                or not independence.holds(access.key, other.key)
            ):
                yield nodes[earlier], node
                follows |= ancestors[earlier] | 1 << earlier
            open_pairs &= ~(follows | 1 << earlier)
        alike[access._replace(key="")] |= 1 << len(nodes)
        nodes.append(node)
        ancestors.append(follows)
        accesses.append(access)


def _may_conflict(first: _Access, second: _Access) -> bool:
    overlap = first.spaces & second.spaces and (first.writes or second.writes)
    return bool(overlap) or first.is_ordered or second.is_ordered


def _access(op: Op) -> _Access:
    spaces = _LDS | _GLOBAL if op.kind is Kind.VMEM_ATOMIC and "_lds" in op.mnemonic else 0
    for operand in op.memory.split("), ("):
        stated = re.search(r"addrspace (\d+)", operand)
        spaces |= _SPACES.get(stated[1] if stated else "", _LDS if op.kind in DS else _ANYWHERE)
    is_ordered = not op.memory or bool(_ORDERED.search(op.memory))
    return _Access(access_key(op.text), spaces, op.kind in WRITES_MEMORY, is_ordered)
