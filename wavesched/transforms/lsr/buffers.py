"""Keeps the register part of a buffer offset from turning negative.

Given the offset `x + c`, LLVM puts `x` in a VGPR and `c` in the instruction. Before gfx1250 it does
not ask whether that sum wraps (`SITargetLowering::splitBufferOffsets`). The hardware checks the
range on the sum without wrapping, so with a negative `x` a load gives 0 and a store is dropped.

An access may therefore only carry a constant that its offset is known to reach: by its range in
the original IR, or because LLVM's own code relies on as much. Other memory needs no such care.
LDS addresses wrap from gfx7 on. For scratch, flat and scalar accesses LLVM folds a constant only
if flags or known bits allow it, and rewritten arithmetic has no flags.
"""

import re
from collections.abc import Container, Iterator
from functools import cache
from typing import NamedTuple

from wavesched.configs.machine import Machine
from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction, read_functions
from wavesched.formats.llvm_ir.ranges import Ranges
from wavesched.formats.llvm_ir.scev import Unsupported
from wavesched.lsr.target import target_of
from wavesched.transforms.lsr.reading import Reader

_ANY_ACCESS = re.compile(r"buffer\.(?:load|store|atomic)|addrspace\([79]\)")
_INTRINSIC = re.compile(r"@llvm\.amdgcn\.([\w.]*buffer\.(?:load|store|atomic)[\w.]*)\((.*)")
_FAT_POINTER = re.compile(r"ptr addrspace\([79]\) (?:[a-z]+ (?:\d+ )?)*(%[\w.]+)")


class BufferOffset(NamedTuple):
    """How much of the offset may end up in the instruction depends on LLVM's later passes."""

    offset: str
    least_immediate: int
    most_immediate: int


class OffsetLimits:
    """For each buffer access of a module, the greatest immediate that is safe."""

    def __init__(self, prepared: list[IrFunction], by_llvm: str, machine: Machine) -> None:
        self._field = target_of(machine).buffer[1]
        self._applies = not machine.cpu.startswith("gfx125") and bool(_ANY_ACCESS.search(by_llvm))
        self._llvms: dict[str, list[BufferOffset]] = {}
        self._limits: dict[str, list[int]] = {}
        self._by_offset: dict[tuple[str, str], int] = {}
        if not self._applies:
            return
        for original, reduced in zip(prepared, read_functions(by_llvm), strict=True):
            name, ranges = original.name, Ranges(original)
            self._llvms[name], self._limits[name] = list(self._accesses(reduced)), []
            offsets = [offset for _, offset in _offsets(original)]
            if len(offsets) != len(self._llvms[name]):  # LLVM deleted one, so they do not pair up
                self._llvms[name] = [BufferOffset(offset, 0, 0) for offset in offsets]
            for offset, llvms in zip(offsets, self._llvms[name], strict=True):
                limit = max(ranges.of(offset, 32).low, llvms.least_immediate)
                self._limits[name].append(limit)
                self._by_offset[name, offset] = min(
                    limit, self._by_offset.get((name, offset), limit)
                )

    def check_constant(self, function: IrFunction, operand: str, constant: int) -> None:
        """Refuse to compute an operand as registers plus this constant, if that is unsafe."""
        if self._immediate(constant) > self._by_offset.get((function.name, operand), self._field):
            raise Unsupported(_may_be_negative(operand))

    def complaint(self, text: str) -> str | None:
        """What is unsafe in a rewrite of the module, if anything."""
        for function in read_functions(text) if self._applies else ():
            llvms, limits = self._llvms[function.name], self._limits[function.name]
            if len(accesses := list(self._accesses(function))) != len(llvms):
                return "a buffer access was deleted, so the others cannot be checked"
            for ours, theirs, limit in zip(accesses, llvms, limits, strict=True):
                is_split_alike = ours[1:] == theirs[1:]
                if ours.most_immediate > limit and not is_split_alike:
                    return _may_be_negative(ours.offset)
        return None

    def _accesses(self, function: IrFunction) -> Iterator[BufferOffset]:
        """LLVM folds the outermost constant or the sum of all, from one block or from several."""

        @cache
        def readers(label: str) -> list[Reader]:
            around = [loop.blocks for loop in function.loops.values() if label in loop.blocks]
            return [_reader(function, {label}), _reader(function, [function.blocks, *around][-1])]

        for user, offset in _offsets(function):
            outermost = Reader(function, follows=offset.__eq__)
            constants = (
                r.value(offset, 32).constant for r in (outermost, *readers(user.block.label))
            )
            immediates = list(map(self._immediate, constants))
            yield BufferOffset(offset, min(immediates), max(immediates))

    def _immediate(self, constant: int) -> int:
        return max(constant, 0) & self._field


def _reader(function: IrFunction, labels: Container[str]) -> Reader:
    def follows(name: str) -> bool:
        definition = function.definitions[name]
        return definition.opcode != "phi" and definition.block.label in labels

    return Reader(function, follows)


def _may_be_negative(offset: str) -> str:
    return f"the buffer offset {offset} could be split into a negative register and an immediate"


def _offsets(function: IrFunction) -> Iterator[tuple[IrInstruction, str]]:
    """Each buffer access, with the operand that LLVM splits. Rewriting keeps their order."""
    for instruction in function.instructions():
        if instruction.opcode in ("load", "store", "atomicrmw", "cmpxchg"):
            if pointers := _FAT_POINTER.findall(instruction.body):
                yield instruction, pointers[-1]
        elif (call := _INTRINSIC.search(instruction.body)) and ".lds" not in call[1]:
            # After it come the scalar offset, perhaps a format, and the cache policy.
            from_end = 2 if call[1].startswith("s.") else 4 if "tbuffer" in call[1] else 3
            arguments = re.sub(r"\([^()]*\)", "", call[2]).partition(")")[0].split(", ")
            yield instruction, arguments[-from_end].split()[-1]
