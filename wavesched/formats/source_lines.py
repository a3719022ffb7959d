"""The source line of each instruction, from `.loc` directives or from a code object's DWARF."""

import io
import re
from bisect import bisect_right
from collections.abc import Callable

from elftools.elf.elffile import ELFFile

from wavesched.ir.code import Op

SourceOf = Callable[[Op], str | None]  # gives `file:line`

_FILE = re.compile(r'^[ \t]*\.file\s+(\d{1,9})\s+(?:"[^"\n]*"[ \t]+)?"([^"\n]*)"', re.M | re.I)
_LOCATION = re.compile(r"\s*\.(?:loc\s+(\d{1,9})\s+(\d{1,9})|size\s)", re.IGNORECASE)


def sources_in_assembly(text: str) -> SourceOf:
    """A location holds up to the next one, or to the end of its function."""
    files = dict(_FILE.findall(text))
    places = {}
    for number, line in enumerate(text.split("\n") if files else (), 1):
        if found := _LOCATION.match(line):
            places[number] = _place(files.get(found[1], ""), int(found[2] or 0))
    return _lookup(places, lambda op: op.line)


def sources_in_object(content: bytes) -> SourceOf:
    """Only a linked object has them: in another, the addresses wait for relocations."""
    places: dict[int, str | None] = {}
    try:
        elf = ELFFile(io.BytesIO(content))
        if elf["e_type"] != "ET_REL" and elf.get_section_by_name(".debug_line"):
            dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
            for table in filter(None, map(dwarf.line_program_for_CU, dwarf.iter_CUs())):
                first = 0 if table["version"] >= 5 else 1
                for row in filter(None, (entry.state for entry in table.get_entries())):
                    name = table["file_entry"][row.file - first].name.decode(errors="replace")
                    if row.end_sequence:
                        places.setdefault(row.address, None)
                    else:
                        places[row.address] = _place(name, row.line)
    except Exception:  # pyelftools raises many kinds on damaged data, and the lines are optional
        places = {}
    return _lookup(places, lambda op: op.address or 0)


def _place(file: str, line: int) -> str | None:
    """Line 0 is how a compiler says that an instruction has none."""
    return f"{file}:{line}" if file and line else None


def _lookup(places: dict[int, str | None], position: Callable[[Op], int]) -> SourceOf:
    starts = sorted(places)

    def source_of(op: Op) -> str | None:
        below = bisect_right(starts, position(op))
        return places[starts[below - 1]] if below else None

    return source_of
