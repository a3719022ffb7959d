"""List scheduling from the top, from the bottom, or from both ends at once.

Each end keeps its own clock and its own count of wait states, so hazards and busy units are seen
in both directions. Among the first `window` ready nodes by priority it takes the one that passes
the register caps least, then the one that stalls least.
"""

from typing import Literal, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wavesched.model.native import Ints, Table, Words, compiled, inner, new_table
from wavesched.model.pressure import live_on_exit, over_caps
from wavesched.model.timing.tables import (
    AGPR,
    FILE_COUNT,
    SGPR,
    UNLIMITED,
    VGPR,
    Tables,
    bundle_mate,
    neighbours,
)

Direction = Literal["top-down", "bottom-up", "bidirectional"]
LOOK_AHEAD = 256

TOP, BOTTOM = 0, 1


class _Clock:
    now: int
    position: int  # in wait states
    placed: int


class _Known:
    """What one end knows of a node."""

    waiting: int
    earliest: int
    clear_at: int
    rank: int
    by_rank: int  # the node whose rank is this one's index


class _Ends(NamedTuple):
    """Everything is indexed by TOP or BOTTOM first."""

    clock: Table[_Clock]
    unit_free: Ints
    known: tuple[Table[_Known], Table[_Known]]
    ready: Words  # a bit per rank
    live: Ints
    readers_placed: Ints  # by value
    change: Ints  # scratch: what a node would do to `live`


def list_schedule(
    tables: Tables,
    direction: Direction,
    top_first: Ints,
    bottom_first: Ints,
    *,
    window: int = LOOK_AHEAD,
    frugal: bool = False,
) -> Ints:
    """The nodes are listed by each end's priority. A `frugal` schedule puts registers first."""
    size, node = len(top_first), tables.node
    known = new_table(_Known, size), new_table(_Known, size)
    starts = node["predecessors_at"], node["successors_at"]
    for own, listed, start in zip(known, (top_first, bottom_first), starts, strict=True):
        own["waiting"], own["by_rank"] = np.diff(start), listed
        own["rank"][listed] = np.arange(size)
    known[TOP]["clear_at"] = node["open_states"][:-1]
    ends = _Ends(
        new_table(_Clock, 2),
        np.zeros((2, tables.unit_count), np.int64),
        known,
        np.zeros((2, size // 64 + 1), np.uint64),
        np.array([tables.live_on_entry, live_on_exit(tables)], np.int64),
        np.zeros((2, len(tables.value)), np.int64),
        np.zeros(FILE_COUNT, np.int64),
    )
    order = np.empty(size, np.int64)
    first, last = int(direction == "bottom-up"), int(direction != "top-down")
    _schedule(tables, ends, order, first, last, window, frugal)
    return order


@compiled
def _schedule(
    tables: Tables, ends: _Ends, order: Ints, first: int, last: int, window: int, frugal: bool
) -> None:
    size, clock = len(order), ends.clock
    for end in range(2):
        for i in range(size):
            _set_ready(ends, end, i, ends.known[end][i].waiting == 0)
    while clock[TOP].placed + clock[BOTTOM].placed < size:
        best, chosen, chosen_end = (UNLIMITED, 0, 0), -1, first
        for end in range(first, last + 1):
            seen = 0
            for word in range(ends.ready.shape[1]):
                bits = ends.ready[end, word]
                while bits and seen < window:
                    rank = word * 64 + int(trailing_zeros(bits))
                    bits &= bits - np.uint64(1)
                    seen += 1
                    i = ends.known[end][rank].by_rank
                    stall = _issue_time(tables, ends, end, i) - clock[end].now
                    score = (_register_cost(tables, ends, end, i, frugal), stall, rank)
                    if score < best:
                        best, chosen, chosen_end = score, i, end
        while chosen >= 0:
            placed = clock[chosen_end].placed
            order[size - 1 - placed if chosen_end else placed] = chosen
            _register_cost(tables, ends, chosen_end, chosen, frugal)
            _place(tables, ends, chosen_end, chosen)
            chosen = bundle_mate(tables, chosen, chosen_end == TOP)


@inner
def _set_ready(ends: _Ends, end: int, i: int, is_ready: bool) -> None:
    rank = ends.known[end][i].rank
    bit = np.uint64(1) << np.uint64(rank & 63)
    word = ends.ready[end, rank >> 6]
    ends.ready[end, rank >> 6] = word | bit if is_ready else word & ~bit


@inner
def _issue_time(tables: Tables, ends: _Ends, end: int, i: int) -> int:
    """From the bottom, time runs backwards and an instruction's issue cycles come before it."""
    clock, node = ends.clock, tables.node
    nops = max(0, ends.known[end][i].clear_at - clock[end].position)
    time = max(clock[end].now + nops, ends.known[end][i].earliest - end * node[i].issue_cycles)
    if node[i].unit >= 0 and ends.unit_free[end, node[i].unit]:
        free = ends.unit_free[end, node[i].unit] + end * (node[i].busy - node[i].issue_cycles)
        time = max(time, free)
    return int(time)


@inner
def _register_cost(tables: Tables, ends: _Ends, end: int, i: int, frugal: bool) -> int:
    """Leaves in `ends.change` what placing the node does to the live registers."""
    node, value, change, live = tables.node, tables.value, ends.change, ends.live
    sign = -1 if end else 1
    for file in range(FILE_COUNT):
        change[file] = sign * (node[i].born[file] - node[i].unread[file])
    for use in range(node[i].uses_at, node[i + 1].uses_at):
        used = tables.uses[use]
        is_last = ends.readers_placed[end, used] == (0 if end else value[used].readers - 1)
        if is_last and not value[used].live_out:
            change[value[used].file] -= sign * value[used].width
    if frugal:
        return int(8 * (change[VGPR] + change[AGPR]) + change[SGPR])
    sgprs, vgprs = live[end, SGPR] + change[SGPR], live[end, VGPR] + change[VGPR]
    return over_caps(tables.caps, sgprs, vgprs, live[end, AGPR] + change[AGPR])


@inner
def _place(tables: Tables, ends: _Ends, end: int, i: int) -> None:
    node, clock, known = tables.node, ends.clock, ends.known
    time = _issue_time(tables, ends, end, i)
    clock[end].now = time + node[i].issue_cycles
    clock[end].position = max(clock[end].position, known[end][i].clear_at) + node[i].issue_cycles
    clock[end].placed += 1
    if node[i].unit >= 0:
        ends.unit_free[end, node[i].unit] = time + (node[i].issue_cycles if end else node[i].busy)
    for file in range(FILE_COUNT):
        ends.live[end, file] += ends.change[file]
    for either in range(2):
        known[either][i].waiting = UNLIMITED  # so that neither end takes it again
        _set_ready(ends, either, i, known[either][i].waiting == 0)
    for use in range(node[i].uses_at, node[i + 1].uses_at):
        ends.readers_placed[end, tables.uses[use]] += 1

    for edge in neighbours(tables, i, end == TOP):
        j = tables.neighbour[edge].other
        arrives = time + end * node[i].issue_cycles + tables.neighbour[edge].lag
        known[end][j].earliest = max(known[end][j].earliest, arrives)
        clear_at = clock[end].position + tables.neighbour[edge].spacing
        known[end][j].clear_at = max(known[end][j].clear_at, clear_at)
        known[end][j].waiting -= 1
        _set_ready(ends, end, j, known[end][j].waiting == 0)
