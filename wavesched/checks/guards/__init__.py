"""Checks that every wait, fence and replay guard of a baseline still does its job in a candidate.

The two may differ in registers, order, address code and layout, so their waits cannot be compared.
What the waits achieve can: at each barrier, atomic, volatile access, cache operation, call, return,
message and hand-written wait, no more may be in flight than at its counterpart in the baseline.

Finished code does not say which wait was a fence and which only happened to be there. `allowances`
decides that, and leans towards rejecting a sound candidate.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wavesched.checks.guards.allowances import (
    Allowance,
    access_allowance,
    fence_allowance,
    guard_allowance,
)
from wavesched.checks.guards.pairing import Placement, counterparts, has_vanished, place_guards
from wavesched.checks.guards.points import Point, survey
from wavesched.checks.waits.accesses import Traffic
from wavesched.checks.waits.missing import check_waits
from wavesched.checks.waits.scoreboard import Pending
from wavesched.configs.machine import Machine
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import find_loops
from wavesched.ir.opcodes import DS, Kind


class LooseGuard(NamedTuple):
    """More is in flight at `op` than the baseline allows. Waiting for `pending` would cure it."""

    op: Op
    traffic: Traffic
    pending: Pending

    def __str__(self) -> str:
        return (
            f"{self.traffic} {_quoted(self.pending.op)} may still be pending at "
            f"{_quoted(self.op)}, unlike in the baseline"
        )


def lost_guards(baseline: Function, candidate: Function, machine: Machine) -> list[str]:
    """One sentence for each guard of the baseline that the candidate has lost."""
    comparison = GuardComparison(baseline, candidate, machine)
    faults = [*comparison.vanished(), *map(str, comparison.loose())]
    unawaited = check_waits(candidate, machine).missing
    if unawaited and len(unawaited) > len(check_waits(baseline, machine).missing):
        faults += (f"at {_quoted(wait.before)}, {wait.reason}" for wait in unawaited)
    return list(dict.fromkeys(faults))


class GuardComparison:
    def __init__(self, baseline: Function, candidate: Function, machine: Machine) -> None:
        self.machine = machine
        self.ours, self.theirs = survey(baseline, machine), survey(candidate, machine)
        self.functions = [
            (function, find_loops([block.successors for block in function.blocks]))
            for function in (baseline, candidate)
        ]
        self.placements = {
            signature: self._placed(points, self.theirs.guards.get(signature, []))
            for signature, points in self.ours.guards.items()
        }

    def vanished(self) -> Iterator[str]:
        for signature, (ours, theirs) in self.placements.items():
            if has_vanished(ours, theirs):
                yield (
                    f"{signature!r} is missing from a path or a loop: the baseline has "
                    f"{len(ours.points)}, and this code {len(theirs.points)}"
                )

    def loose(self) -> Iterator[LooseGuard]:
        """The places where the candidate leaves more in flight than the baseline."""
        for ours, theirs in self.placements.values():
            for originals, points in counterparts(ours, theirs):
                allowances = [guard_allowance(one, self.ours, self.machine) for one in originals]
                is_one_place = ours.places.keys() == theirs.places.keys()
                if not (is_one_place and _fit_when_swapped(allowances, points)):
                    yield from _compare(allowances, points)
        for kind in dict.fromkeys(point.op.kind for point in self.ours.accesses):
            yield from self._loose_accesses(kind)

    def _loose_accesses(self, kind: Kind) -> Iterator[LooseGuard]:
        ours = [point for point in self.ours.accesses if point.op.kind is kind]
        theirs = [point for point in self.theirs.accesses if point.op.kind is kind]
        yield from _compare([access_allowance(ours, kind in DS)], theirs)
        if any(map(fence_allowance, ours)):
            for originals, points in counterparts(*self._placed(ours, theirs)):
                yield from _compare([fence_allowance(one) for one in originals], points)

    def _placed(
        self, ours: Sequence[Point], theirs: Sequence[Point]
    ) -> tuple[Placement, Placement]:
        return place_guards(*self.functions[0], ours), place_guards(*self.functions[1], theirs)


def _compare(allowances: Sequence[Allowance], points: Sequence[Point]) -> Iterator[LooseGuard]:
    """Guards pair off if they are equally many. Otherwise each must meet every allowance."""
    if len(allowances) != len(points):
        strictest: Allowance = {}
        for allowance in allowances:
            strictest |= {t: min(n, strictest.get(t, n)) for t, n in allowance.items()}
        allowances = [strictest] * len(points)
    for point, allowance in zip(points, allowances, strict=True):
        for traffic, pending in point.pending.items():
            if len(pending) > allowance.get(traffic, len(pending)):
                yield LooseGuard(point.op, traffic, pending[allowance[traffic]])


def _fit_when_swapped(allowances: Sequence[Allowance], points: Sequence[Point]) -> bool:
    """Guards in one place lie on parallel paths, which another compile may lay out otherwise."""
    by_room = sorted(allowances, key=lambda allowance: sum(allowance.values()))
    by_load = sorted(points, key=lambda point: sum(map(len, point.pending.values())))
    return not any(_compare(by_room, by_load))


def _quoted(op: Op) -> str:
    return f"{' '.join(op.text.split())!r} (line {op.line})"
