"""Finished assembly as the scheduler saw it, so that its group slots can be counted."""

import re
from collections.abc import Container

from wavesched.formats.asm.reader import read_program
from wavesched.ir.code import Block, Function, Op
from wavesched.ir.opcodes import Kind

_HINT_COMMENT = re.compile(r"; (sched_barrier|sched_group_barrier|iglp_opt) (mask\(.*)")
_INLINE_ASM = re.compile(r";;#ASMSTART.*?;;#ASMEND", re.DOTALL)
_NEVER_SCHEDULED = re.compile(
    r"^[ \t]*s_(clause|delay_alu|set_vgpr_msb)\b.*|^.*; \d+-byte Folded (Spill|Reload).*",
    re.MULTILINE,
)
_MOVES = re.compile(r"[sv]_(mov|accvgpr|pk_mov|readlane|writelane)")


def read_hinted_assembly(assembly: str) -> list[Function]:
    """In LLVM's blocks, with the hints, without inline asm or spills, and with VOPD pairs split."""

    def as_instruction(comment: re.Match[str]) -> str:
        numbers = (int(number, 0) for number in re.findall(r"\((-?\w+)\)", comment[2]))
        return f"{comment[1]} {', '.join(map(str, numbers))}"

    text = _INLINE_ASM.sub(
        lambda asm: "\n" * asm[0].count("\n"), assembly
    )  # lines keep their numbers
    text = _NEVER_SCHEDULED.sub("", text)
    text = _HINT_COMMENT.sub(as_instruction, text)
    text = text.replace(" :: v_dual_", "\nv_").replace("\tv_dual_", "\tv_")
    return [
        Function(one.name, [Block(b.name, ops) for b in one.blocks for ops in b.compiler_blocks()])
        for one in read_program(text).functions
    ]


def is_added_late(op: Op, scheduled: Container[str]) -> bool:
    """Whether it fills no slot. `scheduled` has the mnemonics that its region began with.

    A lowered copy looks like any other move, so moves count only in a region that had them.
    """
    if op.kind in (Kind.WAIT, Kind.NOP, Kind.NOTE):
        return True
    return bool(_MOVES.match(op.mnemonic)) and op.mnemonic not in scheduled
