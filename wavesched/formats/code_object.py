"""An ELF code object, linked or not: its sections, symbols, relocations and metadata."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from wavesched.errors import InputError
from wavesched.formats.descriptor import DESCRIPTOR_BYTES, KERNEL_CODE_BYTES
from wavesched.formats.metadata import entries_by_function

ELF_MAGIC = b"\x7fELF"
UNDEFINED, IN_LDS, ABSOLUTE, COMMON = 0, 0xFF00, 0xFFF1, 0xFFF2  # in place of a symbol's section
LABEL, OBJECT, FUNCTION, SECTION, FILE, KERNEL_WITH_HEADER = (
    0,
    1,
    2,
    3,
    4,
    10,
)  # the types of symbols
_SYMBOL, _RELOCATION = struct.Struct("<IBBHQQ"), struct.Struct("<QII")
_METADATA_NOTE = 32
_LOADED, _CODE = 2, 4  # flags of a section
# EF_AMDGPU_MACH, from "Header" in LLVM 22's AMDGPUUsage.
_CPUS = {
    0x28: "gfx801", 0x29: "gfx802", 0x2A: "gfx803", 0x2B: "gfx810", 0x2C: "gfx900",
    0x2D: "gfx902", 0x2E: "gfx904", 0x2F: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
    0x32: "gfx90c", 0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x36: "gfx1030",
    0x37: "gfx1031", 0x38: "gfx1032", 0x39: "gfx1033", 0x3C: "gfx805", 0x3D: "gfx1035",
    0x3E: "gfx1034", 0x3F: "gfx90a", 0x41: "gfx1100", 0x42: "gfx1013", 0x43: "gfx1150",
    0x44: "gfx1103", 0x45: "gfx1036", 0x46: "gfx1101", 0x47: "gfx1102", 0x48: "gfx1200",
    0x49: "gfx1250", 0x4A: "gfx1151", 0x4C: "gfx942", 0x4E: "gfx1201", 0x4F: "gfx950",
    0x51: "gfx9-generic", 0x52: "gfx10-1-generic", 0x53: "gfx10-3-generic",
    0x54: "gfx11-generic", 0x55: "gfx1152", 0x58: "gfx1153", 0x59: "gfx12-generic",
    0x5A: "gfx1251", 0x5F: "gfx9-4-generic",
}  # fmt: skip
# By number: the name after R_AMDGPU_, and what follows the @ in assembly.
RELOCATIONS = {
    1: ("ABS32_LO", "abs32@lo"), 2: ("ABS32_HI", "abs32@hi"), 3: ("ABS64", "abs64"),
    4: ("REL32", "rel32"), 5: ("REL64", "rel64"), 6: ("ABS32", "abs32"),
    7: ("GOTPCREL", "gotpcrel"), 8: ("GOTPCREL32_LO", "gotpcrel32@lo"),
    9: ("GOTPCREL32_HI", "gotpcrel32@hi"), 10: ("REL32_LO", "rel32@lo"),
    11: ("REL32_HI", "rel32@hi"), 13: ("RELATIVE64", "abs64"),
}  # fmt: skip
RELOCATION_SPECIFIERS = dict(RELOCATIONS.values())
_EM_AMDGPU = 224
_OS_HSA, _ABI_V4 = 64, 2


class Symbol(NamedTuple):
    name: str
    kind: int
    binding: int  # 0 is local
    visibility: int
    section: int
    value: int
    size: int
    entry: int  # where the file holds it


class Relocation(NamedTuple):
    kind: int
    symbol: Symbol
    addend: int


@dataclass(eq=False)
class ElfSection:
    name: str
    kind: str  # such as "SHT_PROGBITS"
    flags: int
    address: int
    size: int
    alignment: int
    content: bytes
    entry_size: int = 0
    info: int = 0  # the section that a table of relocations is for, or the symbol of a group
    relocations: dict[int, Relocation] = field(default_factory=dict)  # by address

    @property
    def is_code(self) -> bool:
        return bool(self.flags & _CODE)

    @property
    def is_data(self) -> bool:
        holds_bytes = self.kind in ("SHT_PROGBITS", "SHT_NOBITS") or "_ARRAY" in self.kind
        return holds_bytes and self.is_loaded and not self.is_code

    @property
    def is_loaded(self) -> bool:
        return bool(self.flags & _LOADED)

    @property
    def end(self) -> int:
        return self.address + self.size

    def bytes_at(self, address: int, size: int) -> bytes:
        start = address - self.address
        return self.content[start : start + size] if start >= 0 else b""


@dataclass(eq=False)
class CodeObject:
    content: bytes
    is_linked: bool
    os_abi: int
    abi_version: int
    flags: int
    sections: list[ElfSection]
    symbols: list[Symbol] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    metadata_notes: list[dict[str, Any]] = field(default_factory=list)  # which `metadata` merges
    other_notes: list[bytes] = field(default_factory=list)

    @property
    def version(self) -> int | None:
        """The code object version, if it is one of HSA's."""
        return self.abi_version + 2 if self.os_abi == _OS_HSA else None

    @property
    def target_id(self) -> str | None:
        """None for a CPU that wavesched does not know."""
        if (cpu := _CPUS.get(self.flags & 0xFF)) is None:
            return None
        if self.os_abi != _OS_HSA or self.abi_version < _ABI_V4:
            return cpu  # these have one bit for each setting, and set it for "any" too
        settings = {"sramecc": self.flags >> 10 & 3, "xnack": self.flags >> 8 & 3}
        return cpu + "".join(f":{name}{'-+'[v - 2]}" for name, v in settings.items() if v >= 2)

    @cached_property
    def entries(self) -> dict[str, dict[str, Any]]:
        return entries_by_function(self.metadata)

    @cached_property
    def descriptors(self) -> dict[str, Symbol]:
        """By kernel, the symbol of its descriptor or of the header that Mesa uses for one."""
        return {
            symbol.name.removesuffix(".kd"): symbol
            for symbol in self.symbols
            if symbol.name.endswith(".kd") or symbol.kind == KERNEL_WITH_HEADER
            if self.section_of(symbol)
        }

    def descriptor_bytes(self, kernel: str) -> bytes:
        symbol = self.descriptors[kernel]
        size = KERNEL_CODE_BYTES if symbol.kind == KERNEL_WITH_HEADER else DESCRIPTOR_BYTES
        content = self.sections[symbol.section].bytes_at(symbol.value, size)
        if len(content) < size:
            raise InputError(f"the descriptor of {kernel} is cut short")
        return content

    @cached_property
    def constants(self) -> dict[str, int]:
        return {s.name: s.value for s in self.symbols if s.section == ABSOLUTE and s.kind == LABEL}

    def section_of(self, symbol: Symbol) -> ElfSection | None:
        return self.sections[symbol.section] if 0 < symbol.section < len(self.sections) else None

    def without_labels(self) -> bytes:
        """The file with no labels in its code, as llvm-objdump would start afresh at each."""
        content = bytearray(self.content)
        for symbol in self.symbols:
            is_label = symbol.kind == LABEL and symbol.name not in self.descriptors
            if is_label and (section := self.section_of(symbol)) and section.is_code:
                struct.pack_into("<H", content, symbol.entry + 6, UNDEFINED)
        return bytes(content)


