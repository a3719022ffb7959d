"""The one hazard matcher: how many wait states must lie between two instructions.

A wait state is an issued instruction, not a cycle. The rules are data, in configs/hazards.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from wavesched.configs.hazard_rules import Rule, RuleSet, Side, load_rule_set, selects
from wavesched.configs.machine import Machine
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import EMITS_NOTHING, Kind
from wavesched.model.hazards.operands import READ, WRITTEN, Finder
from wavesched.model.hazards.stream import Stream

_MOST_FOOTPRINTS = 1 << 17
_MOST_DEAD_WRITERS = 32

Operands = tuple[Finder, ...]


class Need(NamedTuple):
    wait_states: int
    rule: str
    valu_only: bool = False  # only VALU instructions supply these


class Link(NamedTuple):
    """A rule as it applies to one pair of classes; only the registers remain to be compared."""

    earlier: Operands
    later: Operands
    if_same: Need  # when the two name exactly the same registers
    otherwise: Need
    rule: Rule


@dataclass(eq=False)
class HazardClass:
    """All that rules can tell about an instruction without its registers."""

    mnemonic: str
    tags: frozenset[str]
    passes: int
    clause: str
    # The rules whose earlier side it can be, and those whose later side, with their operands.
    starts: dict[str, Operands] = field(default_factory=dict)
    ends: dict[str, Operands] = field(default_factory=dict)
    # The most wait states that a later instruction can owe it through each operand, longest last.
    # None stands for the rules that need no shared register.
    opens: dict[Finder | None, int] = field(default_factory=dict)
    meets: Operands = ()  # all the operands of `ends`
    measures: frozenset[bool] = frozenset()  # `valu_only` of each rule in `starts`
    links: dict["HazardClass", list[Link]] = field(default_factory=dict)  # by the later class


class Footprint(dict[Operands, frozenset[RegUnit]]):
    """An instruction's class, and the reg units of its operands, worked out on demand."""

    __slots__ = ("hazard_class", "op", "opens", "reach")

    def __init__(self, op: Op, hazard_class: HazardClass) -> None:
        self.op, self.hazard_class = op, hazard_class
        self.opens: dict[RegUnit, int] = {}  # the most that can be owed through each reg unit
        self.reach = hazard_class.opens.get(None, 0)  # and at all
        for find, reach in hazard_class.opens.items():
            if find and (registers := find(op)):
                self.opens.update(dict.fromkeys(reg_units_of(registers), reach))
                self.reach = max(self.reach, reach)

    def is_open(self, states_since: int, valu_only: bool) -> bool:
        return states_since < self.reach and valu_only in self.hazard_class.measures

    def __missing__(self, operands: Operands) -> frozenset[RegUnit]:
        registers = [register for find in operands for register in find(self.op)]
        reg_units = self[operands] = frozenset(reg_units_of(registers))
        return reg_units


