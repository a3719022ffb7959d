"""A code object as a `Program`, by way of LLVM's disassembler."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

from wavesched.configs.machine import load_machine
from wavesched.formats import descriptor
from wavesched.formats.asm.decoded import Surroundings, body_of, expression, is_padding
from wavesched.formats.asm.objdump import listed_sections
from wavesched.formats.asm.pc_relative import Decoded
from wavesched.formats.asm.reader import add_function, link_calls
from wavesched.formats.asm.wave_size import shows_wave32, shows_wave64, stated_wave_size
from wavesched.formats.code_object import (
    FUNCTION,
    KERNEL_WITH_HEADER,
    LABEL,
    RELOCATIONS,
    SECTION,
    CodeObject,
    ElfSection,
    Relocation,
    Symbol,
)
from wavesched.ir.code import Function
from wavesched.ir.operands import Expression
from wavesched.ir.program import DataSymbol, Program, Section
from wavesched.toolchain.assembler import disassemble

_LOW_HALF = re.compile(r"(?<=\d)\.l\b")


class ObjectReader:
    """Reads one object. Assembled source overrides the methods that know nothing of lines."""

    def __init__(self, found: CodeObject, target_id: str) -> None:
        self.found, self.target_id = found, target_id
        self.machine = load_machine(target_id)
        self._disassembled: dict[int, dict[ElfSection, list[Decoded]]] = {}
        self.symbols: dict[ElfSection, list[Symbol]] = {section: [] for section in found.sections}
        # Where several share an address, the last is the best name for it.
        for symbol in sorted(found.symbols, key=lambda s: (s.value, s.kind != LABEL, s.binding)):
            if (section := found.section_of(symbol)) and symbol.kind != SECTION and symbol.name:
                self.symbols[section].append(symbol)

    def read(self) -> Program:
        program = Program(self.target_id, [], constants=self.found.constants)
        for section in self.found.sections:
            if section.is_data:
                self._add_data(program, section)
        for section in self.found.sections:
            if section.is_code:
                self._add_code(program, section)
        link_calls(program)
        return program

    def located(self, section: ElfSection, code: list[Decoded]) -> list[Decoded]:
        """The instructions with their places in the user's file."""
        return [instruction._replace(line=0) for instruction in code]

    def may_use_label(self, section: ElfSection) -> Callable[[Decoded, int], bool]:
        return lambda instruction, target: True

    def _add_data(self, program: Program, source: ElfSection) -> None:
        section = Section(source.name, bytearray(source.content), source.size)
        section.address = source.address if self.found.is_linked else None
        for address, relocation in source.relocations.items():
            width = 8 if "64" in RELOCATIONS.get(relocation.kind, ("", ""))[0] else 4
            value = self._value(relocation, 0)
            if value.specifier in ("abs32", "abs64"):  # which a data directive implies
                value = expression(value.symbol, "", value.addend)
            section.relocations[address - source.address] = width, value
        program.sections.append(section)
        program.data.setdefault(source.name, DataSymbol(section, 0))
        for symbol in self.symbols[source]:
            program.data[symbol.name] = DataSymbol(section, symbol.value - source.address)

    def _add_code(self, program: Program, section: ElfSection) -> None:
        def relocation_at(address: int, distance: int) -> Expression | None:
            found = section.relocations.get(address)
            return self._value(found, distance) if found else None

        around = Surroundings(
            labels=self._labels(section),
            symbol_at=lambda address: self._symbol_at(section, address),
            relocation_at=relocation_at,
            may_use_label=self.may_use_label(section),
        )
        for name, start, sized_end, end in self.extents(section):
            function = self._declared(name)
            code, wave_size = self.code_of(name, section, start, end)
            if self.machine.generation >= 12 and not any(".h" in one.text for one in code):
                # For these CPUs, llc names halves only when asked to use the high ones.
                code = [one._replace(text=_LOW_HALF.sub("", one.text)) for one in code]
            while code and code[-1].address >= sized_end and is_padding(code[-1]):
                code.pop()
            if not all(map(is_padding, code)) or (code and sized_end > start):
                machine = self.machine.with_wave_size(wave_size)
                add_function(program, function, body_of(name, code, around), machine)

    def code_of(
        self, name: str, section: ElfSection, start: int, end: int
    ) -> tuple[list[Decoded], int]:
        """A function's instructions, and the wave size for which they were decoded."""
        stated = stated_wave_size(self._declared(name))
        wave_size = stated or self._guessed_wave_size(section, start, end)
        return self._code(section, start, end, wave_size), wave_size

    def _declared(self, name: str) -> Function:
        function = Function(name, metadata=self.found.entries.get(name, {}))
        if name in self.found.descriptors:
            content = self.found.descriptor_bytes(name)
            function.descriptor = descriptor.decode(content, function.metadata, self.machine)
        return function

    def starts_function(self, symbol: Symbol) -> bool:
        is_function = symbol.kind in (FUNCTION, KERNEL_WITH_HEADER)
        return is_function or symbol.name in self.found.descriptors

    def _labels(self, section: ElfSection) -> dict[int, list[str]]:
        labels: dict[int, list[str]] = {}
        for symbol in self.symbols[section]:
            if not self.starts_function(symbol):
                labels.setdefault(symbol.value, []).append(symbol.name)
        return labels

    def extents(self, section: ElfSection) -> Iterator[tuple[str, int, int, int]]:
        """Each function's name, its start, its end by its stated size, and the next one's start."""
        symbols = [symbol for symbol in self.symbols[section] if self.starts_function(symbol)]
        starts = {symbol.value: symbol for symbol in symbols}
        starts |= {s.value: s for s in symbols if s.name in self.found.descriptors}
        limit = section.end
        for start, end in pairwise(sorted({section.address, *starts, limit})):
            if symbol := starts.get(start):
                header = descriptor.KERNEL_CODE_BYTES * (symbol.kind == KERNEL_WITH_HEADER)
                yield symbol.name, start + header, start + symbol.size, end
            else:
                first = (s.name for s in self.symbols[section] if s.value == start)
                yield next(first, ""), start, start, end

    @cached_property
    def _usual_wave_size(self) -> int:
        """That of the kernels, since a callee has its caller's."""
        stated = {
            descriptor.decode(self.found.descriptor_bytes(name), {}, self.machine).get(
                "wavefront_size32", 0
            )
            for name in self.found.descriptors
        }
        return (32 if stated.pop() else 64) if len(stated) == 1 else self.machine.wave_size

    def _guessed_wave_size(self, section: ElfSection, start: int, end: int) -> int:
        if self.machine.generation < 10 or not self.machine.has_wave64:
            return self.machine.wave_size
        code = self._code(section, start, end, self._usual_wave_size)
        text = "\n".join(instruction.text for instruction in code)
        return 32 if shows_wave32(text) else 64 if shows_wave64(text) else self._usual_wave_size

    def _code(self, section: ElfSection, start: int, end: int, wave_size: int) -> list[Decoded]:
        if wave_size not in self._disassembled:
            self._disassembled[wave_size] = self._disassemble(wave_size)
        code = self._disassembled[wave_size].get(section, [])
        first, last = (bisect_left(code, at, key=lambda one: one.address) for at in (start, end))
        return code[first:last]

    def _disassemble(self, wave_size: int) -> dict[ElfSection, list[Decoded]]:
        listing = disassemble(self.found.without_labels(), self.machine.cpu, wave_size)
        by_name: dict[str, list[list[Decoded]]] = {}
        for listed in reversed(listed_sections(listing)):
            by_name.setdefault(listed.name, []).append([one for one in listed.code if one.size])
        return {
            section: self.located(
                section, list(self._complete(section, (by_name.get(section.name) or [[]]).pop()))
            )
            for section in self.found.sections
            if section.is_code and section.size
        }

    def _complete(self, section: ElfSection, code: list[Decoded]) -> Iterator[Decoded]:
        """The instructions, and a stand-in for any other bytes that are not a descriptor's."""
        headers = {
            symbol.value: len(self.found.descriptor_bytes(name))
            for name, symbol in self.found.descriptors.items()
            if self.found.section_of(symbol) is section
        }
        end = section.address
        for instruction in [*code, Decoded(section.end, 0, 0, "")]:
            while end in headers and end < instruction.address:
                end += headers[end]
            if any(section.bytes_at(end, max(0, instruction.address - end))):
                yield Decoded(end, 0, 1, f".unread bytes from {end:#x}")
            if instruction.size:
                yield instruction
            end = instruction.address + instruction.size

    def _nearest(self, section: ElfSection, address: int) -> tuple[str, int]:
        symbols = self.symbols[section]
        below = bisect_right(symbols, address, key=lambda symbol: symbol.value)
        if not below:
            return section.name, address - section.address
        return symbols[below - 1].name, address - symbols[below - 1].value

    def _holder(self, address: int) -> ElfSection | None:
        loaded = (s for s in self.found.sections if s.is_code or s.is_data)
        return next((s for s in loaded if s.address <= address < s.end), None)

    def _symbol_at(self, code: ElfSection, address: int) -> Expression | None:
        section = self._holder(address) if self.found.is_linked else code
        if section is None or not section.address <= address < section.end:
            return None
        if section.name == ".got" and address in section.relocations:
            return expression(self._value(section.relocations[address], 0).symbol, "gotpcrel")
        name, offset = self._nearest(section, address)
        return expression(name, "rel", offset)

    def _value(self, relocation: Relocation, distance: int) -> Expression:
        """`distance` is the part of the addend that only makes up for where the PC was read."""
        kind, symbol, addend = relocation
        specifier = RELOCATIONS.get(kind, ("", "unknown"))[1]
        section = self.found.section_of(symbol) if symbol.kind == SECTION else None
        if not symbol.name and (section := section or self._holder(addend)):
            name, offset = self._nearest(section, addend - distance)
            return expression(name, specifier, offset + distance)
        return expression(symbol.name, specifier, addend)
