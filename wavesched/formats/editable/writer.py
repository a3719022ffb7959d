"""Writes a whole code object as assembly, with a label or a symbol for each address in it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

from wavesched.configs.machine import Machine
from wavesched.formats.asm.decoded import (
    difference,
    expression,
    is_padding,
    with_last_operand,
    with_literal,
)
from wavesched.formats.asm.flow import ENDS_FLOW
from wavesched.formats.asm.letter_case import with_capital_constants
from wavesched.formats.asm.names import local_alias, spelt
from wavesched.formats.asm.pc_relative import Decoded
from wavesched.formats.code_object import (
    ABSOLUTE,
    COMMON,
    FUNCTION,
    IN_LDS,
    UNDEFINED,
    ElfSection,
    Symbol,
)
from wavesched.formats.descriptor import DESCRIPTOR_BYTES
from wavesched.formats.editable import directives
from wavesched.formats.editable.layout import WORD, Layout, Place, Pointer, Routine
from wavesched.formats.editable.sections import carried_sections, group_names

_NOP, _CODE_END = 0xBF800000, 0xBF9F0000
_CACHE_LINE = 64  # to which LLVM pads the end of the code


def assembly_of(layout: Layout, machine: Machine) -> str:
    return "\n".join(_Writer(layout, machine).lines()) + "\n"


class _Writer:
    def __init__(self, layout: Layout, machine: Machine) -> None:
        self.layout, self.found, self.machine = layout, layout.found, machine
        self.sections = carried_sections(self.found)
        self.routines = {routine.name: routine for routine in layout.all_routines()}
        self.names = layout.names
        self.symbols: dict[Place, list[Symbol]] = defaultdict(list)
        for symbol in self.names:
            if section := self.found.section_of(symbol):
                self.symbols[Place(section, symbol.value)].append(symbol)
        self.sized = {self.names[s] for s in self.names if s.kind == FUNCTION and s.size}
        self.counts: dict[str | None, list[Symbol]] = defaultdict(list)
        for symbol in self.names:
            if symbol.section == ABSOLUTE:
                self.counts[self._counted_function(symbol)].append(symbol)
        self.taken = set(self.names.values())
        self.labels: dict[Place, list[str]] = defaultdict(list)  # that no symbol stands for
        self.ends: dict[Place, list[Symbol]] = defaultdict(list)  # of what has a size, in code
        self.end_numbers = count()

    def lines(self) -> Iterator[str]:
        found = self.found
        # Naming an address may call for a label anywhere, so all are named before any is written.
        values = {place: self._value(place, one) for place, one in self.layout.pointers.items()}
        code = {one: list(self._instructions(one, values)) for one in self.layout.all_routines()}
        for place, symbols in self.symbols.items():
            for symbol in symbols if place.section.is_code else ():
                if symbol.size:
                    self.ends[Place(place.section, symbol.value + symbol.size)].append(symbol)
        marked: dict[ElfSection, set[int]] = defaultdict(set)
        for place in (*self.symbols, *self.labels, *values):
            marked[place.section].add(place.address)

        yield f'\t.amdgcn_target "amdgcn-amd-amdhsa--{found.target_id}"'
        yield f"\t.amdhsa_code_object_version {found.version}"
        yield from self._declarations()
        # The code comes first, and each function stands by itself, as a compiler prints it.
        groups, seen = group_names(found), Counter[tuple[str, str | None]]()
        for section in sorted(self.sections, key=lambda one: not one.is_code):
            key = section.name, groups.get(section)
            switch = directives.section_directive(section, found.is_linked, key[1], seen[key])
            seen[key] += 1
            yield from (switch, f"\t.p2align\t{max(1, section.alignment).bit_length() - 1}")
            if not section.is_code:
                yield from self._data(section, marked[section], values)
            for routine in self.layout.routines.get(section, ()):
                yield from [switch] * (routine.start > section.address)
                yield from self._routine(routine, code[routine])
            yield from self._marks(Place(section, section.end))
        yield from directives.ident_directives(found)
        for document in found.metadata_notes:
            yield from directives.metadata_directives(document)

    def _declarations(self) -> Iterator[str]:
        """The symbols that lie in no section, and that do not count a function's resources."""
        for symbol, name in self.names.items():
            if symbol.section == ABSOLUTE and self._counted_function(symbol) is None:
                yield from self._constant(symbol)
            elif symbol.section in (UNDEFINED, COMMON, IN_LDS):
                yield from directives.linkage_directives(name, symbol)
                yield from directives.type_directives(name, symbol.kind)
                if symbol.section != UNDEFINED:
                    directive = ".comm" if symbol.section == COMMON else ".amdgpu_lds"
                    yield f"\t{directive} {spelt(name)}, {symbol.size}, {symbol.value}"

    def _counted_function(self, constant: Symbol) -> str | None:
        """The function that a symbol such as `kernel.num_vgpr` belongs to."""
        name = constant.name.rpartition(".")[0]
        return name if name in self.sized else None

    def _constant(self, symbol: Symbol) -> Iterator[str]:
        yield f"\t.set {spelt(self.names[symbol])}, {symbol.value}"
        yield from directives.linkage_directives(self.names[symbol], symbol)

    def _is_descriptor(self, symbol: Symbol) -> bool:
        return symbol.name.endswith(".kd") and symbol.name[:-3] in self.found.descriptors

    def _marks(self, place: Place) -> Iterator[str]:
        """What ends at a place, and then what starts there."""
        routine = self.layout.routine_at(place)
        starts = routine is not None and routine.start == place.address
        yield from self._endings(place)
        own = routine.name if routine and starts else None
        if routine and starts and not routine.has_symbol:
            yield from directives.type_directives(routine.name, FUNCTION)
            yield f"{routine.name}:"
        # Of several functions at one address, the reader gives the code to the last.
        symbols = sorted(
            self.symbols.get(place, ()), key=lambda s: (s.kind != FUNCTION, self.names[s] == own)
        )
        for symbol in symbols:
            name = self.names[symbol]
            if not self._is_descriptor(symbol):
                # A descriptor inherits its kernel's linkage, and then makes the kernel protected.
                linkage = self.found.descriptors.get(name, symbol)
                yield from directives.linkage_directives(name, linkage)
                yield from directives.type_directives(name, symbol.kind)
                if symbol.size and not place.section.is_code:
                    yield f"\t.size\t{spelt(name)}, {symbol.size}"
                yield f"{spelt(name)}:"
        yield from (f"{spelt(label)}:" for label in self.labels.get(place, ()))

    def _endings(self, place: Place) -> Iterator[str]:
        for symbol in self.ends.pop(place, ()):
            yield from self._size(self.names[symbol])

    def _size(self, name: str) -> Iterator[str]:
        ends = (f".Lfunc_end{number}" for number in self.end_numbers)
        end = next(label for label in ends if label not in self.taken)
        yield from (f"{end}:", f"\t.size\t{spelt(name)}, {end}-{spelt(name)}")
        for constant in self.counts.get(name, ()):
            yield from self._constant(constant)

    def _data(
        self, section: ElfSection, marked: set[int], values: dict[Place, str]
    ) -> Iterator[str]:
        done = section.address
        inside = (address for address in marked if section.address < address < section.end)
        for start, end in pairwise(sorted({section.address, *inside, section.end})):
            place = Place(section, start)
            yield from self._marks(place)
            for symbol in filter(self._is_descriptor, self.symbols.get(place, ())):
                routine = self.routines.get(kernel := symbol.name[:-3])
                code = "\n".join(one.text for one in routine.code) if routine else ""
                yield from directives.descriptor_directives(self.found, kernel, code, self.machine)
                done = start + DESCRIPTOR_BYTES
            if place in values:
                is_wide = "64" in self.layout.pointers[place].specifier
                yield f"\t{'.quad' if is_wide else '.long'}\t{values[place]}"
                done = start + (8 if is_wide else 4)
            if (done := max(done, start)) < end:
                yield from directives.data_directives(
                    section.bytes_at(done, end - done), end - done
                )

    def _routine(self, routine: Routine, code: Sequence[Decoded]) -> Iterator[str]:
        """Padding that nothing executes becomes an alignment, which adapts to any edit."""
        section, is_fixed = routine.section, routine.name in self.layout.fixed
        last = max((one.address for one in code if not is_padding(one)), default=routine.start)
        if routine.is_padding and not is_fixed:
            yield from self._padding(section, code)
            return
        padding: list[Decoded] = []
        reachable = True
        for one in code:
            place = Place(section, one.address)
            reachable |= place in self.labels or place in self.symbols
            reachable &= not (place in self.ends and one.address > last)
            is_dead = is_padding(one) and not (reachable or is_fixed)
            if (marks := list(self._marks(place))) or not is_dead:
                yield from (*self._padding(section, padding), *marks)
                padding = []
            if is_dead:
                padding.append(one)
            else:
                yield f"\t{one.text}"
                reachable = not one.text.startswith(ENDS_FLOW)
        end = Place(section, routine.end)
        yield from self._padding(section, padding)
        # A branch to code that cannot be reached may go to the very end of its function.
        if any(one.branch_target == routine.end for one in code):
            yield f"{self._closing_label(routine)}:"
        yield from self._endings(end) if routine.has_symbol else self._size(routine.name)
        if routine.end < section.end and not padding:
            yield f"\t.p2align\t{self._alignment(end).bit_length() - 1}"

    def _closing_label(self, routine: Routine) -> str:
        return f".Lend{self.found.sections.index(routine.section)}_{routine.end:x}"

    def _padding(self, section: ElfSection, run: Sequence[Decoded]) -> Iterator[str]:
        if not run:
            return
        alignment = self._alignment(Place(section, run[-1].address + WORD))
        word = _CODE_END if run[0].word == _CODE_END else _NOP
        yield f"\t.p2alignl {alignment.bit_length() - 1}, {word}"
        if whole := len(run) * WORD // alignment * alignment // WORD:
            yield f"\t.fill {whole}, 4, {word}"

    def _alignment(self, place: Place) -> int:
        """The largest that the address has and that its section promises."""
        most = _CACHE_LINE if place.address == place.section.end else place.section.alignment
        most = max(WORD, min(most, place.section.alignment))
        return min(most, place.address & -place.address or most)

    def _instructions(self, routine: Routine, values: dict[Place, str]) -> Iterator[Decoded]:
        for one in routine.code:
            text = with_capital_constants(one.text)
            literal = Place(routine.section, one.address + WORD)
            if one.size > WORD and literal in values:
                text = with_literal(text, values[literal])
            elif (target := one.branch_target) is not None:
                place = Place(routine.section, target)
                if text.startswith("s_call") and self.layout.is_entry(place):
                    text = with_last_operand(text, spelt(self._label(place)))
                elif target == routine.end:
                    text = with_last_operand(text, self._closing_label(routine))
                elif target in routine.boundaries:
                    text = with_last_operand(text, spelt(self._label(place)))
            yield one._replace(text=text)

    def _value(self, site: Place, pointer: Pointer) -> str:
        target, specifier, addend, pc = pointer
        if not site.section.is_code and specifier in ("abs32", "abs64"):
            specifier = ""  # which the directive implies
        if isinstance(target, Symbol):
            return expression(self.names.get(target, target.name), specifier, addend).text
        anchor = self._anchor(target, self.layout.routine_at(site))
        offset = target.address - anchor.address
        if pc is None or "rel" in specifier:
            return expression(self._label(anchor), specifier, addend + offset).text
        return difference(
            self._label(anchor), self._label(Place(site.section, pc)), specifier, offset
        )

    def _anchor(self, place: Place, user: Routine | None) -> Place:
        """The nearest place that can have a label. Only a routine itself uses those inside it."""
        section = place.section
        if routine := self.layout.routine_at(place):
            is_inside = routine is user and place.address in routine.boundaries
            return place if is_inside else Place(section, routine.start)
        return Place(section, max(section.address, min(section.end, place.address)))

    def _label(self, place: Place) -> str:
        """A name for the place that no other object can override when it is loaded."""
        symbols = sorted(self.symbols.get(place, ()), key=lambda s: (s.kind == 0, s.binding))
        routine = self.layout.routine_at(place)
        if routine and routine.start == place.address and not routine.has_symbol:
            return routine.name
        if symbols and (not symbols[0].binding or (self.found.is_linked and symbols[0].visibility)):
            return self.names[symbols[0]]
        if not self.labels[place]:
            number = self.found.sections.index(place.section)
            label = f".L{place.address:x}"
            if symbols and not self._is_descriptor(symbols[0]):
                label = local_alias(symbols[0].name)
            while label in self.taken:
                label = f".L{number}_{label.removeprefix('.L')}"
            self.taken.add(label)
            self.labels[place].append(label)
        return self.labels[place][0]
