"""A problem as flat arrays, the form that the compiled code reads.

Each list of lists (a node's predecessors, its uses) is one array, and a field of `node` says
where that node's part starts; the next row says where it ends.
"""

import math
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, chain
from typing import Annotated, NamedTuple

import numpy as np

from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import COUNTERS, VECTOR_ALU, Counter, Kind
from wavesched.ir.region import FILES, POOLS
from wavesched.model.dependences import Dependence
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.native import Ints, Table, Words, as_table, inner, new_table
from wavesched.model.problem import Problem
from wavesched.model.timing.costs import (
    NO_GAPS,
    PIPES,
    VMEM_PIPE,
    branch_cycles,
    is_pinned,
    least_interval,
    queue_rooms,
)
from wavesched.model.timing.xcnt import held_registers
from wavesched.model.values import ENTRY

UNLIMITED = 1 << 40
COUNTER_COUNT = len(COUNTERS)
XCNT = COUNTERS.index("x")
FILE_COUNT, POOL_COUNT = len(FILES), len(POOLS)
SGPR, VGPR, AGPR, VECTOR = (POOLS.index(pool) for pool in ("sgpr", "vgpr", "agpr", "vector"))

# Bits of Node.clause_role.
WRITES, FOLLOWS_NO_WRITER, TAKES_NO_FOLLOWER = 1, 2, 4


class Node:
    issue_cycles: int
    hold: int
    port: int
    gaps: int  # its row of `Tables.gaps`, or 0 if it leaves none
    unit: int  # -1 unless some instruction of its class is busy for longer than it holds the wave
    busy: int
    latency: int
    pipe: int  # -1 for none; the next three are those of its `Access`
    service: int
    stay: int
    load: int
    raises: int  # a bit per counter
    is_unordered: int
    is_valu: int
    is_wait: int
    drains: int  # a bit per counter that it explicitly waits on
    clause: int  # its kind of soft clause, or 0
    clause_role: int
    open_states: int  # wait states still owed to what precedes the region
    open_valu_states: int
    timed_at: int
    bundle_next: int
    bundle_previous: int
    is_pinned: int
    slot_class: int  # equal for nodes that may fill the same group slots, and 0 if none
    predecessors_at: int
    successors_at: int
    uses_at: int
    born: Annotated[Ints, FILE_COUNT]  # reg units that it writes, by register file
    unread: Annotated[Ints, FILE_COUNT]  # those of them that nothing reads
    drains_to: Annotated[Ints, COUNTER_COUNT]


class Pipe:
    """All but `room` are limits over the region's accesses, for bounds and list schedules."""

    room: int
    most_queued: int  # the most service, done or not, in a queue that still takes an access
    longest_service: int
    least_return: int  # from the end of an access's service until it leaves the queue


class TimedEdge:
    """A dependence that can delay its target."""

    source: int
    latency: int
    wait_states: int
    valu_states: int
    awaits: int  # a bit per counter
    carried: int
    clashes: int  # the two may not share a soft clause


class Neighbour:
    """A predecessor or a successor, with the least distance from it."""

    other: int
    lag: int  # in cycles
    spacing: int  # in wait states


class LiveRange:
    file: int
    width: int
    live_out: int
    readers: int


class Tables(NamedTuple):
    node: Table[Node]
    gaps: Ints  # each distinct `IssueCost.gaps`
    pipe: Table[Pipe]
    timed: Table[TimedEdge]
    neighbour: Table[Neighbour]  # every node's predecessors, and then every node's successors
    uses: Ints
    value: Table[LiveRange]
    live_on_entry: Ints
    caps: Ints
    counter_limits: Ints
    slot_masks: Words  # per node, a bit for each slot that it may fill
    pipeline_words: Ints  # where each pipeline's words start
    slots_wanted: int
    unit_count: int
    awaited_counters: int  # a bit for each that some node may wait on
    least_interval: int  # 0 unless it is a loop
    branch_cycles: int
    xcnt_cycles: int
    loop: bool


