"""A problem as flat arrays, the form that the compiled code reads.

Each list of lists (a node's predecessors, its uses) is one array, and a column of `node` says
where that node's part starts; the next row says where it ends.
"""

from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import COUNTERS, VECTOR_ALU, Counter, Kind
from wavesched.ir.region import FILES, POOLS
from wavesched.model.dependences import Dependence
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.native import Ints, Words
from wavesched.model.problem import Problem
from wavesched.model.timing.costs import is_pinned
from wavesched.model.timing.xcnt import held_registers
from wavesched.model.values import ENTRY

UNLIMITED = 1 << 40
COUNTER_COUNT = len(COUNTERS)
XCNT = COUNTERS.index("x")
FILE_COUNT, POOL_COUNT = len(FILES), len(POOLS)
SGPR, VGPR, AGPR, VECTOR = (POOLS.index(pool) for pool in ("sgpr", "vgpr", "agpr", "vector"))

# Columns of Tables.node.
(
    SLOTS,
    UNIT,  # -1 unless some instruction of its class is busy for longer than it issues
    BUSY,
    LATENCY,
    LDS_CYCLES,
    RAISES,  # a bit per counter
    UNORDERED,
    IS_VALU,
    IS_WAIT,
    DRAINS,  # a bit per counter that it explicitly waits on
    CLAUSE,  # its kind of soft clause, or 0
    CLAUSE_ROLE,
    OPEN_STATES,  # wait states still owed to what precedes the region
    OPEN_VALU_STATES,
    BUNDLE_NEXT,
    BUNDLE_PREVIOUS,
    PINNED,
    SLOT_CLASS,  # equal for nodes that may fill the same slots, and 0 if they may fill none
    TIMED_AT,
    PREDECESSORS_AT,
    SUCCESSORS_AT,
    USES_AT,
    BORN,  # lanes that it writes, one column per register file
) = range(23)
UNREAD = BORN + FILE_COUNT  # those of them that nothing reads
DRAINS_TO = UNREAD + FILE_COUNT  # one column per counter
# Bits of CLAUSE_ROLE.
WRITES, FOLLOWS_NO_WRITER, TAKES_NO_FOLLOWER = 1, 2, 4
# Columns of Tables.timed, then of Tables.predecessors and Tables.successors.
SOURCE, EDGE_LATENCY, WAIT_STATES, VALU_STATES, AWAITS, CARRIED, CLASHES = range(7)
OTHER, LAG, SPACING = range(3)
# Columns of Tables.value.
FILE, WIDTH, LIVE_OUT, READERS = range(4)


class Tables(NamedTuple):
    node: Ints
    timed: Ints  # only the dependences that can delay their target
    predecessors: Ints  # with the least distance in cycles (LAG) and in wait states (SPACING)
    successors: Ints
    uses: Ints
    value: Ints
    live_on_entry: Ints
    caps: Ints
    counter_limits: Ints
    slot_masks: Words  # per node, a bit for each slot that it may fill
    pipeline_words: Ints  # where each pipeline's words start
    slots_wanted: int
    unit_count: int
    lds_total: int
    xcnt_cycles: int
    loop: bool


