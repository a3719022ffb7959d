"""Whether a wave could really issue each instruction in the cycle that a schedule gives it."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import VECTOR_ALU, VMEM, Counter, Kind
from wavesched.ir.region import Edge, Instruction, Region
from wavesched.model.hazards.matcher import Need, rules_for
from wavesched.model.throughput.timing import SCALAR
from wavesched.model.timing.costs import (
    PIPE_NAMES,
    IssueCost,
    awaited_uses,
    branch_cycles,
    costs_of,
    least_interval,
    queue_rooms,
)
from wavesched.results.schedule import Issue

_LONGEST_CLAUSE = 64  # how far back a clash is looked for


@dataclass(slots=True, eq=False)
class _Event:
    """One issue of an instruction. A loop body is unrolled into several."""

    instruction: Instruction
    op: Op
    cost: IssueCost
    iteration: int
    cycle: int
    states: int  # wait states before it, since the region's start
    valu_states: int
    is_padded: bool
    waited_until: int  # the cycle of the latest wait so far
    complete: int = 0  # when its counters drop

    @property
    def name(self) -> str:
        return self.instruction.id


def timing_violations(
    region: Region,
    machine: Machine,
    schedule: Sequence[Issue],
    cycles: int | None,
    stated_only: bool = False,
) -> list[str]:
    """With `stated_only`, it asks only what the region's own numbers and classes ask."""
    if cycles is None:
        return ["the result states no cycles"]
    costs = costs_of(region, machine)
    if stated_only:
        costs = list(map(_as_stated, region.instructions, region.ops, costs))
    replay = _Replay(region, machine, costs)
    faults = [
        *replay.issue(schedule, cycles),
        *replay.occupy_units(),
        *replay.leave_gaps(),
        *replay.queue_in_pipes(),
        *replay.drain_counters(),
        *replay.follow_edges(),
    ]
    if any(op.mnemonic or op.defs for op in region.ops):
        faults += replay.follow_registers()
        faults += () if stated_only else [*replay.respect_hazards(), *replay.break_clauses()]
    return list(dict.fromkeys(faults))


def _as_stated(instruction: Instruction, op: Op, cost: IssueCost) -> IssueCost:
    if not (op.mnemonic or cost.port or cost.counters):
        return cost
    slots, latency, busy = cost.issue_cycles, instruction.latency or 0, instruction.busy or 1
    counters = () if instruction.latency is None else cost.counters
    return IssueCost(slots, slots, latency, busy, counters, cost.in_order)


