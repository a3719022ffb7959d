"""Finds an access that is complete at some moment in the baseline, but may not be in the candidate.

A wait for N completes an access once N younger ones of its queue have been issued. So we walk
back from the moment through both versions at once, counting accesses, until the candidate has
surely completed everything. Each path is followed with its own counts, and none is merged.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

from wavesched.checks.values.diagrams import TooIntricate
from wavesched.checks.values.graph import Node
from wavesched.checks.values.pairing import Pairing
from wavesched.checks.values.version import Version
from wavesched.checks.waits.accesses import Queue, Traffic, access_of
from wavesched.formats.waits import WaitCounter, counter_limit, stated_waits
from wavesched.ir.code import Op
from wavesched.ir.opcodes import Kind

Concerns = frozenset[Traffic | None]  # None stands for a scalar load
ANY_TRAFFIC: Concerns = frozenset({*Traffic, None}) - {Traffic.SCRATCH_STORE}

_LEAST_WORK, _WORK_PER_EVENT = 2_000_000, 1_000
_NEVER = 1 << 20  # the count of a wait that completes nothing
_ALWAYS = -1  # the guard of code that no branch skips


class Moment(NamedTuple):
    """A place among the events of one run, in both versions."""

    position: int
    in_baseline: int
    in_candidate: int
    guard: Node | None  # the skipped code, if any, that is known to run


class Entry(NamedTuple):
    """An access or a wait, as one queue sees it."""

    place: int
    op: Op
    guard: int
    limit: int | None  # of a wait
    name: Hashable = None  # of an access: the same in both versions
    traffic: Concerns = frozenset()


class Wait(NamedTuple):
    """A wait, and how many of the accesses that were passed on the way back lie after it."""

    limit: int
    guard: int
    passed: int


class Past(NamedTuple):
    """One version's accesses before a moment, youngest first, and the waits among them."""

    accesses: list[Entry]
    waits: list[Wait]
    left: int  # how many older accesses may still be pending


IsEnough = Callable[[int, list[Entry]], bool]  # of a walk back, by its count and its accesses


class InFlight:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self._old = _entries(pairing.baseline, pairing)
        self._new = _entries(pairing.candidate, pairing)
        self._traffic = {
            queue: {one for entries in runs for entry in entries for one in entry.traffic}
            for queue, runs in self._old.items()
        }
        self._waits = {
            queue: [[entry for entry in entries if entry.limit is not None] for entries in runs]
            for queue, runs in self._old.items()
        }
        self._cleared: set[Hashable] = set()
        self._work_left = _LEAST_WORK + _WORK_PER_EVENT * sum(map(len, pairing.baseline.events))

    def at_point(self, moment: Moment, concerns: Concerns) -> Iterator[Op]:
        """What any wait of the baseline has completed by then. Points must come in order."""
        for queue, waits in self._waits.items():
            last = next(_before(waits[moment.position], moment.in_baseline), None)
            question = queue, moment.position, last and last.place, concerns
            if self._cleared.isdisjoint([(question, None), (question, moment.guard)]):
                self._cleared.add((question, moment.guard))
                yield from self._late(queue, moment, concerns, is_any=True)

    def after_wait(self, moment: Moment, counter: WaitCounter, concerns: Concerns) -> Iterator[Op]:
        """What the wait just before the moment has completed."""
        for queue in (queue for queue in self._old if queue.counter == counter):
            yield from self._late(queue, moment, concerns, is_any=False)

    def _late(self, queue: Queue, start: Moment, concerns: Concerns, is_any: bool) -> Iterator[Op]:
        if self._traffic[queue].isdisjoint(concerns):
            return
        pending = [(start, _NEVER, _NEVER)]
        while pending:
            moment, old_left, new_left = pending.pop()
            known = {_ALWAYS, moment.guard.number if moment.guard else _ALWAYS}
            olds = _before(self._old[queue][moment.position], moment.in_baseline)
            news = _before(self._new[queue][moment.position], moment.in_candidate)
            if not is_any:
                olds = _only_wait_at(olds, moment.in_baseline - 1)
            new = _past(news, new_left, known, lambda left, _: left <= 0)
            doubtful = {
                access.name: index
                for index, access in enumerate(new.accesses)
                if not concerns.isdisjoint(access.traffic)
            }
            old = _past(olds, old_left, known, _finds_all(doubtful if new.left <= 0 else None))
            self._spend(len(old.accesses) + len(new.accesses))
            for end, access in enumerate(old.accesses):
                if (index := doubtful.get(access.name)) is not None and self._is_late(
                    old, end, new, index, known
                ):
                    yield new.accesses[index].op
            if new.left > 0:
                self._spend(len(old.waits) * len(new.waits) * len(new.accesses))
                for counts in _counts_on_entry(old, new, known):
                    pending += self._earlier(queue, moment.position, counts, (concerns, is_any))

    def _is_late(self, old: Past, end: int, new: Past, index: int, known: set[int]) -> bool:
        """Whether a wait of the baseline may complete an access, and none of the candidate's.

        The access is the baseline's at `end`, and the candidate's at `index`.
        """
        for wait in (wait for wait in old.waits if end - wait.passed >= wait.limit):
            self._spend(end + index * len(new.waits))
            running = known | {new.accesses[index].guard, wait.guard}
            if _left(new, index, old.accesses[wait.passed : end], running, wait.limit) > 0:
                return True
        return False

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise TooIntricate

    def _earlier(
        self, queue: Queue, position: int, counts: tuple[int, int], question: Hashable
    ) -> Iterator[tuple[Moment, int, int]]:
        for source, _ in self.pairing.baseline.flow.runs[position].edges:
            if (key := (queue, source.position, counts, question)) not in self._cleared:
                self._cleared.add(key)
                yield Moment(source.position, _NEVER, _NEVER, None), *counts


