"""The one simulator: what an order costs on one wave. Every cycle figure comes from here.

Instructions issue in order. Before each one come, as LLVM's late passes would put them, a counter
wait if it needs a result that is not known to have arrived, and then the no-ops that hazards need.
Then it stalls until its operands are ready, its unit and port are free, and its pipe's queue has
room. A loop body keeps the waits and no-ops that any iteration needs, since its code is fixed.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from wavesched.model.native import Ints, Table, compiled, inner, new_table, outlined, unsigned
from wavesched.model.throughput.timing import SCALAR
from wavesched.model.timing.costs import PIPES, PORTS
from wavesched.model.timing.tables import (
    COUNTER_COUNT,
    FOLLOWS_NO_WRITER,
    TAKES_NO_FOLLOWER,
    UNLIMITED,
    WRITES,
    XCNT,
    Tables,
)

MAX_ITERATIONS = 256
MOST_ESTIMATED = 24  # iterations after the first

# What `Padding.stalled_by` holds when it is not a node.
BY_UNIT, BY_PORT, BY_QUEUE = -1, -2, -3

# Entries of Wave.state. Operations on a counter take tickets 1, 2, 3 and so on.
NOW, POSITION, VALU_POSITION, OPEN_CLAUSE, CLAUSE_START, CLAUSE_ROLES, ISSUED = range(7)
RETIRED = ISSUED + COUNTER_COUNT  # the last ticket that a wait has covered
LAST_UNORDERED = RETIRED + COUNTER_COUNT
ENTERED = LAST_UNORDERED + COUNTER_COUNT  # by pipe: accesses so far
UNCOUNTED = ENTERED + PIPES  # those that no longer count against the queue's room
LOAD = UNCOUNTED + PIPES  # of the others
# The rest are cycles.
PIPE_FREE = LOAD + PIPES
QUEUE_EMPTY = PIPE_FREE + PIPES
QUEUE_OPENS = QUEUE_EMPTY + PIPES
PORT_OPENS = QUEUE_OPENS + PIPES
UNIT_FREE = PORT_OPENS + PORTS


class Issued:
    """Positions count wait states, up to the end of the instruction."""

    time: int
    end_position: int
    end_valu_position: int
    ticket: Annotated[Ints, COUNTER_COUNT]


class Padding:
    """What comes before an instruction, and why."""

    nops: int
    waits_on: int  # a bit per counter
    wait_stall: int
    waited_for: int
    waited_counter: int
    issue_stall: int
    stalled_by: int  # a node, or one of the negative codes above
    allowed: Annotated[Ints, COUNTER_COUNT]


class Wave(NamedTuple):
    """The simulator's working memory. After a run it holds the details of the last iteration."""

    state: Ints
    trace: Table[Issued]  # by node, and then again for odd iterations
    padding: Table[Padding]  # by node
    done: Ints  # by counter and ticket: when everything up to that ticket is complete
    owner: Ints  # by counter and ticket: the node that completes last
    queue: Ints  # by pipe and access: when it leaves, and its load
    times: Ints
    history: Ints  # by iteration: its end, and a hash of the state then


def new_wave(tables: Tables) -> Wave:
    size = len(tables.node) - 1
    ring = 1 << (2 * size + 127).bit_length()
    return Wave(
        np.zeros(UNIT_FREE + tables.unit_count, np.int64),
        new_table(Issued, 2 * size),
        new_table(Padding, size),
        np.zeros((COUNTER_COUNT, ring), np.int64),
        np.zeros((COUNTER_COUNT, ring), np.int64),
        np.zeros((PIPES, ring, 2), np.int64),
        np.zeros(size, np.int64),
        np.zeros((MAX_ITERATIONS, 2), np.int64),
    )


