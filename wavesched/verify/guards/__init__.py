"""Checks that every wait, fence and replay guard of a baseline still does its job in a candidate.

The two may differ in registers, order, address code and layout, so their waits cannot be compared.
What the waits achieve can: at each barrier, atomic, volatile access, cache operation, call, return,
message and hand-written wait, no more may be in flight than at its counterpart in the baseline.

Finished code does not say which wait was a fence and which only happened to be there. Where that
is in doubt it counts as a fence, so a sound candidate may be rejected, but not the reverse.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wavesched.configs.machine import Machine
from wavesched.formats.waits import counter_limit, stated_waits
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import find_loops
from wavesched.ir.opcodes import DS, MEMORY, Kind
from wavesched.verify.guards.pairing import Placement, counterparts, has_vanished, place_guards
from wavesched.verify.guards.points import Point, survey
from wavesched.verify.waits.accesses import Traffic
from wavesched.verify.waits.missing import check_waits
from wavesched.verify.waits.scoreboard import Pending

Allowance = Mapping[Traffic, int]  # how many of each may be pending; what is absent is free


class LooseGuard(NamedTuple):
    """More is in flight at `op` than the baseline allows. Waiting for `pending` would cure it."""

    op: Op
    traffic: Traffic
    pending: Pending

    @property
    def can_be_restored(self) -> bool:
        return self.op.own_line

    def __str__(self) -> str:
        return (
            f"{self.traffic} {_quoted(self.pending.op)} may still be pending at "
            f"{_quoted(self.op)}, unlike in the baseline"
        )


def lost_guards(baseline: Function, candidate: Function, machine: Machine) -> list[str]:
    """One sentence for each guard of the baseline that the candidate has lost."""
    faults = [
        f"{signature} is missing: the baseline has {len(ours.points)}, this code {len(theirs.points)}"
        for signature, ours, theirs in _placements(baseline, candidate, machine)
        if has_vanished(ours, theirs)
    ]
    faults += map(str, loose_guards(baseline, candidate, machine))
    unawaited = check_waits(candidate, machine).missing
    if unawaited and len(unawaited) > len(check_waits(baseline, machine).missing):
        faults += (f"at {_quoted(wait.before)}, {wait.reason}" for wait in unawaited)
    return faults


def loose_guards(baseline: Function, candidate: Function, machine: Machine) -> list[LooseGuard]:
    """The places where the candidate leaves more in flight than the baseline."""
    found: list[LooseGuard] = []
    for _, ours, theirs in _placements(baseline, candidate, machine):
        for originals, points in counterparts(ours, theirs):
            found += _compare([_allowance(point, machine) for point in originals], points)
    accesses = survey(candidate, machine).accesses
    for on_lds in (False, True):
        allowance = _access_allowance(survey(baseline, machine).accesses, on_lds)
        for point in accesses:
            found += _excess(point, allowance) if (point.op.kind in DS) == on_lds else ()
    return found


def _placements(
    baseline: Function, candidate: Function, machine: Machine
) -> Iterator[tuple[str, Placement, Placement]]:
    ours, theirs = survey(baseline, machine).guards, survey(candidate, machine).guards
    if ours:
        trees = [find_loops([b.successors for b in f.blocks]) for f in (baseline, candidate)]
        for signature, points in ours.items():
            yield (
                signature,
                place_guards(baseline, trees[0], points),
                place_guards(candidate, trees[1], theirs.get(signature, [])),
            )


def _compare(allowances: Sequence[Allowance], points: Sequence[Point]) -> list[LooseGuard]:
    """Guards pair off if they are equally many. Otherwise each must satisfy all of the others."""
    if len(allowances) != len(points):
        strictest: dict[Traffic, int] = {}
        for allowance in allowances:
            strictest |= {t: min(n, strictest.get(t, n)) for t, n in allowance.items()}
        allowances = [strictest] * len(points)
    return [loose for pair in zip(points, allowances, strict=True) for loose in _excess(*pair)]


def _excess(point: Point, allowance: Allowance) -> list[LooseGuard]:
    return [
        LooseGuard(point.op, traffic, pending[allowance[traffic]])
        for traffic, pending in point.pending.items()
        if len(pending) > allowance.get(traffic, len(pending))
    ]


def _allowance(point: Point, machine: Machine) -> Allowance:
    """What one guard of the baseline lets stay in flight, of the traffic that concerns it."""
    op = point.op
    concerns = set(Traffic)
    if op.kind not in MEMORY or op.kind in DS:
        concerns.remove(Traffic.TRANSLATION)  # only a vector access can be replayed
    return {traffic: len(point.pending.get(traffic, ())) for traffic in concerns}


def _access_allowance(originals: Sequence[Point], on_lds: bool) -> Allowance:
    """Plain accesses move freely, so each is only held to what the laxest in the baseline allows.

    That keeps the wait after an acquire or a volatile access, and the one for a load into LDS.
    """
    points = [point for point in originals if (point.op.kind in DS) == on_lds]
    concerns = [Traffic.ORDERED, Traffic.CACHE, *[Traffic.LDS_DMA] * on_lds] if points else []
    return {t: max(len(point.pending.get(t, ())) for point in points) for t in concerns}


def _quoted(op: Op) -> str:
    return f"{' '.join(op.text.split())!r} (line {op.line})"