class HazardRules:
    def __init__(self, rule_set: RuleSet, machine: Machine) -> None:
        self.rule_set, self.machine = rule_set, machine
        self._cases = {name: cases for name in rule_set.rules if (cases := rule_set.cases(name))}
        self._classes: dict[tuple[str, Kind, frozenset[str]], HazardClass] = {}
        self._footprints: dict[object, Footprint] = {}
        timings = [rule for rule in machine.family.opcodes if re.search("mfma|mma", rule.match)]
        passes = max(timing.busy for timing in [machine.timing(Kind.MFMA), *timings])
        self.longest = self._reach(self._cases, passes)
        # The measures of distance in use: False counts every instruction, True only VALU ones.
        self.measures = sorted({rule_set.rules[name].valu_only for name in self._cases})

    def between(self, earlier: Op, later: Op) -> Need | None:
        """The longest distance that the two need, whatever stands between them."""
        return self._longest_need(self.footprint(earlier), self.footprint(later))

    def pairs(self, ops: Sequence[Op]) -> Iterator[tuple[int, int, Need]]:
        """(earlier, later, need) for the hazards that any legal order of `ops` must respect.

        Each pair shares a register that one of them writes, so no legal order swaps it. A rule
        that needs no shared register is left to `between`: it forbids neither order.
        """
        footprints = [self.footprint(op) for op in ops]
        histories: defaultdict[RegUnit, _History] = defaultdict(_History)
        for later, (op, footprint) in enumerate(zip(ops, footprints, strict=True)):
            written = frozenset(reg_units_of(op.defs))
            candidates: set[int] = set()
            for reg_unit in footprint[footprint.hazard_class.meets]:
                if history := histories.get(reg_unit):
                    candidates.update(history.open_steps(to_writer=reg_unit in written))
            for earlier in sorted(candidates):
                if need := self._longest_need(footprints[earlier], footprint):
                    yield earlier, later, need
            dead = frozenset(reg_units_of(op.clobbers)) if op.clobbers else frozenset()
            for reg_unit in () if op.kind in EMITS_NOTHING else written - dead:
                histories[reg_unit].redefine(op.kind is Kind.MFMA and True not in self.measures)
            for reg_unit, reach in footprint.opens.items():
                writes = reg_unit in written or reg_unit[0].startswith("hwreg")
                histories[reg_unit].record(
                    later, footprint.hazard_class, reach, writes, reg_unit in dead
                )

    def clause_kind(self, op: Op) -> str:
        """Adjacent instructions of one kind form a soft clause, which XNACK replays as a whole."""
        return self.hazard_class(op).clause

    def breaks_clause(self, earlier: Op, later: Op) -> bool:
        """Whether the two, being of one clause kind, may not share a clause."""
        return self.spoils_clause(
            set(reg_units_of(earlier.defs)), set(reg_units_of(earlier.uses)), later
        )

    def spoils_clause(self, written: Set[RegUnit], read: Set[RegUnit], joining: Op) -> bool:
        """A replay must find its inputs intact, and must not see a later store."""
        if not written:
            return False
        stores = "stores" in self.hazard_class(joining).tags
        return stores or overwrites_inputs(written, read, joining)

    def footprint(self, op: Op) -> Footprint:
        key = op.mnemonic, op.kind, op.traits, op.defs, op.uses
        if (known := self._footprints.get(key)) is None:
            if len(self._footprints) >= _MOST_FOOTPRINTS:
                self._footprints.clear()
            known = self._footprints[key] = Footprint(op, self.hazard_class(op))
        return known

    def hazard_class(self, op: Op) -> HazardClass:
        key = op.mnemonic, op.kind, op.traits
        if key not in self._classes:
            self._classes[key] = self._new_class(op)
        return self._classes[key]

    def needs(self, earlier: Footprint, later: Footprint) -> list[tuple[Need, Link]]:
        """Every rule that holds between the two, those that depend on a third one included."""
        links = earlier.hazard_class.links.get(later.hazard_class)
        if links is None:
            links = list(self._links(earlier.hazard_class, later.hazard_class))
            earlier.hazard_class.links[later.hazard_class] = links
        apart = not links or later[later.hazard_class.meets].isdisjoint(earlier.opens)
        if apart and None not in earlier.hazard_class.opens:
            return []
        found = []
        for link in links:
            ours, theirs = earlier[link.earlier], later[link.later]
            if not link.earlier or not ours.isdisjoint(theirs):
                need = link.if_same if ours == theirs else link.otherwise
                if need.wait_states:
                    found.append((need, link))
        return found

    def required(self, earlier: Footprint, later: Footprint, need: Need, link: Link) -> int:
        """How much of a need the ISA requires. The rest is only LLVM's caution."""
        for caution in self.rule_set.cautions.get(need.rule, ()):
            through = later[tuple(READ[name] for name in caution.unless_reads)]
            if (
                selects(caution.earlier, earlier.hazard_class.tags)
                and selects(caution.later, later.hazard_class.tags)
                and through.isdisjoint(earlier[link.earlier])
            ):
                return min(caution.required, need.wait_states)
        return need.wait_states

    def _longest_need(self, earlier: Footprint, later: Footprint) -> Need | None:
        needs = [need for need, link in self.needs(earlier, later) if not link.rule.across]
        return max(needs) if needs else None

    def _new_class(self, op: Op) -> HazardClass:
        if not op.mnemonic:
            return HazardClass("", frozenset(), 0, "")
        rule_set = self.rule_set
        passes = self.machine.timing(op.kind, op.mnemonic).busy if op.kind is Kind.MFMA else 0
        tags = {op.kind.value, f"{passes}-pass", *op.traits}
        tags.update(tag for tag, start in rule_set.opcodes.items() if re.match(start, op.mnemonic))
        for group, selection in rule_set.groups.items():
            tags |= {group} if selects(selection, tags) else set()
        clauses = (name for name, members in rule_set.clauses.items() if selects(members, tags))
        clause = next(clauses, "") if self.machine.xnack else ""
        rules = [(name, rule_set.rules[name]) for name in self._cases]
        starts = {n: _operands(r.earlier) for n, r in rules if selects(r.earlier.selection, tags)}
        ends = {n: _operands(r.later) for n, r in rules if selects(r.later.selection, tags)}
        opens: dict[Finder | None, int] = {}
        for name, operands in starts.items():
            for find in operands or (None,):
                opens[find] = max(opens.get(find, 0), self._reach([name], passes))
        return HazardClass(
            op.mnemonic,
            frozenset(tags),
            passes,
            clause,
            starts,
            ends,
            opens=dict(sorted(opens.items(), key=itemgetter(1))),
            measures=frozenset(rule_set.rules[name].valu_only for name in starts),
            meets=tuple(dict.fromkeys(chain(*ends.values()))),
        )

    def _reach(self, rules: Iterable[str], passes: int) -> int:
        cases = (case for name in rules for case in self._cases[name])
        return max((case.wait_states(passes) for case in cases), default=0)

    def _links(self, earlier: HazardClass, later: HazardClass) -> Iterator[Link]:
        for name in filter(later.ends.__contains__, earlier.starts):
            rule = self.rule_set.rules[name]
            if_same, otherwise = (
                Need(self._distance(name, earlier, later, same), name, rule.valu_only)
                for same in (True, False)
            )
            yield Link(earlier.starts[name], later.ends[name], if_same, otherwise, rule)

    def _distance(
        self, rule: str, earlier: HazardClass, later: HazardClass, same_registers: bool
    ) -> int:
        fitting = (
            case.wait_states(earlier.passes)
            for case in self._cases[rule]
            if case.same_registers in (None, same_registers)
            and case.same_opcode in (None, earlier.mnemonic == later.mnemonic)
            and (not case.earlier or selects(case.earlier, earlier.tags))
            and (not case.later or selects(case.later, later.tags))
        )
        return next(fitting, 0)