def is_for_gpu(content: bytes) -> bool:
    return content.startswith(ELF_MAGIC) and content[18:20] == _EM_AMDGPU.to_bytes(2, "little")


def section_named(content: bytes, name: str) -> bytes | None:
    """A section of an ELF file for any machine."""
    with _opened(content) as elf:
        section = elf.get_section_by_name(name)
        return None if section is None else _content_of(section, content)


def read_code_object(content: bytes) -> CodeObject:
    with _opened(content) as elf:
        if not is_for_gpu(content) or elf.elfclass != 64:
            raise InputError("this object is not for an amdgcn GPU")
        raw = list(elf.iter_sections())
        sections = [
            ElfSection(
                section.name,
                str(section["sh_type"]),
                section["sh_flags"],
                section["sh_addr"],
                section["sh_size"],
                section["sh_addralign"],
                _content_of(section, content),
                section["sh_entsize"],
                section["sh_info"],
            )
            for section in raw
        ]
        is_linked = elf["e_type"] != "ET_REL"
        found = CodeObject(content, is_linked, content[7], content[8], elf["e_flags"], sections)
        tables = {
            index: list(_symbols(section, sections[section["sh_link"]].content, content))
            for index, section in enumerate(raw)
            if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")
        }
        found.symbols = max(tables.values(), key=len, default=[])
        for section, parsed in zip(raw, sections, strict=True):
            if parsed.kind in ("SHT_RELA", "SHT_REL"):
                _relocate(found, parsed, tables[section["sh_link"]], section["sh_info"])
            elif parsed.kind == "SHT_NOTE":
                _read_notes(found, parsed.content)
        return found


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    from elftools.common.exceptions import ELFError  # only objects pay for the import
    from elftools.elf.elffile import ELFFile

    try:
        yield ELFFile(io.BytesIO(content))
    except (ELFError, struct.error, LookupError, ValueError, OverflowError, TypeError) as error:
        raise InputError(f"the object is damaged or cut short ({error})") from None


