"""Which reg units hold a value that is still needed, at the ends of each block."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from wavesched.ir.code import Function, Op, RegUnit, reg_units_of, unbundled


@dataclass(frozen=True)
class Liveness:
    """By block. A part of a virtual register that no path has written is not live."""

    live_in: list[set[RegUnit]]
    live_out: list[set[RegUnit]]


def live_after_each(ops: Sequence[Op], live: set[RegUnit]) -> Iterator[tuple[Op, set[RegUnit]]]:
    """Walk backward, giving each instruction with what is live after it. `live` is changed."""
    for op in reversed(unbundled(ops)):
        yield op, live
        live.difference_update(reg_units_of(op.defs + op.resets))
        live.update(reg_units_of(op.uses))


def live_before(ops: Sequence[Op], live_after: Iterable[RegUnit]) -> set[RegUnit]:
    live = set(live_after)
    for _ in live_after_each(ops, live):
        pass
    return live


def written_after(ops: Iterable[Op], written_before: Iterable[RegUnit]) -> set[RegUnit]:
    written = set(written_before)
    for op in unbundled(ops):
        written.difference_update(reg_units_of(op.resets))
        written.update(reg_units_of(op.defs))
    return written


def holding_values(live: set[RegUnit], written: set[RegUnit]) -> set[RegUnit]:
    """The live reg units, less the virtual ones that are read without ever being written."""
    return {reg_unit for reg_unit in live if reg_unit in written or reg_unit[0][0] != "%"}


def liveness_of(function: Function) -> Liveness:
    blocks = function.blocks
    touched = [
        {reg_unit for op in unbundled(block.ops) for reg_unit in reg_units_of(op.defs + op.resets)}
        for block in blocks
    ]
    predecessors = function.predecessors()
    successors = [block.successors for block in blocks]
    reads = [live_before(block.ops, ()) for block in blocks]
    live_out, live_in = _flow(reads, touched, successors, predecessors, None)
    writes = [written_after(b.ops, ()) & out for b, out in zip(blocks, live_out, strict=True)]
    written_in, written_out = _flow(writes, touched, predecessors, successors, live_out)
    return Liveness(
        list(map(holding_values, live_in, written_in)),
        list(map(holding_values, live_out, written_out)),
    )


def _flow(
    made: list[set[RegUnit]],
    killed: list[set[RegUnit]],
    sources: list[list[int]],
    targets: list[list[int]],
    wanted: list[set[RegUnit]] | None,
) -> tuple[list[set[RegUnit]], list[set[RegUnit]]]:
    """Solve a union data-flow problem: what enters and what leaves each block."""
    entering: list[set[RegUnit]] = [set() for _ in made]
    leaving = [set(reg_units) for reg_units in made]
    backward = wanted is None
    pending = dict.fromkeys(range(len(made)) if backward else reversed(range(len(made))))
    while pending:
        block, _ = pending.popitem()
        entering[block] = set().union(*(leaving[source] for source in sources[block]))
        passing = entering[block] - killed[block]
        if wanted is not None:
            passing &= wanted[block]
        if not passing <= leaving[block]:
            leaving[block] |= passing
            pending.update(dict.fromkeys(targets[block]))
    return entering, leaving
