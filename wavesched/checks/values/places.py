"""Where two versions of a function keep values: their registers, and the slots of their spills."""

from typing import NamedTuple

from wavesched.checks.values.effects import Space, spaces_of
from wavesched.checks.values.steps import EXEC, FLAT_SCRATCH, M0, MODE, SCC, VCC, VCCZ
from wavesched.ir.addresses.spills import SLOT, slots_of
from wavesched.ir.code import Function, Op, Register, RegUnit, reg_units_of
from wavesched.ir.opcodes import Kind

_ALWAYS = (*EXEC, *VCC, *FLAT_SCRATCH, SCC, VCCZ, MODE, M0, ("s", 0), ("s", 1))
_THREAD_IDS = Register("v", 0, 3, "vgpr").reg_units()
_SCRATCH_BUFFER = Register("s", 0, 4, "sgpr")


class Places(NamedTuple):
    units: list[RegUnit]
    slots: dict[Op, Register]  # of each spill and reload
    indexed: list[RegUnit]  # the vector registers that an index may select
    undefined: list[RegUnit]  # those whose contents on entry all count as one value


def places_of(baseline: Function, candidate: Function, *, were_tested: bool = False) -> Places:
    """Scratch is followed like registers if both versions use it for nothing but spills.

    An index is taken to stay within the registers that the baseline is given.

    More is assumed of two compiles that `were_tested`. The buffer that older CPUs spill to is set
    up properly, and a compiler reads a register that nothing wrote only if any value will do.
    """
    ops = [*baseline.ops(), *candidate.ops()]
    slots = slots_of(baseline) | slots_of(candidate)
    if were_tested and all(map(_only_spills_to_its_buffer, (baseline, candidate))):
        slots |= {op: slot for op in ops if (slot := _buffer_slot(op))}
    others = (op for op in ops if op not in slots)
    if slots and any(Space.SCRATCH in spaces_of(op)[0] or op.kind is Kind.CALL for op in others):
        slots = {}
    registers = {register for op in ops for register in (*op.defs, *op.uses)}
    units = sorted({*_ALWAYS, *reg_units_of(registers), *reg_units_of(slots.values())})
    given = registers_given(baseline)
    vectors = [unit for unit in units if unit[0] in ("v", "a")]
    indexed = [(name, index) for name, index in vectors if not given or index < given[name]]
    undefined = [unit for unit in vectors if were_tested and unit not in _THREAD_IDS]
    return Places(units, slots, indexed, undefined)


def registers_given(function: Function) -> dict[str, int]:
    """By the descriptor, if there is one."""
    if not (descriptor := function.descriptor):
        return {}
    total, split = descriptor["next_free_vgpr"], descriptor.get("accum_offset", 0)
    sgprs = descriptor["next_free_sgpr"]
    return {"v": min(split or total, total), "a": max(0, total - split), "s": sgprs}


def _only_spills_to_its_buffer(kernel: Function) -> bool:
    """LLVM adds the wave's offset to the buffer in the first block, and then leaves it alone."""
    if not (kernel.descriptor or {}).get("user_sgpr_private_segment_buffer"):
        return False
    if not any(map(_buffer_slot, kernel.ops())):
        return not (kernel.descriptor or {})["private_segment_fixed_size"]
    users = [op for op in kernel.ops() if any(map(_SCRATCH_BUFFER.overlaps, op.defs + op.uses))]
    is_set_up = [op.mnemonic for op in users[:2] if op in kernel.blocks[0].ops]
    return is_set_up == ["s_add_u32", "s_addc_u32"] and all(map(_buffer_slot, users[2:]))


def _buffer_slot(op: Op) -> Register | None:
    if op.mnemonic not in ("buffer_load_dword", "buffer_store_dword"):
        return None
    modifiers = dict(op.operations[0].modifiers)
    offset = modifiers.pop("offset", 0)
    is_plain = op.operands[1:4] == ("off", str(_SCRATCH_BUFFER), "0") and not modifiers
    if is_plain and isinstance(offset, int) and offset % 4 == 0:
        return Register(SLOT, offset // 4, 1, "vgpr")
    return None