def overwrites_inputs(written: Set[RegUnit], read: Set[RegUnit], joining: Op) -> bool:
    """Whether a clause that `joining` extends would write a register that it also reads."""
    writes, reads = set(reg_units_of(joining.defs)), set(reg_units_of(joining.uses))
    return not all(
        results.isdisjoint(inputs) for results in (written, writes) for inputs in (read, reads)
    )


def _operands(side: Side) -> Operands:
    return (*(WRITTEN[name] for name in side.writes), *(READ[name] for name in side.reads))


class _History:
    """The instructions that a later access to one reg unit may owe wait states to.

    Every redefinition lies between them and that access in any legal order, so an instruction is
    forgotten once the redefinitions alone supply its reach. That keeps the work linear.
    """

    __slots__ = ("readers", "redefinitions", "writers")

    def __init__(self) -> None:
        self.redefinitions = 0
        # Each entry is (index, the number of redefinitions at which it expires).
        self.writers: dict[HazardClass | int, tuple[int, int]] = {}
        self.readers: list[tuple[int, int]] = []

    def open_steps(self, to_writer: bool) -> list[int]:
        entries = [*self.writers.values(), *self.readers] if to_writer else self.writers.values()
        return [index for index, _ in entries]

    def redefine(self, hides_mfma: bool) -> None:
        """Only the latest MFMA result in a register counts, since the unit works in order."""
        now = self.redefinitions = self.redefinitions + 1
        if self.readers:
            self.readers = [entry for entry in self.readers if entry[1] > now]
        if self.writers:
            self.writers = {
                key: entry
                for key, entry in self.writers.items()
                if entry[1] > now
                and not (hides_mfma and isinstance(key, HazardClass) and key.passes)
            }

    def record(
        self, index: int, hazard_class: HazardClass, reach: int, writes: bool, is_dead: bool
    ) -> None:
        """A write stands in for earlier ones of its class, unless it may move above them."""
        entry = index, self.redefinitions + reach
        if writes:
            self.writers[index % _MOST_DEAD_WRITERS if is_dead else hazard_class] = entry
        else:
            self.readers.append(entry)


@lru_cache(maxsize=64)
def rules_for(machine: Machine) -> HazardRules:
    return HazardRules(load_rule_set(machine.family.hazards), machine)


def open_hazards(
    function: Function, block_index: int, op_index: int, machine: Machine
) -> list[tuple[Op, int]]:
    """The instructions that may still be owed wait states just before an op, nearest first.

    Each comes with the fewest wait states since it, over all paths and back edges. Where an
    instruction's rules count only VALU instructions, so does that number.
    """
    rules = rules_for(machine)
    stream = _stream_of(function, rules.rule_set.longest_nop)
    start, passed = stream.places[block_index][op_index]
    found: dict[Op, int] = {}
    for valu_only in rules.measures:
        since = min(passed, stream.steps[start].gap[valu_only])
        for states, index in stream.preceding(start, rules.longest, valu_only, since):
            if (op := stream.steps[index].op) and rules.footprint(op).is_open(states, valu_only):
                found[op] = min(states, found.get(op, states))
    return list(found.items())


_stream_of = lru_cache(maxsize=2)(Stream)  # regions are cut from one function after another
