"""Checks that a candidate is loaded and launched just as the baseline is.

It compares the two assembled objects, so it sees what the runtime will see, however the text
spelt it. All must be equal but the instructions, their size, debug information, and the counts
that follow from register allocation. Those counts must still be enough for the candidate.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import Any

from wavesched.configs.machine import Machine, load_machine
from wavesched.formats import descriptor
from wavesched.formats.code_object import (
    ABSOLUTE,
    FUNCTION,
    LABEL,
    SECTION,
    CodeObject,
    ElfSection,
    Relocation,
    read_code_object,
)
from wavesched.formats.metadata import count_in

_FOLLOWS_CODE_SIZE = {"inst_pref_size"}
_FOLLOWS_ALLOCATION = {
    # In the descriptor.
    "vgpr_blocks", "sgpr_blocks", "accum_offset", "private_segment_fixed_size",
    "enable_private_segment", "system_sgpr_private_segment_wavefront_offset",
    "workitem_vgpr_count", "wavefront_sgpr_count",
    # In the metadata, and as the last part of a symbol that llc sets.
    "vgpr_count", "agpr_count", "sgpr_count", "vgpr_spill_count", "sgpr_spill_count",
    "scratch_memory_size", "scratch_en", "stack_frame_size_in_bytes", "backend_stack_size",
    "num_vgpr", "num_agpr", "numbered_sgpr", "private_seg_size", "uses_vcc", "uses_flat_scratch",
    "max_num_vgpr", "max_num_agpr", "max_num_sgpr",
}  # fmt: skip
# Graphics drivers take pairs of a hardware register and its value. These are the bits that follow
# allocation: the register counts in each stage's RSRC1, the scratch bit in its RSRC2, the sizes
# of the scratch rings, and two made-up registers in which LLVM counts spills.
_RSRC1 = (0x2E12, 0x2C0A, 0x2C4A, 0x2C8A, 0x2CCA, 0x2D0A, 0x2D4A)
_REGISTER_BITS = (
    dict.fromkeys(_RSRC1, 0x3FF)
    | {register + 1: 1 for register in _RSRC1}
    | dict.fromkeys((0x2E18, 0xA1BA, 1, 2), -1)
)
_SPILL_OVERHEAD = 32  # bytes of emergency slots and alignment that go when the last spill does


def object_faults(baseline: bytes, candidate: bytes, *, same_allocation: bool) -> list[str]:
    """How the candidate differs in ways that it must not. Both are relocatable objects."""
    before, after = read_code_object(baseline), read_code_object(candidate)
    if (before.flags, before.os_abi, before.abi_version) != (
        after.flags,
        after.os_abi,
        after.abi_version,
    ):
        return ["the target or the code object version differs"]
    machine = load_machine(before.target_id or "an unknown one")
    wanted, found = (dict(_facts(one, machine, same_allocation)) for one in (before, after))
    faults = [
        _difference(key, wanted.get(key, "absent"), found.get(key, "absent"))
        for key in wanted | found
        if wanted.get(key) != found.get(key)
    ]
    return [*faults, *_lost_scratch(before, after, machine), *_shortfalls(after, machine)]


def _difference(what: str, wanted: object, found: object) -> str:
    if isinstance(wanted, bytes | tuple) or isinstance(found, bytes | tuple):
        change = "is new" if wanted == "absent" else "is lost" if found == "absent" else "differs"
        return f"{what} {change}"
    return f"{what} is {found}, not {wanted}"


def _facts(
    found: CodeObject, machine: Machine, same_allocation: bool
) -> Iterator[tuple[str, object]]:
    """All that must be equal, each under a name that a message can use."""
    free = _FOLLOWS_CODE_SIZE | (set() if same_allocation else _FOLLOWS_ALLOCATION)
    for kernel in found.descriptors:
        fields = descriptor.raw_fields(found.descriptor_bytes(kernel), machine)
        yield from ((f"{kernel}: {name}", fields[name]) for name in fields if name not in free)
    kernels = {name: entry for name, entry in found.entries.items() if ".symbol" in entry}
    rest = {key: value for key, value in found.metadata.items() if key != "amdhsa.kernels"}
    for name, entry in kernels.items():
        yield from _leaves(f"{name}: metadata ", entry, free)
    yield from _leaves("metadata ", rest, free)
    yield "a note", tuple(found.other_notes)
    yield from _symbols(found, free)
    yield from _data(found)
    for section in found.sections:
        if section.name == ".AMDGPU.config":
            for place, (offset, value) in enumerate(struct.iter_unpack("<II", section.content)):
                setting = _register(offset // 4, value, free)
                yield f"register {offset:#x} (entry {place} of {section.name})", setting


def _leaves(path: str, node: Any, free: set[str]) -> Iterator[tuple[str, object]]:
    if isinstance(node, list):
        for index, value in enumerate(node):
            yield from _leaves(f"{path}[{index}]", value, free)
    elif not isinstance(node, dict):
        yield path, node
    else:
        for key, value in node.items():
            if isinstance(key, int) and isinstance(value, int):
                yield f"{path}[{key:#x}]", _register(key, value, free)
            elif str(key).removeprefix(".") not in free:
                yield from _leaves(f"{path}{key}", value, free)


def _register(number: int, value: int, free: set[str]) -> str:
    return hex(value & ~_REGISTER_BITS.get(number, 0) if "vgpr_blocks" in free else value)


def _symbols(found: CodeObject, free: set[str]) -> Iterator[tuple[str, object]]:
    for symbol in found.symbols:
        section, what = found.section_of(symbol), f"the symbol {symbol.name}"
        linkage = symbol.kind, symbol.binding, symbol.visibility
        if symbol.section == ABSOLUTE:
            if symbol.kind == LABEL and symbol.name.rpartition(".")[2] not in free:
                yield what, symbol.value
        elif section is None:  # undefined, common or in LDS, where the value is an alignment
            yield what, (*linkage, symbol.section, symbol.value, symbol.size)
        elif section.is_data and symbol.kind != SECTION and not symbol.name.startswith(".L"):
            yield what, (*linkage, section.name, symbol.value, symbol.size)
        elif section.is_code and (symbol.binding or symbol.kind not in (LABEL, SECTION)):
            yield what, (*linkage, section.name)


def _data(found: CodeObject) -> Iterator[tuple[str, object]]:
    contents = {
        index: bytearray(section.content)
        for index, section in enumerate(found.sections)
        if section.is_data and section.name != ".eh_frame"
    }
    for symbol in found.descriptors.values():  # these are compared field by field
        if symbol.section in contents:
            size = descriptor.DESCRIPTOR_BYTES
            contents[symbol.section][symbol.value : symbol.value + size] = bytes(size)
    functions = {(s.section, s.value): s.name for s in found.symbols if s.kind == FUNCTION}
    by_name: dict[str, list[object]] = {}
    for index, content in contents.items():
        section = found.sections[index]
        pointers = {
            at: _pointee(found, relocation, functions)
            for at, relocation in section.relocations.items()
        }
        by_name.setdefault(section.name, []).append((*_shape(section), content, pointers))
    yield from ((f"the data in {name}", tuple(parts)) for name, parts in by_name.items())


def _shape(section: ElfSection) -> tuple[object, ...]:
    return section.kind, section.flags, section.size, section.alignment


def _pointee(
    found: CodeObject, relocation: Relocation, functions: Mapping[tuple[int, int], str]
) -> tuple[object, ...]:
    """A local function is addressed by its offset, which moves with the size of those before it."""
    kind, symbol, addend = relocation
    section = found.section_of(symbol)
    if symbol.kind != SECTION or section is None:
        return kind, symbol.name, addend
    if not section.is_code:
        return kind, section.name, addend
    if kind == descriptor.ENTRY_RELOCATION:
        addend -= descriptor.ENTRY_OFFSET.bit // 8
    return kind, functions.get((symbol.section, addend), "a place within a function")


def _stack_sizes(found: CodeObject, machine: Machine) -> dict[str, int]:
    """Scratch bytes by function, callees included."""
    sizes = {
        name.removesuffix(".private_seg_size"): size
        for name, size in found.constants.items()
        if name.endswith(".private_seg_size")
    }
    for kernel in found.descriptors:
        fields = descriptor.raw_fields(found.descriptor_bytes(kernel), machine)
        sizes[kernel] = fields["private_segment_fixed_size"]
    return sizes


def _lost_scratch(before: CodeObject, after: CodeObject, machine: Machine) -> Iterator[str]:
    """A new allocation can save the slots of spills, but not stack objects or their padding.

    Only kernels count their spills, so a callee's stack may not shrink at all.
    """
    sizes = _stack_sizes(after, machine)
    for name, size in _stack_sizes(before, machine).items():
        entry = before.entries.get(name, {})
        spills = count_in(entry, ".vgpr_spill_count") + count_in(entry, ".sgpr_spill_count")
        needed = size - (4 * spills + _SPILL_OVERHEAD if spills else 0)
        if sizes.get(name, needed) < needed:
            yield f"{name}: {sizes[name]} bytes of scratch, where its stack needs {needed}"


def _shortfalls(found: CodeObject, machine: Machine) -> Iterator[str]:
    """Where a descriptor gives less than the compiler counted for the kernel and its callees."""
    for kernel in found.descriptors:
        given = descriptor.decode(found.descriptor_bytes(kernel), {}, machine)
        vgprs, agprs, sgprs, stack = (
            found.constants.get(f"{kernel}.{name}", 0)
            for name in ("num_vgpr", "num_agpr", "numbered_sgpr", "private_seg_size")
        )
        scratch = given["private_segment_fixed_size"]
        for what, has, needs in (
            ("vector registers", given["next_free_vgpr"], machine.vector_registers(vgprs, agprs)),
            ("VGPRs below the AGPRs", given.get("accum_offset", vgprs), vgprs),
            ("SGPRs", descriptor.allocated_sgprs(given, machine), sgprs),
            ("bytes of scratch", scratch, stack),
        ):
            if has < needs:
                yield f"{kernel}: {has} {what}, where its code needs {needs}"
        enabled = given.get("enable_private_segment") or given.get(
            "system_sgpr_private_segment_wavefront_offset"
        )
        if scratch and not enabled:
            yield f"{kernel}: it has scratch, but the descriptor does not enable it"
