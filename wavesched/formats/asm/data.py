"""The data directives of assembly: what code can address by symbol."""

import re
from dataclasses import dataclass, field

from wavesched.formats.asm.expressions import align_to, number
from wavesched.formats.asm.names import name_in
from wavesched.formats.asm.operands import read_expression
from wavesched.ir.operands import Integer
from wavesched.ir.program import DataSymbol, Section

MAX_DATA_BYTES = 256 * 2**20  # of one section, not counting the zeros at its end
_WIDTHS = {
    ".byte": 1, ".short": 2, ".2byte": 2, ".long": 4, ".int": 4, ".4byte": 4,
    ".quad": 8, ".8byte": 8, ".octa": 16,
}  # fmt: skip
_NOT_LOADED = re.compile(r"\.(debug|AMDGPU\.|note|comment|eh_frame|llvm|stack_sizes)")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')


@dataclass
class DataSections:
    symbols: dict[str, DataSymbol] = field(default_factory=dict)
    sections: dict[str, Section] = field(default_factory=dict)
    _current: Section | None = None

    def switch_to(self, name: str) -> None:
        loaded = not _NOT_LOADED.match(name)
        self._current = self.sections.setdefault(name, Section(name)) if loaded else None

    def label(self, name: str) -> None:
        if self._current:
            self.symbols[name] = DataSymbol(self._current, self._current.size)

    def add(self, directive: str, text: str) -> bool:
        """Carry out a directive. False if it is none that this reader knows."""
        arguments = text.replace(" ", "").split(",")
        if directive in (".comm", ".lcomm") and (size := number("".join(arguments[1:2]))):
            name = name_in(arguments[0])
            self.sections[f".bss.{name}"] = common = Section(".bss", size=size)
            self.symbols[name] = DataSymbol(common, 0)
            return True
        if (section := self._current) is None:
            return True
        if directive in _WIDTHS:
            return all(_add_value(section, _WIDTHS[directive], value) for value in arguments)
        if directive in (".ascii", ".asciz", ".string"):
            end = b"" if directive == ".ascii" else b"\0"
            return all(_add(section, _unescaped(part) + end) for part in _STRING.findall(text))
        match directive, [number(argument) for argument in arguments]:
            case ((".zero" | ".space" | ".skip"), [int(count)] | [int(count), 0]) if count >= 0:
                section.size += count
            case ((".zero" | ".space" | ".skip"), [int(count), int(byte)]):
                return count < MAX_DATA_BYTES and _add(section, bytes([byte % 256]) * count)
            case ".p2align", [int(power)] | [int(power), 0] if 0 <= power < 32:
                section.size = align_to(section.size, 1 << power)
            case ((".align" | ".balign"), [int(alignment)]) if alignment > 0:
                section.size = align_to(section.size, alignment)
            case _:
                return False
        return True


def _add_value(section: Section, width: int, text: str) -> bool:
    if (value := number(text)) is None:
        expression = read_expression(text)
        if isinstance(expression, Integer):
            value = expression.value
        else:
            section.relocations[section.size] = width, expression
    return _add(section, ((value or 0) % 256**width).to_bytes(width, "little"))


def _add(section: Section, content: bytes) -> bool:
    if section.size + len(content) > MAX_DATA_BYTES:
        return False
    section.content += bytes(section.size - len(section.content)) + content
    section.size = len(section.content)
    return True


def _unescaped(text: str) -> bytes:
    def byte(escape: re.Match[bytes]) -> bytes:
        if escape[3]:
            named = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}
            return named.get(escape[3], escape[3])
        return bytes([(int(escape[1], 8) if escape[1] else int(escape[2], 16)) % 256])

    return re.sub(rb"\\(?:([0-7]{1,3})|x([\da-fA-F]+)|(.))", byte, text.encode())
