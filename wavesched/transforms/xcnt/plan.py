"""The choice that removes xcnt waits, as plain data.

A function is laid out on a timeline, one instruction per time, with each innermost loop run
twice so that the back edge is seen. A *drain* at time t is a wait for every translation, just
before instruction t. An access is *retired* by the first drain after it, or sooner for free.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Choice = Literal["keep", "rename", "convert"]
ADDRESS_VGPRS = 2


class TimeSpan(NamedTuple):
    start: int
    stop: int  # the first time outside it


_NEVER = TimeSpan(0, 0)


class Operand(NamedTuple):
    """A virtual register that an access reads, which can be kept from reuse within its block."""

    text: str
    last_read: int
    limit: int  # it is redefined here, or the block ends
    dying_units: int  # those that no later access reads and no later block needs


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
    base: int = 0  # accesses that read one value of one pair are renamed together
    base_span: TimeSpan = _NEVER  # the least time for which that takes another pair
    rename_cost: int = 0  # instructions added, all charged to the base's first access

    def address_span(self, drain: int, kill_distance: int) -> TimeSpan:
        """When a converted address is live, given the first drain after the access."""
        kill = max(self.freed + 1, self.time + 1 + kill_distance)
        return TimeSpan(self.time, min(drain, kill, self.block_end))


class DrainPoint(NamedTuple):
    """A place for a drain. One in a loop is on the timeline twice."""

    time: int
    line: int
    cost: int
    early: bool  # nothing is overwritten here yet


@dataclass(frozen=True)
class XcntProblem:
    visits: list[Visit]
    sites: list[DrainPoint]
    spare_pairs: dict[int, list[TimeSpan]]  # by first SGPR, best first: when each is unused
    pressure: list[int]  # live VGPRs at each time

    @property
    def horizon(self) -> int:
        return len(self.pressure)

    def first_visits(self) -> dict[int, Visit]:
        """By access. One in a loop is visited twice, but chosen for and priced once."""
        return {visit.access: visit for visit in reversed(self.visits)}


@dataclass(frozen=True)
class Policy:
    """What a plan may spend."""

    choices: frozenset[Choice]
    spare_vgprs: int  # above the peak pressure
    kill_distance: int
    holds_operands: bool = False  # keep data and offsets live until their access is retired

    def open_to(self, visit: Visit) -> list[Choice]:
        return [choice for choice in visit.due if choice == "keep" or choice in self.choices]


@dataclass
class XcntPlan:
    choices: dict[int, Choice] = field(default_factory=dict)  # by access; the rest are kept
    pairs: dict[int, int] = field(default_factory=dict)  # each renamed base's new first SGPR
    addresses: dict[int, int] = field(default_factory=dict)  # how long each new address lives
    drains: list[DrainPoint] = field(default_factory=list)
    holds_operands: bool = False
    anchors: bool = False  # keep later writes below the instruction that retires an access

    def choice(self, visit: Visit) -> Choice:
        return self.choices.get(visit.access, "keep")

    def next_drains(self, problem: XcntProblem) -> Iterator[tuple[Visit, int]]:
        """Each visit, with the time of the first drain after it, or else the horizon."""
        times = [*(site.time for site in self.drains), problem.horizon]
        return ((visit, times[bisect_right(times, visit.time)]) for visit in problem.visits)


class Demand(NamedTuple):
    """Registers taken during `least`, and on until the visit's next drain, but not past `most`."""

    visit: Visit
    choice: Choice | None  # the choice that makes it, or None for any
    least: TimeSpan
    most: int
    size: int


class Resource(NamedTuple):
    room: list[int]  # at each time
    demands: list[Demand]


def sgpr_pairs(problem: XcntProblem, policy: Policy) -> Resource:
    """A renamed base takes a spare pair until its last access is retired."""
    room = [0] * problem.horizon
    for time in (t for spans in problem.spare_pairs.values() for s in spans for t in range(*s)):
        room[time] += 1
    last = {(v.base, v.base_span): v for v in problem.visits if "rename" in policy.open_to(v)}
    return Resource(room, [Demand(v, "rename", v.base_span, v.freed, 1) for v in last.values()])


def vgprs(problem: XcntProblem, policy: Policy) -> Resource:
    """New addresses and held operands come on top of the VGPRs that are live anyway."""
    demands = []
    for visit in problem.visits:
        if "convert" in policy.open_to(visit):
            least = TimeSpan(visit.time, visit.time + 1)
            most = visit.address_span(problem.horizon, policy.kill_distance).stop
            demands.append(Demand(visit, "convert", least, most, ADDRESS_VGPRS))
        for _, last_read, limit, width in visit.operands if policy.holds_operands else ():
            if width and last_read + 1 < (most := min(limit, visit.freed)):
                demands.append(
                    Demand(visit, None, TimeSpan(last_read + 1, last_read + 1), most, width)
                )
    capacity = max(problem.pressure) + policy.spare_vgprs
    return Resource([capacity - live for live in problem.pressure], demands)
