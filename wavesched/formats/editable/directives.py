"""The directives that give back a code object's descriptors, metadata, sections and symbols."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from wavesched.configs.machine import Machine
from wavesched.formats import descriptor
from wavesched.formats.asm.names import spelt
from wavesched.formats.code_object import FUNCTION, OBJECT, CodeObject, ElfSection, Symbol

_FLAGS = {2: "a", 1: "w", 4: "x", 0x10: "M", 0x20: "S", 0x200000: "R"}
_BINDINGS = {1: ".globl", 2: ".weak"}
_VISIBILITIES = {1: ".internal", 2: ".hidden", 3: ".protected"}
_TYPES = {OBJECT: "@object", FUNCTION: "@function"}
_ALWAYS_STATED = ("group_segment_fixed_size", "private_segment_fixed_size", "accum_offset")
_PLAIN_TEXT = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null|inf|infinity|nan)$)[A-Za-z_][\w.]*"
)
_PLAIN_KEY = re.compile(r"[A-Za-z_.][\w.]*", re.ASCII)
_KEY_COLUMNS = 17  # as llc lines up the values
_BYTES_PER_LINE = 32


def section_directive(section: ElfSection, is_linked: bool, group: str | None, unique: int) -> str:
    """`unique` tells it from earlier sections of the same name, if there are any."""
    flags = "".join(letter for bit, letter in _FLAGS.items() if section.flags & bit)
    if is_linked:  # merging its strings a second time would move them
        flags = re.sub("[MSR]", "", flags)
    name = section.name if re.fullmatch(r"[\w.]+", section.name) else f'"{section.name}"'
    fields = [name, f'"{flags}{"G" * bool(group)}"', "@" + section.kind[4:].lower()]
    fields += [str(section.entry_size)] * ("M" in flags)
    fields += [spelt(group), "comdat"] if group else []
    fields += ["unique", str(unique)] if unique else []
    return f"\t.section\t{','.join(fields)}"


def linkage_directives(name: str, symbol: Symbol) -> Iterator[str]:
    for directive in _VISIBILITIES.get(symbol.visibility), _BINDINGS.get(symbol.binding):
        if directive:
            yield f"\t{directive}\t{spelt(name)}"


def type_directives(name: str, kind: int) -> list[str]:
    return [f"\t.type\t{spelt(name)},{_TYPES[kind]}"] if kind in _TYPES else []


def data_directives(content: bytes, size: int) -> Iterator[str]:
    """`content`, and zeros up to `size`."""
    content = content.rstrip(b"\0")
    for start in range(0, len(content), _BYTES_PER_LINE):
        yield "\t.byte\t" + ",".join(map(str, content[start : start + _BYTES_PER_LINE]))
    if size > len(content):
        yield f"\t.zero\t{size - len(content)}"


def ident_directives(found: CodeObject) -> Iterator[str]:
    """The compilers' names. The linker adds its own."""
    comments = b"\0".join(one.content for one in found.sections if one.name == ".comment")
    for text in comments.split(b"\0"):
        if text and not text.startswith(b"Linker:"):
            escaped = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03o" % ord(byte[0]), text)
            yield f'\t.ident\t"{escaped.decode()}"'


def descriptor_directives(found: CodeObject, kernel: str, code: str, machine: Machine) -> list[str]:
    """`code` is the kernel's, which tells what its SGPRs must have room for."""
    fields = descriptor.decode(
        found.descriptor_bytes(kernel), found.entries.get(kernel, {}), machine
    )
    defaults = descriptor.with_defaults({}, machine)
    stated = {
        name: fields[name]
        for name in descriptor.fields_of(machine)
        if fields[name] != defaults[name] or name in _ALWAYS_STATED
    }
    if machine.generation >= 10 and machine.has_wave64:
        stated["wavefront_size32"] = fields["wavefront_size32"]
    if "named_barrier_count" in stated:  # the descriptor counts them in fours
        stated["named_barrier_count"] *= 4
    stated["user_sgpr_count"] = fields["user_sgpr_count"]
    stated["next_free_vgpr"] = max(fields["next_free_vgpr"], fields.get("accum_offset", 0) - 3)
    stated |= _sgpr_fields(fields, code, machine)
    lines = [f"\t\t.amdhsa_{name} {value}" for name, value in stated.items()]
    return [f"\t.amdhsa_kernel {spelt(kernel)}", *lines, "\t.end_amdhsa_kernel"]


def _sgpr_fields(fields: Mapping[str, int], code: str, machine: Machine) -> dict[str, int]:
    """A descriptor has only the total, of which the special registers take the top."""
    total, most = descriptor.allocated_sgprs(fields, machine), machine.family.registers.sgprs
    vcc = bool(re.search(r"vcc|v_div_fmas|s_swap_?pc|s_call", code))
    flat = bool(fields["user_sgpr_flat_scratch_init"]) or "flat_scratch" in code
    flat |= total - machine.extra_sgprs(vcc, flat, machine.xnack) > most
    numbered = total - machine.extra_sgprs(vcc, flat, machine.xnack)
    stated = {"next_free_sgpr": max(0, min(most, numbered)), "reserve_vcc": int(vcc)}
    return stated | (
        {} if machine.family.architected_scratch else {"reserve_flat_scratch": int(flat)}
    )


def metadata_directives(document: Mapping[str, Any]) -> list[str]:
    return ["\t.amdgpu_metadata", "---", *_yaml(document), "...", "\t.end_amdgpu_metadata"]


def _yaml(node: Any) -> Iterator[str]:
    """A table or a list that is not empty, laid out as llc does."""
    is_table = isinstance(node, Mapping)
    for key, value in node.items() if is_table else enumerate(node):
        is_nested = bool(value) and isinstance(value, Mapping | list)
        first, *rest = _yaml(value) if is_nested else [_scalar(value)]
        head = f"{key if _PLAIN_KEY.fullmatch(str(key)) else _scalar(key)}: "
        if not is_table:
            yield f"- {first}"
        elif is_nested:
            yield from (head.rstrip(), f"  {first}")
        else:
            yield head.ljust(_KEY_COLUMNS) + first
        yield from (f"  {line}" for line in rest)


def _scalar(value: object) -> str:
    """LLVM takes even a quoted `on` for a Boolean, and its assembler looks for comments in text."""
    if not isinstance(value, str):
        return str(value).lower()
    if value.isascii() and _PLAIN_TEXT.fullmatch(value):
        return value
    return '!str "{}"'.format(
        re.sub(r'[\0-\x1f"\\;/#\x7f]', lambda c: f"\\x{ord(c[0]):02X}", value)
    )