@dataclass
class _Replay:
    region: Region
    machine: Machine
    costs: list[IssueCost]
    events: list[_Event] = field(default_factory=list)

    def issue(self, schedule: Sequence[Issue], cycles: int) -> Iterator[str]:
        """One thing issues at a time: an instruction, a wait or a no-op."""
        region, costs = self.region, self.costs
        free, states, valu_states, waited_until = 0, 0, 0, -1
        for iteration in range(2 if region.loop else 1):
            for issue in schedule:
                node, cycle = region.index[issue.id], issue.cycle + iteration * cycles
                op, cost = region.ops[node], costs[node]
                waits = issue.wait or (issue.nops is None and cycle > free)
                nops = max(0, cycle - free - waits) if issue.nops is None else issue.nops
                if cycle < free + waits + nops:
                    yield f"{issue.id} issues in cycle {issue.cycle}, which is already taken"
                if op.kind is Kind.WAIT:
                    waited_until = cycle
                elif waits:
                    waited_until = cycle - 1 - (issue.nops or 0)
                states, valu_states = states + waits + nops, valu_states + nops
                place = iteration, cycle, states, valu_states, waits or nops > 0, waited_until
                self.events.append(_Event(region.instructions[node], op, cost, *place))
                free, states = cycle + cost.hold, states + cost.issue_cycles
                valu_states += _is_valu(op)
            if jump := branch_cycles(region, self.machine, costs):
                scalar_opens = (event.cycle + event.cost.gaps[SCALAR] for event in self.events)
                free = max(free, *scalar_opens) + jump
        if not region.loop and cycles != free:
            yield f"the schedule takes {free} cycles, not {cycles}"
        if region.loop and cycles < least_interval(self.machine, costs):
            yield f"the LDS or the path to memory cannot do an iteration's work in {cycles} cycles"

    def occupy_units(self) -> Iterator[str]:
        holder: dict[Kind, _Event] = {}
        for event in self.events:
            if event.cost.issue_cycles:
                last = holder.get(event.op.kind)
                if last and event.cycle < last.cycle + last.cost.busy:
                    yield f"{event.name} issues while {last.name} holds the {last.op.kind} unit"
                holder[event.op.kind] = event

    def leave_gaps(self) -> Iterator[str]:
        """Some instructions keep certain others from issuing for a while, related or not."""
        recent: list[_Event] = []
        for event in self.events:
            recent = [one for one in recent if event.cycle < one.cycle + max(one.cost.gaps)]
            for earlier in recent:
                gap = earlier.cost.gaps[event.cost.port]
                if gap and event.cycle < earlier.cycle + gap:
                    yield f"{event.name} needs an issue gap of {gap} cycles after {earlier.name}"
            recent.append(event)

    def queue_in_pipes(self) -> Iterator[str]:
        """Also works out when each memory operation completes."""
        for event in self.events:
            event.complete = event.cycle + event.cost.latency
        for pipe, room in enumerate(queue_rooms(self.machine)):
            queue: deque[tuple[int, int]] = deque()  # when each access leaves, and its load
            free = last_leaves = load = 0
            for event in self.events:
                if not (access := event.cost.access) or access.pipe != pipe:
                    continue
                while queue and queue[0][0] <= event.cycle:
                    load -= queue.popleft()[1]
                if load >= room:
                    yield f"{event.name} issues while the {PIPE_NAMES[pipe]} queue is full"
                start = max(free, event.cycle)
                free, last_leaves = start + access.service, max(last_leaves, start + access.stay)
                event.complete = max(start + event.cost.latency, last_leaves)
                queue.append((last_leaves, access.load))
                load += access.load

    def drain_counters(self) -> Iterator[str]:
        pending: dict[Counter, list[_Event]] = defaultdict(list)
        for event in self.events:
            for counter, allowed in event.instruction.waits.items():
                if len(pending[counter]) > allowed:
                    yield from _too_early(pending[counter][-allowed - 1], event)
            for counter in event.cost.counters:
                pending[counter].append(event)

    def follow_registers(self) -> Iterator[str]:
        """A read waits for the write before it, and so does a write that might overtake it."""
        stated = {
            (e.source, e.target, e.carried) for e in self.region.edges if e.latency is not None
        }
        writer: dict[RegUnit, _Event] = {}
        for event in self.events:
            op = event.op
            is_read = dict.fromkeys(map(writer.get, reg_units_of(awaited_uses(op))), True)
            ordinary = reg_units_of(register for register in op.defs if register.file != "special")
            for source in dict.fromkeys(map(writer.get, ordinary)):
                if source and not (op.kind in VMEM and source.op.kind in VMEM):
                    is_read.setdefault(source, False)
            for source in filter(None, is_read):
                if (source.name, event.name, source.iteration < event.iteration) not in stated:
                    yield from _too_early(source, event, is_read[source])
            dead = set(reg_units_of(op.clobbers)) if op.clobbers else ()
            for reg_unit in reg_units_of(op.defs):
                if reg_unit not in dead:
                    writer[reg_unit] = event

    def follow_edges(self) -> Iterator[str]:
        at = {(event.name, event.iteration): event for event in self.events}
        for edge in self.region.edges:
            yield from _broken_edge(edge, at[edge.source, 0], at[edge.target, edge.carried])

    def respect_hazards(self) -> Iterator[str]:
        rules, events = rules_for(self.machine), self.events
        for first, second, need in rules.pairs([event.op for event in events]):
            earlier = events[first]
            end = (
                earlier.states + earlier.cost.issue_cycles,
                earlier.valu_states + _is_valu(earlier.op),
            )
            yield from _too_close(earlier.name, *end, events[second], need)
        for before, op in zip(self.region.preceded_by, self.region.preceding_ops, strict=True):
            for event in events:
                if owed := rules.between(op, event.op):
                    since = before.wait_states_since
                    yield from _too_close(before.id, -since, -since, event, owed)

    def break_clauses(self) -> Iterator[str]:
        rules = rules_for(self.machine)
        clause: list[_Event] = []
        for event in self.events[: len(self.region.ops)]:
            kind = rules.clause_kind(event.op)
            if not (event.cost.issue_cycles or event.is_padded or kind):
                continue
            if event.is_padded or not clause or kind != rules.clause_kind(clause[0].op):
                clause = []
            for mate in clause[-_LONGEST_CLAUSE:]:
                if rules.breaks_clause(mate.op, event.op):
                    yield f"{event.name} may not share a soft clause with {mate.name}"
            clause += [event] if kind else []


def _is_valu(op: Op) -> bool:
    return op.kind in VECTOR_ALU or op.mnemonic == "v_nop"


def _too_early(source: _Event, event: _Event, is_read: bool = True) -> Iterator[str]:
    if event.op.kind is Kind.META:
        return
    latency = source.cost.latency_for(event.op.kind if is_read else None)
    if source.cost.counters and event.waited_until < source.complete:
        yield f"{event.name} needs a wait after {source.name} completes"
    elif not source.cost.counters and event.cycle < source.cycle + latency:
        yield f"{event.name} must issue {latency} cycles or more after {source.name}"


def _broken_edge(edge: Edge, source: _Event, target: _Event) -> Iterator[str]:
    if edge.latency is None and edge.kind == "data":
        yield from _too_early(source, target)
    elif target.cycle < source.cycle + (edge.latency or 0):
        yield f"{target.name} must issue {edge.latency} cycles or more after {source.name}"
    if target.states - source.states - source.cost.issue_cycles < edge.wait_states:
        yield f"{target.name} needs {edge.wait_states} wait states after {source.name}"


def _too_close(name: str, end: int, valu_end: int, later: _Event, need: Need) -> Iterator[str]:
    between = later.valu_states - valu_end if need.valu_only else later.states - end
    if between < need.wait_states:
        yield f"{later.name} needs {need.wait_states} wait states after {name} ({need.rule})"
