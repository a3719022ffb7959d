"""The format of hazard rule files, and how one file extends another."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from wavesched.configs.machine import Pattern
from wavesched.errors import InputError, unknown
from wavesched.files import Document, errors_in, read_model
from wavesched.ir import traits
from wavesched.ir.opcodes import Kind

RULE_SETS = Path(__file__).parent / "hazards"
MAX_WAIT_STATES = 128

WaitStates = Annotated[StrictInt, Field(ge=0, le=MAX_WAIT_STATES)]
Written = Literal["result", "vector", "vgpr", "scalar", "exec", "vcc", "m0", "hwreg"]
Read = Literal[
    "vector", "vgpr", "agpr", "scalar", "exec", "vcc", "m0", "hwreg",
    "factors", "addend", "wide_data", "lane_select", "kept_alive",
    "wide_data_at_sgpr_offset", "scalar_constants", "dpp_source",
]  # fmt: skip


def selects(selection: str, tags: frozenset[str] | set[str]) -> bool:
    """`"a|b !c"` selects what has tag a or tag b, and lacks tag c. `""` selects everything."""
    return all(
        any((name.lstrip("!") in tags) != name.startswith("!") for name in term.split("|"))
        for term in selection.split()
    )


class Side(Document):
    """One of a hazard's two instructions, and the registers through which it takes part."""

    selection: str = Field(alias="is")
    writes: tuple[Written, ...] = ()
    reads: tuple[Read, ...] = ()

    @property
    def names_registers(self) -> bool:
        return bool(self.writes or self.reads)


class Case(Document):
    """One line of a rule's table. The first line that fits a pair gives its distance."""

    earlier: str = ""
    later: str = ""
    same_registers: bool | None = None
    same_opcode: bool | None = None
    need: WaitStates | None = None
    passes_plus: Annotated[StrictInt, Field(ge=-MAX_WAIT_STATES, le=MAX_WAIT_STATES)] | None = None

    @model_validator(mode="after")
    def _has_one_distance(self) -> Self:
        if (self.need is None) == (self.passes_plus is None):
            raise ValueError("give either need or passes_plus")
        return self

    def wait_states(self, passes: int) -> int:
        if self.need is not None:
            return self.need
        return min(MAX_WAIT_STATES, max(0, passes + (self.passes_plus or 0)))


class Rule(Document):
    earlier: Side
    later: Side
    across: str = ""  # holds only while the one instruction between the two is of this sort
    wait_states: WaitStates | tuple[Case, ...] | str  # a string names a rule with the same table
    valu_only: bool = False
    source: str = ""

    @model_validator(mode="after")
    def _sides_agree(self) -> Self:
        if self.earlier.names_registers != self.later.names_registers:
            raise ValueError("name registers on both sides or on neither")
        return self


class Caution(Document):
    """Pairs that LLVM keeps further apart under some rule than the ISA requires."""

    earlier: str = ""
    later: str = ""
    unless_reads: tuple[Read, ...] = ()  # not if the later one meets the earlier through these
    required: WaitStates = 0


class UncheckedFamily(Document):
    """A family of hazards that no rule describes."""

    near: str | None = None  # no-ops near such instructions may be there for it
    only_if_present: bool = False  # not worth naming unless the code has one of those


class RuleSet(Document):
    version: Literal[1] = 1
    extends: str | None = None
    longest_nop: Annotated[StrictInt, Field(ge=1, le=MAX_WAIT_STATES)] = 16
    opcodes: dict[str, Pattern] = Field({})  # a tag for the mnemonics that start like this
    groups: dict[str, str] = Field({})  # a tag for a selection of earlier tags
    clauses: dict[str, str] = Field({})
    rules: dict[str, Rule] = Field({})
    overrides: dict[str, WaitStates | tuple[Case, ...]] = Field({})  # put before inherited lines
    cautions: dict[str, tuple[Caution, ...]] = Field({})  # by rule; the first that fits counts
    unchecked: dict[str, UncheckedFamily] = Field({})

    def cases(self, rule: str) -> tuple[Case, ...]:
        """A rule's table, which is empty if an override of 0 has switched the rule off."""
        if _as_cases(self.overrides.get(rule, ()))[:1] == _as_cases(0):
            return ()
        stated = self.rules[rule].wait_states
        own = self.cases(stated) if isinstance(stated, str) else _as_cases(stated)
        return _as_cases(self.overrides.get(rule, ())) + own


def _as_cases(stated: int | tuple[Case, ...]) -> tuple[Case, ...]:
    return (Case(need=stated),) if isinstance(stated, int) else stated


def load_rule_set(name: str) -> RuleSet:
    """A shipped rule set by its name, or a user's by its path, with all that it extends."""
    path = Path(name) if name.lower().endswith(".toml") else _shipped(name)
    own = read_model(path, RuleSet)
    with errors_in(path):
        base = load_rule_set(str(_shipped(own.extends or "common"))) if _extends(own, path) else own
        overrides = dict(base.overrides)
        for rule, lines in own.overrides.items():
            overrides[rule] = _as_cases(lines) + _as_cases(overrides.get(rule, ()))
        tables = ("opcodes", "groups", "clauses", "rules", "cautions", "unchecked")
        merged = base.model_copy(
            update={table: getattr(base, table) | getattr(own, table) for table in tables}
            | own.model_dump(include={"longest_nop"}, exclude_unset=True)
            | {"overrides": overrides}
        )
        _check_names(merged)
    return merged


def _extends(rule_set: RuleSet, path: Path) -> bool:
    return rule_set.extends is not None or path.parent != RULE_SETS


def _shipped(name: str) -> Path:
    known = sorted(path.stem for path in RULE_SETS.glob("*.toml"))
    if name not in known:
        raise InputError(unknown("hazard rule set", name, known))
    return RULE_SETS / f"{name}.toml"


def _check_names(rule_set: RuleSet) -> None:
    """A misspelt name would silently switch a rule off."""
    for table in ("overrides", "cautions"):
        for name in sorted(getattr(rule_set, table).keys() - rule_set.rules.keys()):
            raise InputError(f"{table}: {unknown('rule', name, rule_set.rules)}")
    with_tables = [name for name, r in rule_set.rules.items() if not isinstance(r.wait_states, str)]
    for name, rule in rule_set.rules.items():
        if isinstance(rule.wait_states, str) and rule.wait_states not in with_tables:
            raise InputError(f"{name}: {unknown('rule', rule.wait_states, with_tables)}")
    known = {*map(str, Kind), *traits.FLAGS, *rule_set.opcodes}
    for place, selection in [*rule_set.groups.items(), *_selections(rule_set)]:
        for tag in re.findall(r"[^\s|!]+", selection):
            if tag not in known and not re.fullmatch(rf"\d+-pass|{traits.HWREG}\w+", tag):
                raise InputError(f"{place}: {unknown('tag', tag, sorted(known))}")
        known |= {place} & rule_set.groups.keys()


def _selections(rule_set: RuleSet) -> Iterator[tuple[str, str]]:
    yield from rule_set.clauses.items()
    for name, family in rule_set.unchecked.items():
        yield name, family.near or ""
    for name, rule in rule_set.rules.items():
        yield name, f"{rule.earlier.selection} {rule.later.selection} {rule.across}"
        for case in rule_set.cases(name):
            yield name, f"{case.earlier} {case.later}"
        for caution in rule_set.cautions.get(name, ()):
            yield name, f"{caution.earlier} {caution.later}"