@inner
def neighbours(tables: Tables, i: int, later: int) -> range:
    """The rows of `tables.neighbour` with a node's successors, or else with its predecessors."""
    this, following = tables.node[i], tables.node[i + 1]
    if later:
        return range(this.successors_at, following.successors_at)
    return range(this.predecessors_at, following.predecessors_at)


@inner
def bundle_mate(tables: Tables, i: int, later: int) -> int:
    """The node that must issue right after this one, or right before it; -1 if there is none."""
    return tables.node[i].bundle_next if later else tables.node[i].bundle_previous


def tables_of(problem: Problem) -> Tables:
    family, node = problem.machine.family, new_table(Node, problem.size + 1)
    unit_count, gaps = _describe_nodes(problem, node), _describe_gaps(problem, node)
    pipes = _describe_accesses(problem, node)
    region, machine, costs = problem.region, problem.machine, problem.costs
    if not problem.is_finished:
        _describe_hazards(problem, node)
    _describe_results(problem, node)

    def packed(start: str, owners: Ints, rows: Ints) -> Ints:
        """The rows in order of their owners, whose field `start` says where theirs begin."""
        node[start][1:] = np.bincount(owners, minlength=problem.size).cumsum()
        return rows[np.argsort(owners, kind="stable")]

    timed = _matrix(_timed(problem, node["clause"].tolist()), 8)
    spans = _matrix(() if problem.is_finished else _spans(problem), 4)
    uses = _matrix(((r, k) for k, value in enumerate(problem.values) for r in value.readers), 2)
    values = problem.values
    ranges = ((FILES.index(v.file), v.width, v.live_out, len(v.readers)) for v in values)
    slot_masks, pipeline_words = _slot_masks(problem)
    if slot_masks.size:
        classes = np.unique(slot_masks, axis=0, return_inverse=True)[1]
        node["slot_class"][:-1] = (classes + 1) * slot_masks.any(axis=1)
    before = packed("predecessors_at", spans[:, 1], spans[:, [0, 2, 3]])
    after = packed("successors_at", spans[:, 0], spans[:, 1:])
    node["successors_at"] += len(before)
    edges = as_table(TimedEdge, packed("timed_at", timed[:, 0], timed[:, 1:]))
    tables = Tables(
        node=node,
        gaps=gaps,
        pipe=pipes,
        timed=edges,
        neighbour=as_table(Neighbour, np.vstack([before, after])),
        uses=packed("uses_at", uses[:, 0], uses[:, 1]),
        value=as_table(LiveRange, _matrix(ranges, 4)),
        live_on_entry=np.array(
            [sum(v.width for v in values if v.writer == ENTRY and v.file == f) for f in FILES],
            np.int64,
        ),
        caps=np.full(POOL_COUNT, UNLIMITED),
        counter_limits=np.array([family.counter_limits.get(c, 63) for c in COUNTERS], np.int64),
        slot_masks=slot_masks,
        pipeline_words=pipeline_words,
        slots_wanted=UNLIMITED,
        unit_count=unit_count,
        awaited_counters=int(np.bitwise_or.reduce(np.append(node["drains"], edges["awaits"]))),
        least_interval=least_interval(machine, costs) if region.loop else 0,
        branch_cycles=branch_cycles(region, machine, costs),
        xcnt_cycles=family.xcnt_cycles,
        loop=region.loop,
    )
    return with_targets(tables, problem)


def with_targets(tables: Tables, problem: Problem) -> Tables:
    return tables._replace(
        caps=np.array([problem.caps.get(pool, UNLIMITED) for pool in POOLS], np.int64),
        slots_wanted=UNLIMITED if problem.slots_wanted is None else problem.slots_wanted,
    )


def with_memory_scaled(tables: Tables, factor: float) -> Tables:
    """The same problem with every memory latency multiplied."""
    node = tables.node.copy()
    counted = node["raises"] != 0
    node["latency"][counted] = np.rint(node["latency"][counted] * factor)
    returning = node["pipe"] == VMEM_PIPE
    node["stay"][returning] = np.maximum(node["latency"], node["service"])[returning]
    return tables._replace(node=node)


