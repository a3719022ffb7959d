"""The YAML documents of a MIR file: the IR module, and what each function states above its body."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_DOCUMENT_START = re.compile(r"^(?=---)", re.MULTILINE)
_STACK_OBJECT = re.compile(r"^  - \{ (id: [^}]*)\}", re.MULTILINE)


class StackObject(NamedTuple):
    id: int
    size: int
    alignment: int
    local_offset: int | None  # its place in the block of local variables, if it has one


@dataclass(frozen=True)
class Document:
    text: str

    @cached_property
    def header(self) -> str:
        """Empty for the IR module."""
        header, body, _ = self.text.partition("\nbody:")
        return header if body else ""

    @property
    def name(self) -> str:
        return self.field("name")

    def field(self, key: str) -> str:
        """The first value given for `key`, at any depth. Empty if there is none."""
        stated = re.search(rf"^ *{key}: +(.*)", self.header, re.MULTILINE)
        return unquoted(stated[1].strip()) if stated else ""

    def number(self, key: str) -> int:
        return int(self.field(key) or 0)

    @property
    def stack(self) -> list[StackObject]:
        listed = re.search(r"^stack:.*\n((?: .*\n)*)", self.header, re.MULTILINE)
        objects = []
        for entry in _STACK_OBJECT.findall(listed[1] if listed else ""):
            stated = {key: int(n) for key, n in re.findall(r"([\w-]+): (-?\d+)\b", entry)}
            size, offset = stated.get("size", 0), stated.get("local-offset")
            objects.append(StackObject(stated["id"], size, stated["alignment"], offset))
        return objects


def documents_of(mir: str) -> list[Document]:
    """Joining their texts gives `mir` again."""
    return [Document(text) for text in _DOCUMENT_START.split(mir) if text]


def unquoted(scalar: str) -> str:
    """The value of a YAML scalar that fits on one line."""
    if len(scalar) > 1 and scalar[0] == scalar[-1] == "'":
        return scalar[1:-1].replace("''", "'")
    return scalar[1:-1] if len(scalar) > 1 and scalar[0] == scalar[-1] == '"' else scalar