@outlined
def advance(tables: Tables, wave: Wave, order: Ints, start: int, stop: int, iteration: int) -> int:
    """Issue `order[start:stop]` from the wave's state. Returns the next free cycle.

    A loop's iteration ends with the jump back, which is a scalar instruction.
    """
    state = wave.state
    now, position, valu_position = state[NOW], state[POSITION], state[VALU_POSITION]
    if start == 0:
        state[OPEN_CLAUSE] = 0  # a branch stands between a loop's iterations
    for step in range(start, stop):
        i = unsigned(order[step])
        this, pad, issued = tables.node[i], wave.padding[i], _issued(wave, i, iteration)
        nops = pad.nops if iteration else 0
        waits_on = pad.waits_on if iteration else 0
        ready, stalled_by, clashes = 0, BY_UNIT, False
        clear_at, valu_clear_at = this.open_states, this.open_valu_states

        for index in range(unsigned(this.timed_at), tables.node[i + 1].timed_at):
            edge = tables.timed[unsigned(index)]
            if edge.carried > iteration:
                continue
            earlier = _issued(wave, edge.source, iteration ^ edge.carried)
            arrives = earlier.time + edge.latency
            if arrives > ready:
                ready, stalled_by = arrives, edge.source
            clear_at = max(clear_at, earlier.end_position + edge.wait_states)
            if edge.valu_states:
                needed = earlier.end_valu_position + edge.valu_states
                valu_clear_at = max(valu_clear_at, needed)
            if edge.clashes and earlier.end_position > state[CLAUSE_START]:
                clashes = True
            if edge.awaits:
                counters = edge.awaits
                while counters:
                    counter, counters = trailing_zeros(counters), counters & counters - 1
                    ticket = earlier.ticket[counter]
                    if ticket > state[RETIRED + counter]:
                        allowed = _count_that_covers(tables, state, counter, ticket)
                        waits_on = _tighten(pad, waits_on, counter, allowed)
        if this.drains:
            for counter in range(COUNTER_COUNT):
                allowed = this.drains_to[counter]
                pending = state[ISSUED + counter] - state[RETIRED + counter]
                if this.drains >> counter & 1 and pending > allowed:
                    waits_on = _tighten(pad, waits_on, counter, allowed)

        pad.wait_stall = 0
        if waits_on:
            now = _wait(wave, pad, waits_on, now)
            if not this.is_wait:
                now, position, state[OPEN_CLAUSE] = now + 1, position + 1, 0

        valu_nops = max(0, valu_clear_at - valu_position)
        nops = max(nops, clear_at - position, valu_nops)
        if this.clause:
            joins = this.clause == state[OPEN_CLAUSE] and nops == 0
            if joins and (clashes or _cannot_join(state[CLAUSE_ROLES], this.clause_role)):
                joins, nops = False, 1
            if not joins:
                state[CLAUSE_START], state[CLAUSE_ROLES] = position + nops, 0
            state[CLAUSE_ROLES] |= this.clause_role
        if this.issue_cycles or nops:
            state[OPEN_CLAUSE] = this.clause
        now += nops

        unit, pipe = this.unit, this.pipe
        if unit >= 0 and state[unsigned(UNIT_FREE + unit)] > ready:
            ready, stalled_by = state[unsigned(UNIT_FREE + unit)], BY_UNIT
        if state[unsigned(PORT_OPENS + this.port)] > ready:
            ready, stalled_by = state[unsigned(PORT_OPENS + this.port)], BY_PORT
        if pipe >= 0 and state[unsigned(QUEUE_OPENS + pipe)] > ready:
            ready, stalled_by = state[unsigned(QUEUE_OPENS + pipe)], BY_QUEUE
        pad.nops, pad.waits_on = nops, waits_on
        pad.issue_stall, pad.stalled_by = max(0, ready - now), stalled_by
        now = max(now, ready)
        if unit >= 0:
            state[unsigned(UNIT_FREE + unit)] = now + this.busy
        if this.gaps:
            for port in range(1, PORTS):
                opens = now + tables.gaps[unsigned(this.gaps), port]
                state[PORT_OPENS + port] = max(state[PORT_OPENS + port], opens)
        if this.raises or pipe >= 0:
            complete = _enter_pipe(tables, wave, i, now) if pipe >= 0 else now + this.latency
            _raise_counters(tables, wave, i, now, complete, issued)

        position += nops + this.issue_cycles
        valu_position += valu_nops + this.is_valu
        issued.time = now
        issued.end_position = position
        issued.end_valu_position = valu_position
        now += this.hold
    if tables.branch_cycles and start < stop == len(wave.times):
        now = max(now, state[PORT_OPENS + SCALAR]) + tables.branch_cycles
    state[NOW], state[POSITION], state[VALU_POSITION] = now, position, valu_position
    return int(now)


