"""The one simulator: what an order costs on one wave. Every cycle figure comes from here.

Instructions issue in order. Before each one come, as LLVM's late passes would put them, a counter
wait if it needs a result that is not known to have arrived, and then the no-ops that hazards need.
A loop body keeps the waits and no-ops that any iteration needs, since its code is fixed.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wavesched.model.native import Ints, compiled, inner, outlined, unsigned
from wavesched.model.timing.tables import (
    AWAITS,
    BUSY,
    CARRIED,
    CLASHES,
    CLAUSE,
    CLAUSE_ROLE,
    COUNTER_COUNT,
    DRAINS,
    DRAINS_TO,
    EDGE_LATENCY,
    FOLLOWS_NO_WRITER,
    IS_VALU,
    IS_WAIT,
    LATENCY,
    LDS_CYCLES,
    OPEN_STATES,
    OPEN_VALU_STATES,
    RAISES,
    SLOTS,
    SOURCE,
    TAKES_NO_FOLLOWER,
    TIMED_AT,
    UNIT,
    UNLIMITED,
    UNORDERED,
    VALU_STATES,
    WAIT_STATES,
    WRITES,
    XCNT,
    Tables,
)

MAX_ITERATIONS = 256

# Entries of Wave.state. Operations on a counter take tickets 1, 2, 3 and so on.
NOW, POSITION, VALU_POSITION, LDS_FREE, OPEN_CLAUSE, CLAUSE_START, CLAUSE_ROLES, ISSUED = range(8)
RETIRED = ISSUED + COUNTER_COUNT  # the last ticket that a wait has covered
LAST_UNORDERED = RETIRED + COUNTER_COUNT
UNIT_FREE = LAST_UNORDERED + COUNTER_COUNT
# Columns of Wave.trace. Positions count wait states, up to the end of the instruction.
TIME, END_POSITION, END_VALU_POSITION, TICKET = range(4)
# Columns of Wave.padding.
NOPS, WAITS_ON, WAIT_STALL, WAITED_FOR, WAITED_COUNTER, ISSUE_STALL, STALLED_BY, ALLOWED = range(8)


class Wave(NamedTuple):
    """The simulator's working memory. After a run it holds the details of the last iteration."""

    state: Ints
    trace: Ints  # by iteration parity and node
    padding: Ints  # by node
    done: Ints  # by counter and ticket: when everything up to that ticket is complete
    owner: Ints  # by counter and ticket: the node that completes last
    times: Ints
    history: Ints  # by iteration: its end, and a hash of the state then


def new_wave(tables: Tables) -> Wave:
    size = len(tables.node) - 1
    ring = 1 << (2 * size + 127).bit_length()
    return Wave(
        np.zeros(UNIT_FREE + tables.unit_count, np.int64),
        np.zeros((2, size, TICKET + COUNTER_COUNT), np.int64),
        np.zeros((size, ALLOWED + COUNTER_COUNT), np.int64),
        np.zeros((COUNTER_COUNT, ring), np.int64),
        np.zeros((COUNTER_COUNT, ring), np.int64),
        np.zeros(size, np.int64),
        np.zeros((MAX_ITERATIONS, 2), np.int64),
    )


