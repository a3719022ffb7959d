"""The kernel descriptor, under the names of the `.amdhsa_*` directives.

The layout and the defaults are those of "Kernel Descriptor" in LLVM 22's AMDGPUUsage.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wavesched.configs.machine import Machine
from wavesched.formats.asm.expressions import align_to
from wavesched.formats.metadata import count_in

DESCRIPTOR_BYTES = 64
KERNEL_CODE_BYTES = 256  # of the older `amd_kernel_code_t`, which Mesa still uses
ENTRY_RELOCATION = 5  # R_AMDGPU_REL64, by which a descriptor finds its code
_RSRC3, _RSRC1, _RSRC2, _PROPERTIES, _PRELOAD = 44 * 8, 48 * 8, 52 * 8, 56 * 8, 58 * 8


class Field(NamedTuple):
    bit: int
    width: int = 1
    default: int = 0
    exists: Callable[[Machine], bool] = lambda machine: True

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.bit


def _from(generation: int) -> Callable[[Machine], bool]:
    return lambda machine: machine.generation >= generation


def _before(generation: int) -> Callable[[Machine], bool]:
    return lambda machine: machine.generation < generation


def _is_unified(machine: Machine) -> bool:
    return machine.family.registers.unified


_SCRATCH_OFFSET = "system_sgpr_private_segment_wavefront_offset"
_USER_SGPRS = {
    "private_segment_buffer": 4, "dispatch_ptr": 2, "queue_ptr": 2, "kernarg_segment_ptr": 2,
    "dispatch_id": 2, "flat_scratch_init": 2, "private_segment_size": 1,
}  # fmt: skip
_EXCEPTIONS = (
    "fp_ieee_invalid_op", "fp_denorm_src", "fp_ieee_div_zero", "fp_ieee_overflow",
    "fp_ieee_underflow", "fp_ieee_inexact", "int_div_zero",
)  # fmt: skip
_BLOCKS = {"vgpr_blocks": Field(_RSRC1, 6), "sgpr_blocks": Field(_RSRC1 + 6, 4)}
ENTRY_OFFSET = Field(16 * 8, 64)
_FIELDS = {
    "group_segment_fixed_size": Field(0, 32),
    "private_segment_fixed_size": Field(32, 32),
    "kernarg_size": Field(64, 32),
    "accum_offset": Field(_RSRC3, 6, exists=_is_unified),
    "tg_split": Field(_RSRC3 + 16, exists=_is_unified),
    "shared_vgpr_count": Field(_RSRC3, 4, exists=lambda machine: machine.generation in (10, 11)),
    "inst_pref_size": Field(_RSRC3 + 4, 8, exists=_from(11)),
    "named_barrier_count": Field(_RSRC3 + 14, 3, exists=lambda m: m.has_high_vgprs),
    "float_round_mode_32": Field(_RSRC1 + 12, 2),
    "float_round_mode_16_64": Field(_RSRC1 + 14, 2),
    "float_denorm_mode_32": Field(_RSRC1 + 16, 2),
    "float_denorm_mode_16_64": Field(_RSRC1 + 18, 2, default=3),
    "dx10_clamp": Field(_RSRC1 + 21, default=1, exists=_before(12)),
    "round_robin_scheduling": Field(_RSRC1 + 21, exists=_from(12)),
    "ieee_mode": Field(_RSRC1 + 23, default=1, exists=_before(12)),
    "fp16_overflow": Field(_RSRC1 + 26, exists=_from(9)),
    "workgroup_processor_mode": Field(_RSRC1 + 29, default=1, exists=lambda m: m.has_wgp_mode),
    "memory_ordered": Field(_RSRC1 + 30, default=1, exists=_from(10)),
    "forward_progress": Field(_RSRC1 + 31, default=1, exists=_from(10)),
    "enable_private_segment": Field(_RSRC2, exists=lambda m: m.family.architected_scratch),
    _SCRATCH_OFFSET: Field(_RSRC2, exists=lambda machine: not machine.family.architected_scratch),
    "user_sgpr_count": Field(_RSRC2 + 1, 6),
    "system_sgpr_workgroup_id_x": Field(_RSRC2 + 7, default=1),
    "system_sgpr_workgroup_id_y": Field(_RSRC2 + 8),
    "system_sgpr_workgroup_id_z": Field(_RSRC2 + 9),
    "system_sgpr_workgroup_info": Field(_RSRC2 + 10),
    "system_vgpr_workitem_id": Field(_RSRC2 + 11, 2),
    **{f"exception_{name}": Field(_RSRC2 + 24 + bit) for bit, name in enumerate(_EXCEPTIONS)},
    **{f"user_sgpr_{name}": Field(_PROPERTIES + bit) for bit, name in enumerate(_USER_SGPRS)},
    "wavefront_size32": Field(_PROPERTIES + 10, exists=_from(10)),
    "uses_dynamic_stack": Field(_PROPERTIES + 11),
    "user_sgpr_kernarg_preload_length": Field(_PRELOAD, 7),
    "user_sgpr_kernarg_preload_offset": Field(_PRELOAD + 7, 9),
}
# What `.amd_kernel_code_t` calls the same things.
_KERNEL_CODE_NAMES = {
    "workgroup_group_segment_byte_size": "group_segment_fixed_size",
    "workitem_private_segment_byte_size": "private_segment_fixed_size",
    "kernarg_segment_byte_size": "kernarg_size",
    "user_sgpr_count": "user_sgpr_count",
    "enable_dx10_clamp": "dx10_clamp",
    "enable_ieee_mode": "ieee_mode",
    "enable_wgp_mode": "workgroup_processor_mode",
    "enable_wavefront_size32": "wavefront_size32",
    "is_dynamic_callstack": "uses_dynamic_stack",
    "enable_vgpr_workitem_id": "system_vgpr_workitem_id",
    "enable_sgpr_private_segment_wave_byte_offset": _SCRATCH_OFFSET,
    **{f"enable_sgpr_{name}": f"user_sgpr_{name}" for name in _USER_SGPRS},
    **{
        f"enable_sgpr_workgroup_{name}": f"system_sgpr_workgroup_{name}"
        for name in ("id_x", "id_y", "id_z", "info")
    },
}
# Where its fields lie, if not where the descriptor has them.
_KERNEL_CODE_FIELDS = {
    "uses_dynamic_stack": Field(_PROPERTIES + 20),
    "private_segment_fixed_size": Field(60 * 8, 32),
    "group_segment_fixed_size": Field(64 * 8, 32),
    "kernarg_size": Field(72 * 8, 64),
    "wavefront_sgpr_count": Field(84 * 8, 16),
    "workitem_vgpr_count": Field(86 * 8, 16),
    "wavefront_size": Field(103 * 8, 8),
}
_NOTHING_RESERVED = {"reserve_vcc": 0, "reserve_flat_scratch": 0, "reserve_xnack_mask": 0}


def fields_of(machine: Machine) -> dict[str, Field]:
    return {name: field for name, field in _FIELDS.items() if field.exists(machine)}


def with_defaults(stated: Mapping[str, int], machine: Machine) -> dict[str, int]:
    """The descriptor that the assembler makes of these directives."""
    fields = {name: field.default for name, field in fields_of(machine).items()}
    if "wavefront_size32" in fields:
        fields["wavefront_size32"] = int(machine.wave_size == 32)
    fields["user_sgpr_count"] = stated.get("user_sgpr_kernarg_preload_length", 0) + sum(
        width * stated.get(f"user_sgpr_{name}", 0) for name, width in _USER_SGPRS.items()
    )
    if "accum_offset" in fields:
        fields["accum_offset"] = align_to(stated.get("next_free_vgpr") or 1, 4)
    return fields | {"next_free_vgpr": 0, "next_free_sgpr": 0} | dict(stated)


def from_kernel_code(stated: Mapping[str, int], machine: Machine) -> dict[str, int]:
    """The descriptor that says what an `.amd_kernel_code_t` does."""
    fields = {new: stated[old] for old, new in _KERNEL_CODE_NAMES.items() if old in stated}
    for place, name in enumerate(
        ("round_mode_32", "round_mode_16_64", "denorm_mode_32", "denorm_mode_16_64")
    ):
        fields[f"float_{name}"] = stated.get("float_mode", 0xC0) >> 2 * place & 3
    if machine.generation >= 10 and "wavefront_size" in stated:
        fields["wavefront_size32"] = int(stated["wavefront_size"] == 5)
    counts = {"next_free_vgpr": stated.get("workitem_vgpr_count", 0)}
    counts |= _sgprs(stated.get("wavefront_sgpr_count", 0), machine)
    if machine.family.architected_scratch:
        fields["enable_private_segment"] = fields.get(_SCRATCH_OFFSET, 0)
    existing = {name: fields[name] for name in fields_of(machine) if name in fields}
    return with_defaults(existing | counts, machine)


def raw_fields(content: bytes, machine: Machine) -> dict[str, int]:
    """Every bit of a descriptor or an `amd_kernel_code_t`, by field and as it is encoded."""
    layout = fields_of(machine) | _BLOCKS
    if len(content) == KERNEL_CODE_BYTES:
        shared = {name: at for name, at in layout.items() if _RSRC1 <= at.bit < _PRELOAD}
        layout = shared | _KERNEL_CODE_FIELDS
    else:
        layout["entry_offset"] = ENTRY_OFFSET
    bits = int.from_bytes(content, "little")
    fields = {name: (bits & field.mask) >> field.bit for name, field in layout.items()}
    fields.pop("entry_offset", None)  # the linker's to fill in
    for field in layout.values():
        bits &= ~field.mask
    return fields | {"other_bits": bits}


def decode(content: bytes, metadata: dict[str, Any], machine: Machine) -> dict[str, int]:
    """The descriptor in these bytes. They count registers in blocks; metadata has exact counts."""
    raw = raw_fields(content, machine)
    fields = {name: raw.get(name, 0) for name in fields_of(machine)}
    if "accum_offset" in raw:
        fields["accum_offset"] = 4 * (raw["accum_offset"] + 1)
    if machine.generation >= 10 and (not machine.has_wave64 or raw.get("wavefront_size") == 5):
        fields["wavefront_size32"] = 1

    def registers(blocks: int, granule: int, exact: int | None) -> int:
        allocated = (blocks + 1) * granule
        return exact if exact and align_to(exact, granule) == allocated else allocated

    def stated(key: str) -> int | None:
        return max(1, count_in(metadata, key)) if key in metadata else None

    vgprs = raw.get("workitem_vgpr_count", stated(".vgpr_count"))
    sgprs = raw.get("wavefront_sgpr_count", stated(".sgpr_count"))
    granule = 8 if fields.get("wavefront_size32") or _is_unified(machine) else 4
    granule = 16 if machine.has_high_vgprs else granule
    fields["next_free_vgpr"] = registers(raw["vgpr_blocks"], granule, vgprs)
    if "accum_offset" in fields and "accum_offset" not in raw:  # the older header has none
        fields["accum_offset"] = align_to(fields["next_free_vgpr"], 4)
    if machine.generation < 10:
        return fields | _sgprs(registers(raw["sgpr_blocks"], 8, sgprs), machine)
    return fields | _sgprs(sgprs or machine.family.registers.sgprs, machine)  # each wave has all


def _sgprs(total: int, machine: Machine) -> dict[str, int]:
    always = machine.extra_sgprs(vcc=False, flat_scratch=False, xnack=False)
    return _NOTHING_RESERVED | {"next_free_sgpr": max(0, total - always)}


def allocated_sgprs(descriptor: Mapping[str, int], machine: Machine) -> int:
    return descriptor["next_free_sgpr"] + machine.extra_sgprs(
        vcc=bool(descriptor.get("reserve_vcc", 1)),
        flat_scratch=bool(descriptor.get("reserve_flat_scratch", 1)),
        xnack=bool(descriptor.get("reserve_xnack_mask", machine.xnack)),
    )
