"""Checks that a code object which was built again from its assembly is the same object.

Sections may lie elsewhere, so each address is compared as a section and an offset in it. The only
bytes that may differ are addresses that lead to the same place, and padding outside functions.
"""

from collections import Counter
from collections.abc import Iterator

from wavesched.formats.code_object import (
    FILE,
    FUNCTION,
    SECTION,
    CodeObject,
    ElfSection,
    Relocation,
    Symbol,
)
from wavesched.formats.editable.layout import WORD, Layout
from wavesched.formats.editable.sections import BUILD_ID, carried_sections, group_names, section_at
from wavesched.ir.operands import signed

_Key = tuple[str, str | None, int]  # a section's name, its group, and how many such came before
_ENTRY_OFFSET = 16  # in a descriptor
_PADDING = (0, 0xBF800000, 0xBF9F0000)  # zeros, s_nop 0 and s_code_end


def first_difference(layout: Layout, rebuilt: CodeObject) -> str | None:
    """What differs between the object of `layout` and `rebuilt`, if anything does."""
    old, new = _View(layout.found), _View(rebuilt)
    for site, pointer in layout.pointers.items():
        if pointer.pc is not None:
            key, start = old.keys[site.section], site.section.address
            for view in old, new:
                view.follow(key, site.address - start, pointer.pc - start, pointer.specifier)
    wanted, found = dict(old.facts()), dict(new.facts())
    if differing := [what for what in wanted | found if wanted.get(what) != found.get(what)]:
        return differing[0]
    # Locals are compared without their names, as those that share one come back with a number.
    lost = old.local_symbols() - new.local_symbols()
    return "a local symbol" if lost else None


class _View:
    """An object without what depends on where its sections lie."""

    def __init__(self, found: CodeObject) -> None:
        self.found = found
        groups, seen = group_names(found), Counter[tuple[str, str | None]]()
        self.keys: dict[ElfSection, _Key] = {}
        for section in carried_sections(found):
            name = section.name, groups.get(section)
            self.keys[section] = (*name, seen[name])
            seen[name] += 1
        self.sections = {key: section for section, key in self.keys.items()}
        self.contents = {key: bytearray(one.content) for key, one in self.sections.items()}
        self.addresses: dict[tuple[_Key, int], object] = {}
        for section, key in self.keys.items():
            for address, relocation in section.relocations.items():
                self.addresses[key, address - section.address] = self._relocated(relocation)
        for symbol in found.descriptors.values() if found.is_linked else ():
            section = found.sections[symbol.section]
            offset = symbol.value - section.address
            self.follow(self.keys[section], offset + _ENTRY_OFFSET, offset, "64")

    def follow(self, key: _Key, offset: int, base: int, specifier: str) -> None:
        """Put what a distance from `base` leads to in place of its bytes."""
        if (section := self.sections.get(key)) is None:
            return
        size = WORD if specifier.endswith(("lo", "hi")) else 2 * WORD
        content = section.bytes_at(section.address + offset, size)
        distance = int.from_bytes(content, "little", signed=True)
        if specifier.endswith("hi"):
            return  # the sign of the distance, which must stay as it is
        self.contents[key][offset : offset + size] = bytes(len(content))
        target = section.address + base + distance
        self.addresses[key, offset] = self._at(target) if self.found.is_linked else target

    def _at(self, address: int) -> object:
        section = section_at(self.found, address)
        if section and section.name == ".got" and address in section.relocations:
            return "in the GOT", self._relocated(section.relocations[address])
        return (self.keys.get(section), address - section.address) if section else address

    def _relocated(self, relocation: Relocation) -> object:
        kind, symbol, addend = relocation
        if symbol.binding:
            return kind, symbol.name, addend
        if section := self.found.section_of(symbol):
            return kind, self.keys.get(section), symbol.value - section.address + addend
        return kind, self._at(signed(addend, 64))

    def facts(self) -> Iterator[tuple[str, object]]:
        found = self.found
        yield "the target id", found.flags
        yield "the code object version", (found.os_abi, found.abi_version)
        yield "the metadata", found.metadata_notes
        has_build_id = any(section.name == BUILD_ID for section in found.sections)
        yield (
            "a note",
            (has_build_id, len(found.other_notes), found.other_notes * (not has_build_id)),
        )
        for kernel, symbol in found.descriptors.items():
            section = found.sections[symbol.section]
            start = symbol.value - section.address
            yield (
                f"the descriptor of {kernel}",
                self.contents[self.keys[section]][start : start + 64],
            )
        for key, section in self.sections.items():
            if section.size:
                flags = section.flags & 7 if found.is_linked else section.flags
                shape = section.kind, flags, section.size, max(section.alignment, WORD)
                yield f"the section {_named(key)}", (shape, self._content(key))
        for (key, offset), target in self.addresses.items():
            yield f"the address at {offset:#x} in {_named(key)}", target
        for symbol in found.symbols:
            if symbol.binding:
                yield f"the symbol {symbol.name}", self._symbol(symbol)

    def local_symbols(self) -> Counter[object]:
        return Counter(
            self._symbol(symbol)
            for symbol in self.found.symbols
            if not (
                symbol.binding or symbol.kind in (SECTION, FILE) or symbol.name.startswith(".L")
            )
            if self.found.section_of(symbol) in self.keys
        )

    def _symbol(self, symbol: Symbol) -> object:
        section = self.found.section_of(symbol)
        place = (self.keys.get(section), symbol.value - section.address) if section else symbol[4:6]
        return symbol.kind, symbol.binding, symbol.visibility, symbol.size, place

    def _content(self, key: _Key) -> bytes:
        """With zeros for each run of padding that ends a stretch between two functions."""
        section, content = self.sections[key], self.contents[key]
        functions = [s for s in self.found.symbols if self.found.section_of(s) is section]
        functions = [symbol for symbol in functions if symbol.kind == FUNCTION and section.is_code]
        ends = {symbol.value + symbol.size - section.address for symbol in functions if symbol.size}
        for end in {section.size, *(symbol.value - section.address for symbol in functions)}:
            while section.is_code and end >= WORD and end not in ends:
                if int.from_bytes(content[end - WORD : end], "little") not in _PADDING:
                    break
                content[end - WORD : end], end = bytes(WORD), end - WORD
        return bytes(content)


def _named(key: _Key) -> str:
    name, group, number = key
    return name + f" of {group}" * bool(group) + f" ({number + 1})" * bool(number)
