"""Proves that finished code is its baseline in another order, by numbering values.

An instruction's number stands for its text and for the numbers of all that it reads. Two blocks
do the same if they hold the same numbers, and leave the same ones in the registers that are still
needed. Finished code says nothing about aliasing, so global memory and LDS each count as one
register. Waits and no-ops are left to the checks of hazards and guards.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import count

from wavesched.ir.code import Block, Function, Op, RegUnit, reg_units_of
from wavesched.ir.liveness import liveness_of
from wavesched.ir.opcodes import DS, IMMOVABLE, MEMORY, WRITES_MEMORY, Kind

_GLOBAL, _LDS = ("global memory", 0), ("LDS", 0)
_ADDED_LAST = ("s_clause", "s_delay_alu")
_ORDERED_LOAD = re.compile(r"\b(glc|dlc|sc0|sc1|scope:\w+)")  # volatile or atomic
_PLACE_MATTERS = re.compile(r"s_get_?pc|@\w*(rel|abs)\d")
_LOCAL_LABEL = re.compile(r"\.L(BB|post_)\w+")

Numbers = dict[object, int]


def is_same_code(first: Function, second: Function) -> bool:
    """Whether the two differ in nothing but the numbers of their labels."""

    def spelt(function: Function) -> list[object]:
        return [(list(map(_spelt, block.ops)), block.successors) for block in function.blocks]

    return first.descriptor == second.descriptor and spelt(first) == spelt(second)


def unproved_change(baseline: Function, candidate: Function) -> str | None:
    """Why `candidate` is not proved to compute what `baseline` does, or None if it is."""
    if [b.successors for b in baseline.blocks] != [b.successors for b in candidate.blocks]:
        return "its control flow differs"
    live_out = liveness_of(baseline).live_out
    for old, new, live in zip(baseline.blocks, candidate.blocks, live_out, strict=True):
        numbers: Numbers = {}
        old_work, old_values = _numbered(old, numbers)
        new_work, new_values = _numbered(new, numbers)
        if old_work != new_work:
            return f"{new.name} has other instructions, or feeds them other values"
        for place in old_values.keys() | new_values.keys():
            is_needed = place in live or not _may_be_dead(place)
            if is_needed and old_values.get(place) != new_values.get(place):
                return f"{new.name} leaves another value in {place[0]}"
    return None


def _numbered(block: Block, numbers: Numbers) -> tuple[Counter[int], dict[RegUnit, int]]:
    """The numbers of a block's instructions, and the number that each place holds at its end."""
    work: Counter[int] = Counter()
    values: dict[RegUnit, int] = {}
    stretches = count()
    stretch = next(stretches)  # nothing may leave the stretch between two immovable instructions
    for op in block.ops:
        if op.kind in (Kind.WAIT, Kind.NOP) or op.mnemonic in _ADDED_LAST:
            continue
        reads, writes = _places(op)
        is_fixed = op.kind in IMMOVABLE or bool(_PLACE_MATTERS.search(op.text))
        if is_fixed:
            stretch = next(stretches)
        if op.kind in (Kind.CALL, Kind.UNKNOWN):  # it may read anything
            reads = sorted(
                place for place in values if op.kind is Kind.UNKNOWN or place[0] != "scc"
            )
        inputs = tuple(map(values.get, reads))
        key = stretch, _spelt(op), inputs
        number = numbers.setdefault(key, len(numbers))
        work[number] += 1
        values.update(dict.fromkeys(writes, number))
        if is_fixed:
            stretch = next(stretches)
    return work, values


def _spelt(op: Op) -> str:
    return _LOCAL_LABEL.sub("", op.text)


def _places(op: Op) -> tuple[list[RegUnit], list[RegUnit]]:
    """What an instruction reads and writes. A vector write keeps the lanes that are off."""
    kept = (register for register in op.defs if register.file in ("vgpr", "agpr"))
    spaces = list(_spaces(op))
    changes_memory = op.kind in WRITES_MEMORY or op.kind not in MEMORY
    is_ordered = changes_memory or bool(_ORDERED_LOAD.search(op.text))
    reads = [*reg_units_of(op.uses), *reg_units_of(kept), *spaces]
    return reads, [*reg_units_of(op.defs), *(spaces if is_ordered else ())]


def _spaces(op: Op) -> Iterable[RegUnit]:
    if op.kind in DS:
        return () if op.kind is Kind.DS_PERMUTE else (_LDS,)
    if op.kind in (Kind.BARRIER, Kind.EXPORT) or re.match(r"flat_|tensor_|.*_lds", op.mnemonic):
        return _GLOBAL, _LDS
    return (_GLOBAL,) if op.kind in MEMORY else ()


def _may_be_dead(place: RegUnit) -> bool:
    """Many instructions write these in passing. A caller may read any other register."""
    return place[0] in ("scc", "vcc")