def _entries(version: Version, pairing: Pairing) -> dict[Queue, list[list[Entry]]]:
    """By queue and run. Permutes have no partners, and count only as strangers."""
    machine = version.machine
    has_lds = not (version.function.descriptor or {}).get("tg_split")
    queues = {
        queue: None
        for each in (pairing.baseline, pairing.candidate)
        for events in each.events
        for event in events
        for queue in access_of(event.op, machine, has_lds).queues
        if queue.counter not in ("x", "exp")
    }
    found: dict[Queue, list[list[Entry]]] = {q: [[] for _ in version.events] for q in queues}
    for position, events in enumerate(version.events):
        for place, (op, guard, effect) in enumerate(events):
            number = guard.number if guard else _ALWAYS
            if op.kind is Kind.WAIT:
                counts = stated_waits(op, machine)
                for queue in (queue for queue in queues if queue.counter in counts):
                    count = counts[queue.counter]
                    if count < (counter_limit(queue.counter, machine) if queue.order else 1):
                        found[queue][position].append(Entry(place, op, number, count))
                continue
            name = pairing.partners.get(effect, effect) if effect else op
            for queue, traffic in access_of(op, machine, has_lds).queues.items():
                sorts: Concerns = frozenset(traffic or [None] * (op.kind is Kind.SMEM))
                if queue in found:
                    found[queue][position].append(Entry(place, op, number, None, name, sorts))
    return found


def _before(entries: Sequence[Entry], place: int) -> Iterator[Entry]:
    """Youngest first."""
    end = bisect_left(entries, place, key=lambda entry: entry.place)
    return (entries[index] for index in reversed(range(end)))


def _only_wait_at(entries: Iterator[Entry], place: int) -> Iterator[Entry]:
    return (entry for entry in entries if entry.limit is None or entry.place == place)


def _finds_all(names: Collection[Hashable] | None) -> IsEnough:
    """With None, nothing is enough."""
    missing = set(names or ())

    def is_enough(_: int, accesses: list[Entry]) -> bool:
        missing.difference_update(access.name for access in accesses[-1:])
        return names is not None and not missing

    return is_enough


def _past(entries: Iterator[Entry], left: int, known: set[int], is_enough: IsEnough) -> Past:
    """`left` counts as a wait at the moment itself. Waits that a later one implies are left out."""
    accesses: list[Entry] = []
    waits = [Wait(left, _ALWAYS, 0)] if left < _NEVER else []
    for entry in entries:
        if is_enough(left, accesses):
            break
        is_sure = entry.guard in known
        if entry.limit is None:
            accesses.append(entry)
            left -= is_sure and left < _NEVER
        elif entry.limit < left:
            waits.append(Wait(entry.limit, entry.guard, len(accesses)))
            left = entry.limit if is_sure else left
    return Past(accesses, waits, left)


def _left(new: Past, end: int, younger: Sequence[Entry], running: set[int], issued: int) -> int:
    """How many accesses older than the first `end` the candidate may leave pending.

    The baseline is known to have issued at least `issued` of `younger`.
    """
    guards = {entry.name: entry.guard for entry in younger}
    fewest = _NEVER
    for wait in new.waits:
        if wait.passed > end or wait.guard not in running:
            continue
        between = new.accesses[wait.passed : end]
        sure = sum(one.guard in running for one in between)
        shared = sum(
            one.name in guards and one.guard in (guards[one.name], *running) for one in between
        )
        others = sum(one.name not in guards and one.guard in running for one in between)
        fewest = min(fewest, wait.limit - max(sure, issued - (len(guards) - shared) + others))
    return fewest


def _counts_on_entry(old: Past, new: Past, known: set[int]) -> Iterator[tuple[int, int]]:
    """What each version's waits leave pending of earlier runs, for each way through this one."""
    yield _NEVER, new.left
    for wait in old.waits:
        running, younger = known | {wait.guard}, old.accesses[wait.passed :]
        sure = sum(entry.guard in running for entry in younger)
        for issued in range(sure, max(sure, min(len(younger), wait.limit)) + 1):
            if (left := _left(new, len(new.accesses), younger, running, issued)) > 0:
                yield max(0, wait.limit - issued), left
