"""Edits MIR text by line, so that whatever is not edited stays exactly as LLVM printed it."""

import re
from collections.abc import Mapping, Sequence

from wavesched.ir.code import Op

Edits = dict[int, list[str]]  # what takes the place of a line, counted from 1

INDENT = "    "  # of an instruction
_STALE_FLAGS = re.compile(r"(?<=[ ,])(killed (?=(renamable )?[$%])|dead (?=([a-z-]+ )*%\d))")


def edited(lines: Sequence[str], edits: Mapping[int, list[str]]) -> str:
    return "\n".join(new for n, line in enumerate(lines, 1) for new in edits.get(n, [line]))


def line_numbers(op: Op) -> range:
    """A bundle's lines run from its header to the `}` below its last member."""
    last = op.members[-1].line + 1 if op.is_bundle and op.members else op.line
    return range(op.line, last + 1)


def without_stale_flags(line: str) -> str:
    """Drops `killed`, and `dead` on virtual registers, which moving or adding code can falsify."""
    return _STALE_FLAGS.sub("", line)
