"""Edits MIR or assembly by line, so that whatever is not edited stays exactly as it was."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wavesched.ir.code import Op

Edits = dict[int, list[str]]  # what takes the place of a line, counted from 1

INDENT = "    "  # of a MIR instruction
_STALE_FLAGS = re.compile(r"(?<=[ ,])(killed (?=(renamable )?[$%])|dead (?=([a-z-]+ )*%\d))")


@dataclass
class Editor:
    """Collects edits. Lines keep their original numbers, whatever is added or removed."""

    lines: Sequence[str]
    _above: Edits = field(default_factory=dict)
    _instead: Edits = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self._above or self._instead)

    def __getitem__(self, number: int) -> str:
        """The line as it stands now, without what was inserted above it."""
        return "\n".join(self._instead.get(number, [self.lines[number - 1]]))

    def replace(self, number: int, *new: str) -> None:
        """What was inserted above the line stays. With no new lines, the line is deleted."""
        self._instead[number] = list(new)

    def insert(self, number: int, *new: str) -> None:
        """Directly above the line, and so below what was inserted there before."""
        self._above.setdefault(number, []).extend(new)

    @property
    def edits(self) -> Edits:
        return self._instead | {
            number: above + self._instead.get(number, [self.lines[number - 1]])
            for number, above in self._above.items()
        }

    def text(self) -> str:
        return edited(self.lines, self.edits)


def edited(lines: Sequence[str], edits: Mapping[int, list[str]]) -> str:
    return "\n".join(new for n, line in enumerate(lines, 1) for new in edits.get(n, [line]))


def line_numbers(op: Op) -> range:
    """A bundle's lines run from its header to the `}` below its last member."""
    last = op.members[-1].line + 1 if op.is_bundle and op.members else op.line
    return range(op.line, last + 1)


def without_stale_flags(line: str) -> str:
    """Drops `killed`, and `dead` on virtual registers, which moving or adding code can falsify."""
    pieces = line.split('"')  # inline asm may hold the same words
    pieces[::2] = (_STALE_FLAGS.sub("", piece) for piece in pieces[::2])
    return '"'.join(pieces)
