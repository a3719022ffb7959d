"""Keeps a valid register assignment while the order changes under it.

Every order that the search accepts has registers, so there is no allocation left to fail. When a
move makes two values meet in one register, one of their webs goes elsewhere, and may push a few
others out to make room. Time runs two steps to a position: sources are read in the first, and
results are written in the second.
"""

from typing import NamedTuple

import numpy as np

from wavesched.model.native import Ints, Table, compiled, inner, outlined

# Registers are numbered through all three files.
FILE_NAMES, FILE_SIZE = "vas", 256
SGPR_FILE = FILE_NAMES.index("s")
FIRST_SGPR = 4  # a buffer in s[0:3] would look like the stack
NONE = -1
WORTH_A_REGISTER = 8  # a margin up to this one is, as an MFMA holds its addend for about as long
EVICTIONS = 6  # places at which a web tries to push others out


class Lifetime:
    """One value. Those that begin or end outside their run do so at a fixed time."""

    web: int
    offset: int
    writer: int
    start: int  # added to the writer's time, or else the time itself
    end: int  # the least time of its end
    last_reader: int
    readers_at: int
    next_in_register: int


class Placement:
    """One web."""

    base: int
    width: int
    stride: int  # 0 if it is fixed
    fits_either_file: int
    values_at: int


class Assignment(NamedTuple):
    value: Table[Lifetime]
    web: Table[Placement]
    readers: Ints
    touched_at: Ints  # by node: where its part of `touched` starts
    touched: Ints  # the values that it writes or reads
    first_in: Ints  # by register: its first value
    held_ends: Ints  # by file: the end of the registers that the function has
    ends: Ints  # and of those that it may have
    journal: Ints  # its length, and then the webs that were moved, each with its old base


@inner
def begin(assignment: Assignment, place: Ints) -> None:
    """Work out the rest from the webs' bases and the nodes' places."""
    for register in range(len(assignment.first_in)):
        assignment.first_in[register] = NONE
    for index in range(len(assignment.value) - 1):
        _find_last_reader(assignment, index, place)
    for web in range(len(assignment.web) - 1):
        _link(assignment, web)


@outlined
def follow(assignment: Assignment, place: Ints, moved: Ints, count: int) -> bool:
    """Find registers now that some nodes have moved. If there are none, no web changes."""
    refresh(assignment, place, moved, count)
    assignment.journal[0] = 0
    for node in moved[:count]:
        for at in range(assignment.touched_at[node], assignment.touched_at[node + 1]):
            if not _settle(assignment, assignment.touched[at], place):
                _undo(assignment, 0)
                return False
    return True


