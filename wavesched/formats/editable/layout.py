"""Finds every address that a code object holds, and with that, which functions may be edited.

A function may be edited if all addresses in it and of it can be written as labels, which follow
the code when it grows or shrinks. A function that counts its own bytes is *fixed*: it keeps them,
but may move as a whole. If an address could lead anywhere, there is an *obstacle* to any edit.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from wavesched.formats.asm.decoded import is_padding
from wavesched.formats.asm.flow import ENDS_FLOW
from wavesched.formats.asm.instruction import read_instruction
from wavesched.formats.asm.pc_relative import Decoded, PcUses, Reference, pc_uses
from wavesched.formats.code_object import (
    FILE,
    RELOCATIONS,
    SECTION,
    CodeObject,
    ElfSection,
    Relocation,
    Symbol,
)
from wavesched.formats.editable.sections import carried_sections, section_at
from wavesched.formats.object_program import ObjectReader
from wavesched.ir.code import Op, Register
from wavesched.ir.opcodes import GETS_PC, SETS_PC, Kind

WORD = 4
_LONGEST_LOOK = 256  # instructions within which the use of an address is looked for
_NEVER_FALLS_ON = (*ENDS_FLOW, "s_trap", "s_swappc", "s_swap_pc", "s_sethalt")
_COMPUTED = "it computes an address in code at run time"


class Place(NamedTuple):
    section: ElfSection
    address: int


class Pointer(NamedTuple):
    """What a literal or a word of data refers to."""

    target: Place | Symbol
    specifier: str  # as after the @ in assembly; "lo", "hi" or "" if no relocation is involved
    addend: int = 0
    pc: int | None = None  # what it is counted from, if the object holds it as a plain number


@dataclass(eq=False)
class Routine:
    """A function, or a stretch of a code section that belongs to none."""

    name: str
    section: ElfSection
    start: int
    end: int
    code: list[Decoded]  # covers every byte; what is no instruction is there as a directive
    has_symbol: bool

    @cached_property
    def boundaries(self) -> set[int]:
        return {self.end, *(one.address for one in self.code)}

    @cached_property
    def is_padding(self) -> bool:
        return not self.has_symbol and all(map(is_padding, self.code))

    def op(self, index: int) -> Op:
        return read_instruction(self.code[index].text, 0, 64)


@dataclass(eq=False)
class Layout:
    found: CodeObject
    names: dict[Symbol, str]  # what the assembly calls each symbol
    routines: dict[ElfSection, list[Routine]] = field(default_factory=dict)
    pointers: dict[Place, Pointer] = field(default_factory=dict)
    fixed: dict[str, str] = field(default_factory=dict)  # the reason, by routine
    obstacles: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, reader: ObjectReader, unspellable: Collection[bytes] = ()) -> "Layout":
        """`unspellable` holds the encodings that the assembler would not give back."""
        layout = cls(reader.found, _unique_names(reader.found.symbols))
        sections = carried_sections(reader.found)
        for section in sections:
            if section.is_code:
                layout.routines[section] = list(
                    _routines(reader, section, layout.names, unspellable)
                )
        for section in sections:
            for routine in layout.routines.get(section, ()):
                _Survey(layout, routine).run()
            layout._add_other_relocations(section)
            layout._fix_open_ends(section)
        return layout

    def all_routines(self) -> Iterator[Routine]:
        return (routine for routines in self.routines.values() for routine in routines)

    def routine_at(self, place: Place | None) -> Routine | None:
        if place is None or not (routines := self.routines.get(place.section)):
            return None
        index = bisect_right(routines, place.address, key=lambda routine: routine.start)
        return routines[max(0, index - 1)]

    def is_entry(self, place: Place) -> bool:
        routine = self.routine_at(place)
        return routine is not None and routine.has_symbol and routine.start == place.address

    def fix(self, routine: Routine, reason: str) -> None:
        self.fixed.setdefault(routine.name, reason)

    def obstruct(self, routine: Routine, reason: str) -> None:
        self.fix(routine, reason)
        self.obstacles.append(f"{routine.name} may count on where all code lies, since {reason}")

    def relocated(self, relocation: Relocation, distance: int) -> tuple[Pointer, Place | None]:
        """The pointer, and where it leads. `distance` of the addend only makes up for the PC."""
        kind, symbol, addend = relocation
        if kind not in RELOCATIONS:
            self.obstacles.append(f"it has a relocation of type {kind}, which is not known")
        specifier = RELOCATIONS.get(kind, ("", ""))[1]
        section = self.found.section_of(symbol)
        if not symbol.name and symbol.kind != SECTION:
            section = section_at(self.found, addend)
        if section is None:
            return Pointer(symbol, specifier, addend), None
        place = Place(section, symbol.value + addend - distance)
        if symbol.name and symbol.kind != SECTION:
            return Pointer(symbol, specifier, addend), place
        return Pointer(place, specifier, distance), place

    def _add_other_relocations(self, section: ElfSection) -> None:
        """Those in data, and absolute addresses in code."""
        entries = {
            Place(self.found.sections[symbol.section], symbol.value + 16)
            for symbol in self.found.descriptors.values()
        }
        for address, relocation in section.relocations.items():
            place = Place(section, address)
            if place in self.pointers or place in entries:
                continue
            self.pointers[place], target = self.relocated(relocation, 0)
            is_relative = "rel" in self.pointers[place].specifier
            if is_relative and (holder := self.routine_at(place)):
                self.obstruct(holder, "it has a relative address that is not added to the PC")
            if target and (routine := self.routine_at(target)):
                if is_relative:
                    self.obstruct(routine, f"{section.name} holds a distance to it")
                elif not self.is_entry(target):
                    self.fix(routine, f"{section.name} holds an address inside it")

    def _fix_open_ends(self, section: ElfSection) -> None:
        """A compiler's code may end anyhow where it is unreachable, but a kernel starts afresh."""
        for routine, following in pairwise(self.routines.get(section, ())):
            last = next((one for one in reversed(routine.code) if not is_padding(one)), None)
            is_open = last and not last.text.startswith((*_NEVER_FALLS_ON, "."))
            if is_open and following.name not in self.found.descriptors:
                self.fix(routine, f"it may run on into {following.name}")
                self.fix(following, f"{routine.name} may run on into it")


