"""A whole loop, or all the code outside loops, as one region.

Blocks are laid end to end, with a pinned marker between them, so nothing leaves its own region,
while loads, hazards and live registers carry on from one to the next.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from wavesched.ir.code import Lane, Op, lanes_of, unbundled
from wavesched.ir.loops import Loop
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import Group, Region
from wavesched.llvm.describe import registers_in, spell
from wavesched.llvm.hand_waits import WRITTEN_WAITS, bears_on, counted_by_hand, hides_loads
from wavesched.llvm.regions import Draft, FunctionRegions, Span, node_id

GroupsIn = Callable[[str, Sequence[Op]], list[Group]]


@dataclass(frozen=True)
class Body:
    region: Region
    ops: list[Op]  # by node
    spans: list[Span]


def bodies_of(cutter: FunctionRegions, groups_in: GroupsIn) -> Iterator[Body]:
    counted = counted_by_hand(cutter.function, cutter.machine)
    pins_waits = hides_loads(cutter.function)
    for loop in cutter.loops:
        blocks = set(loop.blocks)
        spans = [span for span in cutter.spans if span.block in blocks]
        draft = _draft(cutter, loop)
        for op, instruction in zip(draft.ops, draft.instructions, strict=True):
            if pins_waits and op.kind in WRITTEN_WAITS:
                instruction["pinned"] = True
        for counter in counted:
            chain = (k for k, op in enumerate(draft.ops) if bears_on(counter, op, cutter.machine))
            draft.edges += pairwise(chain)
        fields: dict[str, Any] = {"groups": list(_groups(cutter, spans, draft, groups_in))}
        if cutter.phase == "pre-ra":
            on_entry = cutter.liveness.live_in[loop.blocks[0]]
            on_exit = on_entry if loop.depth else cutter.liveness.live_out[loop.blocks[-1]]
            fields |= cutter.live_fields(draft, on_entry, on_exit)
        name = f"{cutter.function.name}:{cutter.function.blocks[loop.header].name}"
        region = cutter.finish(draft, name=name, depth=loop.depth, loop=loop.depth > 0, **fields)
        yield Body(region, draft.ops, spans)


def _draft(cutter: FunctionRegions, loop: Loop) -> Draft:
    draft, blocks = Draft(), cutter.function.blocks
    followers = [*loop.blocks[1:], loop.blocks[0] if loop.depth else None]
    for block, follower in zip(loop.blocks, followers, strict=True):
        cutter.extend(draft, blocks[block].ops)
        inner = [other for other in cutter.loops if other.depth > loop.depth]
        for entered in (other for other in inner if other.header in blocks[block].successors):
            # What an inner loop reads must have arrived, or it would wait there instead.
            ops = unbundled(op for index in entered.blocks for op in blocks[index].ops)
            read = {lane for op in ops for lane in lanes_of(op.uses)}
            _mark(cutter, draft, Kind.BOUNDARY, read & cutter.liveness.live_out[block], set())
        if follower is not None:
            before, after = cutter.liveness.live_out[block], cutter.liveness.live_in[follower]
            if cutter.phase == "post-ra":
                before = after = set()
            _mark(cutter, draft, Kind.META, before - after, after - before)
    return draft


def _mark(
    cutter: FunctionRegions, draft: Draft, kind: Kind, uses: set[Lane], defs: set[Lane]
) -> None:
    whole = cutter.function.virtual_registers
    written, read = registers_in(defs, whole), registers_in(uses, whole)
    draft.ops.append(Op("", "", kind, written, read))
    names = {"defs": [spell(r, whole) for r in written], "uses": [spell(r, whole) for r in read]}
    draft.instructions.append({"class": kind, "slots": 0, "pinned": True, **names})


def _groups(
    cutter: FunctionRegions, spans: list[Span], draft: Draft, groups_in: GroupsIn
) -> Iterator[Group]:
    """Each region's pipelines get sync ids of their own, and only that region's candidates."""
    node_of = {op: node for node, op in enumerate(draft.ops)}
    syncs: dict[tuple[str, int], int] = {}
    for span in spans:
        ops = cutter.ops_in(span)
        members = tuple(node_id(node_of[op]) for op in unbundled(ops) if op in node_of)
        for group in groups_in(cutter.function.name, ops):
            sync = syncs.setdefault((span.name, group.sync), len(syncs))
            yield group.model_copy(update={"sync": sync, "members": members})
