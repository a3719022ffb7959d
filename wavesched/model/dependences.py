"""The one DAG builder: what must stay in order in a region, and how far apart."""

from collections import defaultdict
from dataclasses import dataclass, field

from wavesched.configs.machine import Machine
from wavesched.ir.code import Register, RegUnit, reg_units_of
from wavesched.ir.masks import held_mask, mask_name, matches
from wavesched.ir.opcodes import VMEM, Counter, Kind
from wavesched.ir.region import Region, declared_name
from wavesched.model.hazards.matcher import Need, rules_for
from wavesched.model.timing.costs import (
    ORDERS_MEMORY,
    IssueCost,
    awaited_uses,
    is_pinned,
    touches_memory,
)
from wavesched.model.timing.xcnt import held_registers, must_wait

Key = tuple[int, int, bool]  # source node, target node, carried into the next iteration


@dataclass(slots=True)
class Dependence:
    """Everything that keeps one node after another."""

    source: int
    target: int
    carried: bool
    reason: str  # the first that was found, in the user's terms
    register: Register | None = None  # the one that the reason speaks of
    latency: int = 0
    wait_states: int = 0
    valu_states: int = 0  # wait states that only VALU instructions supply
    counters: frozenset[Counter] = frozenset()  # the target waits on these for the source

    @property
    def cause(self) -> str:
        return f"{self.reason} {declared_name(str(self.register or ''))}".strip()


def dependences_of(region: Region, machine: Machine, costs: list[IssueCost]) -> list[Dependence]:
    builder = _Builder(region, machine, costs)
    if region.has_registers:
        builder.add_register_flow()
    builder.add_pins()
    builder.add_memory_barriers()
    builder.add_sched_barriers()
    builder.add_stated_edges()
    if any(op.mnemonic for op in region.ops):
        builder.add_hazards()
    builder.add_held_addresses()
    return list(builder.found.values())


def latencies_of(region: Region, machine: Machine, costs: list[IssueCost]) -> list[Dependence]:
    """All that delays finished code, whose waits and no-ops are instructions of its own."""
    builder = _Builder(region, machine, costs)
    builder.add_result_latencies()
    return list(builder.found.values())


@dataclass
class _LaneHistory:
    """The steps that touched one register unit, and that a later access may have to follow."""

    writer: int = -1
    readers: list[int] = field(default_factory=list)
    clobberers: list[int] = field(default_factory=list)  # dead writes since `writer`


