"""Whether an order computes what the region's own listing computes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from wavesched.ir.code import RegUnit, reg_units_of
from wavesched.ir.masks import held_mask, matches
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import Region, declared_name
from wavesched.model.timing.costs import ORDERS_MEMORY, is_pinned, touches_memory

_ON_ENTRY, _GARBAGE, _ON_EXIT = -1, -2, -3


def order_violations(region: Region, order: Sequence[int]) -> Iterator[str]:
    position = {region.instructions[node].id: place for place, node in enumerate(order)}
    for edge in region.edges:
        if not edge.carried and position[edge.source] >= position[edge.target]:
            yield f"{edge.target} must follow {edge.source}"
    for bundle in region.bundles:
        for first, second in pairwise(bundle):
            if position[second] != position[first] + 1:
                yield f"{second} must come straight after {first}, in their bundle"
    if region.has_registers:
        yield from _changed_values(region, order)
    yield from _crossed_barriers(region, list(map(position.__getitem__, region.index)))


def _changed_values(region: Region, order: Sequence[int]) -> Iterator[str]:
    reads = {node: tuple(reg_units_of(op.uses)) for node, op in enumerate(region.ops)}
    reads[_ON_EXIT] = tuple({unit for op in region.ops for unit in reg_units_of(op.defs)})
    expected = _sources(region, reads, range(len(order)))
    found = _sources(region, reads, order)
    names = {_ON_ENTRY: "the entry", _GARBAGE: "a dead write", _ON_EXIT: "the exit"}
    names |= {node: name for name, node in region.index.items()}
    faults = {
        (reader, declared_name(reg_unit[0]), seen, writer)
        for reader, reg_units in reads.items()
        if found[reader] != expected[reader]
        for reg_unit, seen, writer in zip(reg_units, found[reader], expected[reader], strict=True)
        if writer not in (seen, _GARBAGE)
    }
    for reader, register, seen, writer in sorted(faults):
        yield f"{names[reader]} gets {register} from {names[seen]}, not from {names[writer]}"


def _sources(
    region: Region, reads: dict[int, tuple[RegUnit, ...]], order: Sequence[int]
) -> dict[int, list[int]]:
    """Whose write each of `reads` sees."""
    holder: dict[RegUnit, int] = {}
    sources = {}
    for node in order:
        op = region.ops[node]
        sources[node] = [holder.get(reg_unit, _ON_ENTRY) for reg_unit in reads[node]]
        for reg_unit in reg_units_of(op.defs):
            holder[reg_unit] = node
        for reg_unit in reg_units_of(op.clobbers) if op.clobbers else ():
            holder[reg_unit] = _GARBAGE
    return sources | {_ON_EXIT: [holder[reg_unit] for reg_unit in reads[_ON_EXIT]]}


def _crossed_barriers(region: Region, position: list[int]) -> Iterator[str]:
    instructions, ops = region.instructions, region.ops
    nodes = range(len(ops))

    def crossings(barriers: list[int], holds: Callable[[int], bool]) -> Iterator[str]:
        if not barriers:
            return
        held = [(position[node], node) if holds(node) else None for node in nodes]
        last_above = list(accumulate((entry or (-1, 0) for entry in held), max))
        first_below = list(accumulate((entry or (len(ops), 0) for entry in held[::-1]), min))[::-1]
        for barrier in barriers:
            for _, node in {last_above[barrier], first_below[barrier]} - {held[barrier]}:
                yield f"{instructions[node].id} may not cross {instructions[barrier].id}"

    yield from crossings([n for n in nodes if is_pinned(instructions[n], ops[n])], lambda _: True)
    yield from crossings(
        [node for node in nodes if ops[node].kind in ORDERS_MEMORY],
        lambda n: ops[n].kind in ORDERS_MEMORY or touches_memory(instructions[n], ops[n]),
    )
    by_mask: dict[int, list[int]] = {}
    for node in nodes:
        if ops[node].kind is Kind.SCHED_BARRIER:
            by_mask.setdefault(held_mask(instructions[node].mask), []).append(node)
    for mask, barriers in by_mask.items():
        is_held = [op.kind is Kind.SCHED_BARRIER or matches(mask, op) for op in ops]
        yield from crossings(barriers, is_held.__getitem__)