def lag_of(problem: Problem, dependence: Dependence, counters_only: bool = False) -> int:
    """The fewest cycles between the two ends of a dependence, in any order."""
    source, target, lag = problem.costs[dependence.source], problem.costs[dependence.target], 0
    # The hardware may drain xcnt by itself, so waiting on it proves no distance.
    if dependence.counters and dependence.counters != {"x"}:
        lag = source.latency + (problem.region.ops[dependence.target].kind is not Kind.WAIT)
    if counters_only:
        return lag
    spacing = max(dependence.wait_states, dependence.valu_states)
    return max(lag, dependence.latency, source.hold + spacing, source.gaps[target.port])


@cache
def _bits(counters: tuple[Counter, ...] | frozenset[Counter]) -> int:
    return sum(1 << COUNTERS.index(counter) for counter in counters)


def _matrix(rows: Iterable[Iterable[int]], width: int) -> Ints:
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width)


def _describe_nodes(problem: Problem, node: Table[Node]) -> int:
    """Fill in the fields that depend on the instruction alone. Returns the number of units."""
    instructions, ops, costs = problem.region.instructions, problem.region.ops, problem.costs
    listed, own = list(zip(ops, costs, strict=True)), node[:-1]
    units = sorted({op.kind for op, cost in listed if cost.busy > max(cost.hold, 1)})
    own["issue_cycles"] = [cost.issue_cycles for cost in costs]
    own["hold"] = [cost.hold for cost in costs]
    own["unit"] = [
        units.index(op.kind) if op.kind in units and c.issue_cycles else -1 for op, c in listed
    ]
    own["busy"] = np.maximum(own["hold"], [cost.busy for cost in costs])
    own["latency"] = [cost.latency for cost in costs]
    own["raises"] = [_bits(cost.counters) for cost in costs]
    if problem.machine.family.xcnt_cycles:
        own["raises"][[bool(held_registers(op)) for op in ops]] |= 1 << XCNT
    own["is_unordered"] = [not cost.in_order for cost in costs]
    own["is_valu"] = [op.kind in VECTOR_ALU or op.mnemonic == "v_nop" for op in ops]
    own["is_wait"] = [op.kind is Kind.WAIT for op in ops]
    own["is_pinned"] = list(map(is_pinned, instructions, ops))
    drains, drains_to = node["drains"], node["drains_to"]
    for index, instruction in enumerate(instructions):
        for counter, allowed in instruction.waits.items():
            drains[index] |= 1 << COUNTERS.index(counter)
            drains_to[index, COUNTERS.index(counter)] = allowed
    node["bundle_next"] = node["bundle_previous"] = -1
    for bundle in problem.bundles:
        node["bundle_next"][bundle[:-1]] = bundle[1:]
        node["bundle_previous"][bundle[1:]] = bundle[:-1]
    return len(units)


def _describe_gaps(problem: Problem, node: Table[Node]) -> Ints:
    """Returns `Tables.gaps`."""
    rows = {NO_GAPS: 0}
    node["port"][:-1] = [cost.port for cost in problem.costs]
    node["gaps"][:-1] = [rows.setdefault(cost.gaps, len(rows)) for cost in problem.costs]
    return np.array(list(rows), np.int64)