def _unique_names(symbols: Sequence[Symbol]) -> dict[Symbol, str]:
    """Local symbols that came from different source files may share a name."""
    names: dict[Symbol, str] = {}
    uses = Counter[str]()
    for symbol in sorted(symbols, key=lambda one: not one.binding):
        if symbol.name and symbol.kind not in (SECTION, FILE):
            names[symbol] = symbol.name + f".{uses[symbol.name]}" * bool(uses[symbol.name])
            uses[symbol.name] += 1
    return names


def _routines(
    reader: ObjectReader,
    section: ElfSection,
    names: dict[Symbol, str],
    unspellable: Collection[bytes],
) -> Iterator[Routine]:
    functions = {
        (s.name, s.value): names[s] for s in reader.symbols[section] if reader.starts_function(s)
    }
    number = reader.found.sections.index(section)
    for name, start, sized_end, end in reader.extents(section):
        decoded, _ = reader.code_of(name, section, start, end)
        code = list(_covering(section, start, end, decoded, unspellable))
        beyond = (i for i, one in enumerate(code) if one.address >= sized_end > start)
        cut = next((i for i in beyond if not is_padding(code[i])), len(code))
        cut = cut if (name, start) in functions else 0
        rest = code[cut].address if code[cut:] else end
        if cut:
            yield Routine(functions[name, start], section, start, rest, code[:cut], has_symbol=True)
        if code[cut:]:
            unnamed = f".Lunnamed{number}_{rest:x}"
            yield Routine(unnamed, section, rest, end, code[cut:], has_symbol=False)


def _covering(
    section: ElfSection,
    start: int,
    end: int,
    code: Sequence[Decoded],
    unspellable: Collection[bytes],
) -> Iterator[Decoded]:
    """The instructions that can be written as such, and data directives for all other bytes."""

    def data(first: int, last: int) -> Iterator[Decoded]:
        for address in range(first, last, WORD):
            content = section.bytes_at(address, min(WORD, last - address))
            word = int.from_bytes(content, "little")
            text = f".byte {', '.join(map(str, content))}" if len(content) < WORD else ""
            yield Decoded(address, len(content), word, text or f".long {word:#010x}")

    done = start
    for one in code:
        is_whole = one.size and done <= one.address <= end - one.size and one.text[0] != "."
        if is_whole and section.bytes_at(one.address, one.size) not in unspellable:
            yield from data(done, one.address)
            yield one
            done = one.address + one.size
    yield from data(done, end)