def _content_of(section: Any, content: bytes) -> bytes:
    if section["sh_type"] in ("SHT_NOBITS", "SHT_NULL"):
        return b""
    start, size = section["sh_offset"], section["sh_size"]
    if start + size > len(content):
        raise ValueError(f"{section.name} ends after the file does")
    return content[start : start + size]


def _symbols(table: Any, names: bytes, content: bytes) -> Iterator[Symbol]:
    """Unpacked in one go, since assembled source has a symbol for each of its lines."""
    rows = _SYMBOL.iter_unpack(_content_of(table, content))
    for number, (name, info, other, section, value, size) in enumerate(rows):
        text = names[name : names.index(0, name)].decode(errors="replace")
        entry = table["sh_offset"] + number * _SYMBOL.size
        yield Symbol(text, info & 15, info >> 4, other & 3, section, value, size, entry)


def _relocate(found: CodeObject, table: ElfSection, symbols: list[Symbol], index: int) -> None:
    """Hand each relocation to its section. A linked object has one table for all of them."""
    loaded = [section for section in found.sections if section.is_loaded]
    if not found.is_linked and found.sections[index] not in loaded:
        return
    has_addends = table.kind == "SHT_RELA"
    layout = _RELOCATION.format + "q" * has_addends
    for address, kind, symbol, *stated in struct.iter_unpack(layout, table.content):
        holders = (s for s in loaded if s.address <= address < s.address + s.size)
        if section := next(holders, None) if found.is_linked else found.sections[index]:
            in_place = int.from_bytes(section.bytes_at(address, 4), "little", signed=True)
            addend = stated[0] if has_addends else in_place
            section.relocations[address] = Relocation(kind, symbols[symbol], addend)


def _read_notes(found: CodeObject, content: bytes) -> None:
    import msgpack

    start = 0
    while start + 12 <= len(content):
        name_size, size, kind = struct.unpack_from("<III", content, start)
        start += 12 + -(-name_size // 4) * 4
        note, start = content[start : start + size], start + -(-size // 4) * 4
        if kind != _METADATA_NOTE:
            found.other_notes.append(note)
            continue
        document = msgpack.unpackb(note, strict_map_key=False, unicode_errors="replace")
        found.metadata_notes.append(dict(document))
        for key, value in dict(document).items():
            # A linker keeps one note for each of its inputs.
            earlier = found.metadata.get(key, []) if key == "amdhsa.kernels" else None
            found.metadata[key] = value if earlier is None else earlier + value
