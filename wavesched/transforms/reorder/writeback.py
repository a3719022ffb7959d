"""Writes new orders into MIR text, and puts right the flags that depend on order."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from wavesched.configs.machine import Machine
from wavesched.formats.asm.reader import read_program
from wavesched.formats.edits import Edits, line_numbers, without_stale_flags
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Op, RegUnit, reg_units_of, unbundled
from wavesched.ir.liveness import live_after_each
from wavesched.ir.opcodes import MEMORY, VMEM, Kind
from wavesched.model.groups.barriers import is_hint
from wavesched.model.regions.bodies import Body
from wavesched.model.regions.function import FunctionRegions
from wavesched.transforms.restart.undef_flags import with_undef

_LANDMARKS = MEMORY | {Kind.MFMA, Kind.TRANS}


def reordering(
    lines: Sequence[str], regions: FunctionRegions, body: Body, order: Sequence[int]
) -> Edits:
    place = {body.ops[node]: position for position, node in enumerate(order)}
    blocks = {span.block: list(regions.function.blocks[span.block].ops) for span in body.spans}
    for span in body.spans:
        blocks[span.block][span.start : span.stop] = _sorted(regions.ops_in(span), place)
    edits: Edits = {}
    for index, ops in blocks.items():
        original = regions.function.blocks[index].ops
        if ops != original:
            undefined = _first_writes(regions, index, ops) if regions.phase == "pre-ra" else {}
            edits |= {number: [] for op in ops for number in line_numbers(op)}
            edits[original[0].line] = [
                _with_flags(lines[number - 1], undefined.get(number, {}))
                for op in ops
                for number in line_numbers(op)
            ]
    return edits


def _sorted(ops: list[Op], place: Mapping[Op, int]) -> list[Op]:
    """Debug values stay behind the instruction before them. Hints go last, below all candidates."""
    keys, last = {}, -1
    for op in ops:
        last = next((place[member] for member in op.unbundled() if member in place), last)
        keys[op] = len(place) if op.kind is Kind.NOTE and is_hint(op) else last
    return sorted(ops, key=keys.__getitem__)


def _first_writes(
    regions: FunctionRegions, block: int, ops: list[Op]
) -> dict[int, dict[str, bool]]:
    """By line and register: whether a write of part of it finds nothing else there to keep."""
    members = unbundled(ops)
    names = {register.name for op in members for register in op.resets}
    unflagged = [replace(op, resets=()) for op in members]  # the old flags suit the old order
    needed: dict[int, set[RegUnit]] = {}
    for op, live in live_after_each(unflagged, set(regions.liveness.live_out[block])):
        whole = [regions.function.virtual_registers[r.name] for r in op.defs if r.name in names]
        own = set(reg_units_of(op.defs))
        # Half a reg unit is written by reading the other half, which comes after all other uses.
        keeps_half = {unit for unit in own if "16" in op.text and _keeps_half(op, unit)}
        needed[op.line] = live.intersection(reg_units_of(whole)) - own | keeps_half
    written = set(regions.liveness.live_in[block])
    first: dict[int, dict[str, bool]] = {}
    for op in members:
        kept = {name for name, _ in needed[op.line] & written}
        first[op.line] = {r.name: r.name not in kept for r in op.defs if r.name in names}
        written.update(reg_units_of(op.defs))
    return first


def _keeps_half(op: Op, reg_unit: RegUnit) -> bool:
    results = op.text.partition(" = ")[0]
    return bool(re.search(rf"(?<!undef ){reg_unit[0]}\.\w*(lo|hi)16", results))


def _with_flags(line: str, is_first: Mapping[str, bool]) -> str:
    line = without_stale_flags(line)
    for name, first in is_first.items():
        line = with_undef(line, name, first)
    return line


def order_survived(mir: str, assembly: str, machine: Machine) -> bool:
    """Whether each block's memory, matrix and transcendental work is in the assembly, in order."""
    functions = read_program(assembly, machine.target_id).functions
    # Spills look like any other vector access, so where there are some, those cannot tell.
    has_spills = any(function.resources.scratch_bytes for function in functions)
    telling = _LANDMARKS - VMEM if has_spills else _LANDMARKS

    def landmarks(ops: Iterable[Op]) -> str:
        return "".join(f"<{op.kind}>" for op in unbundled(ops) if op.kind in telling)

    finished = "".join(landmarks(function.ops()) for function in functions)
    return all(landmarks(block.ops) in finished for f in read_mir(mir) for block in f.blocks)
