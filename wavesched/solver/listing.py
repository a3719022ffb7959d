"""List scheduling from the top, from the bottom, or from both ends at once.

Each end keeps its own clock and its own count of wait states, so hazards and busy units are seen
in both directions. Among the first `window` ready nodes by priority it takes the one that passes
the register caps least, then the one that stalls least.
"""

from typing import Literal, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wavesched.model.native import Ints, Words, compiled, inner
from wavesched.model.pressure import live_on_exit, over_caps
from wavesched.model.timing.tables import (
    AGPR,
    BORN,
    BUNDLE_NEXT,
    BUSY,
    FILE,
    FILE_COUNT,
    LAG,
    LIVE_OUT,
    OPEN_STATES,
    OTHER,
    PREDECESSORS_AT,
    READERS,
    SGPR,
    SLOTS,
    SPACING,
    SUCCESSORS_AT,
    UNIT,
    UNLIMITED,
    UNREAD,
    USES_AT,
    VGPR,
    WIDTH,
    Tables,
)

Direction = Literal["top-down", "bottom-up", "bidirectional"]
LOOK_AHEAD = 256

TOP, BOTTOM = 0, 1
NOW, POSITION, PLACED, UNIT_FREE = range(4)  # entries of an end's clock
WAITING, EARLIEST, CLEAR_AT, RANK, BY_RANK = range(5)  # what an end knows of each node


class _Ends(NamedTuple):
    """Every array is indexed by TOP or BOTTOM first."""

    clock: Ints
    known: Ints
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
    size, node, value = len(top_first), tables.node, tables.value
    known = np.zeros((2, size, BY_RANK + 1), np.int64)
    for end, listed in enumerate((top_first, bottom_first)):
        known[end, :, WAITING] = np.diff(node[:, (PREDECESSORS_AT, SUCCESSORS_AT)[end]])
        known[end, :, BY_RANK] = listed
        known[end, listed, RANK] = np.arange(size)
    known[TOP, :, CLEAR_AT] = node[:-1, OPEN_STATES]
    ends = _Ends(
        np.zeros((2, UNIT_FREE + tables.unit_count), np.int64),
        known,
        np.zeros((2, size // 64 + 1), np.uint64),
        np.array([tables.live_on_entry, live_on_exit(tables)], np.int64),
        np.zeros((2, len(value)), np.int64),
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
            _set_ready(ends, end, i, ends.known[end, i, WAITING] == 0)
    while clock[TOP, PLACED] + clock[BOTTOM, PLACED] < size:
        best, chosen, chosen_end = (UNLIMITED, 0, 0), -1, first
        for end in range(first, last + 1):
            seen = 0
            for word in range(ends.ready.shape[1]):
                bits = ends.ready[end, word]
                while bits and seen < window:
                    rank = word * 64 + int(trailing_zeros(bits))
                    bits &= bits - np.uint64(1)
                    seen += 1
                    i = ends.known[end, rank, BY_RANK]
                    stall = _issue_time(tables, ends, end, i) - clock[end, NOW]
                    score = (_register_cost(tables, ends, end, i, frugal), stall, rank)
                    if score < best:
                        best, chosen, chosen_end = score, i, end
        while chosen >= 0:
            placed = clock[chosen_end, PLACED]
            order[size - 1 - placed if chosen_end else placed] = chosen
            _register_cost(tables, ends, chosen_end, chosen, frugal)
            _place(tables, ends, chosen_end, chosen)
            chosen = tables.node[chosen, BUNDLE_NEXT + chosen_end]


@inner
def _set_ready(ends: _Ends, end: int, i: int, is_ready: bool) -> None:
    rank = ends.known[end, i, RANK]
    bit = np.uint64(1) << np.uint64(rank & 63)
    word = ends.ready[end, rank >> 6]
    ends.ready[end, rank >> 6] = word | bit if is_ready else word & ~bit


@inner
def _issue_time(tables: Tables, ends: _Ends, end: int, i: int) -> int:
    """From the bottom, time runs backwards and an instruction's own slots come before it."""
    clock, node = ends.clock, tables.node
    nops = max(0, ends.known[end, i, CLEAR_AT] - clock[end, POSITION])
    time = max(clock[end, NOW] + nops, ends.known[end, i, EARLIEST] - end * node[i, SLOTS])
    if node[i, UNIT] >= 0 and clock[end, UNIT_FREE + node[i, UNIT]]:
        free = clock[end, UNIT_FREE + node[i, UNIT]] + end * (node[i, BUSY] - node[i, SLOTS])
        time = max(time, free)
    return int(time)


@inner
def _register_cost(tables: Tables, ends: _Ends, end: int, i: int, frugal: bool) -> int:
    """Leaves in `ends.change` what placing the node does to the live registers."""
    node, value, change, live = tables.node, tables.value, ends.change, ends.live
    sign = -1 if end else 1
    for file in range(FILE_COUNT):
        change[file] = sign * (node[i, BORN + file] - node[i, UNREAD + file])
    for use in range(node[i, USES_AT], node[i + 1, USES_AT]):
        used = tables.uses[use]
        is_last = ends.readers_placed[end, used] == (0 if end else value[used, READERS] - 1)
        if is_last and not value[used, LIVE_OUT]:
            change[value[used, FILE]] -= sign * value[used, WIDTH]
    if frugal:
        return int(8 * (change[VGPR] + change[AGPR]) + change[SGPR])
    sgprs, vgprs = live[end, SGPR] + change[SGPR], live[end, VGPR] + change[VGPR]
    return over_caps(tables.caps, sgprs, vgprs, live[end, AGPR] + change[AGPR])


@inner
def _place(tables: Tables, ends: _Ends, end: int, i: int) -> None:
    node, clock, known = tables.node, ends.clock, ends.known
    time = _issue_time(tables, ends, end, i)
    clock[end, NOW] = time + node[i, SLOTS]
    clock[end, POSITION] = max(clock[end, POSITION], known[end, i, CLEAR_AT]) + node[i, SLOTS]
    clock[end, PLACED] += 1
    if node[i, UNIT] >= 0:
        clock[end, UNIT_FREE + node[i, UNIT]] = time + node[i, SLOTS if end else BUSY]
    for file in range(FILE_COUNT):
        ends.live[end, file] += ends.change[file]
    for either in range(2):
        known[either, i, WAITING] = UNLIMITED  # so that neither end takes it again
        _set_ready(ends, either, i, known[either, i, WAITING] == 0)
    for use in range(node[i, USES_AT], node[i + 1, USES_AT]):
        ends.readers_placed[end, tables.uses[use]] += 1

    edges = tables.predecessors if end else tables.successors
    column = PREDECESSORS_AT if end else SUCCESSORS_AT
    for edge in range(node[i, column], node[i + 1, column]):
        j = edges[edge, OTHER]
        arrives = time + end * node[i, SLOTS] + edges[edge, LAG]
        known[end, j, EARLIEST] = max(known[end, j, EARLIEST], arrives)
        clear_at = clock[end, POSITION] + edges[edge, SPACING]
        known[end, j, CLEAR_AT] = max(known[end, j, CLEAR_AT], clear_at)
        known[end, j, WAITING] -= 1
        _set_ready(ends, end, j, known[end, j, WAITING] == 0)
