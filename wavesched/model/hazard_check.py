"""Checks finished code: where wait states are missing, what to add, and which no-ops are spare.

It follows every path through the function, back edges included, and takes the shortest. It cannot
see across calls, nor any hazard that has no rule; `unchecked` names what it meets of those.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wavesched.configs.hazard_rules import selects
from wavesched.ir.code import Function, Lane, Op, lanes_of
from wavesched.ir.opcodes import Kind
from wavesched.model.hazard_operands import WRITTEN
from wavesched.model.hazards import HazardRules, Link, Need
from wavesched.model.stream import Step, Stream, nop_states

CLAUSE_BREAK = Need(1, "a soft clause that XNACK could not replay")
NEAR = 20  # wait states within which a no-op may be there for something unchecked
_LONGEST_CLAUSE = 64  # a no-op in a longer run of loads is kept without a look


class Shortfall(NamedTuple):
    earlier: Op
    later: Op
    need: Need
    missing: int


class Padding(NamedTuple):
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
        found = []
        clause = _Clause(self.rules)
        for later, step in enumerate(self.steps):
            for earlier in self._too_close.get(later, ()):
                found += self._worst(earlier, later)
            if step.op and (mate := clause.clash(step)):
                found += (
                    [] if later in self._too_close else [Shortfall(mate, step.op, CLAUSE_BREAK, 1)]
                )
            clause.pass_over(step)
        return found

    def padding(self) -> list[Padding]:
        """Every gap that has or needs no-ops. As in LLVM, they go just before the later side."""
        original = [step.gap for step in self.steps]
        too_close, clause = self._too_close, _Clause(self.rules)
        paddings = []
        for later, step in enumerate(self.steps):
            owed = [s for earlier in too_close.get(later, ()) for s in self._worst(earlier, later)]
            states, v_nops = _most_missing(owed)
            states = max(0, states - v_nops)
            if not states + v_nops and clause.clash(step):
                states = CLAUSE_BREAK.wait_states
            step.gap = step.gap[0] + states + v_nops, step.gap[1] + v_nops
            clause.pass_over(step)
            if step.gap[0]:
                paddings.append(Padding(step.op, step.nops, states, v_nops))
        self._restore(original)
        return paddings

    def spare_nops(self) -> list[tuple[Op, int]]:
        """No-ops with the wait states that each could lose. All of them can be cut at once."""
        original = [step.gap for step in self.steps]
        spare = []
        for index, step in enumerate(self.steps):
            if not step.nops or self._is_near_unchecked(index):
                continue
            step.gap = 0, 0
            states, valu_states = self._needed_before(index)
            for nop in sorted(step.nops, key=lambda nop: nop.mnemonic != "v_nop"):
                size, is_valu = (
                    nop_states(nop, self.rules.rule_set.longest_nop),
                    nop.mnemonic[0] == "v",
                )
                kept = min(
                    size, max(0, states - step.gap[0], is_valu * (valu_states - step.gap[1]))
                )
                step.gap = step.gap[0] + kept, step.gap[1] + kept * is_valu
                spare += [(nop, size - kept)] if kept < size else []
        self._restore(original)
        return sorted(spare, key=lambda entry: entry[0].line)

    def nop_wait_states(self) -> int:
        return sum(step.gap[0] for step in self.steps)

    def unchecked(self) -> Iterator[tuple[Op, list[str]]]:
        """Instructions that are unknown, or that belong to unchecked families, with those."""
        for index, families in self._unchecked.items():
            if op := self.steps[index].op:
                yield op, families

    @cached_property
    def _unchecked(self) -> dict[int, list[str]]:
        families = self.rules.rule_set.unchecked.items()
        by_profile = {
            profile: [name for name, f in families if f.near and selects(f.near, profile.tags)]
            for profile in {one.profile for one in self.footprints if one is not None}
        }
        return {
            index: by_profile[one.profile]
            for index, one in enumerate(self.footprints)
            if one is not None and (by_profile[one.profile] or one.op.kind is Kind.UNKNOWN)
        }

    @cached_property
    def _too_close(self) -> dict[int, list[int]]:
        """For each step, the earlier steps that it is too close to."""
        found: defaultdict[int, dict[int, None]] = defaultdict(dict)
        for earlier in range(len(self.steps)):
            for later, _ in self._owed_to(earlier):
                found[later][earlier] = None
        return {later: list(earlier) for later, earlier in found.items()}

    def _worst(self, earlier: int, later: int) -> list[Shortfall]:
        owed = [shortfall for index, shortfall in self._owed_to(earlier) if index == later]
        return [max(owed, key=lambda shortfall: shortfall.missing)] if owed else []

    def _owed_to(self, earlier: int) -> Iterator[tuple[int, Shortfall]]:
        """The steps that follow `earlier` too closely, with the gaps as they are now."""
        footprints, needs = self.footprints, self.rules.needs
        source, first = footprints[earlier], self.steps[earlier].op
        if source is None or first is None or not source.profile.reach:
            return
        for valu_only in self.rules.measures:
            for states, later in self.stream.following(earlier, source.profile.reach, valu_only):
                if (target := footprints[later]) is None:
                    continue
                for need, link in needs(source, target):
                    if need.wait_states > states and need.valu_only == valu_only:
                        missing = self._missing(earlier, later, states, need, link)
                        if missing > 0 and (second := self.steps[later].op):
                            yield later, Shortfall(first, second, need, missing)

    def _missing(self, earlier: int, later: int, states: int, need: Need, link: Link) -> int:
        """What a rule's shortfall comes to, given the instructions between the two."""
        source, target = self.footprints[earlier], self.footprints[later]
        assert source is not None and target is not None
        if link.rule.across:
            between = (
                self.footprints[i]
                for _, i in self.stream.preceding(later, 1, False, self.steps[later].gap[0])
            )
            if not any(
                one is not None
                and one is not source
                and selects(link.rule.across, one.profile.tags)
                for one in between
            ):
                return 0
        if source.op.kind is Kind.MFMA and link.rule.earlier.writes and not need.valu_only:
            lanes = source[link.earlier] & target[link.later]
            states = min(self._states_unhidden(earlier, later, lane, need) for lane in lanes)
        return need.wait_states - states

    def _states_unhidden(self, earlier: int, later: int, lane: Lane, need: Need) -> int:
        """The distance over paths on which no other MFMA replaces the result in `lane`."""

        def hides(index: int) -> bool:
            one = self.footprints[index]
            return one is not None and one.op.kind is Kind.MFMA and lane in one[WRITTEN["result"],]

        reached = self.stream.following(earlier, need.wait_states, False, hides)
        return next((states for states, index in reached if index == later), need.wait_states)

    def _needed_before(self, index: int) -> tuple[int, int]:
        """The wait states that the emptied gap before a step must hold, in both measures."""
        owed = [
            shortfall
            for valu_only in self.rules.measures
            for states, earlier in self.stream.preceding(index, self.rules.longest, valu_only)
            if (one := self.footprints[earlier]) is not None and states < one.profile.reach
            for _, shortfall in self._owed_to(earlier)
        ]
        states, valu_states = _most_missing(owed)
        return max(states, self._separates_clauses(index)), valu_states

    def _separates_clauses(self, index: int) -> bool:
        def may_join(step: int) -> bool:
            one = self.footprints[step]
            return one is None or bool(one.profile.clause)

        first = index
        while first and not self.steps[first].gap[0] and may_join(first - 1):
            first -= 1
            if index - first > _LONGEST_CLAUSE:
                return True
        clause = _Clause(self.rules)
        for last in range(first, len(self.steps)):
            step = self.steps[last]
            if last >= index and (step.gap[0] or not may_join(last) or first == index):
                break
            if last - index > _LONGEST_CLAUSE or (clause.clash(step) and last >= index):
                return True
            clause.pass_over(step)
        return False

    def _is_near_unchecked(self, index: int) -> bool:
        unchecked = self._unchecked
        if not unchecked or index in unchecked:
            return bool(unchecked)
        sides = self.stream.preceding(index, NEAR, False), self.stream.following(index, NEAR, False)
        return any(step in unchecked for side in sides for _, step in side)

    def _restore(self, gaps: list[tuple[int, int]]) -> None:
        for step, gap in zip(self.steps, gaps, strict=True):
            step.gap = gap


def _most_missing(shortfalls: list[Shortfall]) -> tuple[int, int]:
    """The most wait states missing of any sort, and of those that only VALU supplies."""
    return (
        max((s.missing for s in shortfalls if not s.need.valu_only), default=0),
        max((s.missing for s in shortfalls if s.need.valu_only), default=0),
    )


class _Clause:
    """The soft clause that is open at a point of a walk in layout order."""

    def __init__(self, rules: HazardRules) -> None:
        self.rules = rules
        self.kind = ""
        self.members: list[Op] = []
        self.written: set[Lane] = set()
        self.read: set[Lane] = set()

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
            self.written.update(lanes_of(step.op.defs))
            self.read.update(lanes_of(step.op.uses))

    def _joins(self, step: Step) -> bool:
        if not self.kind or step.gap[0]:
            return False
        return step.op is None or self.rules.clause_kind(step.op) == self.kind
