"""A whole loop, or all the code outside loops, as one region.

Blocks are laid end to end, with a pinned marker between them, so nothing leaves its own region,
while loads, hazards and live registers carry on from one to the next.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from wavesched.ir.code import Op, RegUnit, reg_units_of, unbundled
from wavesched.ir.loops import Loop
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import Group, Instruction, Region
from wavesched.model.regions.describe import registers_in
from wavesched.model.regions.function import Draft, FunctionRegions, Span, node_id
from wavesched.model.regions.hand_waits import (
    WRITTEN_WAITS,
    bears_on,
    counted_by_hand,
    guards_registers,
    hides_loads,
    hides_reads,
)

GroupsIn = Callable[[str, Sequence[Op]], list[Group]]


@dataclass(frozen=True)
class Body:
    region: Region
    ops: list[Op]  # by node
    spans: list[Span]


def bodies_of(regions: FunctionRegions, groups_in: GroupsIn) -> Iterator[Body]:
    counted = counted_by_hand(regions.function, regions.machine)
    pins_waits = hides_loads(regions.function) or hides_reads(regions.function, regions.machine)
    for loop in regions.loops:
        blocks = set(loop.blocks)
        spans = [span for span in regions.spans if span.block in blocks]
        draft = _draft(regions, loop)
        for op, instruction in zip(draft.ops, draft.instructions, strict=True):
            if guards_registers(op) or (pins_waits and op.kind in (*WRITTEN_WAITS, Kind.FENCE)):
                instruction.pinned = True
        for counter in counted:
            chain = (k for k, op in enumerate(draft.ops) if bears_on(counter, op, regions.machine))
            draft.edges += pairwise(chain)
        fields: dict[str, Any] = {"groups": list(_groups(regions, spans, draft, groups_in))}
        if regions.phase == "pre-ra":
            on_entry = regions.liveness.live_in[loop.blocks[0]]
            on_exit = on_entry if loop.depth else regions.liveness.live_out[loop.blocks[-1]]
            fields |= regions.live_fields(draft, on_entry, on_exit)
        name = f"{regions.function.name}:{regions.function.blocks[loop.header].name}"
        region = regions.finish(draft, name=name, depth=loop.depth, loop=loop.depth > 0, **fields)
        yield Body(region, draft.ops, spans)


def _draft(regions: FunctionRegions, loop: Loop) -> Draft:
    draft, blocks = Draft(), regions.function.blocks
    followers = [*loop.blocks[1:], loop.blocks[0] if loop.depth else None]
    for block, follower in zip(loop.blocks, followers, strict=True):
        regions.extend(draft, blocks[block].ops)
        inner = [other for other in regions.loops if other.depth > loop.depth]
        for entered in (other for other in inner if other.header in blocks[block].successors):
            # What an inner loop reads must have arrived, or it would wait there instead.
            ops = unbundled(op for index in entered.blocks for op in blocks[index].ops)
            read = {reg_unit for op in ops for reg_unit in reg_units_of(op.uses)}
            _mark(regions, draft, Kind.BOUNDARY, read & regions.liveness.live_out[block], set())
        if follower is not None:
            before, after = regions.liveness.live_out[block], regions.liveness.live_in[follower]
            if regions.phase == "post-ra":
                before = after = set()
            _mark(regions, draft, Kind.META, before - after, after - before)
    return draft


def _mark(
    regions: FunctionRegions, draft: Draft, kind: Kind, uses: set[RegUnit], defs: set[RegUnit]
) -> None:
    whole = regions.function.virtual_registers
    written, read = registers_in(defs, whole), registers_in(uses, whole)
    name = node_id(len(draft.ops))
    draft.ops.append(Op("", "", kind, written, read))
    draft.instructions.append(Instruction(id=name, kind=kind, issue_cycles=0, pinned=True))


def _groups(
    regions: FunctionRegions, spans: list[Span], draft: Draft, groups_in: GroupsIn
) -> Iterator[Group]:
    """Each region's pipelines get sync ids of their own, and only that region's candidates."""
    node_of = {op: node for node, op in enumerate(draft.ops)}
    syncs: dict[tuple[str, int], int] = {}
    for span in spans:
        ops = regions.ops_in(span)
        members = tuple(node_id(node_of[op]) for op in unbundled(ops) if op in node_of)
        for group in groups_in(regions.function.name, ops):
            sync = syncs.setdefault((span.name, group.sync), len(syncs))
            yield group.model_copy(update={"sync": sync, "members": members})
