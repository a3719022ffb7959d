"""Runs a stream of steps round and round, for every wave of one SIMD.

A step issues once its wave is ready and its port is open. Of the waves that could go, the one with
the highest priority does, and then the oldest. The other three SIMDs are taken to do the same as
this one, so it has a quarter of the LDS and of the path to memory.
"""

from typing import Annotated

from wavesched.model.native import Ints, Table, compiled, inner, outlined

# What a step needs in order to issue.
NO_PORT, SCALAR, VECTOR, TRANSCENDENTAL, PACKED, MATRIX, LDS, VMEM = range(PORTS := 8)
# Why a wave waits. The first causes are the ports, and the last are the counters.
DEPENDENCE, BARRIER, FIRST_COUNTER = range(PORTS, PORTS + 3)
COUNTERS = 5
CAUSES = FIRST_COUNTER + COUNTERS

SOURCES = 2  # the most results that one step waits for
ALWAYS = 1024  # the share of a step that runs in every iteration
LIFE = 8  # iterations after which a wave gives way to a new one, which is the youngest
RING = 256  # accesses that are remembered; more than a counter or a queue can hold
NEVER = 1 << 62


class Step:
    port: int
    hold: int  # until the wave may issue again
    share: int
    closes: Annotated[Ints, PORTS]  # how long each port is then closed to all waves
    delays: Annotated[Ints, PORTS]  # and to this wave alone
    sources: Annotated[Ints, SOURCES]  # steps whose results it reads
    source_latencies: Annotated[Ints, SOURCES]  # 0 for none
    waits: Annotated[Ints, COUNTERS]  # one more than may stay pending; 0 for no wait
    raises: int  # a bit for each counter
    latency: int
    service: int  # its time in the LDS, or on the path to the caches
    stream_service: int  # its time on the path to DRAM
    payload: int  # the bytes that it has in flight
    signals: int
    awaits_barrier: int
    priority: int  # one more than it sets; 0 to leave it
    ends_iteration: int


class Wave:
    group: int  # its workgroup
    priority: int
    born: int  # its place among all waves so far
    iteration: int
    at: int  # its next step
    port: int  # of that step
    free: int  # when its last step let it go
    ready: int  # when only the port can still hold it
    cause: int  # of the time between those two
    signalled: int  # barriers that it has arrived at
    passed: int  # barriers that its whole workgroup has arrived at
    released: int  # when the last of those opened
    opens: Annotated[Ints, PORTS]
    raised: Annotated[Ints, COUNTERS]
    completions: Annotated[Ints, COUNTERS * RING]


class Shared:
    """The settings of a run, and then the state of the units."""

    warm_up: int  # iterations of each wave before the measured ones
    measured: int
    barrier: int
    lds_queue: int
    room: int  # bytes that may be in flight
    drift: int  # percent
    burst: int  # how much unused time on the path to DRAM can be made up for later
    births: int
    opens: Annotated[Ints, PORTS]
    closed_by: Annotated[Ints, PORTS]
    lds_accesses: int
    lds_ends: Annotated[Ints, RING]
    cache_free: int
    dram_free: int
    sent: int
    returned: int
    in_flight: int
    returns: Annotated[Ints, RING]
    sizes: Annotated[Ints, RING]


class Tally:
    """What one step cost all waves in the measured iterations."""

    runs: int
    stalls: Annotated[Ints, CAUSES]


@compiled
def run(
    steps: Table[Step], waves: Table[Wave], units: Table[Shared], issued: Ints, tally: Table[Tally]
) -> None:
    """Fill `tally`. `issued` is room for the time of each step of each wave."""
    run_waves(steps, waves, units, issued, tally)