class _Builder:
    """A loop body is walked twice. A step is a node, plus the region's size the second time."""

    def __init__(self, region: Region, machine: Machine, costs: list[IssueCost]) -> None:
        self.region, self.machine, self.costs = region, machine, costs
        self.ops = region.ops
        self.size = len(self.ops)
        self.walk = self.ops * (2 if region.loop else 1)
        self.found: dict[Key, Dependence] = {}

    def link(self, source: int, target: int, reason: str, carried: bool = False) -> Dependence:
        key = (source, target, carried)
        if (dependence := self.found.get(key)) is None:
            dependence = self.found[key] = Dependence(source, target, carried, reason)
        return dependence

    def link_steps(
        self, earlier: int, later: int, reason: str, register: Register | None = None
    ) -> Dependence | None:
        """Link two steps, unless the pair only repeats one of the first iteration."""
        if earlier == later or not 0 <= earlier < self.size:
            return None
        dependence = self.link(earlier, later % self.size, reason, later >= self.size)
        if dependence.register is None and dependence.reason == reason:
            dependence.register = register
        return dependence

    def await_result(self, dependence: Dependence | None, is_read: bool = True) -> None:
        if dependence is None:
            return
        source, target = self.costs[dependence.source], self.ops[dependence.target]
        if target.kind is Kind.META:
            return
        if source.counters:
            dependence.counters |= set(source.counters)
        else:
            latency = source.latency_for(target.kind if is_read else None)
            dependence.latency = max(dependence.latency, latency)

    def add_result_latencies(self) -> None:
        writer_of: dict[RegUnit, int] = {}
        for step, op in enumerate(self.walk):
            written = reg_units_of(r for r in op.defs if r.file != "special")
            for reg_units, is_read in (reg_units_of(op.uses), True), (written, False):
                for writer in {writer_of.get(reg_unit, -1) for reg_unit in reg_units}:
                    if not self.costs[writer % self.size].counters:
                        dependence = self.link_steps(writer, step, "needs its result")
                        self.await_result(dependence, is_read)
            writer_of.update(dict.fromkeys(reg_units_of(op.defs), step))

    def add_register_flow(self) -> None:
        """True, anti and output dependences, for each register unit."""
        history: dict[RegUnit, _LaneHistory] = defaultdict(_LaneHistory)
        for step, op in enumerate(self.walk):
            read: set[RegUnit] = set()
            awaited = awaited_uses(op)
            for register in op.uses:
                read.update(reg_units := register.reg_units())
                for writer in {history[reg_unit].writer for reg_unit in reg_units} - {-1}:
                    dependence = self.link_steps(writer, step, "reads", register)
                    self.await_result(dependence if register in awaited else None)
            is_load = self.costs[step % self.size].counters
            dead = set(reg_units_of(op.clobbers)) if op.clobbers and not is_load else set()
            for register in op.defs:
                self._write(step, register, history, dead)
                read -= set(register.reg_units()) - dead
            for reg_unit in read:
                history[reg_unit].readers.append(step)

    def _write(
        self,
        step: int,
        register: Register,
        history: dict[RegUnit, _LaneHistory],
        dead: set[RegUnit],
    ) -> None:
        """Dead writes may pass one another, but none may land between a write and its reads."""
        earlier: set[int] = set()
        writers: set[int] = set()
        for reg_unit in register.reg_units():
            past = history[reg_unit]
            earlier.update(past.readers)
            writers.add(past.writer)
            if reg_unit in dead:
                past.clobberers.append(step)
            else:
                earlier.update(past.clobberers)
                history[reg_unit] = _LaneHistory(step)
        for access in earlier:
            self.link_steps(access, step, "overwrites", register)
        for writer in writers - {-1}:
            dependence = self.link_steps(writer, step, "overwrites", register)
            if dependence and self._would_overtake(dependence, register):
                self.await_result(dependence, is_read=False)

    def _would_overtake(self, overwrite: Dependence, register: Register) -> bool:
        """Whether a second write must wait for the first to land. Vector loads land in order."""
        kinds = {self.ops[overwrite.source].kind, self.ops[overwrite.target].kind}
        return register.file != "special" and not kinds <= VMEM

    def add_pins(self) -> None:
        last_pin = -1
        for node, instruction in enumerate(self.region.instructions):
            if is_pinned(instruction, self.ops[node]):
                for earlier in range(max(last_pin, 0), node):
                    self.link(earlier, node, f"nothing may cross {instruction.id}")
                last_pin, reason = node, f"nothing may cross {instruction.id}"
            elif last_pin >= 0:
                self.link(last_pin, node, reason)

    def add_memory_barriers(self) -> None:
        """No access to memory that can change crosses a barrier, a fence or an explicit wait."""
        reason = "memory does not cross a barrier, fence or wait"
        since: list[int] = []
        pending: dict[Counter, list[int]] = defaultdict(list)
        first_drain: dict[Counter, int] = {}
        barrier = -1
        for node, op in enumerate(self.ops):
            instruction = self.region.instructions[node]
            if op.kind in ORDERS_MEMORY:
                for earlier in since:
                    self.link(earlier, node, reason)
                for counter in (c for c, allowed in instruction.waits.items() if not allowed):
                    first_drain.setdefault(counter, node)
                    for earlier in pending.pop(counter, ()):
                        self.link(earlier, node, reason).counters |= {counter}
                barrier, since = node, [node]
            elif touches_memory(instruction, op):
                if barrier >= 0:
                    self.link(barrier, node, reason)
                since.append(node)
                for counter in self.costs[node].counters:
                    pending[counter].append(node)
        for counter, drain in first_drain.items() if self.region.loop else ():
            for earlier in pending[counter]:
                self.link(earlier, drain, reason, carried=True).counters |= {counter}

    def add_sched_barriers(self) -> None:
        """Barriers keep their order, so only the nearest one of each mask needs an edge."""
        nodes = range(self.size if any(op.kind is Kind.SCHED_BARRIER for op in self.ops) else 0)
        for direction in (nodes, nodes[::-1]):
            nearest: dict[int, int] = {}
            for node in direction:
                op = self.ops[node]
                for allowed, barrier in nearest.items():
                    if op.kind is Kind.SCHED_BARRIER or matches(held_mask(allowed), op):
                        reason = f"sched_barrier lets only {mask_name(allowed)} cross"
                        self.link(min(node, barrier), max(node, barrier), reason)
                if op.kind is Kind.SCHED_BARRIER:
                    nearest[self.region.instructions[node].mask] = node

    def add_stated_edges(self) -> None:
        """A stated latency replaces the one that the registers gave."""
        index = self.region.index
        links = [
            (edge, self.link(index[edge.source], index[edge.target], "edge", edge.carried))
            for edge in self.region.edges
        ]
        for edge, dependence in links:
            if edge.latency is not None:
                dependence.latency, dependence.counters = 0, frozenset()
        for edge, dependence in links:
            dependence.wait_states = max(dependence.wait_states, edge.wait_states)
            if edge.latency is not None:
                dependence.latency = max(dependence.latency, edge.latency)
            elif edge.kind == "data":
                self.await_result(dependence)

    def add_hazards(self) -> None:
        for earlier, later, need in rules_for(self.machine).pairs(self.walk):
            if dependence := self.link_steps(earlier, later, f"hazard: {need.rule}"):
                _keep_apart(dependence, need)

    def add_held_addresses(self) -> None:
        """Where memory instructions hold what they read, overwriting it waits on xcnt."""
        if not self.machine.family.xcnt_cycles:
            return
        for dependence in self.found.values():
            holder, overwriter = self.ops[dependence.source], self.ops[dependence.target]
            physical = (r for r in held_registers(holder) if r.name[0] != "%")
            if any(held.overlaps(r) for held in physical for r in overwriter.defs):
                dependence.counters |= {"x"} if must_wait(holder, overwriter) else set()


def _keep_apart(dependence: Dependence, need: Need) -> None:
    if need.valu_only:
        dependence.valu_states = max(dependence.valu_states, need.wait_states)
    else:
        dependence.wait_states = max(dependence.wait_states, need.wait_states)
