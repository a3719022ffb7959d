"""Which memory accesses of MIR must stay in order."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wavesched.formats.logs.dag import Independence, access_key
from wavesched.formats.mir.accesses import memory_operands
from wavesched.formats.mir.reader import mir_physical_register, register_operand
from wavesched.formats.traits import integer
from wavesched.ir.code import Op, RegUnit
from wavesched.ir.opcodes import DS, READS_MEMORY, VMEM, WRITES_MEMORY, Kind

_GLOBAL, _LDS, _SCRATCH = 1, 2, 4
_ANYWHERE = _GLOBAL | _LDS | _SCRATCH
# By address space. Constant memory and buffers are views of global memory.
_SPACES = {3: _LDS, 5: _SCRATCH} | dict.fromkeys((1, 4, 6, 7, 8, 9), _GLOBAL)
# Accesses to one run of bytes, at some registers plus an immediate.
_PLAIN = re.compile(
    r"(?P<family>global|flat|buffer|ds)_(load|store|read|write)_"
    r"(?P<width>[su]?byte|[su]?short|dword(x[234])?|[biu](8|16|32|64|96|128))"
    r"(?P<form>_saddr|_offen|_offset|)"
)
_OFFSET_OPERANDS = {"": 1, "_saddr": 2, "_offset": 2, "_offen": 3}  # not counting stored data
_EXPLICIT = re.compile(r"(?!implicit|debug-|mmra|pcsections)")
_FLAGS = re.compile(r"\b(killed|renamable|internal) ")


class _Place(NamedTuple):
    base: tuple[object, ...]  # the form of the address, its registers, and what last wrote them
    start: int
    stop: int


class _Access(NamedTuple):
    spaces: int
    writes: bool
    is_ordered: bool  # keeps its place among all other accesses


def is_invariant(op: Op) -> bool:
    """Whether it reads memory that never changes, by LLVM's own test."""
    operands = () if op.kind in WRITES_MEMORY else memory_operands(op.memory)
    return bool(operands) and all(one.is_invariant and not one.is_ordered for one in operands)


def memory_order(
    ops: Sequence[Op], independence: Independence, certain_only: bool = False
) -> Iterator[tuple[int, int]]:
    """Pairs that imply the order of every two accesses that may touch the same bytes.

    Most such pairs are cautious guesses. `certain_only` leaves those out, and keeps the pairs that
    are known to overlap, or are volatile or atomic. No code may be written under that order.
    """
    nodes = [k for k, op in enumerate(ops) if _is_access(op) and not is_invariant(op)]
    places, keys = _places(ops), {node: access_key(ops[node].text) for node in nodes}
    accesses = {node: _access(ops[node], certain_only) for node in nodes}

    def must_follow(earlier: int, later: int) -> bool:
        if accesses[earlier].is_ordered or accesses[later].is_ordered:
            return True
        first, second = places.get(earlier), places.get(later)
        if first and second and first.base == second.base:
            return first.start < second.stop and second.start < first.stop
        if certain_only:
            own, others = (memory_operands(ops[node].memory) for node in (earlier, later))
            return any(one.overlaps(other) for one in own for other in others)
        return not independence.holds(keys[earlier], keys[later])

    ancestors: list[int] = []  # by access, a bit for each access that it is known to follow
    alike: dict[_Access, int] = defaultdict(int)
    for bit, node in enumerate(nodes):
        access, follows = accesses[node], 0
        open_pairs = sum(bits for other, bits in alike.items() if _may_conflict(access, other))
        while open_pairs:
            earlier = open_pairs.bit_length() - 1
            if must_follow(nodes[earlier], node):
                yield nodes[earlier], node
                follows |= ancestors[earlier] | 1 << earlier
            open_pairs &= ~(follows | 1 << earlier)
        alike[access] |= 1 << bit
        ancestors.append(follows)


def replay_order(ops: Sequence[Op]) -> Iterator[tuple[int, int]]:
    """Pairs that keep each `s_wait_xcnt` next to the access that it guards.

    After a fault, all accesses that are not yet translated are replayed. The wait makes sure that
    an atomic or volatile one is never among others, so even invariant loads must stay away.
    """
    wall: int | None = None  # the last guard, or the access that it guards
    since: list[int] = []
    is_guarded = False
    for node, op in enumerate(ops):
        is_guard = op.mnemonic.startswith("s_wait_xcnt")
        if not (is_guard or op.kind in VMEM or op.kind is Kind.SMEM):
            continue
        if wall is not None:
            yield wall, node
        if is_guard or is_guarded:
            yield from ((earlier, node) for earlier in since)
            wall, since = node, []
        else:
            since.append(node)
        is_guarded = is_guard


def _is_access(op: Op) -> bool:
    return op.kind in READS_MEMORY or op.kind in WRITES_MEMORY


def _may_conflict(first: _Access, second: _Access) -> bool:
    overlap = first.spaces & second.spaces and (first.writes or second.writes)
    return bool(overlap) or first.is_ordered or second.is_ordered


def _access(op: Op, certain_only: bool) -> _Access:
    operands, unstated = memory_operands(op.memory), _LDS if op.kind in DS else _ANYWHERE
    # A copy between global memory and LDS may state only one of its ends.
    spaces = _LDS | _GLOBAL if op.kind is Kind.VMEM_ATOMIC and "_lds" in op.mnemonic else 0
    for operand in operands:
        spaces |= _SPACES.get(operand.space, unstated)
    # An access that says nothing of itself may be volatile.
    is_ordered = any(one.is_ordered for one in operands) or not (operands or certain_only)
    return _Access(spaces or unstated, op.kind in WRITES_MEMORY, is_ordered)


def _places(ops: Sequence[Op]) -> dict[int, _Place]:
    """Where each plain access lies, relative to the values in its address registers."""
    places, writers = {}, dict[RegUnit, int]()
    for node, op in enumerate(ops):
        if plain := _PLAIN.fullmatch(op.mnemonic):
            address = [_FLAGS.sub("", text) for text in op.operands if _EXPLICIT.match(text)]
            if op.kind in WRITES_MEMORY:
                data = 0 if plain["family"] == "buffer" else 1
                del address[data : data + 1]
            at = _OFFSET_OPERANDS[plain["form"]]
            offset = integer(address.pop(at)) if at < len(address) else None
            if offset is not None and not any("undef" in text for text in address):
                named = (writers.get(unit) for text in address for unit in _written_as(text))
                base = plain["family"], plain["form"], *address, *named
                places[node] = _Place(base, offset, offset + _bytes(plain["width"]))
        for register in op.defs:
            is_virtual = register.name[0] == "%"
            units = [(register.name, 0)] if is_virtual else register.reg_units()
            writers.update(dict.fromkeys(units, node))
    return places


def _written_as(text: str) -> Sequence[RegUnit]:
    """A write to any part of a virtual register counts as one to all of it."""
    if (operand := register_operand(text)) is None:
        return ()
    if operand.name[0] == "%":
        return [(operand.name, 0)]
    register = mir_physical_register(operand.name)
    return register.reg_units() if register else ()


def _bytes(width: str) -> int:
    if width.startswith("dword"):
        return 4 * int(width[6:] or 1)
    return int(width[1:]) // 8 if width[-1].isdecimal() else 1 if "byte" in width else 2
