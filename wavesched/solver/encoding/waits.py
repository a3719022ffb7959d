"""Counter waits: each takes an issue slot, unless an earlier one already covers its load."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ortools.sat.python import cp_model

from wavesched.ir.opcodes import Counter, Kind
from wavesched.solver.encoding.timeline import Counts, Literal, Timeline

MOST_WITNESSES = 20_000

Awaited = dict[int, list[tuple[int, bool]]]  # by consumer: (load, is of the last iteration)


def require_waits(
    timeline: Timeline, complete: Mapping[int, cp_model.LinearExprT], nops: Counts
) -> Counts:
    """Defining: a result is read only after a wait that covers it. Returns who waits.

    The simulator waits only where it must; here a wait is always allowed, which is a relaxation.
    So is leaving out a counter that would need too many clauses.
    """
    problem = timeline.problem
    by_counter: dict[Counter, Awaited] = defaultdict(lambda: defaultdict(list))
    for d in problem.dependences:
        for counter in sorted(d.counters - {"x"}):
            by_counter[counter][d.target].append((d.source, d.carried))
    waits: Counts = {}
    for counter, awaited in by_counter.items():
        loads = {load for sources in awaited.values() for load, _ in sources}
        if len(loads) * len(awaited) <= MOST_WITNESSES:
            _Coverage(timeline, counter, awaited, complete, nops, waits).require()
    return waits


@dataclass
class _Coverage:
    timeline: Timeline
    counter: Counter
    awaited: Awaited
    complete: Mapping[int, cp_model.LinearExprT]
    nops: Counts
    waits: Counts  # an explicit wait has no entry, as it needs no slot before it
    _drains: Counts = field(default_factory=dict)

    def require(self) -> None:
        problem, model = self.timeline.problem, self.timeline.model
        instructions = problem.region.instructions
        drains = [node for node, one in enumerate(instructions) if self.counter in one.waits]
        waiters = sorted({*self.awaited, *drains})
        for node in waiters:
            if node not in self.waits and problem.region.ops[node].kind is not Kind.WAIT:
                self.waits[node] = model.new_bool_var("")
        consumers: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for node, sources in self.awaited.items():
            for source in sources:
                consumers[source].append(node)
        # Past a counter's limit, or once an access can overtake, a wait covers more than its own.
        raisers = [cost for cost in problem.costs if self.counter in cost.counters]
        limit = problem.machine.family.counter_limits.get(self.counter, 63)
        is_crowded = len(raisers) * (1 + problem.region.loop) >= limit
        for (load, carried), readers in consumers.items():
            options = [
                self._covers(waiter, load, carried, readers, waiter in drains, is_crowded)
                for waiter in waiters
            ]
            if carried:  # or it was covered before the last iteration ended
                options += [
                    self._covers(waiter, load, False, [], waiter in drains, is_crowded)
                    for waiter in waiters
                ]
            model.add_bool_or(options)

    def _covers(
        self, waiter: int, load: int, carried: bool, readers: list[int], drains: bool, crowded: bool
    ) -> Literal:
        """True only if `waiter` waits for `load`, and does so before any of `readers`."""
        timeline, model = self.timeline, self.timeline.model
        others = [reader for reader in readers if reader != waiter]
        if any(timeline.known_before(reader, waiter) for reader in others):
            return False
        if not carried and (waiter == load or timeline.known_before(waiter, load)):
            return False
        reasons = [True] if drains else self._reasons(waiter, load, carried, crowded)
        if all(reason is False for reason in reasons):
            return False
        covers = model.new_bool_var("")
        model.add_implication(covers, self.waits.get(waiter, True))
        model.add_bool_or(reasons).only_enforce_if(covers)
        for reader in others:
            if not timeline.known_before(waiter, reader):
                model.add(timeline.end(waiter) <= timeline.start[reader]).only_enforce_if(covers)
        if not carried:
            model.add(self.complete[load] <= self._wait_time(waiter)).only_enforce_if(covers)
        problem = timeline.problem
        leaves_some = problem.region.instructions[waiter].waits.get(self.counter)
        if not (problem.costs[load].in_order or problem.region.loop or leaves_some):
            model.add_implication(covers, self._drains_all(waiter))
        return covers

    def _wait_time(self, waiter: int) -> cp_model.LinearExpr:
        return self.timeline.start[waiter] - (waiter in self.waits) - self.nops.get(waiter, 0)

    def _drains_all(self, waiter: int) -> cp_model.IntVar:
        """The first wait to cover an access that may overtake waits for all that came before it."""
        if waiter not in self._drains:
            timeline, model = self.timeline, self.timeline.model
            drains = self._drains[waiter] = model.new_bool_var("")
            for other, cost in enumerate(timeline.problem.costs):
                if self.counter in cost.counters and other != waiter:
                    is_done = self.complete[other] <= self._wait_time(waiter)
                    model.add(is_done).only_enforce_if(drains, timeline.before(other, waiter))
        return self._drains[waiter]

    def _reasons(self, waiter: int, load: int, carried: bool, crowded: bool) -> list[Literal]:
        """The ways in which a wait for `waiter`'s own loads can take in `load` too."""
        timeline, costs = self.timeline, self.timeline.problem.costs
        if crowded or any(self.counter in cost.counters and not cost.in_order for cost in costs):
            return [True]
        return [
            own == load or timeline.before(load, own) if own_carried == carried else carried
            for own, own_carried in self.awaited[waiter]
        ]
