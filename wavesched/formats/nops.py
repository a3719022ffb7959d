"""Writes no-ops and waits into assembly or MIR text, and leaves every other line as it is."""

import re
from collections.abc import Sequence

from wavesched.formats.edits import Editor
from wavesched.ir.code import Op

_PLAIN_S_NOP = re.compile(r"\s*s_nop\s+(0|[1-9]\d{0,2})\s*", re.IGNORECASE)
_BOM = "\ufeff"

Run = dict[Op, int]  # adjacent `s_nop`s, with the wait states of each


class NopWriter:
    def __init__(self, text: str, is_mir: bool, longest_nop: int) -> None:
        self.bom = _BOM if text.startswith(_BOM) else ""
        self.editor = Editor(text.removeprefix(_BOM).split("\n"))
        self.longest_nop = longest_nop
        self.s_nop = "S_NOP" if is_mir else "s_nop"
        self.v_nop = "V_NOP_e32 implicit $exec" if is_mir else "v_nop"
        self.is_mir = is_mir

    def text(self) -> str:
        return self.bom + self.editor.text()

    def runs(self, nops: Sequence[Op]) -> list[Run]:
        """The `s_nop`s that can be merged: on adjacent lines, with no label or comment."""
        runs: list[Run] = []
        previous = None
        for nop in nops:
            plain = nop.own_line and _PLAIN_S_NOP.fullmatch(self.editor[nop.line])
            if plain and int(plain[1]) < self.longest_nop:
                if previous != nop.line - 1:
                    runs.append({})
                runs[-1][nop], previous = int(plain[1]) + 1, nop.line
        return runs

    def merge(self, run: Run, more_states: int = 0) -> None:
        """Replace a run with as few no-ops as supply its wait states and `more_states`."""
        merged = self.s_nops(sum(run.values()) + more_states)
        if more_states or len(merged) < len(run):
            *above, last = (nop.line for nop in run)
            for number in above:
                self.editor.replace(number)
            line = self.editor[last]
            self.editor.insert(last, *self._like(last, merged[:-1]))
            self.editor.replace(last, _indent(line) + merged[-1] + "\r" * line.endswith("\r"))

    def s_nops(self, states: int) -> list[str]:
        sizes = (min(self.longest_nop, left) for left in range(states, 0, -self.longest_nop))
        return [f"{self.s_nop} {size - 1}" for size in sizes]

    def insert(self, op: Op, instructions: Sequence[str]) -> None:
        """Put instructions just before `op`, and after any label on its line."""
        line = self.editor[op.line]
        opcode = re.search(rf"(?<![\w.$]){re.escape(op.opcode)}(?![\w.$]*:)", line, re.IGNORECASE)
        if not self.is_mir and opcode and (label := line[: opcode.start()].strip()):
            self.editor.insert(op.line, *self._like(op.line, [label]))
            self.editor.replace(op.line, "\t" + line[opcode.start() :])
        self.editor.insert(op.line, *self._like(op.line, instructions))

    def substitute(self, op: Op, pattern: str, replacement: str) -> None:
        """Change a part of the line of `op`."""
        line = re.sub(pattern, replacement, self.editor[op.line], count=1, flags=re.IGNORECASE)
        self.editor.replace(op.line, line)

    def _like(self, number: int, statements: Sequence[str]) -> list[str]:
        """New lines, indented and ended as a line is. The file's last line has no ending."""
        ended = self.editor.lines[min(number, len(self.editor.lines) - 1) - 1]
        indent, ending = _indent(self.editor[number]), "\r" * ended.endswith("\r")
        return [indent + statement + ending for statement in statements]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