@outlined
def run_waves(
    steps: Table[Step], waves: Table[Wave], units: Table[Shared], issued: Ints, tally: Table[Tally]
) -> int:
    """The clocks of all waves' measured iterations together. `tally` may be empty.

    The last step must run in every iteration. A wave that has done its measured iterations goes
    on, so that the others keep their company.
    """
    shared, count = units[0], len(steps)
    unfinished, clocks = len(waves), 0
    while unfinished:
        chosen, now = _next_to_issue(waves, shared)
        wave = waves[chosen]
        step = steps[wave.at]
        if shared.warm_up <= wave.iteration < shared.warm_up + shared.measured:
            clocks += now + step.hold - wave.free
            if len(tally):
                cost = tally[wave.at]
                cost.runs += 1
                cost.stalls[wave.cause] += wave.ready - wave.free
                cost.stalls[shared.closed_by[step.port]] += now - wave.ready
        issued[chosen * count + wave.at] = now
        _issue(step, wave, shared, now, chosen)
        if step.signals:
            _signal(waves, wave, now + shared.barrier)
        while True:
            wave.at += 1
            if wave.at == count:
                wave.at = 0
                wave.iteration += 1
                unfinished -= wave.iteration == shared.warm_up + shared.measured
            if wave.iteration % LIFE == 0 and wave.at == _rebirth(wave, count):
                shared.births += 1
                wave.born = shared.births
            if _runs(steps[wave.at], wave):
                break
        _prepare(steps[wave.at], wave, issued, chosen * count)
    return clocks


@compiled
def run_lives(
    steps: Table[Step], life: Ints, waves: Table[Wave], units: Table[Shared], issued: Ints
) -> float:
    """The SIMD's clocks for one wave's `life`, which lists the steps of a whole kernel.

    A wave that ends is replaced by a new one, which is the youngest. Here `warm_up` and `measured`
    count the lives of all waves together, and `at` is a place in `life`.
    """
    shared, count = units[0], len(steps)
    ended = progress = began = 0
    while True:
        chosen, now = _next_to_issue(waves, shared)
        wave = waves[chosen]
        step = steps[life[wave.at]]
        issued[chosen * count + life[wave.at]] = now
        _issue(step, wave, shared, now, chosen)
        if step.signals:
            _signal(waves, wave, now + shared.barrier)
        while True:
            wave.iteration += steps[life[wave.at]].ends_iteration
            wave.at += 1
            progress += 1
            if wave.at == len(life):
                ended += 1
                if ended == shared.warm_up + shared.measured:
                    return (now - began) * len(life) / progress
                if ended == shared.warm_up:
                    began, progress = now, 0
                shared.births += 1
                wave.at, wave.born, wave.priority = 0, shared.births, 0
            if _runs(steps[life[wave.at]], wave):
                break
        _prepare(steps[life[wave.at]], wave, issued, chosen * count)


