"""Cuts a module of assembly down to single functions, and carries their edits back.

Reading and assembling a whole module for each version of each function would take quadratic time.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate

from wavesched.formats.asm.names import name_in
from wavesched.formats.asm.splice import places_of
from wavesched.ir.code import Function

_SECTION = re.compile(r'\s*\.(?:section\s+"?([\w.]+)|text\b|data\b|amdgpu_(?:pal_)?metadata\b)')
_DESCRIPTOR = re.compile(r"^\t\.amdhsa_kernel (.*)\n(?:\t\t.*\n)*\t\.end_amdhsa_kernel\n", re.M)
_NUMBERED_FILE = re.compile(r"\s*\.file\s+\d")


@dataclass(frozen=True)
class Part:
    """Some lines of a module, which are a module themselves."""

    text: str
    lines: Sequence[int]  # where each stands in the whole, from 0


@dataclass(frozen=True)
class Edit:
    """A part with one function changed. `old` is read from the part, and `new` from `text`."""

    part: Part
    old: Function
    text: str
    new: Function


class Parts:
    def __init__(self, text: str) -> None:
        self.text, self._lines = text, text.split("\n")

    @property
    def whole(self) -> Part:
        return Part(self.text, range(len(self._lines)))

    def with_only(self, names: Collection[str]) -> Part:
        """These functions and all data, without debug sections.

        Only functions that are laid out as a compiler prints them can be left out.
        """
        shared, owned = self._owners
        lines = sorted([*shared, *(line for name in names for line in owned.get(name, ()))])
        return Part("\n".join(self._lines[line] for line in lines), lines)

    def joined(self, edits: Collection[Edit]) -> str:
        """The module with every edit made. No two may change the same function."""
        replaced: dict[int, list[str]] = {}
        for edit in edits:
            replaced |= {edit.part.lines[at]: lines for at, lines in _changes(edit)}
        pieces = (replaced.get(at, [line]) for at, line in enumerate(self._lines))
        return "\n".join(line for piece in pieces for line in piece)

    @cached_property
    def _owners(self) -> tuple[list[int], Mapping[str, list[int]]]:
        """The lines that every part needs, and those of each function."""
        starts = list(accumulate((len(line) + 1 for line in self._lines), initial=0))
        owners: dict[int, str] = {}
        previous = None
        places = places_of(self.text)
        for name, place in places.items():
            # The lines that announce a function follow the one before. The first has the header.
            code = slice(place.code.start if previous is None else previous, place.code.stop)
            for span in code, place.metadata:
                lines = range(bisect_left(starts, span.start), bisect_left(starts, span.stop))
                owners |= dict.fromkeys(lines, name)
            previous = place.code.stop
        for block in _DESCRIPTOR.finditer(self.text):  # a disassembly has them among its data
            if (name := name_in(block[1])) in places:
                lines = range(bisect_left(starts, block.start()), bisect_left(starts, block.end()))
                owners |= dict.fromkeys(lines, name)
        shared, owned, is_debug = [], dict[str, list[int]](), False
        for at, line in enumerate(self._lines):
            if section := _SECTION.match(line):
                is_debug = (section[1] or "").startswith(".debug_")
            if _NUMBERED_FILE.match(line) or not (is_debug or at in owners):
                shared.append(at)
            elif not is_debug:
                owned.setdefault(owners[at], []).append(at)
        return shared, owned


def _changes(edit: Edit) -> Iterator[tuple[int, list[str]]]:
    """What becomes of each line that changes. The instructions are replaced as a whole."""
    old, new = edit.part.text.split("\n"), edit.text.split("\n")
    (start, stop), (new_start, new_stop) = _span(edit.old), _span(edit.new)
    yield from _differences(old[:start], new[:new_start], 0)
    yield from ((at, []) for at in range(start, stop))
    yield start, new[new_start:new_stop]
    yield from _differences(old[stop:], new[new_stop:], stop)


def _span(function: Function) -> tuple[int, int]:
    lines = [op.line for op in function.ops()]
    return min(lines) - 1, max(lines)


def _differences(old: list[str], new: list[str], first: int) -> Iterator[tuple[int, list[str]]]:
    if len(old) == len(new):
        yield from ((first + at, [line]) for at, line in enumerate(new) if line != old[at])
        return
    for kind, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        lines = new[new_start:new_stop]
        if kind == "insert":  # it goes with the line before, or else with the first
            yield first + max(start - 1, 0), [old[start - 1], *lines] if start else lines + old[:1]
        elif kind != "equal":
            yield from ((first + at, lines * (at == start)) for at in range(start, stop))
