"""Checks finished code: where wait states are missing, what to add, and which no-ops are spare.

It follows every path through the function, back edges included, and takes the shortest. It cannot
see across calls, nor any hazard that has no rule; `unchecked` names what it meets of those.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice, takewhile
from typing import NamedTuple, TypeVar

from wavesched.configs.hazard_rules import selects
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import Kind
from wavesched.model.hazards.matcher import Footprint, HazardRules, Need, overwrites_inputs
from wavesched.model.hazards.operands import WRITTEN
from wavesched.model.hazards.stream import Step, Stream, nop_states

CLAUSE_BREAK = Need(1, "a soft clause that XNACK could not replay")
NEAR = 20  # wait states within which a no-op may be there for something unchecked
_LONGEST_LOOK = 128  # a no-op is kept if judging it takes more steps, so the work stays linear

Item = TypeVar("Item")


class Shortfall(NamedTuple):
    earlier: Op
    later: Op
    need: Need
    missing: int
    caution: int = 0  # how many of the need's wait states only LLVM asks for

    @property
    def is_violation(self) -> bool:
        return self.missing > self.caution

    @property
    def severity(self) -> tuple[int, int]:
        return max(0, self.missing - self.caution), self.missing


class PaddedGap(NamedTuple):
    """What one gap is to hold: the no-ops that it has, and what to add to them."""

    before: Op | None  # None at the end of a block
    nops: list[Op]
    s_nop_states: int
    v_nops: int


class HazardCheck:
    """One function under one machine's rules. Every question leaves the function as it was."""

    def __init__(self, function: Function, rules: HazardRules) -> None:
        self.rules = rules
        self.stream = Stream(function, rules.rule_set.longest_nop)
        self.steps = self.stream.steps
        self.footprints = [None if s.op is None else rules.footprint(s.op) for s in self.steps]

    def shortfalls(self) -> list[Shortfall]:
        """Each pair of instructions that is too close, with the rule that it misses by most."""
        found: list[Shortfall] = []
        clause = _Clause(self.rules)
        for later, step in enumerate(self.steps):
            too_close = self._too_close.get(later, {}).values()
            found += too_close
            is_violated = any(shortfall.is_violation for shortfall in too_close)
            if not is_violated and step.op and (mate := clause.clash(step)):
                # The ISA forbids a replay to find its inputs changed. LLVM also keeps stores out.
                caution = not overwrites_inputs(clause.written, clause.read, step.op)
                found.append(Shortfall(mate, step.op, CLAUSE_BREAK, 1, int(caution)))
            clause.pass_over(step)
        return found

    def padding(self, added: Mapping[Op, int]) -> list[PaddedGap]:
        """Every gap that has or needs no-ops. As in LLVM, they go just before the later side.

        `added` counts the other instructions, such as waits, that are about to be put in a gap.
        """
        original = [step.gap for step in self.steps]
        too_close, clause = self._too_close, _Clause(self.rules)
        paddings = []
        for later, step in enumerate(self.steps):
            step.gap = step.gap[0] + (added.get(step.op, 0) if step.op else 0), step.gap[1]
            # Padding further up may have paid some of what was owed.
            states, v_nops = _most_missing(
                shortfall
                for earlier in too_close.get(later, ())
                for _, shortfall in self._owed_to(earlier, by=later)
            )
            states = max(0, states - v_nops)
            if not states + v_nops and clause.clash(step):
                states = CLAUSE_BREAK.wait_states
            step.gap = step.gap[0] + states + v_nops, step.gap[1] + v_nops
            clause.pass_over(step)
            if step.gap[0]:
                paddings.append(PaddedGap(step.op, step.nops, states, v_nops))
        self._restore(original)
        return paddings

    def spare_nops(self) -> list[tuple[Op, int]]:
        """No-ops with the wait states that each could lose. All of them can be cut at once."""
        original = [step.gap for step in self.steps]
        violated = self._too_close.keys()
        spare = []
        for index, step in enumerate(self.steps):
            if not step.nops or self._may_be_near_unchecked(index):
                continue
            had, step.gap = step.gap, (0, 0)
            states, valu_states = self._needed_before(index, had, violated)
            for nop in sorted(step.nops, key=lambda nop: nop.mnemonic != "v_nop"):
                size = nop_states(nop, self.rules.rule_set.longest_nop)
                is_valu = nop.mnemonic == "v_nop"
                wanted = max(0, states - step.gap[0], is_valu * (valu_states - step.gap[1]))
                kept = min(size, wanted)
                step.gap = step.gap[0] + kept, step.gap[1] + kept * is_valu
                spare += [(nop, size - kept)] if kept < size else []
        self._restore(original)
        return sorted(spare, key=lambda entry: entry[0].line)

    def nop_wait_states(self) -> int:
        return sum(step.gap[0] for step in self.steps)

    def unchecked(self) -> Iterator[tuple[Op, list[str]]]:
        """Each instruction that is unknown or in unchecked families, with the families' names."""
        for index, families in self._unchecked.items():
            if op := self.steps[index].op:
                yield op, families

    @cached_property
    def _unchecked(self) -> dict[int, list[str]]:
        families = self.rules.rule_set.unchecked.items()
        by_class = {
            hazard_class: [
                name for name, f in families if f.near and selects(f.near, hazard_class.tags)
            ]
            for hazard_class in {one.hazard_class for one in self.footprints if one is not None}
        }
        return {
            index: by_class[one.hazard_class]
            for index, one in enumerate(self.footprints)
            if one is not None and (by_class[one.hazard_class] or one.op.kind is Kind.UNKNOWN)
        }

    @cached_property
    def _too_close(self) -> dict[int, dict[int, Shortfall]]:
        """The worst shortfall of each pair, by the later step and then by the earlier."""
        found: defaultdict[int, dict[int, Shortfall]] = defaultdict(dict)
        for earlier in range(len(self.steps)):
            for later, shortfall in self._owed_to(earlier):
                if shortfall.severity > found[later].setdefault(earlier, shortfall).severity:
                    found[later][earlier] = shortfall
        return dict(found)

    def _owed_to(self, earlier: int, by: int | None = None) -> Iterator[tuple[int, Shortfall]]:
        """The steps that follow `earlier` too closely, with the gaps as they are now."""
        source, first = self.footprints[earlier], self.steps[earlier].op
        if source is None or first is None:
            return
        for valu_only in source.hazard_class.measures:
            mfma_passed = False
            for states, later in self.stream.following(earlier, source.reach, valu_only):
                target, second = self.footprints[later], self.steps[later].op
                if target is None or second is None:
                    continue
                for need, link in self.rules.needs(source, target) if by in (None, later) else ():
                    if need.wait_states <= states or need.valu_only != valu_only:
                        continue
                    across = link.rule.across
                    if across and not self._is_just_after(later, across, source):
                        continue
                    distance = states
                    if mfma_passed and link.rule.earlier.writes and not valu_only:
                        reg_units = source[link.earlier] & target[link.later]
                        distance = min(
                            self._states_unhidden(earlier, later, x, need) for x in reg_units
                        )
                    if need.wait_states > distance:
                        missing = need.wait_states - distance
                        caution = need.wait_states - self.rules.required(source, target, need, link)
                        yield later, Shortfall(first, second, need, missing, caution)
                mfma_passed |= first.kind is second.kind is Kind.MFMA

    def _is_just_after(self, index: int, selection: str, other_than: Footprint) -> bool:
        adjacent = self.stream.preceding(index, 1, False, self.steps[index].gap[0])
        return any(
            one is not None and one is not other_than and selects(selection, one.hazard_class.tags)
            for one in (self.footprints[step] for _, step in adjacent)
        )

    def _states_unhidden(self, earlier: int, later: int, reg_unit: RegUnit, need: Need) -> int:
        """The distance over paths on which no other MFMA replaces the result in `reg_unit`."""

        def hides(index: int) -> bool:
            one = self.footprints[index]
            return (
                one is not None and one.op.kind is Kind.MFMA and reg_unit in one[WRITTEN["result"],]
            )

        reached = self.stream.following(earlier, need.wait_states, False, hides)
        return next((states for states, index in reached if index == later), need.wait_states)

    def _needed_before(
        self, index: int, had: tuple[int, int], violated: Container[int]
    ) -> tuple[int, int]:
        """What the emptied gap before a step must hold: wait states of any sort, and VALU ones."""
        owed: list[Shortfall] = []
        for valu_only in filter(had.__getitem__, self.rules.measures):
            behind = _looked_at(self.stream.preceding(index, self.rules.longest, valu_only))
            if behind is None:
                return had
            for states, earlier in behind:
                if (one := self.footprints[earlier]) is not None and one.is_open(states, valu_only):
                    owed += (
                        shortfall
                        for later, shortfall in self._owed_to(earlier)
                        if later not in violated or self._leads_to(index, later, shortfall)
                    )
        states, valu_states = _most_missing(owed)
        return max(states, self._separates_clauses(index)), valu_states

    def _leads_to(self, index: int, later: int, shortfall: Shortfall) -> bool:
        """Whether no-ops before `index` could help; a violation elsewhere does not need them."""
        ahead = self.stream.following(index, shortfall.need.wait_states, shortfall.need.valu_only)
        return later == index or any(step == later for _, step in ahead)

    def _separates_clauses(self, index: int) -> bool:
        """Whether the clauses on the two sides of an emptied gap would clash as one."""

        def joins_previous(step: int) -> bool:
            pair = self.footprints[step - 1 : step + 1]
            in_clauses = all(one is None or one.hazard_class.clause for one in pair)
            return in_clauses and not self.steps[step].gap[0]

        if not index or not joins_previous(index):
            return False
        above = _looked_at(takewhile(joins_previous, range(index, 0, -1)))
        below = _looked_at(takewhile(joins_previous, range(index, len(self.steps))))
        if above is None or below is None:
            return True
        clause = _Clause(self.rules)
        for step in range(above[-1] - 1, below[-1] + 1):
            if step >= index and clause.clash(self.steps[step]):
                return True
            clause.pass_over(self.steps[step])
        return False

    def _may_be_near_unchecked(self, index: int) -> bool:
        if not self._unchecked:
            return False
        sides = self.stream.preceding(index, NEAR, False), self.stream.following(index, NEAR, False)
        around = _looked_at(chain([(0, index)], *sides))
        return around is None or any(step in self._unchecked for _, step in around)

    def _restore(self, gaps: list[tuple[int, int]]) -> None:
        for step, gap in zip(self.steps, gaps, strict=True):
            step.gap = gap


