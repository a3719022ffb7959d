"""Finds where each instruction of a block went, and what was added, dropped or altered."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wavesched.checks.mir.instructions import Unit
from wavesched.ir.opcodes import Kind

_INSERTABLE = re.compile(r"S_WAIT(CNT|(CNT)?_[A-Z_]+CNT)(_soft)? ((undef )?\$sgpr_null, )?-?\d+")
_TERMINATOR = re.compile(r".*_term(inator)?$|si_(if|else|loop)$")


def pair(old: Sequence[Unit], new: Sequence[Unit]) -> tuple[list[int], list[str]]:
    """The place in `new` of each of `old`, which means something only if there are no faults.

    Identical instructions are paired in order, since they write the same registers.
    """
    free: dict[str, list[int]] = defaultdict(list)
    for place, unit in enumerate(new):
        free[unit.identity].append(place)
    places: list[int] = []
    faults: list[str] = []
    floor = -1  # the last place of anything so far that a wait may not cross
    for unit in old:
        if not (candidates := free[unit.identity]):
            faults.append(f"{unit} was dropped or altered")
            continue
        effects, choice = unit.effects, 0
        if effects.is_fence and _INSERTABLE.fullmatch(unit.identity):
            # Its twins may be inserted ones, so take the first that can be the original.
            choice = min(bisect_right(candidates, floor), len(candidates) - 1)
        places.append(place := candidates.pop(choice))
        if effects.is_fence or effects.is_boundary or effects.accesses:
            floor = max(floor, place)
        if new[place] is not unit and _gained_flags(unit, new[place]):
            faults.append(f"{new[place]} gained a `killed` or `dead` flag")
    faults += _additions(new, sorted(place for left in free.values() for place in left))
    return places, faults


def _gained_flags(old: Unit, new: Unit) -> bool:
    pairs = zip(old.instructions, new.instructions, strict=True)
    return not all(after.droppable <= before.droppable for before, after in pairs)


def _additions(new: Sequence[Unit], added: Sequence[int]) -> Iterator[str]:
    if not added:
        return
    end = next((place for place, unit in enumerate(new) if _is_terminator(unit)), len(new))
    for place in added:
        if not _INSERTABLE.fullmatch(new[place].identity):
            yield f"{new[place]} was added"
        elif place > end:
            yield f"{new[place]} was added after the terminator {new[end]}"


def _is_terminator(unit: Unit) -> bool:
    return unit.effects.is_boundary and any(
        op.kind is Kind.BRANCH or _TERMINATOR.match(op.mnemonic) for op in unit.effects.ops
    )
