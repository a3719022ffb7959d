"""Finds swapped pairs that memory, a boundary or a barrier keeps in order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from wavesched.checks.mir.counters import counted_name
from wavesched.checks.mir.effects import Effects
from wavesched.checks.mir.footprints import footprints
from wavesched.checks.mir.instructions import Unit, reg_unit_of
from wavesched.formats.logs.dag import Independence
from wavesched.ir.code import RegUnit
from wavesched.ir.opcodes import Kind

Swap = tuple[int, int]  # two units in their original order


def order_differences(
    units: Sequence[Unit],
    places: Sequence[int],
    counted: Mapping[str, set[str]],
    late: Set[RegUnit],
    independence: Independence,
) -> Iterator[str]:
    if list(places) == sorted(places):
        return
    for reason, swaps in _rules(units, places, counted, late, independence):
        for first, second in swaps:
            yield f"{units[second]} now precedes {units[first]}, but {reason}"


def _rules(
    units: Sequence[Unit],
    places: Sequence[int],
    counted: Mapping[str, set[str]],
    late: Set[RegUnit],
    independence: Independence,
) -> Iterator[tuple[str, Iterator[Swap]]]:
    effects = [unit.effects for unit in units]
    boundaries = [one.is_boundary for one in effects]
    yield "nothing may cross a boundary", _crossings(places, boundaries, [True] * len(units))
    accesses = [bool(one.accesses) for one in effects]
    fences = [one.is_fence for one in effects]
    yield "a fence, wait or barrier orders them", _crossings(places, fences, accesses)
    ordered = [any(access.keeps_order for access in one.accesses.values()) for one in effects]
    yield "one is volatile, atomic or undescribed", _crossings(places, ordered, accesses)
    yield "they may alias", _aliasing_swaps(units, places, independence)
    translating = [one.translates for one in effects]
    yield (
        "a replay guard keeps them apart",
        _crossings(places, _guarded_accesses(effects), translating),
    )
    if late:
        waits = [any(op.kind in (Kind.WAIT, Kind.INLINE_ASM) for op in one.ops) for one in effects]
        users = [_touches(unit, late) for unit in units]
        yield "a result of inline asm may arrive late", _crossings(places, waits, users)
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
    accesses = [
        (index, member, access)
        for index, unit in enumerate(units)
        for member, access in unit.effects.accesses.items()
    ]
    touched = {(index, member): footprint for index, member, footprint in footprints(units)}
    by_class: dict[tuple[frozenset[str], bool], int] = defaultdict(int)
    by_key: dict[str, int] = defaultdict(int)
    for bit in sorted(range(len(accesses)), key=lambda bit: places[accesses[bit][0]]):
        index, member, access = accesses[bit]
        footprint = touched.get((index, member))
        rivals = sum(
            bits
            for (memories, writes), bits in by_class.items()
            if memories & access.memories and (writes or access.writes)
        )
        while rivals >> bit:  # those that came later, and are placed already
            other_index, other_member, other = accesses[rival := rivals.bit_length() - 1]
            if independence.holds(access.key, other.key):
                rivals &= ~by_key[other.key]
            elif footprint and footprint.misses(touched.get((other_index, other_member))):
                rivals &= ~(1 << rival)
            else:
                yield index, other_index
                break
        by_class[access.memories, access.writes] |= 1 << bit
        by_key[access.key] |= 1 << bit


def _guarded_accesses(effects: Sequence[Effects]) -> list[bool]:
    """The replay guards, and the first access below each."""
    found, is_open = [], False
    for one in effects:
        found.append(one.is_replay_guard or (is_open and one.translates))
        is_open = one.is_replay_guard or (is_open and not one.translates)
    return found


def _touches(unit: Unit, reg_units: Set[RegUnit]) -> bool:
    parts = (part for one in unit.instructions for part in one.reads + one.writes + one.clobbers)
    return not reg_units.isdisjoint(map(reg_unit_of, parts))
