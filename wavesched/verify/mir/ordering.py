"""Finds swapped pairs that memory, a boundary or a barrier keeps in order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from wavesched.formats.logs.dag import Independence
from wavesched.verify.mir.counters import counted_name
from wavesched.verify.mir.instructions import Unit

Swap = tuple[int, int]  # two units in their original order


def order_differences(
    units: Sequence[Unit],
    places: Sequence[int],
    counted: Mapping[str, set[str]],
    independence: Independence,
) -> Iterator[str]:
    if list(places) == sorted(places):
        return
    for reason, swaps in _rules(units, places, counted, independence):
        for first, second in swaps:
            yield f"{units[second]} now precedes {units[first]}, but {reason}"


def _rules(
    units: Sequence[Unit],
    places: Sequence[int],
    counted: Mapping[str, set[str]],
    independence: Independence,
) -> Iterator[tuple[str, Iterator[Swap]]]:
    effects = [unit.effects for unit in units]
    boundaries = [one.is_boundary for one in effects]
    yield "nothing may cross a boundary", _crossings(places, boundaries, [True] * len(units))
    accesses = [bool(one.accesses) for one in effects]
    fences = [one.is_fence for one in effects]
    yield "a fence, wait or barrier orders them", _crossings(places, fences, accesses)
    ordered = [any(access.keeps_order for access in one.accesses) for one in effects]
    yield "one is volatile, atomic or undescribed", _crossings(places, ordered, accesses)
    yield "they may alias", _aliasing_swaps(units, places, independence)
    for mask in sorted({mask for one in effects for mask in one.barrier_masks} - {0}):
        barriers = [mask in one.barrier_masks for one in effects]
        held = [one.is_held_by(mask) for one in effects]
        yield "the barrier's mask forbids that", _crossings(places, barriers, held)
    for counter, names in counted.items():
        chain = [any(counted_name(op) in names for op in one.ops) for one in effects]
        yield f"a wait counts on their order in {counter}cnt", _crossings(places, chain, chain)


def _crossings(places: Sequence[int], walls: list[bool], held: list[bool]) -> Iterator[Swap]:
    """The walls that passed a wall or something held, and the held that passed a wall."""
    last_wall = last_of_all = -1  # of the units so far, those that are now placed last
    for index, place in enumerate(places):
        if not (walls[index] or held[index]):
            continue
        rival = last_of_all if walls[index] else last_wall
        if rival >= 0 and places[rival] > place:
            yield rival, index
        elif walls[index]:
            last_wall = index
        if last_of_all < 0 or places[last_of_all] < place:
            last_of_all = index


def _aliasing_swaps(
    units: Sequence[Unit], places: Sequence[int], independence: Independence
) -> Iterator[Swap]:
    """Sets of accesses are bit masks, so only swapped pairs in one address space cost a step."""
    accesses = [(k, access) for k, unit in enumerate(units) for access in unit.effects.accesses]
    by_class: dict[tuple[int, bool], int] = defaultdict(int)
    by_key: dict[str, int] = defaultdict(int)
    for bit in sorted(range(len(accesses)), key=lambda bit: places[accesses[bit][0]]):
        index, access = accesses[bit]
        rivals = sum(
            bits
            for (spaces, writes), bits in by_class.items()
            if spaces & access.spaces and (writes or access.writes)
        )
        while rivals >> bit:  # those that came later, and are placed already
            other_index, other = accesses[rivals.bit_length() - 1]
            if not independence.holds(access.key, other.key):
                yield index, other_index
                break
            rivals &= ~by_key[other.key]
        by_class[access.spaces, access.writes] |= 1 << bit
        by_key[access.key] |= 1 << bit
