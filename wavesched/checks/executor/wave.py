"""A wave, what it has in flight, and the workgroup that it belongs to.

Under a late schedule an access joins its counter's queue, and takes effect only when a wait forces
it out. Under an early one it takes effect as it is issued. Hardware lies between the two, so code
that gives the same result under both has the waits that it needs.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import NamedTuple

from wavesched.checks.executor.barriers import Barriers
from wavesched.checks.executor.faults import Fault, OutOfWork
from wavesched.checks.executor.memory import Addresses, GlobalMemory, Lds, Scratch
from wavesched.checks.executor.registers import Registers
from wavesched.ir.code import Op

Effect = Callable[[], None]

_MOST_LOADS_KEPT, _MOST_STORES = 10_000, 30_000  # these bound the memory of a run's record


@dataclass(frozen=True)
class Schedule:
    """The choices that hardware may make, and on which a correct kernel does not depend."""

    late: bool = False
    backwards: bool = False  # whether the last wave runs first
    seed: int = 0  # of the garbage in registers and scratch


class Counter(IntEnum):
    LOAD = 0  # vmcnt or loadcnt; before gfx10 it counts stores too
    STORE = 1
    DS = 2
    SCALAR = 3  # these return in any order, so only a wait for all of them says anything
    ASYNC = 4


class Use(Enum):
    LOAD = "load"
    STORE = "store"
    ATOMIC = "atomic"


class Access(NamedTuple):
    """One instruction's access to global memory."""

    op: Op
    use: Use
    wave: int
    interval: int  # how many barriers the wave had passed
    lanes: Addresses
    addresses: Addresses
    size: int
    time: int  # the wave's `time`


class Observation(NamedTuple):
    """What the active lanes gave to an inline assembly statement such as `; use v7`."""

    op: Op
    wave: int
    value: bytes
    time: int


@dataclass
class Log:
    """What a run did, beyond changing memory."""

    accesses: list[Access] = field(default_factory=list)
    accessing: set[Op] = field(default_factory=set)  # the instructions that reached global memory
    has_lds_atomics: bool = False
    observed: list[Observation] = field(default_factory=list)
    # Faults after which the run can go on, by kind and opcode.
    faults: dict[tuple[str, str], Fault] = field(default_factory=dict)

    def add_fault(self, kind: str, op: Op, message: str) -> None:
        self.faults.setdefault((kind, op.mnemonic), Fault(kind, message, op))


@dataclass
class Workgroup:
    memory: GlobalMemory
    lds: Lds
    barriers: Barriers
    schedule: Schedule
    record: Log


class Translation(NamedTuple):
    """On gfx1250, an access that a page fault may still replay from its registers."""

    ticket: int
    is_scalar: bool
    check: Effect  # records a fault if those registers have changed


class Wave(Registers):
    __slots__ = (
        "awaited", "clock", "ended", "group", "index", "interval", "is_late", "issued", "joined",
        "number", "pc", "queues", "running", "scratch", "tickets", "time", "translating", "trips",
    )  # fmt: skip

    def __init__(self, group: Workgroup, index: int, number: int, size: int, scratch: int) -> None:
        super().__init__(size, group.schedule.seed)
        self.group = group
        self.index = index  # in the workgroup
        self.number = number  # in the whole run
        self.scratch = Scratch(scratch, size, group.schedule.seed)
        self.is_late = group.schedule.late
        self.pc = 0  # the number of the next segment
        self.running = True  # false while it lets the other waves run
        self.ended = False
        self.awaited: int | None = None  # the barrier at which it waits
        self.joined = 0  # its named barrier
        self.interval = 0
        self.clock = 0  # how often it has read a timer
        self.time = 0  # how many instructions it has issued; only a traced run counts them
        self.queues: list[deque[tuple[Op, Effect | None]]] = [deque() for _ in Counter]
        self.issued = [0] * len(Counter)
        self.translating: deque[Translation] = deque()
        self.tickets = 0
        self.trips: defaultdict[int, int] = defaultdict(int)  # of the loops that are cut short

    def issue(self, counter: Counter, op: Op, effect: Effect | None) -> None:
        if self.is_late:
            self.queues[counter].append((op, effect))
            self.issued[counter] += 1
        elif effect:
            effect()

    def wait(self, counter: Counter, pending: int) -> None:
        """Go on until at most `pending` accesses of this counter are in flight."""
        queue = self.queues[counter]
        if counter is Counter.SCALAR and pending:
            return
        while len(queue) > pending:
            if effect := queue.popleft()[1]:
                effect()

    def wait_for_translations(self, pending: int) -> None:
        if pending and self.translating and self.translating[0].is_scalar:
            return
        while len(self.translating) > pending:
            self.translating.popleft().check()

    def translated(self, ticket: int) -> None:
        """The access with this ticket has come back, so it and all before it were translated."""
        while self.translating and self.translating[0].ticket <= ticket:
            self.translating.popleft().check()

    def log(self, op: Op, use: Use, lanes: Addresses, addresses: Addresses, size: int) -> None:
        record = self.group.record
        record.accessing.add(op)
        if use is not Use.LOAD or len(record.accesses) < _MOST_LOADS_KEPT:
            access = Access(op, use, self.number, self.interval, lanes, addresses, size, self.time)
            record.accesses.append(access)
        if len(record.accesses) > _MOST_LOADS_KEPT + _MOST_STORES:
            raise OutOfWork(f"it stores more than {_MOST_STORES:,} times")

    def read_clock(self) -> int:
        """Time goes by the number of readings, so that it is the same for any order of the code."""
        self.clock += 1
        return 1000 * self.clock

    def end(self) -> None:
        self.wait_for_translations(0)
        for counter in Counter:
            self.wait(counter, 0)
        self.running, self.ended = False, True
        self.group.barriers.leave_workgroup()


WaveStep = Callable[[Wave], None]
