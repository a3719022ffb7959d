"""Each instruction's own numbers: what the region states, or else what the machine says.

The machine's numbers are those of the model of all waves, turned from clocks into cycles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from wavesched.configs.machine import Machine
from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import (
    EMITS_NOTHING,
    IMMOVABLE,
    MEMORY,
    READS_MEMORY,
    VECTOR_ALU,
    WRITES_MEMORY,
    Counter,
    Kind,
)
from wavesched.ir.region import Instruction, Region
from wavesched.model.throughput import timing
from wavesched.model.throughput.steps import SIMDS, Form, forms_of, is_spill, result_clocks, step_of
from wavesched.model.throughput.timing import NO_PORT, Step

ORDERS_MEMORY = frozenset({Kind.WAIT, Kind.FENCE, Kind.BARRIER, Kind.INLINE_ASM})

# With one wave, the second half of a split barrier is one more port, which the first half closes.
BARRIER_PORT = timing.PORTS
PORTS = BARRIER_PORT + 1
NO_GAPS = (0,) * PORTS
PIPE_NAMES = ("lds", "vmem")
LDS_PIPE, VMEM_PIPE = range(PIPES := len(PIPE_NAMES))

_PLAIN_CLASSES = (Kind.SALU, Kind.VALU, Kind.MFMA)  # without an opcode, these use no port


@dataclass(frozen=True, slots=True)
class Access:
    """What an instruction asks of a pipe, which serves accesses in the order of their issue."""

    pipe: int
    service: int  # cycles for which it has the pipe to itself
    stay: int  # cycles from the start of its service until it leaves the queue
    load: int  # how much of the queue's room it takes
    dram_clocks: int = 0


@dataclass(frozen=True, slots=True)
class IssueCost:
    issue_cycles: int  # also the wait states that it counts as
    hold: int  # cycles until the wave may issue again
    latency: int  # for an access, from the start of its service
    busy: int
    counters: tuple[Counter, ...]
    in_order: bool
    port: int = NO_PORT
    gaps: tuple[int, ...] = NO_GAPS  # by port: cycles until it opens; 0 if no later than `hold`
    access: Access | None = None
    to_memory: int = 0  # the latency of a VALU result that leaves the VALU
    to_scalar: int = 0

    def latency_for(self, reader: Kind | None) -> int:
        """With no reader, for one that overwrites its result. An ALU takes those in their order."""
        if reader is None:
            return 0 if self.port else self.latency
        if reader in VECTOR_ALU:
            return self.latency
        return max(self.latency, self.to_memory if reader in MEMORY else self.to_scalar)


def costs_of(region: Region, machine: Machine) -> list[IssueCost]:
    costs = []
    for one, op in zip(region.instructions, region.ops, strict=True):
        is_plain = not op.mnemonic and op.kind in _PLAIN_CLASSES
        if op.kind is Kind.COPY:  # it becomes moves
            op = replace(op, kind=Kind.VALU if _moves_vgprs(op) else Kind.SALU)
        forms = () if is_plain or op.kind in (Kind.WAIT, Kind.NOP) else forms_of(op, machine)
        stated = one.issue_cycles, one.latency, one.busy
        costs.append(_cost(machine, op.kind, op.mnemonic, tuple(forms), is_spill(op), *stated))
    return costs


def queue_rooms(machine: Machine) -> tuple[int, int]:
    """By pipe. An access cannot issue while the loads in the queue add up to this or more."""
    simd = machine.family.simd
    return simd.lds_queue, max(1, simd.bytes_in_flight // SIMDS)


def branch_cycles(region: Region, machine: Machine, costs: Sequence[IssueCost]) -> int:
    """What the jump back adds to each iteration. A loop of stated numbers alone has no jump."""
    if not region.loop or not any(cost.port for cost in costs):
        return 0
    simd, listed = machine.family.simd, zip(region.ops, costs, strict=True)
    is_listed = any(op.kind is Kind.BRANCH and cost.issue_cycles for op, cost in listed)
    return _cycles(max(0, simd.branch_taken - is_listed * simd.branch_not_taken), machine)


def least_interval(machine: Machine, costs: Sequence[IssueCost]) -> int:
    """The cycles that the busiest pipe, or the path to DRAM, needs for one iteration."""
    accesses = [cost.access for cost in costs if cost.access]
    work = [sum(one.service for one in accesses if one.pipe == pipe) for pipe in range(PIPES)]
    return max(*work, _cycles(sum(one.dram_clocks for one in accesses), machine))


def is_pinned(instruction: Instruction, op: Op) -> bool:
    """Whether nothing may cross the instruction."""
    closed_barrier = op.kind is Kind.SCHED_BARRIER and instruction.mask == 0
    return instruction.pinned or closed_barrier or op.kind in IMMOVABLE


def touches_memory(instruction: Instruction, op: Op) -> bool:
    """Whether it accesses memory that can change."""
    return (op.kind in READS_MEMORY or op.kind in WRITES_MEMORY) and not instruction.invariant


def awaited_uses(op: Op) -> tuple[Register, ...]:
    """The operands whose values must have arrived.

    A load into half a register names the other half only to keep it, and an asynchronous access
    names its counter only to stay in order.
    """
    if op.kind not in MEMORY and op.kind is not Kind.WAIT:
        return op.uses
    uses = [register for register in op.uses if register.name not in ("asynccnt", "tensorcnt")]
    if "_d16" in op.mnemonic and op.defs and op.defs[0] in uses:
        uses.remove(op.defs[0])
    return tuple(uses)


def _moves_vgprs(op: Op) -> bool:
    return any(register.file in ("vgpr", "agpr") for register in op.defs)


def _cycles(clocks: int, machine: Machine) -> int:
    return -(-int(clocks) // machine.family.simd.issue)


@lru_cache(maxsize=1 << 14)
def _cost(
    machine: Machine,
    kind: Kind,
    mnemonic: str,
    forms: tuple[Form, ...],
    spills: bool,
    issue_cycles: int | None,
    latency: int | None,
    busy: int | None,
) -> IssueCost:
    """An instruction whose latency or busy time is stated is timed by those, and uses no port."""
    own, steps = machine.timing(kind, mnemonic), [step_of(form, machine) for form in forms]
    slots = int(kind not in EMITS_NOTHING) if issue_cycles is None else issue_cycles
    usual_latency = own.latency + slots - 1 if slots else 0
    cost = IssueCost(
        issue_cycles=slots,
        hold=slots,
        latency=usual_latency if latency is None else latency,
        busy=own.busy if busy is None else busy,
        counters=own.counters,
        in_order=own.in_order,
    )
    if steps and slots and latency is None:
        if busy is None:
            cost = _with_ports(cost, steps, machine, issue_cycles)
        if kind in MEMORY:
            step = steps[0]
            is_in_l2 = spills and not own.has_latency
            clocks = machine.family.simd.l2_latency if is_in_l2 else step.latency
            cost = _with_memory(cost, step, clocks, machine)
        elif kind in VECTOR_ALU:
            to_memory, to_scalar = (
                _cycles(result_clocks(kind, mnemonic, reader, machine), machine)
                for reader in (Kind.VMEM_READ, Kind.SALU)
            )
            cost = replace(cost, to_memory=to_memory, to_scalar=to_scalar)
    return cost


def _with_ports(
    cost: IssueCost, steps: Sequence[Step], machine: Machine, stated_hold: int | None
) -> IssueCost:
    """The other waves are taken to reach a barrier when this one does."""
    step, barrier = steps[0], machine.family.simd.barrier
    is_whole_barrier = len(steps) > 1
    usual = _cycles(sum(one.hold for one in steps) + barrier * is_whole_barrier, machine)
    hold = max(1, usual) if stated_hold is None else stated_hold
    clocks = [*map(max, step.closes, step.delays), barrier * step.signals * (not is_whole_barrier)]
    beyond = (_cycles(time, machine) - usual for time in clocks)
    gaps = tuple(hold + cycles if cycles > 0 else 0 for cycles in beyond)
    port = BARRIER_PORT if steps[-1].awaits_barrier else int(step.port)
    return replace(cost, hold=hold, latency=max(cost.latency, hold), port=port, gaps=gaps)


def _with_memory(cost: IssueCost, step: Step, clocks: int, machine: Machine) -> IssueCost:
    """An LDS access leaves its queue once it is served, and a vector access once it returns."""
    service, latency = _cycles(step.service, machine), _cycles(clocks, machine)
    if step.port == timing.LDS:
        access = Access(LDS_PIPE, service, service, 1)
        return replace(cost, latency=max(latency, service), access=access)
    if step.port == timing.VMEM:
        latency += service
        access = Access(VMEM_PIPE, service, latency, int(step.payload), int(step.stream_service))
        return replace(cost, latency=latency, access=access)
    return replace(cost, latency=latency)
