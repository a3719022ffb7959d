"""The scheduling hints in MIR and in assembly, and the pipelines that they ask for."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from wavesched.formats.asm.reader import read_assembly
from wavesched.formats.logs.igrouplp import Application
from wavesched.ir.code import Function, Op, unbundled
from wavesched.ir.opcodes import DS, Kind
from wavesched.ir.region import Group
from wavesched.model.groups.pipelines import PLAIN_STRATEGIES, pipelines_over, strategy_groups
from wavesched.model.regions.describe import ends_region, immediates
from wavesched.toolchain.hint_calls import STRATEGIES

_HINT_COMMENT = re.compile(r"; (sched_barrier|sched_group_barrier|iglp_opt) (mask\(.*)")
_INLINE_ASM = re.compile(r";;#ASMSTART.*?;;#ASMEND", re.DOTALL)
_INSERTED_LATE = re.compile(r"s_(clause|delay_alu|set_vgpr_msb)$")
_NEVER_ADDED = DS | {Kind.MFMA, Kind.TRANS}  # no pass after selection makes or drops these


@dataclass
class Hints:
    """What iglp_opt 1 and 2 came to in one module. All other hints speak for themselves."""

    applications: list[Application] = field(default_factory=list)

    def fields_in(self, function_name: str, ops: Sequence[Op]) -> dict[str, Any]:
        """A region's `groups` and `iglp_opt`. Where it has both, the groups spell out the two."""
        groups, strategy = barriers_in(ops), strategy_in(ops)
        if strategy is not None and (groups or strategy not in PLAIN_STRATEGIES):
            # Among stated groups, a plain strategy's spare one would count as a slot.
            groups += self._expanded(strategy, function_name, ops)[strategy in PLAIN_STRATEGIES :]
            strategy = None if strategy in PLAIN_STRATEGIES else strategy
        return {"groups": groups, "iglp_opt": strategy}

    def groups_in(self, function_name: str, ops: Sequence[Op]) -> list[Group]:
        """A region's pipelines as class-only groups, at any stage of compilation."""
        groups = [Group(mask=g.mask, size=g.size, sync=g.sync) for g in barriers_in(ops)]
        if (strategy := strategy_in(ops)) is not None:
            groups += self._expanded(strategy, function_name, ops)
        return [group for group in groups if group.mask and group.size]

    def filled_in(self, assembly: str, sync: int | None = None) -> dict[str, int]:
        """By function, how many slots finished assembly fills in order; with `sync`, of that id."""
        return {
            function.name: sum(self._filled(function.name, run, sync) for run in _runs(function))
            for function in read_hinted_assembly(assembly)
        }

    def _filled(self, function_name: str, run: list[Op], sync: int | None) -> int:
        pipelines = pipelines_over(run, self.groups_in(function_name, run))
        order = [node for node, op in enumerate(run) if op.kind not in (Kind.WAIT, Kind.NOP)]
        return sum(
            pipeline.filled_by(order) for pipeline in pipelines if sync in (None, pipeline.sync)
        )

    def _expanded(self, strategy: int, function_name: str, ops: Sequence[Op]) -> list[Group]:
        """The log shows no sizes, so a logged group is as large as LLVM made it."""
        members = unbundled(ops)
        if strategy in PLAIN_STRATEGIES:
            return strategy_groups(strategy, members)
        kinds = [op.kind for op in members]
        alike = [
            application
            for application in self.applications
            if application.function == function_name
            and any(text.startswith(f"IGLP_OPT {strategy}") for text in application.texts)
            and not _difference(application.kinds, kinds).keys() & _NEVER_ADDED
        ]
        if not alike:
            return []
        logged = min(alike, key=lambda application: _difference(application.kinds, kinds).total())
        return [
            Group(mask=logged.masks[number], size=len(group))
            for number, group in sorted(logged.members.items())
            if group and not logged.texts[group[0]].startswith("SCHED_GROUP_BARRIER")
        ]


def barriers_in(ops: Sequence[Op]) -> list[Group]:
    groups, above = [], 0
    for op in unbundled(ops):
        above += op.kind is not Kind.NOTE
        if op.mnemonic == "sched_group_barrier" and len(numbers := immediates(op)) == 3:
            mask, size, sync = numbers
            groups.append(Group(mask=mask & 0xFFFFFFFF, size=max(0, size), sync=sync, above=above))
    return groups


def strategy_in(ops: Sequence[Op]) -> int | None:
    """The iglp_opt that LLVM applies: the last, unless a barrier of either kind is below it."""
    last = next((op for op in reversed(unbundled(ops)) if is_hint(op)), None)
    if last is None or last.mnemonic != "iglp_opt":
        return None
    return next((number for number in immediates(last) if number in STRATEGIES), None)


def is_hint(op: Op) -> bool:
    return op.mnemonic in ("sched_barrier", "sched_group_barrier", "iglp_opt")


def read_hinted_assembly(assembly: str) -> list[Function]:
    """Assembly as the scheduler saw it: with its hints, without inline asm, and unpaired."""

    def as_instruction(comment: re.Match[str]) -> str:
        numbers = (int(number, 0) for number in re.findall(r"\((-?\w+)\)", comment[2]))
        return f"{comment[1]} {', '.join(map(str, numbers))}"

    text = _HINT_COMMENT.sub(as_instruction, _INLINE_ASM.sub("", assembly))
    return read_assembly(text.replace(" :: v_dual_", "\nv_").replace("\tv_dual_", "\tv_"))


def _runs(function: Function) -> Iterator[list[Op]]:
    for block in function.blocks:
        ops = (op for op in block.ops if not _INSERTED_LATE.match(op.mnemonic))
        yield from (list(run) for ends, run in groupby(ops, ends_region) if not ends)


def _difference(first: Iterable[Kind], second: Iterable[Kind]) -> Counter[Kind]:
    one, other = Counter(first), Counter(second)
    return (one - other) + (other - one)
