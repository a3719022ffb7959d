"""Which functions need state that MIR does not carry. See docs/architecture/restarts.md."""

import re
from collections.abc import Iterator
from functools import cached_property

from wavesched.formats.mir.documents import Document
from wavesched.formats.mir.reader import read_mir
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import Kind
from wavesched.model.regions.hand_waits import hides_loads
from wavesched.transforms.restart.points import Point

_STACK_ALIGNMENT = 16
_SYSTEM_SGPRS = ("workGroupIDX", "workGroupIDY", "workGroupIDZ", "workGroupInfo")
_USER_SGPRS = (
    "privateSegmentBuffer|dispatchPtr|queuePtr|kernargSegmentPtr|dispatchID|flatScratchInit"
    "|implicitBufferPtr"
)


class Stopped:
    """One function at a restart point, with the IR module that it came with."""

    def __init__(self, document: Document, module: Document, point: Point) -> None:
        self.document, self.module, self.point = document, module, point

    @cached_property
    def function(self) -> Function:
        return read_mir(self.document.text)[0]

    @property
    def is_entry(self) -> bool:
        return self.document.field("isEntryFunction") == "true"

    def refusals(self) -> Iterator[str]:
        """A sentence for each thing that a restart would lose and the function may need."""
        if self.point is Point.ALLOCATED:
            yield from self._lost_after_frame_lowering()
        else:
            yield from self._lost_before_allocation()
        if self.is_entry and not re.search(r'target triple = "[^"]*-amdhsa', self.module.text):
            yield from self._lost_from_launch_settings()

    def _lost_before_allocation(self) -> Iterator[str]:
        if not self.is_entry:
            yield "its callers rely on the registers and the stack that it has now"
        if hides_loads(self.function):
            yield "its inline asm has a late result, which a new allocation could copy too early"
        if not self._keeps_local_layout():
            yield "MIR does not record how its private arrays of mixed alignment are laid out"
        if self.point is Point.SGPRS_ALLOCATED and any(
            _copies_above_exec_restore(block.ops) for block in self.function.blocks
        ):
            yield "MIR does not record which copies may stand above its EXEC restores"

    def _lost_after_frame_lowering(self) -> Iterator[str]:
        if not self.is_entry and self.document.number("maxAlignment") > _STACK_ALIGNMENT:
            yield "MIR does not record that it realigns its stack"
        if self.document.number("scratchReservedForDynamicVGPRs"):
            yield "MIR does not restore the scratch memory that it reserves for dynamic VGPRs"

    def _lost_from_launch_settings(self) -> Iterator[str]:
        """Only a descriptor for HSA can be taken from the baseline field by field."""
        if self._has_uncounted_user_sgprs():
            yield "MIR does not record all of its user SGPRs"
        if "amdgcn.named.barrier" in self.module.text:
            yield "MIR does not record its named barriers"
        spills = (self.document.field(f"hasSpilled{file}s") for file in ("SGPR", "VGPR"))
        if self.point is Point.ALLOCATED and "true" in spills:
            yield "MIR does not record how many registers it has spilled"

    def _keeps_local_layout(self) -> bool:
        """Code may address one local variable from another, if both are in LLVM's local block.

        A restart forgets the block and places the variables one by one, from some unknown offset.
        They end up the same distances apart if the first is aligned as strictly as any.
        """
        objects = [one for one in self.document.stack if one.local_offset is not None]
        offset = 0
        for one in objects:
            offset += -offset % one.alignment
            if one.local_offset != offset or one.alignment > objects[0].alignment:
                return len(objects) == 1
            offset += one.size
        return True

    def _has_uncounted_user_sgprs(self) -> bool:
        """The parser counts the named user SGPRs, but neither padding nor a kernel id."""
        document = self.document
        if document.field("LDSKernelId"):
            return True
        named = re.findall(rf"^ +(?:{_USER_SGPRS}): +(.*)", document.header, re.MULTILINE)
        counted = "".join(named).count("sgpr") + document.number("numKernargPreloadSGPRs")
        system = re.findall(r"\$sgpr(\d+)", " ".join(map(document.field, _SYSTEM_SGPRS)))
        return bool(system) and min(map(int, system)) != counted


def _copies_above_exec_restore(ops: list[Op]) -> bool:
    """Whether a block's prologue holds a copy that splitting a live range may have made.

    LLVM keeps vector copies and spills below the prologue. Without the copy's LRSplit flag it
    takes the prologue to end there (SIInstrInfo::isBasicBlockPrologue).
    """
    has_copied = False
    for op in ops:
        is_terminator = op.kind is Kind.BRANCH or op.mnemonic.endswith("_term")
        if op.kind is Kind.COPY and [register.file for register in op.defs] != ["vgpr"]:
            has_copied = True
        elif not is_terminator and any(register.name == "exec" for register in op.defs):
            if has_copied:
                return True
        elif not (op.is_debug or op.mnemonic.startswith(("si_spill_", "implicit_def"))):
            return False
    return False
