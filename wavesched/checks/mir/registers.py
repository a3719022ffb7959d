"""Follows each reg unit through a block, and compares what two orders make of it.

Live writes keep their order even where nothing reads between them, because a stated write need
not replace the value: `KILL`, or the `implicit-def` of a whole tuple on a move of one reg unit.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from wavesched.checks.mir.instructions import Part, Unit, reg_unit_of
from wavesched.ir.code import RegUnit

_NOTHING: frozenset[Part] = frozenset()


class _Seen(NamedTuple):
    """What one instruction finds in its registers."""

    writers: tuple[int | None, ...]  # of its reads, writes and clobbers; None is the block's entry
    spoiled: frozenset[Part]  # what it reads after a dead write, an `undef` or a `killed`


class Trace(NamedTuple):
    seen: dict[tuple[int, int], _Seen]  # by unit, as the original numbers them, and member
    writers: dict[Part, int]  # at the end of the block
    spoiled: set[Part]


def trace_of(units: Iterable[tuple[int, Unit]], heed_kills: bool) -> Trace:
    seen, writers, spoiled = trace = Trace({}, {}, set())
    killed: set[Part] = set()
    for index, unit in units:
        for member, one in enumerate(unit.instructions):
            lost = _NOTHING
            if not (spoiled.isdisjoint(one.reads) and killed.isdisjoint(one.reads)):
                lost = frozenset(p for p in one.reads if p in spoiled or p in killed)
            touched = one.reads + one.writes + one.clobbers
            seen[index, member] = _Seen(tuple(map(writers.get, touched)), lost)
            if heed_kills:
                killed.update(one.kills)
                killed.difference_update(one.writes)
            spoiled.update(one.resets, one.clobbers)
            spoiled.difference_update(one.writes)
            writers.update(dict.fromkeys(one.writes, index))
    return trace


def register_differences(
    units: Sequence[Unit],
    old: Trace,
    new: Trace,
    is_live_in: Callable[[RegUnit], bool],
    is_live_out: Callable[[RegUnit], bool],
) -> Iterator[str]:
    """Each write follows the same write as before, so a reg unit's last is the same too."""

    def name(writer: int | None) -> str:
        return "the block's entry" if writer is None else str(units[writer])

    for (index, member), was in old.seen.items():
        if (now := new.seen[index, member]) == was and not now.spoiled:
            continue
        one = units[index].instructions[member]
        found = zip(one.reads + one.writes + one.clobbers, was.writers, now.writers, strict=True)
        for position, (part, before, after) in enumerate(found):
            is_read = position < len(one.reads)
            if before != after:
                action = f"reads {part} from" if is_read else f"writes {part} after"
                yield f"{units[index]} {action} {name(after)} instead of {name(before)}"
                break
            # LLVM's own flags can be stale, so they excuse no loss of a value from this block.
            is_excused = part in was.spoiled and (before is None or part[0] != "%")
            is_lost = is_read and part in now.spoiled and not is_excused
            if is_lost and (before is not None or part[0] != "%" or is_live_in(reg_unit_of(part))):
                yield f"{units[index]} reads {part} after a `dead`, `undef` or `killed` ended it"
                break
    for part in sorted(new.spoiled - old.spoiled):
        if part[0] != "%" or is_live_out(reg_unit_of(part)):
            yield f"{part} from {name(old.writers.get(part))} is lost before a later block reads it"