@outlined
def advance(tables: Tables, wave: Wave, order: Ints, start: int, stop: int, iteration: int) -> int:
    """Issue `order[start:stop]` from the wave's state. Returns the next free cycle."""
    node, timed, state, trace, padding = (
        tables.node,
        tables.timed,
        wave.state,
        wave.trace,
        wave.padding,
    )
    parity = iteration & 1
    now, position, valu_position = state[NOW], state[POSITION], state[VALU_POSITION]
    if start == 0:
        state[OPEN_CLAUSE] = 0  # a branch stands between a loop's iterations
    for step in range(start, stop):
        i = unsigned(order[step])
        nops = padding[i, NOPS] if iteration else 0
        waits_on = padding[i, WAITS_ON] if iteration else 0
        ready, stalled_by, clashes = 0, -1, False
        clear_at, valu_clear_at = node[i, OPEN_STATES], node[i, OPEN_VALU_STATES]

        for edge in range(unsigned(node[i, TIMED_AT]), node[i + 1, TIMED_AT]):
            edge = unsigned(edge)
            if timed[edge, CARRIED] > iteration:
                continue
            source, row = timed[edge, SOURCE], (parity ^ timed[edge, CARRIED]) & 1
            source = unsigned(source)
            arrives = trace[row, source, TIME] + timed[edge, EDGE_LATENCY]
            if arrives > ready:
                ready, stalled_by = arrives, source
            clear_at = max(clear_at, trace[row, source, END_POSITION] + timed[edge, WAIT_STATES])
            if timed[edge, VALU_STATES]:
                needed = trace[row, source, END_VALU_POSITION] + timed[edge, VALU_STATES]
                valu_clear_at = max(valu_clear_at, needed)
            if timed[edge, CLASHES] and trace[row, source, END_POSITION] > state[CLAUSE_START]:
                clashes = True
            if timed[edge, AWAITS]:
                counters = timed[edge, AWAITS]
                while counters:
                    counter, counters = trailing_zeros(counters), counters & counters - 1
                    ticket = trace[row, source, TICKET + counter]
                    if ticket > state[RETIRED + counter]:
                        allowed = _count_that_covers(tables, state, counter, ticket)
                        waits_on = _tighten(padding, i, waits_on, counter, allowed)
        if node[i, DRAINS]:
            for counter in range(COUNTER_COUNT):
                allowed = node[i, DRAINS_TO + counter]
                pending = state[ISSUED + counter] - state[RETIRED + counter]
                if node[i, DRAINS] >> counter & 1 and pending > allowed:
                    waits_on = _tighten(padding, i, waits_on, counter, allowed)

        padding[i, WAIT_STALL] = 0
        if waits_on:
            now = _wait(wave, i, waits_on, now)
            if not node[i, IS_WAIT]:
                now, position, state[OPEN_CLAUSE] = now + 1, position + 1, 0

        valu_nops = max(0, valu_clear_at - valu_position)
        nops = max(nops, clear_at - position, valu_nops)
        if node[i, CLAUSE]:
            joins = node[i, CLAUSE] == state[OPEN_CLAUSE] and nops == 0
            if joins and (clashes or _cannot_join(state[CLAUSE_ROLES], node[i, CLAUSE_ROLE])):
                joins, nops = False, 1
            if not joins:
                state[CLAUSE_START], state[CLAUSE_ROLES] = position + nops, 0
            state[CLAUSE_ROLES] |= node[i, CLAUSE_ROLE]
        if node[i, SLOTS] or nops:
            state[OPEN_CLAUSE] = node[i, CLAUSE]
        now += nops

        unit = node[i, UNIT]
        if unit >= 0 and state[UNIT_FREE + unit] > ready:
            ready, stalled_by = state[UNIT_FREE + unit], -1
        padding[i, NOPS], padding[i, WAITS_ON] = nops, waits_on
        padding[i, ISSUE_STALL], padding[i, STALLED_BY] = max(0, ready - now), stalled_by
        now = max(now, ready)
        if unit >= 0:
            state[UNIT_FREE + unit] = now + node[i, BUSY]
        if node[i, RAISES] or node[i, LDS_CYCLES]:
            _raise_counters(tables, wave, i, now, parity)

        position += nops + node[i, SLOTS]
        valu_position += valu_nops + node[i, IS_VALU]
        trace[parity, i, TIME] = now
        trace[parity, i, END_POSITION] = position
        trace[parity, i, END_VALU_POSITION] = valu_position
        now += node[i, SLOTS]
    state[NOW], state[POSITION], state[VALU_POSITION] = now, position, valu_position
    return int(now)


@inner
def _count_that_covers(tables: Tables, state: Ints, counter: int, ticket: int) -> int:
    """The count that a wait must name to be sure of `ticket`."""
    if state[LAST_UNORDERED + counter] > state[RETIRED + counter]:
        return 0
    return int(min(state[ISSUED + counter] - ticket, tables.counter_limits[counter] - 1))


@inner
def _tighten(padding: Ints, i: int, waits_on: int, counter: int, allowed: int) -> int:
    if waits_on >> counter & 1:
        allowed = min(allowed, padding[i, ALLOWED + counter])
    padding[i, ALLOWED + counter] = allowed
    return waits_on | 1 << counter


@inner
def _wait(wave: Wave, i: int, waits_on: int, now: int) -> int:
    """The cycle at which the wait before node `i` issues."""
    state, padding, ring = wave.state, wave.padding, wave.done.shape[1] - 1
    until = now
    while waits_on:
        counter, waits_on = trailing_zeros(waits_on), waits_on & waits_on - 1
        ticket = state[ISSUED + counter] - padding[i, ALLOWED + counter]
        if ticket > state[RETIRED + counter]:
            state[RETIRED + counter] = ticket
            if wave.done[counter, ticket & ring] > until:
                until = wave.done[counter, ticket & ring]
                padding[i, WAITED_FOR] = wave.owner[counter, ticket & ring]
                padding[i, WAITED_COUNTER] = counter
    padding[i, WAIT_STALL] = until - now
    return int(until)


@inner
def _cannot_join(clause: int, role: int) -> bool:
    return bool(clause & TAKES_NO_FOLLOWER or (clause & WRITES and role & FOLLOWS_NO_WRITER))


