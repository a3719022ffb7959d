"""Writes no-ops into assembly or MIR text, and leaves every other line as it is."""

import re
from collections.abc import Sequence

from wavesched.ir.code import Op

_PLAIN_S_NOP = re.compile(r"\s*s_nop\s+(0|[1-9]\d{0,2})\s*", re.IGNORECASE)


class NopWriter:
    def __init__(self, text: str, is_mir: bool, longest_nop: int) -> None:
        self.lines = [[line] for line in text.split("\n")]  # what each original line has become
        self.longest_nop = longest_nop
        self.s_nop = "S_NOP" if is_mir else "s_nop"
        self.v_nop = "V_NOP_e32 implicit $exec" if is_mir else "v_nop"
        self.is_mir = is_mir

    def text(self) -> str:
        return "\n".join(line for lines in self.lines for line in lines)

    def pad(self, op: Op | None, nops: Sequence[Op], states: int, v_nops: int) -> None:
        """Add to the `nops` that stand before `op`, and merge each run into as few as will do."""
        runs = self._runs(nops)
        for run in runs:
            total = sum(run.values()) + (states if run is runs[-1] else 0)
            merged = self._s_nops(total)
            if len(merged) < len(run) or total > sum(run.values()):
                indent = _indent(self.lines[min(run)][0])
                for index in run:
                    self.lines[index] = []
                self.lines[min(run)] = [indent + nop for nop in merged]
        added = [self.v_nop] * v_nops + self._s_nops(0 if runs else states)
        if op and added:
            self._insert(op, added)

    def _runs(self, nops: Sequence[Op]) -> list[dict[int, int]]:
        """Wait states by line index, for `s_nop`s with no label or comment on adjacent lines."""
        runs: list[dict[int, int]] = []
        for nop in nops:
            index = nop.line - 1
            plain = _PLAIN_S_NOP.fullmatch("".join(self.lines[index]))
            if plain and int(plain[1]) < self.longest_nop:
                if not runs or index - 1 not in runs[-1]:
                    runs.append({})
                runs[-1][index] = int(plain[1]) + 1
        return runs

    def _s_nops(self, states: int) -> list[str]:
        sizes = (min(self.longest_nop, left) for left in range(states, 0, -self.longest_nop))
        return [f"{self.s_nop} {size - 1}" for size in sizes]

    def _insert(self, op: Op, nops: list[str]) -> None:
        *above, line = self.lines[op.line - 1]
        opcode = re.search(rf"(?<![\w.$]){re.escape(op.opcode)}(?![\w.$]*:)", line)
        if not self.is_mir and opcode and (label := line[: opcode.start()].rstrip()):
            above, line = [*above, label], "\t" + line[opcode.start() :]
        self.lines[op.line - 1] = [*above, *(_indent(line) + nop for nop in nops), line]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
