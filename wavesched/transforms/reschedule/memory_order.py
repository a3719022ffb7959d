"""What keeps the memory accesses of finished code in order, with no alias information to go by."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from wavesched.checks.guards.allowances import guard_allowance
from wavesched.checks.guards.points import survey
from wavesched.checks.waits.accesses import Access, Traffic, access_of
from wavesched.checks.waits.scoreboard import Scoreboard, walk
from wavesched.configs.machine import Machine
from wavesched.formats.waits import WaitCounter, Waits, counter_limit, stated_waits
from wavesched.ir import traits
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import DS, MEMORY, WRITES_MEMORY, Kind
from wavesched.model.throughput.steps import is_spill

# Other waves may be waiting to see these finish.
_PUBLISHED = (Traffic.STORE, Traffic.ORDERED, Traffic.CACHE, Traffic.LDS_DMA, Traffic.LDS_WRITE)
_MARKS_SCOPES = ("gfx942", "gfx950")  # their atomic stores have cache bits at every scope
# Accesses are compared in pairs. To keep the time linear, the next one is taken for a fence once
# there have been this many pairs that may conflict, or this many accesses, since the last fence.
MOST_PAIRS, _MOST_ACCESSES = 4096, 256


@dataclass
class Guards:
    """The places at which the code may rely on accesses having finished."""

    waits: set[Op] = field(default_factory=set)  # those that do more than guard a register
    counted: set[WaitCounter] = field(default_factory=set)  # one of them leaves some pending here
    # For each barrier, atomic and the like: the traffic that it may rely on.
    points: dict[Op, set[Traffic]] = field(default_factory=dict)


class Ordering(NamedTuple):
    """`later` must follow `earlier`, and if it `awaits` it, also its completion."""

    earlier: Op
    later: Op
    awaits: bool = False
    carried: bool = False


def guards_of(function: Function, machine: Machine) -> Guards:
    sorter = _WaitSorter(function)
    walk(function, machine, sorter.visit)
    guards = Guards({op for op, is_kept in sorter.verdicts.items() if is_kept})
    for wait in guards.waits:
        counts = stated_waits(wait, machine).items()
        guards.counted |= {name for name, n in counts if 0 < n < counter_limit(name, machine)}
    surveyed = survey(function, machine)
    for point in (point for points in surveyed.guards.values() for point in points):
        guards.points[point.op] = set(guard_allowance(point, surveyed, machine))
    return guards


class _WaitSorter:
    """Tells the waits that a register explains from those that may order memory."""

    def __init__(self, function: Function) -> None:
        self.verdicts: dict[Op, bool] = {}
        self.following: dict[Op, Op] = {}
        for block in function.blocks:
            working = None
            for op in reversed(block.ops):
                if op.kind not in (Kind.WAIT, Kind.NOP):
                    working = op
                elif working:
                    self.following[op] = working

    def visit(self, op: Op, _: Access, board: Scoreboard) -> None:
        if op.kind is Kind.WAIT:
            is_plain = op.mnemonic == "s_waitcnt" and traits.HAND_WRITTEN not in op.traits
            self.verdicts[op] = not is_plain or self._may_order_memory(op, board)

    def _may_order_memory(self, wait: Op, board: Scoreboard) -> bool:
        machine, following = board.machine, self.following.get(wait)
        needed = _needed_by(following, board) if following else {}
        for counter, count in stated_waits(wait, machine).items():
            if count >= counter_limit(counter, machine):
                continue
            # What a barrier needs of the LDS is kept as a need of the barrier itself.
            if counter == "lgkm" and following and following.mnemonic == "s_barrier":
                continue
            if counter not in needed:
                return True
            for traffic in _PUBLISHED:
                for one in board.traffic(traffic):
                    is_covered = one.counter == counter and one.largest_count >= count
                    is_by_chance = one.largest_count >= needed[counter] and not (
                        traffic is Traffic.LDS_DMA or (traffic is Traffic.ORDERED and one.op.defs)
                    )
                    if is_covered and not is_by_chance:
                        return True
        return False


def _needed_by(op: Op, board: Scoreboard) -> Waits:
    """The loosest wait after which its registers are ready."""
    needed: Waits = {}
    for queue, backlog in board.backlogs.items():
        for unit in backlog.registers.keys() & access_of(op, board.machine).touches:
            count = board.pending(queue, backlog.registers[unit]).largest_count
            needed[queue.counter] = min(count, needed.get(queue.counter, count))
    return needed


def memory_orderings(
    runs: Sequence[Sequence[Op]],
    is_loop: bool,
    guards: Guards,
    are_apart: Callable[[Op, Op], bool],
    machine: Machine,
) -> Iterator[Ordering]:
    """`runs` are as written, with all their waits."""
    for ops in runs:
        kept = [op for op in ops if op.kind is not Kind.WAIT or op in guards.waits]
        waits = zip(ops, _completions(ops, machine), strict=True)
        finished_at = {ops[one.step]: wait.line for wait, done in waits for one in done}
        for one in _between_accesses(kept, guards, are_apart, machine):
            had_finished = finished_at.get(one.earlier, one.later.line) < one.later.line
            yield one._replace(awaits=had_finished and _may_overtake(one.later, one.earlier))
        for counter in sorted(guards.counted):
            counted = [op for op in kept if op in guards.waits or _raises(op, counter, machine)]
            yield from (Ordering(*pair) for pair in pairwise(counted))
    yield from _awaited([op for ops in runs for op in ops], is_loop, guards, machine)


def races_with_scalar_loads(op: Op) -> bool:
    """Whether it may write what a scalar load reads.

    The two take different paths to memory, so only a wait keeps the write behind the load.
    """
    is_copy_to_lds = "_load" in op.mnemonic
    return op.kind in WRITES_MEMORY and "global" in _spaces(op) and not is_copy_to_lds


def _between_accesses(
    ops: Sequence[Op], guards: Guards, are_apart: Callable[[Op, Op], bool], machine: Machine
) -> Iterator[Ordering]:
    """No access crosses a kept wait. Only those that no other wave sees cross other fences."""
    fence: Op | None = None
    full_fence: Op | None = None  # the last one that also holds accesses to the stack
    accesses: list[Op] = []  # those that no fence separates from what follows
    above: dict[Op, set[Op]] = {}  # for each of them, the others that it already follows
    pairs = 0
    for op in ops:
        is_fence = op.kind in (Kind.BARRIER, Kind.WAIT) or op in guards.points
        if not is_fence and op.kind not in MEMORY:
            continue
        is_crowded = pairs > MOST_PAIRS or len(accesses) > _MOST_ACCESSES
        is_fence |= is_crowded
        if latest := fence if is_fence or _is_shared(op) else full_fence:
            yield Ordering(latest, op)
        if is_fence:
            # A flat atomic may reach the stack.
            holds_all = op.kind is Kind.WAIT or is_crowded or "scratch" in _spaces(op)
            yield from (Ordering(one, op) for one in accesses if holds_all or _is_shared(one))
            accesses = [one for one in accesses if not (holds_all or _is_shared(one))]
            fence, full_fence = op, op if holds_all else full_fence
            above, pairs = {one: above[one] for one in accesses}, pairs if accesses else 0
            continue
        own = above[op] = set()
        for one in reversed(accesses):
            is_implied = one in own and not _may_overtake(op, one)
            if not is_implied and _may_conflict(one, op):
                pairs += 1
                if _may_publish(op, one, machine) or not are_apart(one, op):
                    own |= above[one] | {one}
                    yield Ordering(one, op)
        accesses.append(op)


def _may_overtake(later: Op, earlier: Op) -> bool:
    """Whether they reach the same memory by different paths, so that only a wait orders them."""
    if earlier.kind is Kind.SMEM:
        return races_with_scalar_loads(later)
    if later.kind is Kind.SMEM:
        return races_with_scalar_loads(earlier)
    return earlier.kind in DS and "_lds" in later.mnemonic


def _may_publish(flag: Op, data: Op, machine: Machine) -> bool:
    """Before gfx942, a release within a workgroup is a plain store with no wait before it."""
    return flag.kind is data.kind is Kind.VMEM_WRITE and machine.cpu not in _MARKS_SCOPES


def _is_shared(op: Op) -> bool:
    return bool(_spaces(op) - {"scratch"})


def _may_conflict(first: Op, second: Op) -> bool:
    return bool({first.kind, second.kind} & WRITES_MEMORY and _spaces(first) & _spaces(second))


def _spaces(op: Op) -> set[str]:
    """A buffer that only looks like the stack may be any memory."""
    if op.mnemonic.startswith("scratch_"):
        return {"scratch"}
    if op.kind is Kind.DS_PERMUTE or op.kind not in MEMORY:
        return set()
    if op.kind in DS:
        return {"lds"}
    if op.mnemonic.startswith("flat_"):
        return {"global", "lds", "scratch"}
    if "_lds" in op.mnemonic:
        return {"global", "lds"}
    return {"global", "scratch"} if is_spill(op) else {"global"}


def _raises(op: Op, counter: WaitCounter, machine: Machine) -> bool:
    return any(queue.counter == counter for queue in access_of(op, machine).queues)


class _Issued(NamedTuple):
    step: int  # its index among the instructions that are walked
    traffic: tuple[Traffic, ...]


def _completions(ops: Sequence[Op], machine: Machine) -> Iterator[list[_Issued]]:
    """For each instruction, the accesses that it completes. Only a wait completes any."""
    pending: defaultdict[WaitCounter, list[_Issued]] = defaultdict(list)
    for step, op in enumerate(ops):
        done: list[_Issued] = []
        for counter, count in stated_waits(op, machine).items() if op.kind is Kind.WAIT else ():
            if count < counter_limit(counter, machine):
                oldest = slice(max(0, len(pending[counter]) - count))
                done += pending[counter][oldest]
                del pending[counter][oldest]
        yield done
        for queue, traffic in access_of(op, machine).queues.items():
            pending[queue.counter].append(_Issued(step, traffic))


def _awaited(
    ops: Sequence[Op], is_loop: bool, guards: Guards, machine: Machine
) -> Iterator[Ordering]:
    """Each guard awaits what had finished there, unless an earlier guard has done so."""
    walked = [*ops, *ops] if is_loop else ops
    finished: list[_Issued] = []
    for step, (op, done) in enumerate(zip(walked, _completions(walked, machine), strict=True)):
        finished += done
        if op.kind is not Kind.WAIT and (concerns := guards.points.get(op)):
            for at, traffic in finished:
                if at < len(ops) and not concerns.isdisjoint(traffic):
                    yield Ordering(walked[at], op, True, step >= len(ops))
            finished = [one for one in finished if concerns.isdisjoint(one.traffic)]
