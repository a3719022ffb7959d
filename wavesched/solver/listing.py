"""List scheduling from the top, from the bottom, or from both ends at once.

Each end keeps its own clock and its own count of wait states, so hazards, busy units, issue gaps
and pipes are seen in both directions. Among the first `window` ready nodes by priority it takes the
one that passes the register caps least, then the one that stalls least. By that rule alone a run of
VALU instructions would keep a load waiting to its end. So when only a gap holds up the most urgent
node, the others may fill that gap, but not renew it.
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wavesched.model.native import Ints, Table, Words, compiled, inner, new_table
from wavesched.model.pressure import live_on_exit, over_caps
from wavesched.model.timing.costs import PIPES, PORTS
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
    port: Annotated[Ints, PORTS]  # when it opens, or from the bottom when it was last used
    pipe: Annotated[Ints, PIPES]  # when it falls free, or from the bottom its last turn


class _Known:
    """What one end knows of a node."""

    waiting: int
    earliest: int
    clear_at: int
    turn: int  # from the bottom: the earliest turn in its pipe, given what awaits it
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
    clock = new_table(_Clock, 2)
    clock["pipe"][BOTTOM] = known[BOTTOM]["turn"] = -UNLIMITED
    ends = _Ends(
        clock,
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
            seen, urgent = 0, -1
            for word in range(ends.ready.shape[1]):
                bits = ends.ready[end, word]
                while bits and seen < window:
                    rank = word * 64 + int(trailing_zeros(bits))
                    bits &= bits - np.uint64(1)
                    seen += 1
                    i = ends.known[end][rank].by_rank
                    ready = _ready_time(tables, ends, end, i) - clock[end].now
                    gap = _port_time(tables, ends, end, i) - clock[end].now
                    stall = 2 * max(ready, gap)
                    if urgent < 0 and not ready:
                        urgent, stall = i, min(stall, 1)
                    elif urgent >= 0 and _renews_gap(tables, end, i, urgent):
                        stall += 2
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
def _ready_time(tables: Tables, ends: _Ends, end: int, i: int) -> int:
    """When all but its port lets a node issue.

    From the bottom, time runs backwards and the cycles that a node holds the wave come before it.
    """
    clock, this = ends.clock[end], tables.node[i]
    nops = max(0, ends.known[end][i].clear_at - clock.position)
    time = max(clock.now + nops, ends.known[end][i].earliest - end * this.hold)
    if this.unit >= 0 and ends.unit_free[end, this.unit]:
        time = max(time, ends.unit_free[end, this.unit] + end * (this.busy - this.hold))
    if this.pipe >= 0:
        pipe, free = tables.pipe[this.pipe], clock.pipe[this.pipe]
        if end:
            time = max(time, free + this.service - this.hold)
        elif free > pipe.most_queued:
            time = max(time, free - pipe.most_queued + pipe.least_return)
    return int(time)


@inner
def _port_time(tables: Tables, ends: _Ends, end: int, i: int) -> int:
    clock, this = ends.clock[end], tables.node[i]
    if end == TOP:
        return int(clock.port[this.port])
    time = 0
    for port in range(1, PORTS if this.gaps else 0):
        if clock.port[port]:
            time = max(time, clock.port[port] + tables.gaps[this.gaps, port] - this.hold)
    return time


@inner
def _renews_gap(tables: Tables, end: int, i: int, urgent: int) -> bool:
    first, second = (urgent, i) if end else (i, urgent)
    return bool(tables.gaps[tables.node[first].gaps, tables.node[second].port])


@inner
def _take_turn(tables: Tables, ends: _Ends, end: int, i: int, time: int) -> int:
    """Put an access in its pipe. Returns how much later than usual its result arrives."""
    clock, this = ends.clock[end], tables.node[i]
    pipe, free = tables.pipe[this.pipe], clock.pipe[this.pipe]
    if end == TOP:
        clock.pipe[this.pipe] = max(time, free) + this.service
        return int(max(0, free - time))
    queued = time - max(0, pipe.most_queued - pipe.least_return)
    clock.pipe[this.pipe] = max(free + this.service, ends.known[end][i].turn, queued)
    return 0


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
    time = max(_ready_time(tables, ends, end, i), _port_time(tables, ends, end, i))
    delay = _take_turn(tables, ends, end, i, time) if node[i].pipe >= 0 else 0
    clock[end].now = time + node[i].hold
    if end:
        clock[end].port[node[i].port] = clock[end].now
    for port in range(1, 0 if end else PORTS):
        clock[end].port[port] = max(clock[end].port[port], time + tables.gaps[node[i].gaps, port])
    clock[end].position = max(clock[end].position, known[end][i].clear_at) + node[i].issue_cycles
    clock[end].placed += 1
    if node[i].unit >= 0:
        ends.unit_free[end, node[i].unit] = time + (node[i].hold if end else node[i].busy)
    for file in range(FILE_COUNT):
        ends.live[end, file] += ends.change[file]
    for either in range(2):
        known[either][i].waiting = UNLIMITED  # so that neither end takes it again
        _set_ready(ends, either, i, known[either][i].waiting == 0)
    for use in range(node[i].uses_at, node[i + 1].uses_at):
        ends.readers_placed[end, tables.uses[use]] += 1

    for edge in neighbours(tables, i, end == TOP):
        j, lag = tables.neighbour[edge].other, tables.neighbour[edge].lag
        arrives = time + end * node[i].hold + lag
        if lag >= node[j if end else i].latency:  # the one awaits the other
            arrives += delay
            known[end][j].turn = max(known[end][j].turn, arrives)
        known[end][j].earliest = max(known[end][j].earliest, arrives)
        clear_at = clock[end].position + tables.neighbour[edge].spacing
        known[end][j].clear_at = max(known[end][j].clear_at, clear_at)
        known[end][j].waiting -= 1
        _set_ready(ends, end, j, known[end][j].waiting == 0)
