"""The registers and memory that a function holds, and how many waves that leaves room for."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod

from wavesched.configs.machine import MAX_WORKGROUP_SIZE, Machine
from wavesched.formats.descriptor import allocated_sgprs
from wavesched.formats.metadata import count_in
from wavesched.ir.code import Function, Resources


def resources_of(function: Function, constants: Mapping[str, int], machine: Machine) -> Resources:
    """From the descriptor, or else from the symbols that llc sets, or else from the code."""
    if function.descriptor is not None:
        used = _of_kernel(function, function.descriptor, machine)
    else:
        used = _of_symbols(function, constants, machine) or _of_code(function, machine)
        used = replace(
            used,
            lds_bytes=count_in(function.metadata, ".lds_size"),
            scratch_bytes=count_in(function.metadata, ".scratch_memory_size") or used.scratch_bytes,
        )
    return replace(used, occupancy=occupancy_of(replace(function, resources=used), machine))


def occupancy_of(
    function: Function, machine: Machine, *, dynamic_lds: int = 0, workgroup_size: int | None = None
) -> int:
    """Waves per SIMD. Dynamic LDS and the workgroup size come from the launch, not the code.

    With no size given or required, the better of the smallest and the largest counts, as in LLVM.
    """
    machine = machine.with_wave_size(function.wave_size)
    used, descriptor = function.resources, function.descriptor or {}
    vgprs = descriptor.get("next_free_vgpr") or max(
        used.vgprs, count_in(function.metadata, ".vgpr_count")
    )
    sgprs = allocated_sgprs(descriptor, machine) if descriptor else used.sgprs
    if size := workgroup_size or required_workgroup_size(function):
        sizes = [size]
    else:
        largest = count_in(function.metadata, ".max_flat_workgroup_size") or MAX_WORKGROUP_SIZE
        sizes = [1, min(largest, MAX_WORKGROUP_SIZE)]
    cu_mode = not descriptor.get("workgroup_processor_mode", function.metadata.get(".wgp_mode", 1))
    by_workgroups = machine.workgroup_occupancy(used.lds_bytes + dynamic_lds, sizes, cu_mode)
    return max(1, min(machine.occupancy(vgprs, 0, sgprs), by_workgroups))


def required_workgroup_size(function: Function) -> int | None:
    """The threads in a workgroup, if the kernel may be launched with one size only."""
    sides = function.metadata.get(".reqd_workgroup_size")
    if isinstance(sides, list) and all(isinstance(side, int) and side > 0 for side in sides):
        return prod(sides) if sides else None
    return None


def _of_kernel(function: Function, descriptor: Mapping[str, int], machine: Machine) -> Resources:
    def used(key: str, allocated: int) -> int:
        """A descriptor may ask for more registers than the code uses, so as to limit the waves."""
        stated = count_in(function.metadata, key) if key in function.metadata else allocated
        return min(allocated, stated)

    vgprs = used(".vgpr_count", descriptor["next_free_vgpr"])
    if ".agpr_count" in function.metadata:
        agprs = count_in(function.metadata, ".agpr_count")
    elif machine.family.registers.unified:
        agprs = max(0, vgprs - descriptor["accum_offset"])
    else:
        agprs = _of_code(function, machine).agprs if machine.family.registers.agprs else 0
    return Resources(
        vgprs=vgprs,
        agprs=agprs,
        sgprs=used(".sgpr_count", allocated_sgprs(descriptor, machine)),
        lds_bytes=descriptor["group_segment_fixed_size"],
        scratch_bytes=descriptor["private_segment_fixed_size"],
    )


def _of_symbols(
    function: Function, constants: Mapping[str, int], machine: Machine
) -> Resources | None:
    names = (function.name, f".L{function.name}")  # the second for a function of local linkage
    prefix = next((name for name in names if f"{name}.num_vgpr" in constants), None)
    if prefix is None:
        return None

    def value(name: str) -> int:
        return constants.get(f"{prefix}.{name}", 0)

    extra = machine.extra_sgprs(
        bool(value("uses_vcc")), bool(value("uses_flat_scratch")), machine.xnack
    )
    return Resources(
        vgprs=machine.vector_registers(value("num_vgpr"), value("num_agpr")),
        agprs=value("num_agpr"),
        sgprs=value("numbered_sgpr") + extra,
        scratch_bytes=value("private_seg_size"),
    )


def _of_code(function: Function, machine: Machine) -> Resources:
    ends = registers_named(function)
    extra = machine.extra_sgprs("vcc" in ends, "flat_scratch" in ends, machine.xnack)
    return Resources(
        vgprs=machine.vector_registers(ends.get("v", 0), ends.get("a", 0)),
        agprs=ends.get("a", 0),
        sgprs=ends.get("s", 0) + extra,
    )


def registers_named(function: Function) -> dict[str, int]:
    """For each register file that the code names, one more than its highest number."""
    ends: dict[str, int] = {}
    for register in {register for op in function.ops() for register in op.defs + op.uses}:
        ends[register.name] = max(ends.get(register.name, 0), register.first + register.width)
    return ends