class _Survey:
    """Follows the branches of one routine, and each PC that it reads."""

    def __init__(self, layout: Layout, routine: Routine) -> None:
        self.layout, self.routine, self.section = layout, routine, routine.section
        self.uses: PcUses = pc_uses(routine.code, self.section.relocations.__contains__)
        self.references: dict[int, dict[str, int]] = {}  # by PC and half, the instruction
        for index, reference in self.uses.references.items():
            self.references.setdefault(reference.pc, {})[reference.half] = index
        self.addresses_data = False

    def run(self) -> None:
        layout, routine = self.layout, self.routine
        for index, one in enumerate(routine.code):
            if one.branch_target is not None:
                self._branch(one, one.branch_target)
            elif one.text.startswith(GETS_PC):
                self._pc_read(index)
            elif one.text.startswith("s_add_pc"):
                self._counted(self.uses.jumps.get(index))
            elif one.text[0] == "." and one.word:
                layout.fix(routine, f"the word at {one.address:#x} is no instruction that is known")
        jumps = (i for i, one in enumerate(routine.code) if one.text.startswith(SETS_PC))
        if routine.name in layout.found.descriptors and not self.uses.jumps.keys() >= set(jumps):
            # Data may hold the distances of a jump table, which no relocation shows once linked.
            (layout.obstruct if self.addresses_data else layout.fix)(routine, _COMPUTED)
        is_all_code = (routine.start, routine.end) == (0, self.section.end)
        if not (routine.has_symbol or routine.is_padding or is_all_code):
            layout.fix(routine, "no symbol says that it is a function")

    def _branch(self, instruction: Decoded, target: int) -> None:
        is_call = instruction.text.startswith("s_call")
        if is_call and self.layout.is_entry(Place(self.section, target)):
            return
        if not self.routine.start <= target <= self.routine.end:
            self.layout.obstruct(self.routine, "it branches out of itself")
        elif is_call:
            self.layout.fix(self.routine, "it calls a place inside itself")
        elif target not in self.routine.boundaries:
            self.layout.fix(self.routine, "it branches into the middle of an instruction")

    def _counted(self, *targets: int | None) -> None:
        """The routine computes these addresses in a way that no label can stand for."""
        start, end = self.routine.start, self.routine.end
        stays_inside = targets and all(at is not None and start <= at < end for at in targets)
        (self.layout.fix if stays_inside else self.layout.obstruct)(self.routine, _COMPUTED)

    def _pc_read(self, index: int) -> None:
        """Compilers add a literal to the PC in place, and do nothing else with it."""
        pc, halves = self.routine.code[index].address + WORD, self.routine.op(index).defs
        adds = self.references.get(pc, {})
        add = adds.get("lo", adds.get(""))
        low = halves[0]._replace(width=1) if halves else None
        if not (
            low and add and self._next_reader(index, low) == add and self._is_in_place(add, low)
        ):
            self._counted(*self.uses.sums.get(pc, ()))
            return
        reader = self._next_reader(add, low)
        target = self._add_pointers(list(adds.values()), self.uses.references[add])
        if target and (owner := self.layout.routine_at(target)):
            self._code_addressed(target, owner, self.routine.op(reader) if reader else None)
        else:
            self.addresses_data = True

    def _is_in_place(self, add: int, low: Register) -> bool:
        return self.routine.code[add].size > WORD and self.routine.op(add).defs[0].overlaps(low)

    def _next_reader(self, after: int, register: Register) -> int | None:
        for index in islice(range(after + 1, len(self.routine.code)), _LONGEST_LOOK):
            op = self.routine.op(index)
            if any(map(register.overlaps, op.uses)):
                return index
            if any(map(register.overlaps, op.defs)):
                break
        return None

    def _add_pointers(self, adds: Sequence[int], reference: Reference) -> Place | None:
        """Where the sum leads, unless the loader decides that."""
        layout, places = self.layout, []
        for index in adds:
            one, half = self.routine.code[index], self.uses.references[index].half
            literal = Place(self.section, one.address + WORD)
            distance = literal.address - reference.pc
            if one.size == WORD:
                continue  # a high half of 0 or -1 stays right, as nothing changes its order
            if relocation := self.section.relocations.get(literal.address):
                layout.pointers[literal], place = layout.relocated(relocation, distance)
            elif resolved := self._resolved(reference, half, distance):
                layout.pointers[literal], place = resolved
            else:
                layout.obstruct(self.routine, "it takes an address outside all code and data")
                return None
            places.append(place)
        return places[0]

    def _resolved(
        self, reference: Reference, half: str, distance: int
    ) -> tuple[Pointer, Place | None] | None:
        """A literal that the assembler or the linker has already worked out."""
        found, pc, address = self.layout.found, reference.pc, reference.target
        if address is None:
            return None
        section = section_at(found, address) if found.is_linked else self.section
        if section is None or not section.address <= address <= section.end:
            return None
        place, width = Place(section, address), f"32@{half}" if half else "64"
        if section.name == ".got" and address in section.relocations:
            slot, place_in_slot = self.layout.relocated(section.relocations[address], 0)
            specifier = "gotpcrel" + width.removesuffix("64")
            return Pointer(slot.target, specifier, distance, pc), place_in_slot
        is_own = self.layout.routine_at(place) is self.routine and not self.layout.is_entry(place)
        if is_own or not found.is_linked:
            return Pointer(place, half, 0, pc), place
        return Pointer(place, f"rel{width}", distance, pc), place

    def _code_addressed(self, target: Place, owner: Routine, reader: Op | None) -> None:
        layout, routine = self.layout, self.routine
        jumps = reader is not None and reader.mnemonic.startswith(SETS_PC)
        calls = reader is not None and reader.kind is Kind.CALL
        adds = reader is not None and reader.mnemonic.startswith(("s_add", "s_sub", "v_add"))
        if layout.is_entry(target) and not adds:
            return
        if owner is routine:
            if not (jumps and target.address in routine.boundaries):  # not a long branch
                layout.fix(routine, _COMPUTED)
        elif jumps or calls:
            layout.fix(owner, f"{routine.name} enters it at a place that no symbol marks")
        else:
            layout.obstruct(routine, _COMPUTED)