def _looked_at(walk: Iterable[Item]) -> list[Item] | None:
    """The whole of a walk, or None if it is too long to look at."""
    items = list(islice(walk, _LONGEST_LOOK + 1))
    return items if len(items) <= _LONGEST_LOOK else None


def _most_missing(shortfalls: Iterable[Shortfall]) -> tuple[int, int]:
    """The most wait states missing of any sort, and of those that only VALU supplies."""
    most = [0, 0]
    for _, _, need, missing, _ in shortfalls:
        most[need.valu_only] = max(most[need.valu_only], missing)
    return most[False], most[True]


class _Clause:
    """The soft clause that is open at a point of a walk in layout order."""

    def __init__(self, rules: HazardRules) -> None:
        self.rules = rules
        self.kind = ""
        self.members: list[Op] = []
        self.written: set[RegUnit] = set()
        self.read: set[RegUnit] = set()

    def clash(self, step: Step) -> Op | None:
        """The member that forbids the step to join, if the step would join."""
        op = step.op
        if op and self._joins(step) and self.rules.spoils_clause(self.written, self.read, op):
            culprits = (m for m in reversed(self.members) if self.rules.breaks_clause(m, op))
            return next(culprits, self.members[-1])
        return None

    def pass_over(self, step: Step) -> None:
        """A step that clashes starts a new clause, as it will once it has its no-op."""
        if self.kind and (not self._joins(step) or self.clash(step)):
            self.kind, self.members, self.written, self.read = "", [], set(), set()
        if step.op and (kind := self.rules.clause_kind(step.op)):
            self.kind = kind
            self.members.append(step.op)
            self.written.update(reg_units_of(step.op.defs))
            self.read.update(reg_units_of(step.op.uses))

    def _joins(self, step: Step) -> bool:
        if not self.kind or step.gap[0]:
            return False
        return step.op is None or self.rules.clause_kind(step.op) == self.kind