@inner
def _runs(step: Step, wave: Wave) -> bool:
    """Whether this is one of the iterations that make up the step's share."""
    return (wave.iteration * step.share + ALWAYS // 2) % ALWAYS + step.share >= ALWAYS


@inner
def _rebirth(wave: Wave, count: int) -> int:
    """Where a new wave takes over. It varies, or one step would bear all of its waiting."""
    return (wave.iteration // LIFE * 23 + wave.group * 41) % 64 * count // 64


@inner
def _next_to_issue(waves: Table[Wave], shared: Shared) -> tuple[int, int]:
    chosen, earliest, best_rank = 0, NEVER, 0
    for index in range(len(waves)):
        wave = waves[index]
        time = max(wave.ready, shared.opens[wave.port])
        rank = (wave.priority << 56) - wave.born
        if time < earliest or (time == earliest and rank > best_rank):
            chosen, earliest, best_rank = index, time, rank
    return chosen, earliest


@inner
def _issue(step: Step, wave: Wave, shared: Shared, now: int, index: int) -> None:
    wave.free = now + step.hold
    if step.priority:
        wave.priority = step.priority - 1
    for port in range(1, PORTS):
        if step.closes[port]:
            _close(shared, port, now + step.closes[port], step.port)
        wave.opens[port] = max(wave.opens[port], now + step.delays[port])
    done = now + step.latency
    if step.port == LDS:
        done = _enter_lds(step, shared, now)
    elif step.port == VMEM:
        # Every life sees the same spread of latencies, whatever the order of the steps.
        level = 2 * ((3 * wave.iteration + 5 * index) % LIFE) + 1 - LIFE
        latency = step.latency + step.latency * shared.drift * level // (100 * LIFE)
        done = _enter_memory(step, shared, now, latency)
    if step.raises:
        for counter in range(COUNTERS):
            if step.raises >> counter & 1:
                first, raised = counter * RING, wave.raised[counter]
                previous = wave.completions[first + (raised - 1) % RING]
                wave.completions[first + raised % RING] = max(done, previous)
                wave.raised[counter] = raised + 1


@inner
def _close(shared: Shared, port: int, until: int, by: int) -> None:
    if until > shared.opens[port]:
        shared.opens[port], shared.closed_by[port] = until, by


@inner
def _enter_lds(step: Step, shared: Shared, now: int) -> int:
    """When the access completes. A full queue closes the port until its oldest entry has left."""
    count = shared.lds_accesses
    start = max(now, int(shared.lds_ends[(count - 1) % RING]))
    shared.lds_ends[count % RING] = start + step.service
    shared.lds_accesses = count + 1
    _close(shared, LDS, shared.lds_ends[(count + 1 - shared.lds_queue) % RING], LDS)
    return start + step.latency


@inner
def _enter_memory(step: Step, shared: Shared, now: int, latency: int) -> int:
    """When the access completes. The vector cache returns accesses in the order of their issue."""
    served = shared.cache_free = max(now, shared.cache_free) + step.service
    if step.stream_service:
        # All compute units share the DRAM, out of step, so it limits the mean rate and not a burst.
        shared.dram_free = max(now - shared.burst, shared.dram_free) + step.stream_service
        served = max(served, shared.dram_free)
    done = max(served + latency, int(shared.returns[(shared.sent - 1) % RING]))
    shared.returns[shared.sent % RING], shared.sizes[shared.sent % RING] = done, step.payload
    shared.sent += 1
    shared.in_flight += step.payload
    while shared.in_flight >= shared.room or shared.sent - shared.returned == RING:
        _close(shared, VMEM, shared.returns[shared.returned % RING], VMEM)
        shared.in_flight -= shared.sizes[shared.returned % RING]
        shared.returned += 1
    return done


@inner
def _signal(waves: Table[Wave], wave: Wave, release: int) -> None:
    """The last wave of a workgroup to arrive at a barrier opens it."""
    wave.signalled += 1
    passed = wave.signalled
    for index in range(len(waves)):
        if waves[index].group == wave.group:
            passed = min(passed, waves[index].signalled)
    for index in range(len(waves)):
        other = waves[index]
        if other.group == wave.group and passed > other.passed:
            other.passed, other.released = passed, release
            if other.ready == NEVER and passed >= other.signalled:
                other.ready = max(other.free, release)


@inner
def _prepare(step: Step, wave: Wave, issued: Ints, first: int) -> None:
    """Work out when the wave itself is ready for its next step."""
    ready, cause = max(wave.free, int(wave.opens[step.port])), DEPENDENCE
    for slot in range(SOURCES):
        if step.source_latencies[slot]:
            ready = max(ready, issued[first + step.sources[slot]] + step.source_latencies[slot])
    if step.port == NO_PORT:
        for counter in range(COUNTERS):
            if step.waits[counter]:
                awaited = (wave.raised[counter] - step.waits[counter]) % RING
                done = wave.completions[counter * RING + awaited]
                if done > ready:
                    ready, cause = done, FIRST_COUNTER + counter
        if step.awaits_barrier:
            ready, cause = max(ready, wave.released), BARRIER
            if wave.passed < wave.signalled:
                ready = NEVER
    wave.port, wave.ready, wave.cause = step.port, ready, cause
