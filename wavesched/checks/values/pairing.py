"""Pairs the effects of two versions, and checks that those which conflict keep their order."""

from bisect import bisect, insort
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from wavesched.checks.values.effects import Effect, Role, Space, spaces_of
from wavesched.checks.values.numbering import number_values
from wavesched.checks.values.spelling import quoted
from wavesched.checks.values.version import Version
from wavesched.ir.addresses import Addresses


class Conflicts:
    """Which accesses of one version may touch the same bytes, with one of them writing."""

    def __init__(self, version: Version) -> None:
        self.version = version

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(self.version.function, self.version.machine)

    def exist(self, first: Effect, second: Effect) -> bool:
        (touched, written), (touched_too, written_too) = spaces_of(first.op), spaces_of(second.op)
        may_meet = touched & written_too or touched_too & written
        return bool(may_meet) and not self._addresses.are_apart(first.op, second.op)


class Pairing:
    """Effects with the same number pair off in order."""

    def __init__(self, baseline: Version, candidate: Version) -> None:
        self.baseline, self.candidate = baseline, candidate
        self.conflicts = Conflicts(baseline)
        nodes = [*baseline.graph.nodes, *candidate.graph.nodes]
        number_values(nodes)
        if _tell_reloads_apart(self.conflicts) | _tell_reloads_apart(Conflicts(candidate)):
            number_values(nodes)
        waiting: defaultdict[int, deque[Effect]] = defaultdict(deque)
        for effect in candidate.effects():
            waiting[effect.node.number].append(effect)
        self.partners: dict[Effect, Effect] = {}  # of the baseline's
        self.lost: list[Effect] = []
        for effect in baseline.effects():
            if equals := waiting[effect.node.number]:
                self.partners[effect] = equals.popleft()
            else:
                self.lost.append(effect)
        paired = set(self.partners.values())
        self.new = [effect for effect in candidate.effects() if effect not in paired]

    @cached_property
    def places(self) -> dict[Effect, int]:
        """Where each of the candidate's effects stands among the events of its run."""
        runs = self.candidate.events
        return {e.effect: place for run in runs for place, e in enumerate(run) if e.effect}

    def swaps(self) -> Iterator[tuple[Effect, Effect]]:
        """The pairs of the baseline's effects that conflict, and that the candidate has swapped."""
        for events in self.baseline.events:
            effects = [event.effect for event in events if event.effect in self.partners]
            for space in Space:
                yield from self._swaps([effect for effect in effects if effect], space)

    def _swaps(self, effects: Sequence[Effect], space: Space) -> Iterator[tuple[Effect, Effect]]:
        by_place = {self.places[self.partners[effect]]: effect for effect in effects}
        reads: list[int] = []
        writes: list[int] = []
        for place, effect in by_place.items():
            touched, written = spaces_of(effect.op)
            if space not in touched:
                continue
            for earlier in (reads, writes) if space in written else (writes,):
                for overtaken in map(by_place.__getitem__, earlier[bisect(earlier, place) :]):
                    if self.conflicts.exist(overtaken, effect):
                        yield overtaken, effect
            insort(writes if space in written else reads, place)

    def describe_swap(self, first: Effect, second: Effect) -> str:
        now_first, now_second = self.partners[second].op, self.partners[first].op
        return (
            f"{quoted(now_first)} has overtaken {quoted(now_second)}, and their addresses may meet"
        )


def _tell_reloads_apart(conflicts: Conflicts) -> bool:
    """Two loads with the same operands differ if a store between them may change what they read."""
    has_changed = False
    for events in conflicts.version.events:
        stores: list[Effect] = []
        last: dict[int, tuple[int, int]] = {}  # by number: the stores and the reloads so far
        for effect in (event.effect for event in events if event.effect):
            node = effect.node
            if effect.role is Role.ACCESS and effect.op.defs:
                seen, reloads = last.get(node.number, (len(stores), 0))
                reloads += any(conflicts.exist(store, effect) for store in stores[seen:])
                last[node.number] = len(stores), reloads
                if reloads:
                    node.label, has_changed = (node.label, reloads), True
            if spaces_of(effect.op)[1]:
                stores.append(effect)
    return has_changed
