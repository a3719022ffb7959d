"""Sorts the sections of a code object by what becomes of them when it is built again."""

import re

from wavesched.formats.code_object import CodeObject, ElfSection

BUILD_ID = ".note.gnu.build-id"
# These describe the code by its addresses, so they would be wrong after any edit.
_DEBUG = re.compile(r"\.(z?debug|eh_frame|stack_sizes|gnu_debuglink)")
_MADE_BY_TOOLS = (".got", ".relro_padding", ".comment", ".llvm_addrsig", BUILD_ID)
_TABLES = (
    "NULL", "SYMTAB", "DYNSYM", "STRTAB", "RELA", "REL", "HASH", "GNU_HASH", "DYNAMIC", "GROUP",
    "NOTE",
)  # fmt: skip


def is_debug(section: ElfSection) -> bool:
    return bool(_DEBUG.match(section.name))


def carried_sections(found: CodeObject) -> list[ElfSection]:
    """Those that the assembly spells out. The assembler and the linker make the others anew."""
    return [
        section
        for section in found.sections
        if section.kind.removeprefix("SHT_") not in _TABLES
        and section.name not in _MADE_BY_TOOLS
        and not is_debug(section)
    ]


def group_names(found: CodeObject) -> dict[ElfSection, str]:
    """The COMDAT group of each section that is in one, as the code of a C++ template is."""
    names = {}
    for group in found.sections:
        if group.kind == "SHT_GROUP" and group.info < len(found.symbols):
            words = (group.content[at : at + 4] for at in range(4, group.size, 4))
            members = {int.from_bytes(word, "little") for word in words}
            for index in members.intersection(range(len(found.sections))):
                names[found.sections[index]] = found.symbols[group.info].name
    return names


def section_at(found: CodeObject, address: int) -> ElfSection | None:
    """The loaded section of a linked object that holds an address, or else data that ends there."""
    loaded = [section for section in found.sections if section.is_code or section.is_data]
    holders = [section for section in loaded if section.address <= address < section.end]
    ending = [section for section in loaded if section.is_data and section.end == address]
    return next(iter(holders + ending), None)