@inner
def _issued(wave: Wave, i: int, iteration: int) -> Issued:
    return wave.trace[unsigned(i + (iteration & 1) * len(wave.times))]


@inner
def _count_that_covers(tables: Tables, state: Ints, counter: int, ticket: int) -> int:
    """The count that a wait must name to be sure of `ticket`."""
    if state[LAST_UNORDERED + counter] > state[RETIRED + counter]:
        return 0
    return int(min(state[ISSUED + counter] - ticket, tables.counter_limits[counter] - 1))


@inner
def _tighten(pad: Padding, waits_on: int, counter: int, allowed: int) -> int:
    if waits_on >> counter & 1:
        allowed = min(allowed, pad.allowed[counter])
    pad.allowed[counter] = allowed
    return waits_on | 1 << counter


@inner
def _wait(wave: Wave, pad: Padding, waits_on: int, now: int) -> int:
    """The cycle at which the wait before an instruction issues."""
    state, ring = wave.state, wave.done.shape[1] - 1
    until = now
    while waits_on:
        counter, waits_on = trailing_zeros(waits_on), waits_on & waits_on - 1
        ticket = state[ISSUED + counter] - pad.allowed[counter]
        if ticket > state[RETIRED + counter]:
            state[RETIRED + counter] = ticket
            if wave.done[counter, ticket & ring] > until:
                until = wave.done[counter, ticket & ring]
                pad.waited_for = wave.owner[counter, ticket & ring]
                pad.waited_counter = counter
    pad.wait_stall = until - now
    return int(until)


@inner
def _cannot_join(clause: int, role: int) -> bool:
    return bool(clause & TAKES_NO_FOLLOWER or (clause & WRITES and role & FOLLOWS_NO_WRITER))


@inner
def _enter_pipe(tables: Tables, wave: Wave, i: int, now: int) -> int:
    """When the access completes. A full queue stays shut until enough of the oldest have left."""
    this, state, ring = tables.node[i], wave.state, wave.done.shape[1] - 1
    pipe = unsigned(this.pipe)
    start = max(now, state[PIPE_FREE + pipe])
    leaves = max(start + this.stay, state[QUEUE_EMPTY + pipe])
    state[PIPE_FREE + pipe], state[QUEUE_EMPTY + pipe] = start + this.service, leaves
    newest, oldest = state[ENTERED + pipe], state[UNCOUNTED + pipe]
    wave.queue[pipe, unsigned(newest & ring), 0] = leaves
    wave.queue[pipe, unsigned(newest & ring), 1] = this.load
    load = state[LOAD + pipe] + this.load
    while load >= tables.pipe[pipe].room or newest - oldest == ring:
        state[QUEUE_OPENS + pipe] = wave.queue[pipe, unsigned(oldest & ring), 0]
        load -= wave.queue[pipe, unsigned(oldest & ring), 1]
        oldest += 1
    state[ENTERED + pipe], state[UNCOUNTED + pipe], state[LOAD + pipe] = newest + 1, oldest, load
    return int(max(start + this.latency, leaves))


@inner
def _raise_counters(
    tables: Tables, wave: Wave, i: int, now: int, complete: int, issued: Issued
) -> None:
    this, state, ring = tables.node[i], wave.state, wave.done.shape[1] - 1
    counters = this.raises
    while counters:
        counter, counters = trailing_zeros(counters), counters & counters - 1
        last = state[ISSUED + counter]
        done, owner = complete, i
        if counter == XCNT:
            done = now + tables.xcnt_cycles
            # The hardware drains xcnt itself between a scalar and a vector access.
            if this.is_unordered != (last > 0 and state[LAST_UNORDERED + counter] == last):
                state[RETIRED + counter] = last
        if last and wave.done[counter, last & ring] > done:
            done, owner = wave.done[counter, last & ring], wave.owner[counter, last & ring]
        state[ISSUED + counter] = issued.ticket[counter] = last + 1
        wave.done[counter, last + 1 & ring], wave.owner[counter, last + 1 & ring] = done, owner
        if this.is_unordered:
            state[LAST_UNORDERED + counter] = last + 1


