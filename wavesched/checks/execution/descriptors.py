"""Compares how two builds of a kernel ask to be launched, whatever form each came in."""

import re
from collections.abc import Iterator, Sequence

from wavesched.checks.executor.metadata import arguments_of
from wavesched.configs.machine import Machine
from wavesched.ir.code import Function

# Each build is launched by its own descriptor, so running it shows whether these are right.
_SETS_UP_REGISTERS = re.compile(r"user_sgpr_|system_[sv]gpr_")
_FOLLOWS_FROM_CODE = re.compile(
    r"next_free_|accum_offset|reserve_|inst_pref_size|private_segment_fixed_size|kernarg_size"
    r"|enable_private_segment|system_sgpr_private_segment_wavefront_offset"
)
_LAUNCH_LIMITS = (".max_flat_workgroup_size", ".reqd_workgroup_size")


def descriptor_faults(baseline: Function, other: Function) -> Iterator[str]:
    """What a caller or the hardware would notice."""
    yield from (
        text for name, text in _changes(baseline, other) if not _SETS_UP_REGISTERS.match(name)
    )
    if not baseline.metadata or not other.metadata:
        return
    for key in _LAUNCH_LIMITS:
        if (found := other.metadata.get(key)) != (wanted := baseline.metadata.get(key)):
            yield f"{key} is {found or 'absent'}, not {wanted or 'absent'}"
    wanted, found = _arguments(baseline), _arguments(other)
    for offset in sorted(wanted.keys() | found.keys()):
        if found.get(offset) != wanted.get(offset):
            now, before = (each.get(offset, "absent") for each in (found, wanted))
            yield f"the argument at offset {offset} is {now}, not {before}"


def descriptor_notes(baseline: Function, other: Function) -> Iterator[str]:
    return (
        f"{text}." for name, text in _changes(baseline, other) if _SETS_UP_REGISTERS.match(name)
    )


def _changes(baseline: Function, other: Function) -> Iterator[tuple[str, str]]:
    wanted, found = baseline.descriptor or {}, other.descriptor or {}
    for name in wanted:
        if found.get(name, wanted[name]) != wanted[name] and not _FOLLOWS_FROM_CODE.match(name):
            yield name, f".amdhsa_{name} is {found[name]}, not {wanted[name]}"


def _arguments(kernel: Function) -> dict[int, str]:
    return {
        argument.offset: f"a {argument.kind} of {argument.size} bytes"
        for argument in arguments_of(kernel)
        if not argument.is_hidden
    }


def shortfalls(functions: Sequence[Function], machine: Machine) -> Iterator[str]:
    """Where the descriptor of the kernel, which comes first, gives less than the code uses."""
    kernel = functions[0]
    if (descriptor := kernel.descriptor) is None:
        return
    used = {"v": 0, "a": 0, "s": 0}
    for op in (op for function in functions for op in function.ops()):
        for register in op.defs + op.uses:
            if register.name in used:
                used[register.name] = max(used[register.name], register.first + register.width)
    files = machine.family.registers
    granule = max(1, files.vgpr_granule * machine.family.wave_size // kernel.wave_size)
    vectors = _rounded(descriptor["next_free_vgpr"], min(granule, 16))
    split = descriptor.get("accum_offset", 0)
    given = {"v": split if split and used["a"] else vectors, "a": vectors - split}
    if machine.generation < 10:  # later CPUs give every wave all SGPRs
        given["s"] = _rounded(descriptor["next_free_sgpr"], 16)
    for name, count in given.items():
        if used[name] > count:
            yield f"the code uses {name}{used[name] - 1}, but the descriptor gives it only {count}"
    switches = ("enable_private_segment", "system_sgpr_private_segment_wavefront_offset")
    if descriptor["private_segment_fixed_size"] and not any(map(descriptor.get, switches)):
        yield "the kernel has scratch, but the descriptor does not enable it"
    end = max((argument.offset + argument.size for argument in arguments_of(kernel)), default=0)
    if 0 < descriptor["kernarg_size"] < end:
        yield f"the arguments take {end} bytes, but the descriptor has {descriptor['kernarg_size']}"


def _rounded(count: int, granule: int) -> int:
    return -(-max(count, 1) // granule) * granule
