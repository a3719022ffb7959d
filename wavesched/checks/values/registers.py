"""What a choice of registers must obey, beyond what the assembler checks."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from wavesched.checks.execution.descriptors import descriptor_faults, descriptor_notes
from wavesched.checks.values.graph import Node
from wavesched.checks.values.places import registers_given
from wavesched.checks.values.spelling import quoted
from wavesched.checks.values.version import Version
from wavesched.configs.machine import Machine
from wavesched.ir.code import Function, Op, Register
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Reg

# These write part of their result before they have read all sources. LLVM 22 marks them
# `@earlyclobber` in VOP3Instructions.td, VOP3PInstructions.td and SMInstructions.td.
_EARLY_CLOBBER = re.compile(
    r"v_(m?qsad_|s?wmma_|swmmac_|cvt_scale\w*_(2x)?pk(8|16|32)_|cvt_scalef32_sr_pk_fp4)"
)
_EARLY_CLOBBER_ON_GFX11 = ("v_mad_u64_u32", "v_mad_i64_i32")
_WIDEST_OVERLAPPING_MFMA = 4


def illegal_overlaps(baseline: Version, candidate: Version) -> Iterator[str]:
    """An overlap that the baseline has in the same instruction is its author's to answer for."""
    known = {node.number for _, node, _ in _overlaps(baseline)}
    for op, node, source in _overlaps(candidate):
        if node.number not in known:
            yield f"the result of {quoted(op)} may not overlap its source {source}"


def _overlaps(version: Version) -> Iterator[tuple[Op, Node, Register]]:
    for op, node in version.setting.made.items():
        if op.defs and _clobbers_early(op.kind, op.mnemonic, op.defs[0].width, version.machine):
            result, *sources = op.operations[0].operands
            for index, source in enumerate(sources):
                is_accumulator = op.kind is Kind.MFMA and index == 2 and source == result
                if isinstance(source, Reg) and source.register.overlaps(op.defs[0]):
                    yield from [] if is_accumulator else [(op, node, source.register)]


@cache
def _clobbers_early(kind: Kind, name: str, width: int, machine: Machine) -> bool:
    if kind is Kind.SMEM:  # XNACK replays it, after it may have written some words
        return machine.xnack and width > 1
    if name.startswith(("v_mfma", "v_smfmac")):
        return width > _WIDEST_OVERLAPPING_MFMA
    is_gfx11_mad = machine.generation == 11 and name in _EARLY_CLOBBER_ON_GFX11
    return is_gfx11_mad or bool(_EARLY_CLOBBER.match(name))


def launch_changes(baseline: Function, candidate: Function) -> Iterator[str]:
    """The proof takes both to start with the same registers and the same mode."""
    if baseline.wave_size != candidate.wave_size or baseline.is_kernel != candidate.is_kernel:
        yield "it is launched in another way"
    yield from descriptor_faults(baseline, candidate)
    yield from (note.removesuffix(".") for note in descriptor_notes(baseline, candidate))


def unallocated(
    baseline: Function, candidate: Function, machine: Machine, slots: Mapping[Op, Register]
) -> Iterator[str]:
    """Registers and scratch that the candidate's descriptor does not provide."""
    if not baseline.descriptor or not candidate.descriptor:
        return
    old, new = _excess(baseline, machine), _excess(candidate, machine)
    for name, (count, given, op) in new.items():
        if count - given > max(0, old[name][0] - old[name][1] if name in old else 0):
            yield f"{quoted(op)} uses {name}{count - 1}, but the descriptor provides only {given}"
    ends = (4 * (slots[op].first + slots[op].width) for op in candidate.ops() if op in slots)
    needed = max(ends, default=0) if slots else baseline.descriptor["private_segment_fixed_size"]
    if (given := candidate.descriptor["private_segment_fixed_size"]) < needed:
        yield f"the descriptor provides {given} bytes of scratch, and the code may use {needed}"


def _excess(kernel: Function, machine: Machine) -> dict[str, tuple[int, int, Op]]:
    """For each register file: how many are used, how many are provided, and who uses the last."""
    used: dict[str, tuple[int, Op]] = {}
    for op in kernel.ops():
        for name, first, width, _ in op.defs + op.uses:
            if name not in used or first + width > used[name][0]:
                used[name] = first + width, op
    given = registers_given(kernel)
    if machine.generation >= 10:  # every wave has all SGPRs
        del given["s"]
    return {name: (used[name][0], given[name], used[name][1]) for name in given if name in used}