@inner
def estimate(tables: Tables, wave: Wave, order: Ints, give_up_at: int) -> int:
    """The order's cycles. For a loop it is nearly always exact, and much quicker than `simulate`.

    A loop runs until what is pending at its end repeats, which mostly takes two iterations. It
    stops early with some figure of at least `give_up_at` once the result cannot be below that.
    """
    _reset(wave)
    last = 0
    while True:
        cycles = max(advance(tables, wave, order, 0, len(order), last), tables.least_interval)
        if not last and (cycles >= give_up_at or not tables.loop):
            return cycles
        period = _record(wave, 0, last, mix_pending(0, wave, tables.awaited_counters))
        if period or last == MOST_ESTIMATED:
            return _interval(tables, wave, last, period or last // 2)
        last += 1


@inner
def _record(wave: Wave, first: int, iteration: int, digest: int) -> int:
    """Returns how many iterations ago the state had this hash, or 0 if never since `first`."""
    wave.history[iteration, 0], wave.history[iteration, 1] = wave.state[NOW], digest
    for earlier in range(iteration - 1, first - 1, -1):
        if wave.history[earlier, 1] == digest:
            return iteration - earlier
    return 0


@inner
def _interval(tables: Tables, wave: Wave, last: int, period: int) -> int:
    elapsed = wave.history[last, 0] - wave.history[last - period, 0]
    return int(max(-(-elapsed // period), tables.least_interval))


@inner
def _reset(wave: Wave) -> None:
    for entry in range(len(wave.state)):
        wave.state[entry] = 0


@compiled
def simulate(tables: Tables, wave: Wave, order: Ints) -> int:
    """The order's cycles, with each node's issue cycle left in `wave.times`.

    A loop runs until its state repeats. Its cost is the mean interval of that cycle, rounded up,
    and the times are a schedule that repeats at that interval.
    """
    size, times = len(order), wave.times
    _reset(wave)
    cycles = advance(tables, wave, order, 0, size, 0)
    if not tables.loop:
        for i in range(size):
            times[i] = wave.trace[i].time
        return cycles

    period = last = 0
    for last in range(1, MAX_ITERATIONS):
        advance(tables, wave, order, 0, size, last)
        period = _record(wave, 1, last, _fingerprint(tables, wave, last))
        if period:
            break
    period = period or MAX_ITERATIONS // 4  # a pipe is still backing up, and sets the pace
    interval = _interval(tables, wave, last, period)

    # Shifted back by whole intervals, the latest time of each node satisfies every constraint.
    origin = -UNLIMITED
    for turn in range(period):
        origin = max(origin, wave.state[NOW] - turn * interval)
        advance(tables, wave, order, 0, size, last + 1 + turn)
        for i in range(size):
            shifted = _issued(wave, i, last + 1 + turn).time - turn * interval
            times[i] = max(times[i], shifted) if turn else shifted
    for i in range(size):
        times[i] -= origin
    return int(interval)


@inner
def _fingerprint(tables: Tables, wave: Wave, iteration: int) -> int:
    """A hash of all that the next iteration can see, relative to the present."""
    digest = 0
    for i in range(len(wave.times)):
        digest = mix(digest, wave.state[NOW] - _issued(wave, i, iteration).time)
        digest = mix(digest, wave.padding[i].nops << COUNTER_COUNT | wave.padding[i].waits_on)
    return mix_pending(digest, wave, tables.awaited_counters)


@inner
def mix_pending(digest: int, wave: Wave, counters: int) -> int:
    """Add to a hash all that is taken, what is queued, and what is pending on `counters`."""
    state, now, ring = wave.state, wave.state[NOW], wave.done.shape[1] - 1
    for entry in range(PIPE_FREE, len(state)):
        digest = mix(digest, max(0, state[entry] - now))
    for pipe in range(PIPES):
        for access in range(state[UNCOUNTED + pipe], state[ENTERED + pipe]):
            leaves, load = wave.queue[pipe, access & ring, 0], wave.queue[pipe, access & ring, 1]
            if leaves > now:
                digest = mix(mix(digest, leaves - now), load)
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