def _describe_accesses(problem: Problem, node: Table[Node]) -> Table[Pipe]:
    node["pipe"] = -1
    accesses = {index: cost.access for index, cost in enumerate(problem.costs) if cost.access}
    for field in ("pipe", "service", "stay", "load"):
        node[field][list(accesses)] = [getattr(access, field) for access in accesses.values()]
    pipes = new_table(Pipe, PIPES)
    pipes["room"] = queue_rooms(problem.machine)
    for index, pipe in enumerate(pipes):
        if own := [access for access in accesses.values() if access.pipe == index]:
            # Loads add up in steps of their common divisor.
            step = math.gcd(*(access.load for access in own))
            most_load = (pipe.room - 1) // step * step
            pipe.most_queued = max(most_load * access.service // access.load for access in own)
            pipe.longest_service = max(access.service for access in own)
            pipe.least_return = min(access.stay - access.service for access in own)
    return pipes


def _describe_results(problem: Problem, node: Table[Node]) -> None:
    born, unread = node["born"], node["unread"]
    for value in problem.values:
        if value.writer != ENTRY:
            born[value.writer, FILES.index(value.file)] += value.width
            if not value.readers and not value.live_out:
                unread[value.writer, FILES.index(value.file)] += value.width


def _describe_hazards(problem: Problem, node: Table[Node]) -> None:
    """Fill in the hazards that are not edges."""
    region, rules = problem.region, rules_for(problem.machine)
    for before, earlier in zip(region.preceded_by, region.preceding_ops, strict=True):
        for index, op in enumerate(region.ops):
            if need := rules.between(earlier, op):
                column = node["open_valu_states" if need.valu_only else "open_states"]
                owed = need.wait_states - before.wait_states_since
                column[index] = max(column[index], owed)
    numbers: dict[str, int] = {}
    for index, op in enumerate(region.ops):
        if op.mnemonic and (kind := rules.clause_kind(op)):
            # A load that shares no register with it shows what it does to any clause.
            load = Kind.SMEM if op.kind is Kind.SMEM else Kind.VMEM_READ
            stranger = Op(op.opcode, op.mnemonic, load, defs=(Register("%", 0, 1, "vgpr"),))
            node["clause"][index] = numbers.setdefault(kind, len(numbers) + 1)
            node["clause_role"][index] = (
                WRITES * bool(op.defs)
                | FOLLOWS_NO_WRITER * rules.breaks_clause(stranger, op)
                | TAKES_NO_FOLLOWER * rules.breaks_clause(op, stranger)
            )


def _timed(problem: Problem, clause: list[int]) -> Iterable[tuple[int, ...]]:
    """Each edge's target, and then the fields of a `TimedEdge`."""
    ops, rules = problem.region.ops, rules_for(problem.machine)
    has_xcnt = problem.machine.family.xcnt_cycles > 0
    for d in problem.dependences:
        are_mates = clause[d.source] == clause[d.target] != 0 and not d.carried
        clashes = are_mates and rules.breaks_clause(ops[d.source], ops[d.target])
        is_late = d.latency > problem.costs[d.source].hold
        if is_late or d.wait_states or d.valu_states or d.counters or clashes:
            # A load that has returned has had its address translated.
            translated = has_xcnt and bool(d.counters) and bool(held_registers(ops[d.source]))
            awaits = _bits(d.counters) | translated << XCNT
            distances = d.latency, d.wait_states, d.valu_states
            yield d.target, d.source, *distances, awaits, d.carried, clashes


def _spans(problem: Problem) -> Iterable[tuple[int, int, int, int]]:
    """Each precedence with its lag and spacing."""
    stated = {(d.source, d.target): d for d in problem.dependences if not d.carried}
    for source, target in problem.precedences:
        d = stated.get((source, target))
        if d and (d.latency or d.wait_states or d.valu_states or d.counters):
            yield source, target, lag_of(problem, d), max(d.wait_states, d.valu_states)
        else:
            cost = problem.costs[source]
            yield source, target, max(cost.hold, cost.gaps[problem.costs[target].port]), 0


def _slot_masks(problem: Problem) -> tuple[Words, Ints]:
    capacities = [sum(group.capacity for group in p.groups) for p in problem.pipelines]
    starts = list(accumulate((-(-slots // 64) for slots in capacities), initial=0))
    may_fill = np.zeros((problem.size, starts[-1] * 64), np.bool_)
    for pipeline, start in zip(problem.pipelines, starts, strict=False):
        slot = start * 64
        for group in pipeline.groups:
            may_fill[list(group.candidates), slot : slot + group.capacity] = True
            slot += group.capacity
    words = np.packbits(may_fill, axis=1, bitorder="little").view(np.uint64)
    return np.ascontiguousarray(words), np.array(starts, np.int64)
