"""Reads MIR's memory operands, and tells from them and the IR above which cannot overlap."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

_NAME = r'(?:"[^"]*"|[\w.$-]+)'
_NEXT_OPERAND = re.compile(r"(?<=\)), (?=\()")
_SIZE = re.compile(r"\((?:<(\d+) x )?s(\d+)>?\)")
_POINTER = re.compile(rf" (?:from|into|on) (?:%ir\.({_NAME})|(@{_NAME}))(?: ([+-]) (\d+))?[,)]")
_ORDERINGS = {"volatile", "monotonic", "acquire", "release", "acq_rel", "seq_cst"}
_BUFFER_SPACES = (7, 8, 9)  # their operand names the resource, and not where in it the access is

_DEFINITION = re.compile(
    rf"^ *define [^@\n]*@({_NAME})\((.*)\n((?:(?! *(?:define |\}}$)).*\n)*)", re.MULTILINE
)
_PARAMETER = re.compile(rf"((?:\([^()]*\)|[^,()%])*)%({_NAME})")
_DERIVED = re.compile(
    rf"^ *%({_NAME}) = (?:getelementptr|addrspacecast|bitcast) [^%@\n]*?"
    rf"\bptr(?: addrspace\(\d+\))? ([%@]{_NAME})",
    re.MULTILINE,
)
_PHI = re.compile(rf"^ *%({_NAME}) = phi ptr\b(.*)", re.MULTILINE)
_NODE = re.compile(r"^ *(!\d+) = (?:distinct )?!\{(.*)\}", re.MULTILINE)


class MemoryOperand(NamedTuple):
    writes: bool
    is_ordered: bool  # volatile or atomic
    is_invariant: bool
    space: int  # 0, the flat space, where none is stated
    pointer: str  # an IR value or global, as the IR spells it; empty if it is neither
    offset: int
    size: int | None  # in bytes
    scopes: str  # the metadata nodes of !alias.scope and !noalias
    noalias: str

    def overlaps(self, other: "MemoryOperand") -> bool | None:
        """None unless both lie at known distances from one pointer."""
        if not self.pointer or self.pointer != other.pointer or self.space in _BUFFER_SPACES:
            return None
        if self.size is None or other.size is None:
            return None
        return self.offset < other.offset + other.size and other.offset < self.offset + self.size


@lru_cache(maxsize=1 << 16)
def memory_operands(memory: str) -> tuple[MemoryOperand, ...]:
    """`memory` is what follows an instruction's `::`."""
    return tuple(map(_memory_operand, _NEXT_OPERAND.split(memory))) if memory else ()


def _memory_operand(text: str) -> MemoryOperand:
    words = set(re.split(r"[( ]", re.split(r" (?:from|into|on) ", text)[0]))
    stated = dict(re.findall(r", (addrspace|!alias\.scope|!noalias) (!?\d+)", text))
    size, pointer = _SIZE.search(text), _POINTER.search(text)
    return MemoryOperand(
        writes="store" in words,
        is_ordered=not words.isdisjoint(_ORDERINGS),
        is_invariant=words >= {"dereferenceable", "invariant"} and "store" not in words,
        space=int(stated.get("addrspace", 0)),
        pointer=(pointer[2] or f"%{pointer[1]}") if pointer else "",
        offset=int(pointer[3] + pointer[4]) if pointer and pointer[3] else 0,
        size=-(-int(size[1] or 1) * int(size[2]) // 8) if size else None,
        scopes=stated.get("!alias.scope", ""),
        noalias=stated.get("!noalias", ""),
    )


@dataclass
class IrModule:
    """The IR document of a MIR file. It is read only when an alias question comes up."""

    text: str = ""

    @cached_property
    def definitions(self) -> dict[str, tuple[str, str]]:
        """The parameters and the body of each function."""
        return {
            name.strip('"'): (head, body) for name, head, body in _DEFINITION.findall(self.text)
        }

    @cached_property
    def nodes(self) -> dict[str, list[str]]:
        return {name: members.split(", ") for name, members in _NODE.findall(self.text)}


@dataclass
class Pointers:
    """What the IR of one function proves about its memory operands."""

    module: IrModule = field(default_factory=IrModule)
    function: str = ""
    _origins: dict[str, frozenset[str]] = field(default_factory=dict)

    def are_apart(self, first: MemoryOperand, second: MemoryOperand) -> bool:
        return (
            first.overlaps(second) is False
            or self._excludes(first.noalias, second.scopes)
            or self._excludes(second.noalias, first.scopes)
            or self._differ_in_origin(first.pointer, second.pointer)
        )

    def _excludes(self, noalias: str, scopes: str) -> bool:
        """LangRef's rule: in some domain, one access disowns every scope of the other."""
        nodes = self.module.nodes if noalias and scopes else {}
        by_domain: dict[str, set[str]] = {}
        for scope in nodes.get(scopes, ()):
            if len(members := nodes.get(scope, [])) > 1:
                by_domain.setdefault(members[1], set()).add(scope)
        return any(own.issubset(nodes.get(noalias, ())) for own in by_domain.values())

    def _differ_in_origin(self, first: str, second: str) -> bool:
        """What is reached through a `noalias` argument is reached through no other argument."""
        if not (first and second and any(self._arguments.values())):
            return False
        is_noalias = self._arguments
        return all(
            a != b and a in is_noalias and b in is_noalias and (is_noalias[a] or is_noalias[b])
            for a in self._origins_of(first)
            for b in self._origins_of(second)
        )

    def _origins_of(self, pointer: str) -> frozenset[str]:
        """The values that `pointer` may be an offset from."""
        if pointer not in self._origins:
            seen, pending, origins = {pointer}, [pointer], set[str]()
            while pending:
                if (value := pending.pop()) in self._origins:
                    origins |= self._origins[value]
                elif sources := self._sources.get(value):
                    pending += set(sources) - seen
                    seen.update(sources)
                else:
                    origins.add(value)
            self._origins[pointer] = frozenset(origins or {pointer})
        return self._origins[pointer]

    @cached_property
    def _arguments(self) -> dict[str, bool]:
        """Whether each is `noalias`."""
        head, _ = self.module.definitions.get(self.function, ("", ""))
        return {f"%{name}": " noalias " in said for said, name in _PARAMETER.findall(head)}

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        _, body = self.module.definitions.get(self.function, ("", ""))
        sources = {f"%{name}": [source] for name, source in _DERIVED.findall(body)}
        for name, incoming in _PHI.findall(body):
            sources[f"%{name}"] = re.findall(r"\[ (.*?), %", incoming)
        return sources
