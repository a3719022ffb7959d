"""Removes branches that only skip a short block when no lane is active.

Compilers put one around each masked load or store. It costs time when it is not taken, and it
ends the run of code that a scheduler can order. With EXEC zero such a block does nothing, so it
may as well run. LLVM's own rule is `hasUnwantedEffectsWhenEXECEmpty`, which lists what is
unsafe. This lists what is safe.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from wavesched.configs.machine import Machine
from wavesched.ir import traits
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.liveness import liveness_of
from wavesched.ir.opcodes import DS, VMEM, Kind
from wavesched.transforms.finished.editing import CodeEditor
from wavesched.transforms.padding import pad_assembly

_LONGEST_CHECKED_ACCESS = 16  # instructions, with those that work out its address
_MASKED = VMEM | DS | {Kind.VALU, Kind.TRANS}
_IGNORES_EXEC = re.compile(r"v_(read(first)?lane|writelane|permlane)|tensor_|buffer_store_lds")
_SCRATCH_VALUES = ("s", "vcc", "scc")  # registers that do nothing unless an operand reads them


def without_skips(text: str, function: Function, machine: Machine) -> str:
    """`text` without the function's needless `s_cbranch_execz`. Labels and comments stay."""
    branches = list(_Skips(function, machine).needless())
    if not branches:
        return text
    editor = CodeEditor(text, function, machine)
    for branch in filter(editor.may_replace, branches):
        editor.replace(branch, [])
    # The branch was a wait state between the instructions on either side of it.
    return text if (shorter := editor.text()) == text else pad_assembly(shorter, machine)


class _Skips:
    def __init__(self, function: Function, machine: Machine) -> None:
        self.function, self.simd = function, machine.family.simd

    def needless(self) -> Iterator[Op]:
        blocks, predecessors = self.function.blocks, self.function.predecessors()
        for index, block in enumerate(blocks[:-1]):
            if not block.ops or block.ops[-1].mnemonic != "s_cbranch_execz":
                continue
            skipped, join = blocks[index + 1], block.successors[0]
            is_triangle = skipped.successors == [join] and predecessors[index + 1] == [index]
            if len(block.successors) == 2 and is_triangle:
                # The join may stand elsewhere, as at the top of a rotated loop.
                body = [op for op in skipped.ops if op.mnemonic != "s_branch"]
                if self._is_worth_running(block.ops, body) and self._does_nothing(body, join):
                    yield block.ops[-1]

    def _is_worth_running(self, head: Sequence[Op], body: Sequence[Op]) -> bool:
        """Either it costs no more than the taken branch, or it is seldom skipped.

        A mask around an access to global memory is taken for a bounds check, which few waves
        fail in every lane. A wait may stall for any time, so a block with one keeps its branch.
        """
        if any(op.kind is Kind.WAIT for op in body):
            return False
        if len(body) * self.simd.issue <= self.simd.branch_taken:
            return True
        kinds = {op.kind for op in body}
        is_masked = any("saveexec" in op.mnemonic for op in head[-3:])
        is_checked_access = is_masked and bool(kinds & VMEM) and not kinds & DS
        return is_checked_access and len(body) <= _LONGEST_CHECKED_ACCESS

    def _does_nothing(self, body: Sequence[Op], join: int) -> bool:
        """Scalar results are written even with no lanes, a comparison's mask among them."""
        if not all(map(_has_only_registers_as_effects, body)):
            return False
        written = {
            unit for op in body for unit in reg_units_of(op.defs) if unit[0] not in ("v", "a")
        }
        if not written:
            return True
        if self._live_in is None or any(name not in _SCRATCH_VALUES for name, _ in written):
            return False
        return written.isdisjoint(self._live_in[join])

    @cached_property
    def _live_in(self) -> list[set[RegUnit]] | None:
        """None where registers are read that no operand names, as by a callee or a caller."""
        function = self.function
        ends = (block.ops[-1] for block in function.blocks if block.ops and not block.successors)
        if any(map(_reads_unnamed, function.ops())) or any(e.mnemonic != "s_endpgm" for e in ends):
            return None
        return liveness_of(function).live_in


def _has_only_registers_as_effects(op: Op) -> bool:
    """With no lane active, that is. Matrix instructions ignore EXEC, so they do not count."""
    if op.kind in _MASKED:
        return traits.GDS not in op.traits and not _IGNORES_EXEC.match(op.mnemonic)
    return op.kind in (Kind.SALU, Kind.NOP)


def _reads_unnamed(op: Op) -> bool:
    return (
        op.kind in (Kind.CALL, Kind.UNKNOWN)
        or traits.UNKNOWN_TARGET in op.traits
        or op.mnemonic.startswith(("s_movrel", "s_trap", "s_cbranch_join"))
        or any(text.lower().endswith(("vccz", "execz")) for text in op.operands)
    )
