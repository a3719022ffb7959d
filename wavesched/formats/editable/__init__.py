"""A code object as assembly that can be edited and built again.

The text is trusted only once it has been built, unedited, into an object that is the same as the
one that it came from.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from wavesched.errors import InputError, ToolError
from wavesched.formats.asm.decoded import is_padding
from wavesched.formats.asm.letter_case import with_capital_constants
from wavesched.formats.code_object import CodeObject, read_code_object
from wavesched.formats.editable.equivalence import first_difference
from wavesched.formats.editable.layout import Layout
from wavesched.formats.editable.sections import BUILD_ID, carried_sections
from wavesched.formats.editable.writer import assembly_of
from wavesched.formats.object_program import ObjectReader
from wavesched.toolchain.assembler import find_assembler
from wavesched.toolchain.linker import find_linker
from wavesched.toolchain.process import ToolFailedError

OLDEST_VERSION = 4  # LLVM 22 writes no older code object
_MOST_ALIGNED = 2**21
_SLOT = 32  # bytes, which any instruction fits in


@dataclass(frozen=True)
class Editable:
    assembly: str
    fixed: dict[str, str]  # why each of these functions must keep its bytes
    flaw: str | None  # why the assembly does not stand for the object, if it does not


def editable(found: CodeObject, target_id: str) -> Editable:
    if damage := _damage(found):
        raise InputError(f"the object is damaged: {damage}")
    reader = ObjectReader(found, target_id)
    layout = Layout.of(reader)
    assembly = assembly_of(layout, reader.machine)
    beyond = _beyond_the_tools(found)
    flaw = beyond or _flaw(layout, assembly, target_id)
    if flaw and not beyond and (unspellable := _unspellable(layout, target_id)):
        layout = Layout.of(reader, unspellable)
        assembly = assembly_of(layout, reader.machine)
        flaw = _flaw(layout, assembly, target_id)
    return Editable(assembly, fixed_functions(layout, flaw), flaw)


def fixed_functions(layout: Layout, flaw: str | None = None) -> dict[str, str]:
    obstacle = flaw or next(iter(layout.obstacles), None)
    everything = {routine.name: obstacle for routine in layout.all_routines() if obstacle}
    return everything | layout.fixed


def built_like(original: CodeObject, assembly: str, target_id: str, link: bool) -> bytes:
    """The assembly as an object. If the original was linked, it is linked in the same way."""
    relocatable = find_assembler().assemble(assembly, target_id)
    if not link:
        return relocatable
    if not original.is_linked:
        return find_linker().link(relocatable)
    names = {section.name for section in original.sections}
    options = ["--strip-all"] * (".symtab" not in names) + ["--build-id=sha1"] * (BUILD_ID in names)
    return find_linker().link(relocatable, options)


def _damage(found: CodeObject) -> str | None:
    """What no assembler writes, and what would have the text ask for any amount of memory."""
    for section in (sections := carried_sections(found)):
        if section.alignment > _MOST_ALIGNED:
            return f"{section.name} is aligned to {section.alignment:,} bytes"
        if section.is_code and len(section.content) != section.size:
            return f"{section.name} has no content"
    for symbol in found.symbols:
        home = found.section_of(symbol)
        if home and home.is_code and not home.address <= symbol.value <= home.end:
            return f"the symbol {symbol.name} lies outside its section"
    for kernel, symbol in found.descriptors.items():
        if found.section_of(symbol) not in sections:
            return f"the descriptor of {kernel} is not among its data"
    return None


def _beyond_the_tools(found: CodeObject) -> str | None:
    if found.version is None:
        return "only HSA code objects can be built again"
    if found.version < OLDEST_VERSION:
        return f"LLVM no longer writes code objects of version {found.version}"
    tables = (s for s in found.sections if s.kind in ("SHT_RELA", "SHT_REL") and not s.is_loaded)
    relocated = {table.info for table in tables}
    for section in carried_sections(found):
        if not section.is_loaded and found.sections.index(section) in relocated:
            return f"the section {section.name} holds addresses, and its format is not known"
    return None


def _flaw(layout: Layout, assembly: str, target_id: str) -> str | None:
    try:
        content = built_like(layout.found, assembly, target_id, layout.found.is_linked)
    except ToolFailedError as error:
        return f"its disassembly does not build ({error})"
    what = first_difference(layout, read_code_object(content))
    return what and f"{what} would differ if the object were built again"


def _unspellable(layout: Layout, target_id: str) -> Collection[bytes]:
    """The encodings that do not come back from their text, such as those with unused bits set."""
    texts = {
        routine.section.bytes_at(one.address, one.size): with_capital_constants(one.text)
        for routine in layout.all_routines()
        for one in routine.code
        if one.text[0] != "." and not is_padding(one)
    }

    def assembled() -> bytes:
        lines = (f".p2align {_SLOT.bit_length() - 1}\n{text}\n" for text in texts.values())
        found = read_code_object(find_assembler().assemble("".join(lines), target_id))
        return next(section.content for section in found.sections if section.is_code)

    try:
        content = assembled()
    except ToolFailedError as error:
        encodings = list(texts)
        for line in re.findall(r"^<stdin>:(\d+):\d+: error", error.log, re.MULTILINE):
            texts[encodings[(int(line) - 1) // 2]] = "s_endpgm"
        try:
            content = assembled()
        except ToolError:
            return ()
    return {own for slot, own in enumerate(texts) if not content.startswith(own, slot * _SLOT)}
