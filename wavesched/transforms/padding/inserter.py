"""Inserts instructions into code in which other instructions count bytes or instructions.

`s_clause` says how many instructions follow in its clause, and `s_delay_alu` how far ahead its
second delay applies. Both are kept true.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from wavesched.errors import InputError
from wavesched.formats.nops import NopWriter
from wavesched.formats.traits import integer
from wavesched.ir.code import Function, Op
from wavesched.model.hazards.check import PaddedGap

_SKIPS = ("same", "next", "skip_1", "skip_2", "skip_3", "skip_4")
_SKIP_FIELD = r"instskip\((\w+)\)"
_SECOND_DELAY = r"\s*\|?\s*instskip\(\w+\)\s*\|\s*instid1\(\w+\)"
_CLAUSE_COUNT = r"s_clause\s+[^\s;/]+"
_CLAUSE_LENGTH_MASK = 63


@dataclass(eq=False)
class _Counted:
    """An `s_clause` or `s_delay_alu`, and the instructions after it that it counts."""

    head: Op
    members: list[Op]
    added: int = 0


class Inserter:
    def __init__(
        self, writer: NopWriter, functions: Iterable[Function], pinned: Mapping[Op, str]
    ) -> None:
        self.writer, self.pinned = writer, pinned
        self.clauses: dict[Op, _Counted] = {}
        self.delays: dict[Op, list[_Counted]] = {}
        self.split_before: dict[_Counted, set[Op]] = {}
        for function in functions:
            self._note_counts(list(function.ops()))

    def fill(self, gap: PaddedGap, waits: Sequence[str]) -> None:
        """Add to a gap, and merge the runs of no-ops in it that nothing counts."""
        states = gap.s_nop_states
        runs = [run for run in self.writer.runs(gap.nops) if not any(map(self._is_counted, run))]
        for run in reversed(runs):
            self.writer.merge(run, states)
            states = 0
        added = [*waits, *[self.writer.v_nop] * gap.v_nops, *self.writer.s_nops(states)]
        if gap.before and added:
            self.insert(gap.before, added)

    def insert(self, op: Op, instructions: Sequence[str]) -> None:
        if cause := self.pinned.get(op):
            raise InputError(f"line {op.line}: adding {instructions[0]!r} here would move {cause}")
        clause = self.clauses.get(op)
        delays = self.delays.get(op, [])
        for counted in filter(None, [clause, *delays]):
            if op is counted.members[0]:
                self.insert(counted.head, instructions)
                return
        for delay in delays:
            self._stretch(delay, len(instructions))
        if clause:
            self.split_before.setdefault(clause, set()).add(op)
        self.writer.insert(_editable(op, instructions[0]), instructions)

    def text(self) -> str:
        for clause, cuts in self.split_before.items():
            self._split(clause, cuts)
        self.split_before.clear()
        return self.writer.text()

    def _note_counts(self, ops: Sequence[Op]) -> None:
        for index, op in enumerate(ops):
            if op.mnemonic == "s_clause":
                length = ((integer("".join(op.operands).lower()) or 0) & _CLAUSE_LENGTH_MASK) + 1
                clause = _Counted(op, list(ops[index + 1 : index + 1 + length]))
                self.clauses.update(dict.fromkeys(clause.members, clause))
            elif op.mnemonic == "s_delay_alu":
                delay = _Counted(op, list(ops[index + 1 : index + 2 + _skip_of(op)]))
                for member in delay.members:
                    self.delays.setdefault(member, []).append(delay)

    def _is_counted(self, op: Op) -> bool:
        return op in self.pinned or op in self.clauses or op in self.delays

    def _stretch(self, delay: _Counted, added: int) -> None:
        """A delay is only a hint, so one that can no longer reach its target is dropped."""
        delay.added += added
        skip = len(delay.members) - 1 + delay.added
        if not delay.head.own_line:
            return
        if skip < len(_SKIPS):
            self.writer.substitute(delay.head, _SKIP_FIELD, f"instskip({_SKIPS[skip].upper()})")
        elif "instid0" in delay.head.text.lower():
            self.writer.substitute(delay.head, _SECOND_DELAY, "")
        else:
            self.writer.substitute(delay.head, _SECOND_DELAY, " 0")

    def _split(self, clause: _Counted, cuts: set[Op]) -> None:
        """A wait may not stand in a clause, so each part becomes a clause of its own."""
        starts = [index for index, op in enumerate(clause.members) if op in cuts]
        # A clause needs two members. The no-op keeps the wait state that `s_clause` supplied.
        first = f"s_clause {starts[0] - 1:#x}" if starts[0] > 1 else "s_nop 0"
        self.writer.substitute(_editable(clause.head, "s_clause"), _CLAUSE_COUNT, first)
        for start, end in zip(starts, [*starts[1:], len(clause.members)], strict=True):
            if end - start > 1:
                self.writer.insert(clause.members[start], [f"s_clause {end - start - 1:#x}"])


def _skip_of(delay: Op) -> int:
    if (encoded := integer("".join(delay.operands).lower())) is not None:
        return encoded >> 4 & 7
    named = re.search(_SKIP_FIELD, delay.text.lower())
    return _SKIPS.index(named[1]) if named and named[1] in _SKIPS else 0


def _editable(op: Op, needed: str) -> Op:
    if not op.own_line:
        raise InputError(
            f"line {op.line}: {op.text[:60]!r} needs {needed!r} before it, but comes from a macro, "
            "a repetition, an included file or data words; add it there by hand"
        )
    return op
