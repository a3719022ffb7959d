"""Proves that finished code is its baseline in another order, by numbering values.

An instruction's number stands for its text and for the numbers of all that it reads. Two blocks
do the same if they hold the same numbers, and leave the same ones in the registers that are still
needed. Finished code says nothing about aliasing, so global memory and LDS each count as one
register. Waits and no-ops are left to the checks of hazards and guards.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from wavesched.configs.machine import Machine
from wavesched.ir.code import Block, Function, Op, RegUnit, reg_units_of
from wavesched.ir.liveness import liveness_of
from wavesched.ir.opcodes import DS, IMMOVABLE, ISSUE_HINTS, MEMORY, WRITES_MEMORY, Kind

_GLOBAL, _LDS = ("global memory", 0), ("LDS", 0)
_ORDERED_LOAD = re.compile(r"\b(glc|dlc|sc0|sc1|scope:\w+)")  # volatile or atomic
_PLACE_MATTERS = re.compile(r"s_get_?pc|@\w*(rel|abs)\d")
_ADDS_AN_OFFSET = re.compile(r"@\w*rel\d")  # right only at one distance from its `s_getpc`
# These reach registers that their operands do not name.
_READS_ANYTHING = re.compile(r"[sv]_movrel|v_swaprel|s_trap")
_READS_A_FLAG = re.compile(r"\b(src_)?(vccz|execz)\b")
_M0, _FLAT_SCRATCH = ("m0", 0), (("flat_scratch", 0), ("flat_scratch", 1))
_LOCAL_LABEL = re.compile(r"\.L(BB|post_)\w+")

Numbers = dict[object, int]


def is_same_code(first: Function, second: Function) -> bool:
    """Whether the two differ in nothing but the names of their labels."""
    return first.descriptor == second.descriptor and has_same_instructions(first, second)


def has_same_instructions(first: Function, second: Function) -> bool:
    def spelt(function: Function) -> list[object]:
        labels = _labels_of(function)
        return [([_spelt(op, labels) for op in b.ops], b.successors) for b in function.blocks]

    return spelt(first) == spelt(second)


def unproved_change(baseline: Function, candidate: Function, machine: Machine) -> str | None:
    """Why `candidate` is not proved to compute what `baseline` does, or None if it is."""
    if [b.successors for b in baseline.blocks] != [b.successors for b in candidate.blocks]:
        return "its control flow differs"
    live_out, labels = liveness_of(baseline).live_out, _labels_of(baseline) | _labels_of(candidate)
    hides_reads = any(op.kind is Kind.UNKNOWN or _reads_a_flag(op) for op in baseline.ops())
    for old, new, live in zip(baseline.blocks, candidate.blocks, live_out, strict=True):
        numbers: Numbers = {}
        old_work, old_values = _numbered(old, numbers, labels, machine)
        new_work, new_values = _numbered(new, numbers, labels, machine)
        if old_work != new_work:
            return f"{new.name} has other instructions, or feeds them other values"
        for place in sorted(old_values.keys() | new_values.keys()):
            is_needed = place in live or hides_reads or not _may_be_dead(place)
            if is_needed and old_values.get(place) != new_values.get(place):
                return f"{new.name} leaves another value in {place[0]}"
    return None


def _numbered(
    block: Block, numbers: Numbers, labels: Collection[str], machine: Machine
) -> tuple[Counter[int], dict[RegUnit, int]]:
    """The numbers of a block's instructions, and the number that each place holds at its end."""
    work: Counter[int] = Counter()
    values: dict[RegUnit, int] = {}
    stretch = 0  # nothing may leave the stretch between two immovable instructions
    is_indexing = False  # then a vector operand stands for whichever register the index selects
    for padding, op in _working_ops(block):
        if op.mnemonic in ("s_set_gpr_idx_on", "s_set_gpr_idx_off"):
            is_indexing = op.mnemonic.endswith("_on")
        reads, writes = _places(op, machine)
        if reads_anything := is_indexing or _reads_anything(op):
            reads += sorted(p for p in values if op.kind is Kind.UNKNOWN or p[0] != "scc")
        is_fixed = reads_anything or op.kind in IMMOVABLE or bool(_PLACE_MATTERS.search(op.text))
        distance = padding if _ADDS_AN_OFFSET.search(op.text) else None
        key = stretch + is_fixed, distance, _spelt(op, labels), tuple(map(values.get, reads))
        number = numbers.setdefault(key, len(numbers))
        work[number] += 1
        values.update(dict.fromkeys(writes, number))
        stretch += 2 * is_fixed
    return work, values


def _working_ops(block: Block) -> Iterator[tuple[int, Op]]:
    """Each instruction that computes something, after how many that do not."""
    padding = 0
    for op in block.ops:
        if op.kind in (Kind.WAIT, Kind.NOP) or op.mnemonic in ISSUE_HINTS:
            padding += 1
        else:
            yield padding, op
            padding = 0


def _labels_of(function: Function) -> set[str]:
    return {label for block in function.blocks for label in block.labels}


def _spelt(op: Op, labels: Collection[str]) -> str:
    """Without the names of labels. Where a branch goes is told by its block's successors."""
    if op.kind is Kind.BRANCH and len(op.operands) == 1 and op.operands[0] in labels:
        return op.opcode
    return _LOCAL_LABEL.sub("", op.text)


def _reads_anything(op: Op) -> bool:
    is_opaque = op.kind in (Kind.CALL, Kind.UNKNOWN)
    return is_opaque or bool(_READS_ANYTHING.match(op.mnemonic)) or _reads_a_flag(op)


def _reads_a_flag(op: Op) -> bool:
    return bool(_READS_A_FLAG.search(op.text))


def _places(op: Op, machine: Machine) -> tuple[list[RegUnit], list[RegUnit]]:
    """What an instruction reads and writes. A vector write keeps the lanes that are off."""
    kept = (register for register in op.defs if register.file in ("vgpr", "agpr"))
    spaces = list(_spaces(op))
    changes_memory = op.kind in WRITES_MEMORY or op.kind not in MEMORY
    is_ordered = changes_memory or bool(_ORDERED_LOAD.search(op.text))
    reads = [*reg_units_of(op.uses), *reg_units_of(kept), *spaces]
    if op.kind in DS and (machine.generation < 9 or "gds" in op.operands):
        reads.append(_M0)  # it bounds the address
    if op.mnemonic.startswith(("flat_", "scratch_")):
        reads += _FLAT_SCRATCH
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
