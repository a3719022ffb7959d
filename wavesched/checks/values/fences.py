"""Checks that each wait which may order memory still covers every access that it covered.

Finished code does not say which waits are fences. We take as one each wait that is hand-written,
that no register explains, or that completes a copy into LDS, an acquire or a cache operation. No
access may cross it. Besides, what was complete at a barrier, an atomic, a call or the like must
still be, whichever wait saw to it, but for the traffic that `guards.allowances` leaves free.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from wavesched.checks.guards.allowances import guard_allowance
from wavesched.checks.guards.points import survey
from wavesched.checks.values.effects import Role, Space, spaces_of
from wavesched.checks.values.evaluation import Event
from wavesched.checks.values.in_flight import ANY_TRAFFIC, InFlight, Moment
from wavesched.checks.values.pairing import Pairing
from wavesched.checks.values.spelling import quoted
from wavesched.checks.waits.accesses import Access, Traffic, access_of
from wavesched.checks.waits.missing import check_waits
from wavesched.checks.waits.scoreboard import Scoreboard, walk
from wavesched.configs.machine import Machine
from wavesched.formats.waits import WaitCounter, counter_limit, stated_waits
from wavesched.ir import traits
from wavesched.ir.code import Function, Op, RegUnit
from wavesched.ir.opcodes import Kind

Fence = dict[WaitCounter, frozenset[Traffic | None]]  # what a wait must complete on each counter

_WRITES = frozenset({Traffic.STORE, Traffic.LDS_WRITE})
_LOOKAHEAD = 64  # instructions in which the reason for a wait is looked for


def loosened_waits(pairing: Pairing) -> Iterator[str]:
    baseline, machine = pairing.baseline.function, pairing.baseline.machine
    for wait in check_waits(pairing.candidate.function, machine).missing:
        yield f"at {quoted(wait.before)}, {wait.reason}"
    fences, in_flight = _fences(baseline, machine), InFlight(pairing)
    surveyed = survey(baseline, machine)
    points = {point.op: point for points in surveyed.guards.values() for point in points}
    for position, events in enumerate(pairing.baseline.events):
        gaps = _gaps(pairing, position)
        for index, (op, guard, effect) in enumerate(events):
            if op in fences:
                yield from _check_fence(in_flight, position, index, gaps[index], fences[op])
            elif effect and op in points:
                concerns = ANY_TRAFFIC.intersection(guard_allowance(points[op], surveyed, machine))
                moment = Moment(position, index, pairing.places[pairing.partners[effect]], guard)
                for late in in_flight.at_point(moment, concerns):
                    yield _pending(late, f"at {quoted(pairing.partners[effect].op)}")


def _gaps(pairing: Pairing, position: int) -> list[tuple[int, int]]:
    """For each event of the baseline: the last place of those before it, and the first after."""
    end = len(pairing.candidate.events[position])
    places = [
        pairing.places[pairing.partners[event.effect]] if event.effect and _binds(event) else None
        for event in pairing.baseline.events[position]
    ]
    lasts = accumulate((-1 if place is None else place for place in places), max)
    firsts = list(accumulate((end if place is None else place for place in places[::-1]), min))
    return list(zip(lasts, reversed(firsts), strict=True))


def _binds(event: Event) -> bool:
    """No other lane can see scratch."""
    is_access = event.effect is not None and event.effect.role is Role.ACCESS
    return not (is_access and spaces_of(event.op)[0] is Space.SCRATCH)


def _check_fence(
    in_flight: InFlight, position: int, index: int, gap: tuple[int, int], fence: Fence
) -> Iterator[str]:
    wait, guard, _ = in_flight.pairing.baseline.events[position][index]
    events, (last, first) = in_flight.pairing.candidate.events[position], gap
    if last > first:
        yield (
            f"{quoted(events[first].op)} has overtaken {quoted(events[last].op)} across the "
            f"baseline's {quoted(wait)}, which may order memory"
        )
    # The wait may have moved up to the next access, but not into code that may be skipped.
    moment = Moment(position, index + 1, first, guard)
    for counter, concerns in fence.items():
        for late in in_flight.after_wait(moment, counter, concerns):
            yield _pending(late, f"after the baseline's {quoted(wait)}, which may order memory")


def _pending(op: Op, where: str) -> str:
    return f"{quoted(op)} may still be pending {where}, unlike in the baseline"


@lru_cache(maxsize=4)
def _fences(function: Function, machine: Machine) -> dict[Op, Fence]:
    needs = {
        op: _touched_before_next_access(block.ops[index + 1 : index + _LOOKAHEAD], machine)
        for block in function.blocks
        for index, op in enumerate(block.ops)
        if op.kind is Kind.WAIT
    }
    # What these do for the LDS is checked at the barrier itself.
    before_barriers = {
        op
        for block in function.blocks
        for op, following in pairwise(one for one in block.ops if one.kind is not Kind.NOP)
        if following.mnemonic == "s_barrier" and traits.HAND_WRITTEN not in op.traits
    }
    fences: dict[Op, Fence] = {}

    def visit(op: Op, _: Access, board: Scoreboard) -> None:
        if op.kind is Kind.WAIT:
            fences[op] = {
                counter: concerns
                for counter, count in stated_waits(op, machine).items()
                if counter not in ("x", "exp") and count < counter_limit(counter, machine)
                if not (counter == "lgkm" and op in before_barriers)
                if (concerns := _concerns(op, counter, count, board, needs[op]))
            }

    walk(function, machine, visit)
    return {op: fence for op, fence in fences.items() if fence}


def _touched_before_next_access(ops: Sequence[Op], machine: Machine) -> set[RegUnit]:
    """A wait for one of these registers cannot be told from a fence in the same place."""
    touched: set[RegUnit] = set()
    for op in ops:
        access = access_of(op, machine)
        touched |= access.touches
        if access.queues or op.kind in (Kind.BARRIER, Kind.CALL):
            break
    return touched


def _concerns(
    wait: Op, counter: WaitCounter, count: int, board: Scoreboard, needed: Collection[RegUnit]
) -> frozenset[Traffic | None]:
    """The traffic for which a wait may be a fence."""
    loosest = None  # the largest count that would do for the registers
    completed: list[tuple[Traffic, int, Op]] = []
    for queue, backlog in board.backlogs.items():
        if queue.counter != counter or not (queue.order or count == 0):
            continue
        for unit in backlog.registers.keys() & needed:
            if (age := backlog.issued - backlog.registers[unit].ticket) >= count:
                loosest = age if loosest is None else min(age, loosest)
        for traffic, pending in backlog.traffic.items():
            ages = ((backlog.issued - one.ticket, one.op) for one in pending)
            completed += ((traffic, age, op) for age, op in ages if age >= count)
    if loosest is None or traits.HAND_WRITTEN in wait.traits:
        return ANY_TRAFFIC
    if any(traffic in _WRITES and age < loosest for traffic, age, _ in completed):
        return ANY_TRAFFIC
    return frozenset(
        traffic
        for traffic, _, op in completed
        if traffic in (Traffic.LDS_DMA, Traffic.CACHE) or (traffic is Traffic.ORDERED and op.defs)
    )
