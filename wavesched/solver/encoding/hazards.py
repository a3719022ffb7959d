"""Wait states, counted as the hardware counts them: all that issues, and no stalls."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ortools.sat.python import cp_model

from wavesched.ir.opcodes import Kind
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import Tables
from wavesched.solver.encoding.timeline import Counts, Literal, Timeline

MOST_TERMS = 40_000  # pairs of a hazard and a node that may come between its ends
_BEFORE_REGION = -1


class _Hazard(NamedTuple):
    source: int
    target: int
    states: int
    valu_only: bool
    carried: bool = False


def hazards_of(problem: Problem, tables: Tables) -> list[_Hazard]:
    found = [
        _Hazard(d.source, d.target, states, valu_only, d.carried)
        for d in problem.dependences
        for states, valu_only in ((d.wait_states, False), (d.valu_states, True))
        if states
    ]
    for column, valu_only in ("open_states", False), ("open_valu_states", True):
        owed = enumerate(tables.node[column].tolist())
        found += [_Hazard(_BEFORE_REGION, i, states, valu_only) for i, states in owed if states > 0]
    return found


def new_nops(timeline: Timeline, tables: Tables) -> Counts:
    """The no-ops before each node that a hazard, or the end of a soft clause, may delay."""
    most = {node: 1 for node, kind in enumerate(tables.node["clause"].tolist()) if kind}
    for hazard in hazards_of(timeline.problem, tables):
        most[hazard.target] = max(most.get(hazard.target, 0), hazard.states)
    return {node: timeline.model.new_int_var(0, most[node], "") for node in sorted(most)}


def unmodelled_waits(timeline: Timeline, waits: Counts) -> Counts:
    """Any other wait that the simulator may insert is a wait state too, so it must be allowed."""
    region = timeline.problem.region
    waiters = {d.target for d in timeline.problem.dependences if d.counters}
    waiters |= {node for node, one in enumerate(region.instructions) if one.waits}
    inserted = (i for i in sorted(waiters) if region.ops[i].kind is not Kind.WAIT)
    return {node: timeline.model.new_bool_var("") for node in inserted if node not in waits}


def count_wait_states(
    timeline: Timeline,
    tables: Tables,
    waits: Counts,
    nops: Counts,
) -> None:
    """Defining: a node has exactly the no-ops that its hazards lack.

    A loop keeps those of its first iteration too, so there it has at least that many. A hazard past
    the limit on terms stays a least distance in cycles, which is a relaxation.
    """
    model, valu_nops = timeline.model, {}
    by_target: dict[int, list[_Hazard]] = defaultdict(list)
    for hazard in hazards_of(timeline.problem, tables):
        by_target[hazard.target].append(hazard)
        if hazard.valu_only and hazard.target not in valu_nops:
            valu_nops[hazard.target] = model.new_int_var(0, nops[hazard.target].domain.max(), "")
    counter = _Counter(timeline, tables, waits, nops, valu_nops)
    for node, own in nops.items():
        lacking = [counter.lacking(hazard) for hazard in by_target[node] if not hazard.valu_only]
        if node in valu_nops:
            valu_hazards = (hazard for hazard in by_target[node] if hazard.valu_only)
            model.add_max_equality(valu_nops[node], [0, *map(counter.lacking, valu_hazards)])
            lacking.append(valu_nops[node])
        ends_clause = model.new_bool_var("") if tables.node[node].clause else 0
        if tables.loop:
            for states in lacking:
                model.add(own >= states)
        else:
            model.add_max_equality(own, [ends_clause, *lacking])


@dataclass
class _Counter:
    timeline: Timeline
    tables: Tables
    waits: Counts
    nops: Counts
    valu_nops: Counts  # those of the no-ops that count as VALU instructions
    terms_left: int = MOST_TERMS

    def lacking(self, hazard: _Hazard) -> cp_model.LinearExprT:
        """The wait states that are still owed once the target's own wait has issued."""
        model, node = self.timeline.model, self.tables.node
        slots = node["is_valu" if hazard.valu_only else "issue_cycles"].tolist()
        between = list(self._between(hazard))
        if sum(slots[k] for k, orders in between if not orders) >= hazard.states:
            return 0
        # What these two lack differs from one iteration to the next.
        varies = self.tables.loop and (hazard.valu_only or hazard.source == _BEFORE_REGION)
        if varies or len(between) > self.terms_left:
            return model.new_int_var(0, hazard.states, "")
        self.terms_left -= len(between)
        supplied: list[cp_model.LinearExprT] = []
        paddings = [self.valu_nops] if hazard.valu_only else [self.waits, self.nops]
        if not hazard.valu_only:
            supplied.append(self.waits.get(hazard.target, 0))
        for k, orders in between:
            padding = [own[k] for own in paddings if k in own]
            if slots[k] or padding:
                is_between = self._all_of([self.timeline.before(*pair) for pair in orders])
                supplied.append(slots[k] * is_between)
                if padding:
                    supplied.append(self._sum_if(is_between, padding))
        return hazard.states - cp_model.LinearExpr.sum(supplied)

    def _between(self, hazard: _Hazard) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """Each node that may come between the two ends, with the open orders that put it there."""
        for k in range(self.timeline.problem.size):
            sides = [(hazard.source, k)] * (hazard.source != _BEFORE_REGION) + [(k, hazard.target)]
            for orders in [[side] for side in sides] if hazard.carried else [sides]:
                known = [a != b and self.timeline.known_before(a, b) for a, b in orders]
                if False not in known:
                    yield k, [pair for pair, holds in zip(orders, known, strict=True) if not holds]

    def _all_of(self, literals: list[Literal]) -> Literal:
        if len(literals) < 2:
            return literals[0] if literals else True
        both = self.timeline.model.new_bool_var("")
        self.timeline.model.add_min_equality(both, literals)
        return both

    def _sum_if(self, holds: Literal, parts: list[cp_model.IntVar]) -> cp_model.LinearExprT:
        model, total = self.timeline.model, cp_model.LinearExpr.sum(parts)
        if isinstance(holds, bool):
            return total
        counted = model.new_int_var(0, sum(part.domain.max() for part in parts), "")
        model.add(counted == total).only_enforce_if(holds)
        model.add(counted == 0).only_enforce_if(~holds)
        return counted