@inner
def _raise_counters(tables: Tables, wave: Wave, i: int, now: int, parity: int) -> None:
    node, state, ring = tables.node, wave.state, wave.done.shape[1] - 1
    complete = now + node[i, LATENCY]
    if node[i, LDS_CYCLES]:
        state[LDS_FREE] = max(now, state[LDS_FREE]) + node[i, LDS_CYCLES]
        complete = state[LDS_FREE] - 1 + node[i, LATENCY]
    counters = node[i, RAISES]
    while counters:
        counter, counters = trailing_zeros(counters), counters & counters - 1
        last = state[ISSUED + counter]
        done, owner = complete, i
        if counter == XCNT:
            done = now + tables.xcnt_cycles
            # The hardware drains xcnt itself between a scalar and a vector access.
            if node[i, UNORDERED] != (last > 0 and state[LAST_UNORDERED + counter] == last):
                state[RETIRED + counter] = last
        if last and wave.done[counter, last & ring] > done:
            done, owner = wave.done[counter, last & ring], wave.owner[counter, last & ring]
        state[ISSUED + counter] = wave.trace[parity, i, TICKET + counter] = last + 1
        wave.done[counter, last + 1 & ring], wave.owner[counter, last + 1 & ring] = done, owner
        if node[i, UNORDERED]:
            state[LAST_UNORDERED + counter] = last + 1


@inner
def estimate(tables: Tables, wave: Wave, order: Ints, give_up_at: int) -> int:
    """The order's cycles; for a loop, those of its second iteration, which is nearly always exact.

    Stops early with some figure of at least `give_up_at` once the result cannot be below it.
    """
    for entry in range(len(wave.state)):
        wave.state[entry] = 0
    start = end = 0
    for iteration in range(1 + tables.loop):
        start, end = end, advance(tables, wave, order, 0, len(order), iteration)
        if end - start >= give_up_at:
            break
    return max(end - start, tables.lds_total if tables.loop else 0)


@compiled
def simulate(tables: Tables, wave: Wave, order: Ints) -> int:
    """The order's cycles, with each node's issue cycle left in `wave.times`.

    A loop runs until its state repeats. Its cost is the mean interval of that cycle, rounded up,
    and the times are a schedule that repeats at that interval.
    """
    size, times, history = len(order), wave.times, wave.history
    cycles = estimate(tables, wave, order, UNLIMITED)
    if not tables.loop:
        for i in range(size):
            times[i] = wave.trace[0, i, TIME]
        return cycles

    period = last = 0
    for last in range(1, MAX_ITERATIONS):
        if last > 1:
            advance(tables, wave, order, 0, size, last)
        history[last, 0], history[last, 1] = wave.state[NOW], _fingerprint(tables, wave, last & 1)
        for earlier in range(1, last):
            if history[earlier, 1] == history[last, 1]:
                period = last - earlier
        if period:
            break
    period = period or MAX_ITERATIONS // 4  # the LDS pipe is backing up, and sets the pace
    interval = max(-((history[last - period, 0] - history[last, 0]) // period), tables.lds_total)

    # Shifted back by whole intervals, the latest time of each node satisfies every constraint.
    origin = -UNLIMITED
    for turn in range(period):
        origin = max(origin, wave.state[NOW] - turn * interval)
        advance(tables, wave, order, 0, size, last + 1 + turn)
        for i in range(size):
            shifted = wave.trace[last + 1 + turn & 1, i, TIME] - turn * interval
            times[i] = max(times[i], shifted) if turn else shifted
    for i in range(size):
        times[i] -= origin
    return int(interval)


@inner
def _fingerprint(tables: Tables, wave: Wave, parity: int) -> int:
    """A hash of all that the next iteration can see, relative to the present."""
    digest = watched = 0
    for i in range(len(wave.times)):
        digest = mix(digest, wave.state[NOW] - wave.trace[parity, i, TIME])
        digest = mix(digest, wave.padding[i, NOPS] << COUNTER_COUNT | wave.padding[i, WAITS_ON])
        watched |= wave.padding[i, WAITS_ON] | tables.node[i, DRAINS]
    return mix_pending(digest, wave, watched)


@inner
def mix_pending(digest: int, wave: Wave, counters: int) -> int:
    """Add the units' state to a hash, and what is pending on each of `counters`."""
    state, now, ring = wave.state, wave.state[NOW], wave.done.shape[1] - 1
    for entry in range(UNIT_FREE, len(state)):
        digest = mix(digest, max(0, state[entry] - now))
    digest = mix(digest, max(0, state[LDS_FREE] - now) if counters else 0)
    for counter in range(COUNTER_COUNT):
        if counters >> counter & 1:
            issued, retired = state[ISSUED + counter], state[RETIRED + counter]
            for ticket in range(max(retired, issued - ring) + 1, issued + 1):
                digest = mix(digest, max(0, wave.done[counter, ticket & ring] - now))
            digest = mix(digest, -1 - max(0, state[LAST_UNORDERED + counter] - retired))
    return digest


@inner
def mix(digest: int, value: int) -> int:
    digest = (digest ^ value) * 0x5851F42D4C957F2D + 0x14057B7EF767814F
    return digest ^ (digest >> 29 & 0x7FFFFFFFF)
