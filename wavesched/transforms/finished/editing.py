"""Replaces instructions in the text of one function, where that cannot break anything else."""

from collections.abc import Sequence

from wavesched.configs.machine import Machine
from wavesched.formats.nops import NopWriter
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import ISSUE_HINTS
from wavesched.ir.program import Program
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.pinned import pinned_code

# These count the instructions after them, or change which registers those instructions mean.
_STEERS_OTHERS = (*ISSUE_HINTS, "s_set_gpr_idx", "s_set_vgpr_msb", "s_setvskip")


class CodeEditor:
    """`function` must have been read from `text`."""

    def __init__(self, text: str, function: Function, machine: Machine) -> None:
        self._writer = NopWriter(text, False, rules_for(machine).rule_set.longest_nop)
        self._pinned = pinned_code(Program(machine.target_id, [function], {}), machine)
        self._is_steered = any(op.mnemonic.startswith(_STEERS_OTHERS) for op in function.ops())

    def may_replace(self, op: Op) -> bool:
        if self._is_steered or op in self._pinned or not op.own_line:
            return False
        line = self._writer.editor[op.line]
        return "/*" not in line and "*/" not in line  # such a comment may span other lines

    def replace(self, op: Op, instructions: Sequence[str]) -> None:
        """A label on the same line stays. With no instructions, `op` is deleted."""
        self._writer.insert(op, instructions)
        self._writer.editor.replace(op.line)

    def text(self) -> str:
        return self._writer.text()