@compiled
def spread(assignment: Assignment, place: Ints, first_bases: Ints) -> None:
    """Leave room between the values in a register, as reusing one at once can cost wait states.

    A web goes back to where it was if there is room there.
    """
    begin(assignment, place)
    for margin in (0, 2, 4, 8, 16):
        for index in range(len(assignment.web) - 1):
            web, assignment.journal[0] = assignment.web[index], 0
            if not web.stride:
                continue
            is_extra = web.base + web.width > assignment.held_ends[web.base // FILE_SIZE]
            if _blocker(assignment, index, first_bases[index], place, margin) == NONE:
                _relink(assignment, index, first_bases[index])
            elif is_extra or _blocker(assignment, index, web.base, place, margin) != NONE:
                relocate(assignment, index, place, margin, margin <= WORTH_A_REGISTER)


@inner
def refresh(assignment: Assignment, place: Ints, moved: Ints, count: int) -> None:
    for node in moved[:count]:
        for at in range(assignment.touched_at[node], assignment.touched_at[node + 1]):
            _find_last_reader(assignment, assignment.touched[at], place)


@inner
def _find_last_reader(assignment: Assignment, index: int, place: Ints) -> None:
    value = assignment.value[index]
    for at in range(value.readers_at, assignment.value[index + 1].readers_at):
        if place[assignment.readers[at]] > place[value.last_reader]:
            value.last_reader = assignment.readers[at]


@inner
def _settle(assignment: Assignment, index: int, place: Ints) -> bool:
    value = assignment.value[index]
    while True:
        register = assignment.web[value.web].base + value.offset
        other = _clash(assignment, index, register, place, 0)
        if other == NONE:
            return True
        if assignment.journal[0] > len(assignment.journal) // 2:
            return False
        first, second = value.web, other
        if assignment.web[second].width < assignment.web[first].width:
            first, second = second, first
        if not (
            relocate(assignment, first, place, 0, True)
            or relocate(assignment, second, place, 0, True)
            or _push_in(assignment, first, place)
            or _push_in(assignment, second, place)
        ):
            return False


@inner
def _span(value: Lifetime, place: Ints) -> tuple[int, int]:
    start = value.start + (2 * place[value.writer] if value.writer != NONE else 0)
    read = 2 * place[value.last_reader] if value.last_reader != NONE else 0
    written = start | 1 if value.writer != NONE else start
    return int(start), int(max(written, read, value.end))


@inner
def _clash(assignment: Assignment, index: int, register: int, place: Ints, margin: int) -> int:
    """The web of a value that holds `register` while this one would, or within `margin` of that."""
    value = assignment.value[index]
    start, end = _span(value, place)
    is_fixed = not assignment.web[value.web].stride
    at = assignment.first_in[register]
    while at != NONE:
        other = assignment.value[at]
        their_start, their_end = _span(other, place)
        meets = their_start <= end + margin and start - margin <= their_end
        # Dependences keep two fixed values apart, and also those of one web.
        if meets and other.web != value.web and (not is_fixed or assignment.web[other.web].stride):
            return int(other.web)
        at = other.next_in_register
    return NONE


@inner
def _blocker(assignment: Assignment, web: int, base: int, place: Ints, margin: int) -> int:
    for index in range(assignment.web[web].values_at, assignment.web[web + 1].values_at):
        other = _clash(assignment, index, base + assignment.value[index].offset, place, margin)
        if other != NONE:
            return other
    return NONE


@inner
def _bases(ends: Ints, web: Placement, file: int) -> tuple[int, int]:
    """The lowest base that a web may have in a file, and how many it may have."""
    may_change = web.fits_either_file and file != SGPR_FILE
    if not web.stride or not (file == web.base // FILE_SIZE or may_change):
        return 0, 0
    lowest = file * FILE_SIZE + FIRST_SGPR * (file == SGPR_FILE) + web.base % web.stride
    return lowest, max(0, (ends[file] - web.width - lowest) // web.stride + 1)


@outlined
def relocate(assignment: Assignment, index: int, place: Ints, margin: int, may_grow: bool) -> bool:
    """Move a web to free registers: those that the function has, and then the lowest others."""
    web = assignment.web[index]
    for grows in range(1 + may_grow):
        for file in (2, 1, 0):  # AGPRs come before VGPRs, as fewer values can use them
            lowest, held = _bases(assignment.held_ends, web, file)
            count = _bases(assignment.ends, web, file)[1] if grows else held
            for step in range(held * grows, count):
                # Tuples are packed from one end and single registers from the other.
                base = lowest + (step if grows or web.width > 1 else held - 1 - step) * web.stride
                if _blocker(assignment, index, base, place, margin) == NONE:
                    _shift(assignment, index, base)
                    return True
    return False


@outlined
def _push_in(assignment: Assignment, index: int, place: Ints) -> bool:
    """Move a web to a random place from which every other web can be moved away."""
    web, start = assignment.web[index], assignment.journal[0]
    lowest, count = _bases(assignment.ends, web, web.base // FILE_SIZE)
    attempts, first = EVICTIONS, int(np.random.random() * count)
    for step in range(count):
        base = lowest + (first + step) % count * web.stride
        if not _may_clear(assignment, index, base, place):
            continue
        _shift(assignment, index, base)
        other = _blocker(assignment, index, base, place, 0)
        while other != NONE and relocate(assignment, other, place, 0, True):
            other = _blocker(assignment, index, base, place, 0)
        if other == NONE:
            return True
        _undo(assignment, start)
        attempts -= 1
        if not attempts:
            break
    return False


@inner
def _may_clear(assignment: Assignment, index: int, base: int, place: Ints) -> bool:
    """Whether the first web in the way of each value may move, and is no wider than this one."""
    width = assignment.web[index].width
    for at in range(assignment.web[index].values_at, assignment.web[index + 1].values_at):
        other = _clash(assignment, at, base + assignment.value[at].offset, place, 0)
        if other != NONE and not (
            assignment.web[other].stride and assignment.web[other].width <= width
        ):
            return False
    return True


@inner
def _shift(assignment: Assignment, web: int, base: int) -> None:
    journal = assignment.journal
    journal[journal[0] + 1], journal[journal[0] + 2] = web, assignment.web[web].base
    journal[0] += 2
    _relink(assignment, web, base)


@inner
def _undo(assignment: Assignment, length: int) -> None:
    journal = assignment.journal
    while journal[0] > length:
        journal[0] -= 2
        _relink(assignment, journal[journal[0] + 1], journal[journal[0] + 2])


@outlined
def _relink(assignment: Assignment, web: int, base: int) -> None:
    for index in range(assignment.web[web].values_at, assignment.web[web + 1].values_at):
        value = assignment.value[index]
        register = assignment.web[web].base + value.offset
        at = assignment.first_in[register]
        if at == index:
            assignment.first_in[register] = value.next_in_register
            continue
        while assignment.value[at].next_in_register != index:
            at = assignment.value[at].next_in_register
        assignment.value[at].next_in_register = value.next_in_register
    assignment.web[web].base = base
    _link(assignment, web)


@inner
def _link(assignment: Assignment, web: int) -> None:
    for index in range(assignment.web[web].values_at, assignment.web[web + 1].values_at):
        value = assignment.value[index]
        register = assignment.web[web].base + value.offset
        value.next_in_register, assignment.first_in[register] = assignment.first_in[register], index
