"""Follows a region's instructions from the scheduler down to the finished assembly.

A scheduler moves instructions but keeps their text. The passes in between keep their order, but
rewrite, add and drop some. So the steps are matched by text and by alignment in turn.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Block, Function, Op, unbundled
from wavesched.ir.opcodes import Kind
from wavesched.ir.region import Phase
from wavesched.llvm.orders import ScheduledFunction, identity
from wavesched.model.groups.barriers import is_hint
from wavesched.model.groups.finished import read_hinted_assembly
from wavesched.model.groups.hints import LANDMARKS, landmarks
from wavesched.toolchain.embedded import compile_embedded
from wavesched.toolchain.hint_calls import hint_calls
from wavesched.toolchain.module import Module

INITIAL, REENTRY, POST_RA = "initial", "pre-ra re-entry", "post-ra"
ALLOCATION, LATE = "register allocation", "late passes"

_DUMP = re.compile(
    r"^# \*\*\* IR Dump (Before|After) .*\n# Machine code for function (.*?): [^:\n]*\n"
    r"((?s:.*?))^# End machine code",
    re.MULTILINE,
)
_GONE = -1


@dataclass(frozen=True)
class Snapshot:
    """The module after one phase."""

    phase: str
    functions: list[Function]
    reorders: bool


@dataclass(frozen=True)
class Trail:
    """The late steps of one compile."""

    assembly: str
    steps: list[Snapshot]

    @classmethod
    def of(cls, module: Module, phase: Phase) -> "Trail":
        if not any(hint_calls(module.text)):  # only hinted regions are followed
            return cls(compile_embedded(module).text, [])
        dumps = ["-print-before=postmisched", "-print-after=postmisched"] * (phase == "pre-ra")
        output = compile_embedded(module, *dumps)
        steps = [
            Snapshot(ALLOCATION, _dumped(output.log, "Before"), reorders=False),
            Snapshot(POST_RA, _dumped(output.log, "After"), reorders=True),
            Snapshot(LATE, read_hinted_assembly(output.text), reorders=False),
        ]
        return cls(output.text, [step for step in steps if step.functions])

    def finished(self, name: str) -> Function | None:
        """A function of the assembly, as `read_hinted_assembly` gives it."""
        functions = self.steps[-1].functions if self.steps else ()
        return next((function for function in functions if function.name == name), None)

    def orders(
        self, scheduled: Snapshot, function: Function, block: Block, ops: Sequence[Op]
    ) -> Iterator[tuple[str, list[int]]]:
        """After each phase, the order of those of `ops` that are left."""
        place_of = {op: place for place, op in enumerate(unbundled(block.ops))}
        places = [place_of[op] for op in ops]
        for step in scheduled, *self.steps:
            after = next((same for same in step.functions if same.name == function.name), None)
            if after is None or not any(map(is_hint, after.ops())):
                continue
            if step.reorders:
                moved, block = _reordered(block, after)
            else:
                block, before = _counterpart(block, function, after), block
                moved = _aligned(unbundled(before.ops), unbundled(block.ops))
            function, places = after, [_GONE if at == _GONE else moved[at] for at in places]
            left = (node for node, place in enumerate(places) if place != _GONE)
            yield step.phase, sorted(left, key=places.__getitem__)


def _dumped(log: str, when: str) -> list[Function]:
    """A dump is MIR but for its headers."""
    documents = [
        f"---\nname: {name}\nbody: |\n"
        + "".join(
            f"  {line}\n"
            for line in body[body.find("\nbb.") + 1 :].split("\n")
            if not line.lstrip().startswith("successors:")
        )
        for moment, name, body in _DUMP.findall(log)
        if moment == when and re.search(r"SCHED_GROUP_BARRIER|IGLP_OPT", body)
    ]
    return read_mir("".join(documents)) if documents else []


def _reordered(block: Block, function: Function) -> tuple[list[int], Block]:
    places = ScheduledFunction(function).places
    found = (places[block.name, identity(op.text)] for op in unbundled(block.ops))
    moved = [alike.popleft() if alike else _GONE for alike in found]
    return moved, next(same for same in function.blocks if same.name == block.name)


def _counterpart(block: Block, before: Function, after: Function) -> Block:
    """Blocks are renumbered, moved and merged, so the one with the likest content is taken."""
    hinted, others = (
        [one for one in function.blocks if any(map(is_hint, unbundled(one.ops)))]
        for function in (before, after)
    )
    own, rank = landmarks(unbundled(block.ops)), hinted.index(block) if block in hinted else 0
    mnemonics = Counter(op.mnemonic for op in unbundled(block.ops) if op.kind is Kind.VALU)

    def distance(index: int) -> tuple[int, ...]:
        code = unbundled(others[index].ops)
        theirs, missing = landmarks(code), mnemonics - Counter(op.mnemonic for op in code)
        return (own - theirs).total(), (theirs - own).total(), missing.total(), abs(index - rank)

    return others[min(range(len(others)), key=distance)]


def _likeness(kind: Kind, mnemonic: str, later: Op) -> int:
    """How strongly an instruction of this sort is taken to have become `later`."""
    if later.kind is kind:
        return (8 if kind in LANDMARKS else 2) + mnemonic.startswith(later.mnemonic)
    return int(kind is Kind.COPY and later.kind in (Kind.VALU, Kind.SALU))


def _aligned(before: Sequence[Op], after: Sequence[Op]) -> list[int]:
    """Each instruction's new place, by the heaviest common subsequence."""
    sorts = {(op.kind, op.mnemonic) for op in before if not op.is_debug}
    likeness = {sort: np.array([_likeness(*sort, op) for op in after]) for sort in sorts}
    best = np.zeros((len(before) + 1, len(after) + 1), np.int32)
    for row, op in enumerate(before):
        paired = best[row, :-1] + likeness.get((op.kind, op.mnemonic), 0)
        np.maximum.accumulate(np.maximum(best[row, 1:], paired), out=best[row + 1, 1:])
    places, column = [_GONE] * len(before), len(after)
    for row in range(len(before), 0, -1):
        while column and best[row, column] == best[row, column - 1]:
            column -= 1
        if best[row, column] > best[row - 1, column]:
            places[row - 1] = column = column - 1
    return places
