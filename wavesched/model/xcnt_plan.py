"""The choice that removes xcnt waits, as plain data.

A function is laid out on a timeline, one instruction per time, with each innermost loop run
twice so that the back edge is seen. A *drain* at time t is a wait for every translation, just
before instruction t. An access is *retired* by the first drain after it, or sooner for free.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Choice = Literal["keep", "rename", "convert"]
ADDRESS_VGPRS = 2


class Span(NamedTuple):
    start: int
    stop: int  # the first time outside it


_NEVER = Span(0, 0)


class Operand(NamedTuple):
    """A virtual register that an access reads, which can be kept from reuse within its block."""

    text: str
    last_read: int
    limit: int  # it is redefined here, or the block ends
    dying_lanes: int  # those that no later access reads and no later block needs


@dataclass(frozen=True)
class Visit:
    """One execution of an access. Accesses, bases and sites are known by their line."""

    access: int
    time: int
    weight: int
    freed: int  # when it is retired with no drain
    due: dict[Choice, int]  # for each choice open to it, when it must have been retired
    block_end: int
    operands: tuple[Operand, ...]
    reused_soon: bool = False  # its base is redefined within the window
    base: int = 0  # accesses that read one value of one pair are renamed together
    base_span: Span = _NEVER  # the least time for which that takes another pair
    rename_cost: int = 0  # instructions added

    def address_span(self, drain: int, kill_distance: int) -> Span:
        """When a converted address is live, given the first drain after the access."""
        kill = max(self.freed, self.time + 1 + kill_distance)
        return Span(self.time, min(drain, kill, self.block_end))


class Site(NamedTuple):
    """A place for a drain. One in a loop is on the timeline twice."""

    time: int
    line: int
    cost: int
    early: bool  # nothing is overwritten here yet


@dataclass(frozen=True)
class Problem:
    visits: list[Visit]
    sites: list[Site]
    spare_pairs: dict[int, list[Span]]  # by first SGPR, best first: when each is unused
    pressure: list[int]  # live VGPRs at each time

    @property
    def horizon(self) -> int:
        return len(self.pressure)


@dataclass(frozen=True)
class Policy:
    """What a plan may spend."""

    choices: frozenset[Choice]
    spare_vgprs: int  # above the peak pressure
    kill_distance: int
    holds_operands: bool = False  # keep data and offsets live until their access is retired


@dataclass
class Plan:
    choices: dict[int, Choice] = field(default_factory=dict)  # by access; the rest are kept
    pairs: dict[int, int] = field(default_factory=dict)  # each renamed base's new first SGPR
    addresses: dict[int, int] = field(default_factory=dict)  # how long each new address lives
    drains: list[Site] = field(default_factory=list)
    holds_operands: bool = False

    def choice(self, visit: Visit) -> Choice:
        return self.choices.get(visit.access, "keep")
