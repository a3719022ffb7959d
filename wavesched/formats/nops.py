"""Writes no-ops and waits into assembly or MIR text, and leaves every other line as it is."""

import re
from collections.abc import Sequence

from wavesched.ir.code import Op

_PLAIN_S_NOP = re.compile(r"\s*s_nop\s+(0|[1-9]\d{0,2})\s*", re.IGNORECASE)
_BOM = "\ufeff"

Run = dict[Op, int]  # adjacent `s_nop`s, with the wait states of each


class NopWriter:
    def __init__(self, text: str, is_mir: bool, longest_nop: int) -> None:
        self.bom = _BOM if text.startswith(_BOM) else ""
        self.original = text.removeprefix(_BOM).split("\n")
        self.lines = [[line.removesuffix("\r")] for line in self.original]  # what each has become
        self.longest_nop = longest_nop
        self.s_nop = "S_NOP" if is_mir else "s_nop"
        self.v_nop = "V_NOP_e32 implicit $exec" if is_mir else "v_nop"
        self.is_mir = is_mir

    def text(self) -> str:
        """New lines end as the line that they came from does, or else as the one above it."""
        parts, ending = [self.bom], "\n"
        for original, lines in zip(self.original[:-1], self.lines, strict=False):
            ending = "\r\n" if original.endswith("\r") else "\n"
            parts += (line + ending for line in lines)
        last = ending.join(self.lines[-1]) + "\r" * self.original[-1].endswith("\r")
        return "".join(parts) + last if self.lines[-1] else "".join(parts).removesuffix(ending)

    def runs(self, nops: Sequence[Op]) -> list[Run]:
        """The `s_nop`s that can be merged: on adjacent lines, with no label or comment."""
        runs: list[Run] = []
        previous = None
        for nop in nops:
            plain = nop.own_line and _PLAIN_S_NOP.fullmatch("".join(self.lines[nop.line - 1]))
            if plain and int(plain[1]) < self.longest_nop:
                if previous != nop.line - 1:
                    runs.append({})
                runs[-1][nop], previous = int(plain[1]) + 1, nop.line
        return runs

    def merge(self, run: Run, more_states: int = 0) -> None:
        """Replace a run with as few no-ops as supply its wait states and `more_states`."""
        merged = self.s_nops(sum(run.values()) + more_states)
        if more_states or len(merged) < len(run):
            indices = [nop.line - 1 for nop in run]
            indent = _indent(self.lines[indices[0]][0])
            for index in indices:
                self.lines[index] = []
            self.lines[indices[0]] = [indent + nop for nop in merged]

    def s_nops(self, states: int) -> list[str]:
        sizes = (min(self.longest_nop, left) for left in range(states, 0, -self.longest_nop))
        return [f"{self.s_nop} {size - 1}" for size in sizes]

    def insert(self, op: Op, instructions: Sequence[str]) -> None:
        """Put instructions just before `op`, and after any label on its line."""
        *above, line = self.lines[op.line - 1]
        opcode = re.search(rf"(?<![\w.$]){re.escape(op.opcode)}(?![\w.$]*:)", line, re.IGNORECASE)
        if not self.is_mir and opcode and (label := line[: opcode.start()].rstrip()):
            above, line = [*above, label], "\t" + line[opcode.start() :]
        self.lines[op.line - 1] = [*above, *(_indent(line) + new for new in instructions), line]

    def substitute(self, op: Op, pattern: str, replacement: str) -> None:
        """Change a part of the line of `op`."""
        lines = self.lines[op.line - 1]
        lines[-1] = re.sub(pattern, replacement, lines[-1], count=1, flags=re.IGNORECASE)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
