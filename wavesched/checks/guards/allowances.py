"""How much traffic a point of the baseline lets a candidate leave in flight.

A baseline may have nothing pending only by chance, as when a load's result was used just before.
Holding a candidate to that would forbid prefetching across barriers. So global traffic counts only
where LLVM's memory model could have a fence wait for it, or where the baseline is seen to.
"""

from collections.abc import Sequence

from wavesched.checks.guards.points import Point, Survey
from wavesched.checks.waits.accesses import Traffic, is_ordered
from wavesched.configs.machine import Machine
from wavesched.ir.opcodes import DS, VMEM, WRITES_MEMORY

Allowance = dict[Traffic, int]  # how many of each may be pending; what is absent is free

_WRITES = frozenset({Traffic.STORE, Traffic.LDS_WRITE, Traffic.LDS_DMA})


def guard_allowance(point: Point, baseline: Survey, machine: Machine) -> Allowance:
    op = point.op
    free = set() if op.kind in VMEM else {Traffic.TRANSLATION}  # nothing else can be replayed
    if (op.mnemonic.startswith("s_barrier") or is_ordered(op)) and not baseline.spans_caches:
        free.add(Traffic.LOAD)
        # Before gfx10 stores share their counter with loads, so waits for data complete them too.
        if machine.generation < 10 and op.kind not in WRITES_MEMORY:
            free.add(Traffic.STORE)
    return {t: _count(point, t) for t in Traffic if t not in free or t in point.fenced}


def fence_allowance(access: Point) -> Allowance:
    """A plain access is a guard if writes are awaited for its sake, as for a release or a copy."""
    in_order = {Traffic.LDS_WRITE} if access.op.kind in DS else set()
    return {traffic: _count(access, traffic) for traffic in access.fenced & _WRITES - in_order}


def access_allowance(accesses: Sequence[Point], on_lds: bool) -> Allowance:
    """Other accesses move freely, so they are held to what the laxest in the baseline allows.

    That keeps the wait after an acquire or a volatile access, and the one for a load into LDS.
    """
    concerns = [Traffic.ORDERED, Traffic.CACHE, *[Traffic.LDS_DMA] * on_lds]
    return {traffic: max(_count(one, traffic) for one in accesses) for traffic in concerns}


def _count(point: Point, traffic: Traffic) -> int:
    return len(point.pending.get(traffic, ()))
