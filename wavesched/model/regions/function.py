"""Cuts a machine function into the regions that LLVM schedules."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.files import validate
from wavesched.formats.logs.dag import Independence
from wavesched.ir.code import Function, Op, RegUnit, nodes_in, reg_units_of
from wavesched.ir.liveness import Liveness, holding_values, live_before, liveness_of, written_after
from wavesched.ir.loops import Loop, loops_of
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import (
    Edge,
    Instruction,
    Phase,
    Predecessor,
    Region,
    VirtualRegister,
    size_fault,
)
from wavesched.model.groups.hints import Hints
from wavesched.model.hazards.matcher import open_hazards
from wavesched.model.regions.describe import (
    describe_op,
    ends_region,
    file_of,
    spell_out,
    spell_reg_units,
)
from wavesched.model.regions.memory import memory_order, replay_order


@dataclass(frozen=True)
class Span:
    """A region's place: `start:stop` in the instructions of a block, hints and all."""

    name: str
    block: int
    start: int
    stop: int
    depth: int
    is_loop: bool


@dataclass
class Draft:
    """A region being put together. `ops[node]` is the MIR behind each instruction."""

    ops: list[Op] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    edges: list[tuple[int, int]] = field(default_factory=list)
    bundles: list[range] = field(default_factory=list)


@dataclass
class FunctionRegions:
    function: Function
    machine: Machine
    independence: Independence = field(default_factory=Independence)
    hints: Hints = field(default_factory=Hints)
    certain_only: bool = False  # leave out guesses at aliasing, to see what rests on them

    def __post_init__(self) -> None:
        self.independence = self.independence.within(self.function)

    @cached_property
    def phase(self) -> Phase:
        is_virtual = (r.name[0] == "%" for op in self.function.ops() for r in op.defs)
        return "pre-ra" if any(is_virtual) else "post-ra"

    @cached_property
    def loops(self) -> list[Loop]:
        return loops_of(self.function)

    @cached_property
    def liveness(self) -> Liveness:
        return liveness_of(self.function)

    @cached_property
    def spans(self) -> list[Span]:
        """Every run of instructions between two boundaries, in layout order."""
        loop_of = {block: loop for loop in self.loops for block in loop.blocks}
        spans = []
        for index, block in enumerate(self.function.blocks):
            borders = [k for k, op in enumerate(block.ops) if ends_region(op)]
            runs = [(a + 1, b) for a, b in pairwise([-1, *borders, len(block.ops)]) if a + 1 < b]
            is_loop = (
                len(runs) == 1
                and loop_of[index].blocks == (index,)
                and index in block.successors
                and all(block.ops[k].kind is Kind.BRANCH for k in borders)
            )
            for number, (start, stop) in enumerate(runs):
                name = f"{self.function.name}:{block.name}" + f".{number}" * (len(runs) > 1)
                spans.append(Span(name, index, start, stop, loop_of[index].depth, is_loop))
        return spans

    def ops_in(self, span: Span) -> list[Op]:
        return self.function.blocks[span.block].ops[span.start : span.stop]

    def draft(self, span: Span) -> Draft:
        draft = Draft()
        self.extend(draft, self.ops_in(span))
        return draft

    def extend(self, draft: Draft, ops: Iterable[Op]) -> None:
        """Add a run of instructions in which memory order has to be worked out."""
        first = len(draft.ops)
        for op in ops:
            members = nodes_in([op])
            if len(members) > 1:
                draft.bundles.append(range(len(draft.ops), len(draft.ops) + len(members)))
            draft.ops += members
        added = draft.ops[first:]
        draft.instructions += [
            describe_op(op, self.machine, node_id(node)) for node, op in enumerate(added, first)
        ]
        pairs = *memory_order(added, self.independence, self.certain_only), *replay_order(added)
        draft.edges += [(first + a, first + b) for a, b in pairs]

    def region(self, span: Span, draft: Draft, **fields: Any) -> Region:
        """The region of a span, given its draft, complete enough to be stored."""
        whole = self.function.virtual_registers
        if self.phase == "pre-ra":
            fields |= self.live_fields(draft, *self._live_around(span))
        else:
            fields["preceded_by"] = tuple(self._preceding(span, draft))
        for instruction, op in zip(draft.instructions, draft.ops, strict=True):
            spell_out(instruction, op, whole)
        mentioned = dict.fromkeys(r.name for op in draft.ops for r in op.defs + op.uses)
        fields["registers"] = {
            name: validate(VirtualRegister, {"file": whole[name].file, "width": whole[name].width})
            for name in mentioned
            if name in whole
        }
        fields["orders"] = {name: tuple(ids) for name, ids in fields.get("orders", {}).items()}
        fields = self.hints.fields_in(self.function.name, self.ops_in(span)) | fields
        return self.finish(draft, name=span.name, depth=span.depth, loop=span.is_loop, **fields)

    def finish(self, draft: Draft, **fields: Any) -> Region:
        if fault := size_fault(draft.ops):
            raise InputError(fault)
        ids = [instruction.id for instruction in draft.instructions]
        return Region.of_ops(
            draft.ops,
            draft.instructions,
            self.function.virtual_registers,
            cpu=self.machine.target_id,
            phase=self.phase,
            edges=tuple(Edge(source=ids[a], target=ids[b], kind="order") for a, b in draft.edges),
            bundles=tuple(tuple(ids[node] for node in bundle) for bundle in draft.bundles),
            **{key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()},
        )

    def live_fields(
        self, draft: Draft, on_entry: set[RegUnit], on_exit: set[RegUnit]
    ) -> dict[str, Any]:
        whole = self.function.virtual_registers
        touched = {reg_unit for op in draft.ops for reg_unit in reg_units_of(op.defs + op.uses)}
        through = Counter(file_of(reg_unit, whole) for reg_unit in on_exit - touched)
        return {
            "live_out": spell_reg_units(on_exit & touched, whole),
            "undefined": spell_reg_units(live_before(draft.ops, ()) - on_entry, whole),
            "live_through": {file: count for file, count in sorted(through.items()) if file},
        }

    def _live_around(self, span: Span) -> tuple[set[RegUnit], set[RegUnit]]:
        return self._live_at[span.block, span.start], self._live_at[span.block, span.stop]

    @cached_property
    def _live_at(self) -> dict[tuple[int, int], set[RegUnit]]:
        """The live reg units at both ends of each span, in one sweep each way per block."""
        points: dict[int, list[int]] = {}
        for span in self.spans:
            points.setdefault(span.block, []).extend((span.start, span.stop))
        live_at = {}
        for block, places in points.items():
            ops, live = self.function.blocks[block].ops, self.liveness.live_out[block]
            for place, later in zip(places[::-1], [len(ops), *places[::-1]], strict=False):
                live = live_at[block, place] = live_before(ops[place:later], live)
            written = self.liveness.live_in[block]
            for place, earlier in zip(places, [0, *places], strict=False):
                written = written_after(ops[earlier:place], written)
                written = live_at[block, place] = holding_values(live_at[block, place], written)
        return live_at

    def _preceding(self, span: Span, draft: Draft) -> Iterator[Predecessor]:
        """A loop body's own end is left out, since its order is what we are choosing."""
        own = set(draft.ops) if span.is_loop else set()
        for op, since in open_hazards(self.function, span.block, span.start, self.machine):
            if op not in own:
                instruction = describe_op(op, self.machine, f"line{op.line}")
                spell_out(instruction, op, {})
                stated = {name: getattr(instruction, name) for name in instruction.model_fields_set}
                yield Predecessor(**stated, wait_states_since=since)


def node_id(node: int) -> str:
    return f"i{node}"