def tables_of(problem: Problem) -> Tables:
    size, family = problem.size, problem.machine.family
    node = np.zeros((size + 1, DRAINS_TO + COUNTER_COUNT), np.int64)
    unit_count = _describe_nodes(problem, node)
    if not problem.is_finished:
        _describe_hazards(problem, node)
    _describe_results(problem, node)

    def packed(column: int, rows: Iterable[tuple[int, Any]], width: int = 0) -> Ints:
        lists: list[list[Any]] = [[] for _ in range(size)]
        for owner, row in rows:
            lists[owner].append(row)
        node[:, column] = list(accumulate(map(len, lists), initial=0))
        flat = np.array([row for rows in lists for row in rows], np.int64)
        return flat.reshape(-1, width) if width else flat

    spans = [] if problem.is_finished else list(_spans(problem))
    values = list(enumerate(problem.values))
    slot_masks, pipeline_words = _slot_masks(problem)
    if slot_masks.size:
        classes = np.unique(slot_masks, axis=0, return_inverse=True)[1]
        node[:-1, SLOT_CLASS] = (classes + 1) * slot_masks.any(axis=1)
    tables = Tables(
        node=node,
        timed=packed(TIMED_AT, _timed(problem, node[:, CLAUSE].tolist()), 7),
        predecessors=packed(PREDECESSORS_AT, ((t, (s, *far)) for s, t, far in spans), 3),
        successors=packed(SUCCESSORS_AT, ((s, (t, *far)) for s, t, far in spans), 3),
        uses=packed(USES_AT, ((reader, k) for k, v in values for reader in v.readers)),
        value=np.array(
            [(FILES.index(v.file), v.width, v.live_out, len(v.readers)) for _, v in values],
            np.int64,
        ).reshape(-1, 4),
        live_on_entry=np.array(
            [sum(v.width for _, v in values if v.writer == ENTRY and v.file == f) for f in FILES],
            np.int64,
        ),
        caps=np.full(POOL_COUNT, UNLIMITED),
        counter_limits=np.array([family.counter_limits.get(c, 63) for c in COUNTERS], np.int64),
        slot_masks=slot_masks,
        pipeline_words=pipeline_words,
        slots_wanted=UNLIMITED,
        unit_count=unit_count,
        lds_total=sum(cost.lds_cycles for cost in problem.costs),
        xcnt_cycles=family.xcnt_cycles,
        loop=problem.region.loop,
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
    counted = node[:, RAISES] != 0
    node[counted, LATENCY] = np.rint(node[counted, LATENCY] * factor)
    return tables._replace(node=node)


def lag_of(problem: Problem, dependence: Dependence, counters_only: bool = False) -> int:
    """The fewest cycles between the two ends of a dependence, in any order."""
    source, lag = problem.costs[dependence.source], 0
    # The hardware may drain xcnt by itself, so waiting on it proves no distance.
    if dependence.counters and dependence.counters != {"x"}:
        lag = source.until_complete + (problem.region.ops[dependence.target].kind is not Kind.WAIT)
    if counters_only:
        return lag
    spacing = max(dependence.wait_states, dependence.valu_states)
    return max(lag, dependence.latency, source.slots + spacing)


@cache
def _bits(counters: tuple[Counter, ...] | frozenset[Counter]) -> int:
    return sum(1 << COUNTERS.index(counter) for counter in counters)


def _describe_nodes(problem: Problem, node: Ints) -> int:
    """Fill in the columns that depend on the instruction alone. Returns the number of units."""
    region = problem.region
    listed = list(zip(region.instructions, region.ops, problem.costs, strict=True))
    units = sorted({op.kind for _, op, cost in listed if cost.busy > max(cost.slots, 1)})
    has_xcnt = problem.machine.family.xcnt_cycles > 0
    rows = [
        (
            cost.slots,
            units.index(op.kind) if op.kind in units and cost.slots else -1,
            max(cost.busy, cost.slots),
            cost.latency,
            cost.lds_cycles,
            _bits(cost.counters) | (has_xcnt and bool(held_registers(op))) << XCNT,
            not cost.in_order,
            op.kind in VECTOR_ALU or op.mnemonic == "v_nop",
            op.kind is Kind.WAIT,
            _bits(tuple(instruction.waits)),
        )
        for instruction, op, cost in listed
    ]
    node[:-1, : DRAINS + 1] = np.array(rows, np.int64).reshape(-1, DRAINS + 1)
    node[:-1, PINNED] = [is_pinned(instruction, op) for instruction, op, _ in listed]
    for index, instruction in enumerate(region.instructions):
        for counter, allowed in instruction.waits.items():
            node[index, DRAINS_TO + COUNTERS.index(counter)] = allowed
    node[:, [BUNDLE_NEXT, BUNDLE_PREVIOUS]] = -1
    for bundle in problem.bundles:
        node[bundle[:-1], BUNDLE_NEXT] = bundle[1:]
        node[bundle[1:], BUNDLE_PREVIOUS] = bundle[:-1]
    return len(units)


def _describe_results(problem: Problem, node: Ints) -> None:
    for value in problem.values:
        if value.writer != ENTRY:
            node[value.writer, BORN + FILES.index(value.file)] += value.width
            if not value.readers and not value.live_out:
                node[value.writer, UNREAD + FILES.index(value.file)] += value.width


def _describe_hazards(problem: Problem, node: Ints) -> None:
    """Fill in the hazards that are not edges."""
    region, rules = problem.region, rules_for(problem.machine)
    for before, earlier in zip(region.preceded_by, region.preceding_ops, strict=True):
        for index, op in enumerate(region.ops):
            if need := rules.between(earlier, op):
                column = OPEN_VALU_STATES if need.valu_only else OPEN_STATES
                owed = need.wait_states - before.wait_states_since
                node[index, column] = max(node[index, column], owed)
    numbers: dict[str, int] = {}
    for index, op in enumerate(region.ops):
        if op.mnemonic and (kind := rules.clause_kind(op)):
            # A load that shares no register with it shows what it does to any clause.
            load = Kind.SMEM if op.kind is Kind.SMEM else Kind.VMEM_READ
            stranger = Op(op.opcode, op.mnemonic, load, defs=(Register("%", 0, 1, "vgpr"),))
            node[index, CLAUSE] = numbers.setdefault(kind, len(numbers) + 1)
            node[index, CLAUSE_ROLE] = (
                WRITES * bool(op.defs)
                | FOLLOWS_NO_WRITER * rules.breaks_clause(stranger, op)
                | TAKES_NO_FOLLOWER * rules.breaks_clause(op, stranger)
            )


def _timed(problem: Problem, clause: list[int]) -> Iterable[tuple[int, tuple[int, ...]]]:
    ops, rules = problem.region.ops, rules_for(problem.machine)
    has_xcnt = problem.machine.family.xcnt_cycles > 0
    for d in problem.dependences:
        are_mates = clause[d.source] == clause[d.target] != 0 and not d.carried
        clashes = are_mates and rules.breaks_clause(ops[d.source], ops[d.target])
        is_late = d.latency > problem.costs[d.source].slots
        if is_late or d.wait_states or d.valu_states or d.counters or clashes:
            # A load that has returned has had its address translated.
            translated = has_xcnt and bool(d.counters) and bool(held_registers(ops[d.source]))
            awaits = _bits(d.counters) | translated << XCNT
            distances = d.latency, d.wait_states, d.valu_states
            yield d.target, (d.source, *distances, awaits, d.carried, clashes)


def _spans(problem: Problem) -> Iterable[tuple[int, int, tuple[int, int]]]:
    stated = {(d.source, d.target): d for d in problem.dependences if not d.carried}
    for source, target in problem.precedences:
        if d := stated.get((source, target)):
            yield source, target, (lag_of(problem, d), max(d.wait_states, d.valu_states))
        else:
            yield source, target, (problem.costs[source].slots, 0)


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
