"""Lets the pointers that a loop advances together share one pair of registers.

A tile's rows are loaded through pointers such as `base + (lane + 16 * row) * stride`, each with its
own phi. They differ by amounts that are the same in all lanes, which scalar registers can hold.

Each start is read as a polynomial modulo 2**64. An extension is taken into a sum or a product only
where a flag says that this does not wrap. The shared pointer holds the terms that all have, and
each old pointer is that plus its own other terms. So every address stays as it was, and comes to
depend on no further value, which might be poison.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from wavesched.formats.llvm_ir.function import IrFunction, IrInstruction, IrLoop
from wavesched.formats.llvm_ir.values import divergent_values, size_of
from wavesched.ir.operands import signed
from wavesched.transforms.ir.editing import INTEGER, METADATA, Names
from wavesched.transforms.lsr.algebra import Monomial, Polynomial, number, opaque
from wavesched.transforms.lsr.tidy import replace_everywhere

_POINTER = "ptr addrspace(1)"
_GEP = re.compile(
    rf"getelementptr (?:(?:inbounds|nusw|nuw) )*(\w+), {re.escape(_POINTER)} (%[\w.]+), "
    rf"i(32|64) {INTEGER}{METADATA}"
)
_BINARY = re.compile(rf"(add|sub|mul|shl|or) ((?:[a-z]+ )*)i\d+ {INTEGER}, {INTEGER}{METADATA}")
_EXTENSION = re.compile(rf"([sz]ext) (?:nneg )?i(\d+) (%[\w.]+) to i64{METADATA}")
_MAX_DEPTH = 40
# A larger expression stays one variable, as expanding it would cost more than it saves.
_MOST_TERMS, _MOST_FACTORS = 32, 4


class _Stream(NamedTuple):
    """A pointer phi that is `root + start + iteration * step`."""

    phi: IrInstruction
    root: str
    start: Polynomial
    step: Polynomial


def share_pointers(function: IrFunction) -> bool:
    """Returns whether anything changed."""
    reader, names = _Reader(function), Names(function)
    divergent = divergent_values(function)

    def is_per_lane(monomial: Monomial) -> bool:
        return any(variable.name.split()[-1] in divergent for variable, _ in monomial)

    planned = []
    for loop in function.loops.values():
        groups = defaultdict(list)
        for stream in reader.streams(loop):
            per_lane = frozenset(term for term in stream.start.terms if is_per_lane(term[0]))
            if per_lane or stream.root in divergent:
                groups[stream.root, per_lane, stream.step].append(stream)
        planned += [(loop, group) for group in groups.values() if _differ_by_scalars(group)]
    replaced: dict[str, str] = {}
    for loop, group in planned:
        replaced |= _share(group, loop, function, names)
    replace_everywhere(function, replaced)
    return bool(replaced)


def _differ_by_scalars(group: list[_Stream]) -> bool:
    """LLVM itself merges pointers that differ by constants."""
    back = group[0].start.scaled(-1)
    return any(stream.start.plus(back).number is None for stream in group[1:])


def _share(
    group: list[_Stream], loop: IrLoop, function: IrFunction, names: Names
) -> dict[str, str]:
    """Add one phi for the group, and return the value that replaces each of the old ones."""
    header, entry, latch = (function.blocks[b] for b in (loop.header, *loop.entries, *loop.latches))

    def emit(text: str, before: IrInstruction = entry.terminator) -> str:
        function.insert(f"{(name := names.fresh())} = {text}", before)
        return name

    def computed(polynomial: Polynomial) -> str:
        total = "0"
        for factors, constant in sorted((_factors(m), c) for m, c in polynomial.terms):
            term = str(signed(constant, 64))
            for factor in factors:
                value = emit(f"{factor} to i64") if " " in factor else factor
                term = value if term == "1" else emit(f"mul i64 {value}, {term}")
            total = term if total == "0" else emit(f"add i64 {term}, {total}")
        return total

    def advanced(pointer: str, offset: Polynomial) -> str:
        return f"getelementptr i8, {_POINTER} {pointer}, i64 {computed(offset)}"

    common = Polynomial(64, frozenset.intersection(*(stream.start.terms for stream in group)))
    phi, start = names.fresh(), emit(advanced(group[0].root, common))
    following = emit(advanced(phi, group[0].step), latch.terminator)
    incoming = f"[ {start}, {entry.label} ], [ {following}, {latch.label} ]"
    function.insert(f"{phi} = phi {_POINTER} {incoming}", header.instructions[0])
    body = header.instructions[len(header.phis)]
    return {
        stream.phi.name or "": emit(advanced(phi, stream.start.plus(common.scaled(-1))), body)
        for stream in group
    }


def _factors(monomial: Monomial) -> list[str]:
    return sorted(variable.name for variable, power in monomial for _ in range(power))


class _Reader:
    """Reads addresses. A variable is named `%x`, or `sext i32 %x` if it is an extension."""

    def __init__(self, function: IrFunction) -> None:
        self._definitions = function.definitions
        self._blocks = function.blocks
        self._known: dict[tuple[str, str, int], Polynomial] = {}

    def streams(self, loop: IrLoop) -> Iterator[_Stream]:
        for phi in self._blocks[loop.header].phis if loop.is_simple else ():
            if not phi.body.startswith(f"phi {_POINTER} ["):
                continue
            root, start = self._address(phi.incoming[loop.entries[0]])
            origin, step = self._address(phi.incoming[loop.latches[0]])
            read = (name.split()[-1] for monomial, _ in step.terms for name in _factors(monomial))
            sources = filter(None, map(self._definitions.get, read))
            if origin == phi.name and all(one.block.label not in loop.blocks for one in sources):
                yield _Stream(phi, root, start, step)

    def _address(self, pointer: str) -> tuple[str, Polynomial]:
        offset = number(0, 64)
        for _ in range(_MAX_DEPTH):
            gep = _GEP.fullmatch(self._body(pointer))
            # Any other size may be padded.
            if not gep or (size := size_of(gep[1]) or 0).bit_count() != 1:
                break
            offset = offset.plus(self._integer(gep[4], "sext", int(gep[3])).scaled(size))
            pointer = gep[2]
        return pointer, offset

    def _integer(self, value: str, extension: str, bits: int, depth: int = 0) -> Polynomial:
        """A value of this width, as that extension makes 64 bits of it."""
        if not value.startswith("%"):
            return number(int(value) % 2**bits if extension == "zext" else int(value), 64)
        if (key := (value, extension, bits)) not in self._known:
            read = self._operation(value, extension, bits, depth) if depth < _MAX_DEPTH else None
            if read is None or len(read.terms) > _MOST_TERMS or _degree(read) > _MOST_FACTORS:
                read = opaque(value if bits == 64 else f"{extension} i{bits} {value}", 64)
            self._known[key] = read
        return self._known[key]

    def _operation(self, value: str, extension: str, bits: int, depth: int) -> Polynomial | None:
        if cast := _EXTENSION.fullmatch(self._body(value)):
            return self._integer(cast[3], cast[1], int(cast[2]), depth + 1)
        if not (binary := _BINARY.fullmatch(self._body(value))):
            return None
        opcode, flags, *operands = binary.groups()
        cannot_wrap = bits == 64 or ("nsw" if extension == "sext" else "nuw") in flags
        if not ("disjoint" in flags if opcode == "or" else cannot_wrap):
            return None
        left, right = (self._integer(one, extension, bits, depth + 1) for one in operands)
        if opcode == "shl":
            is_known = operands[1].isdigit() and int(operands[1]) < bits
            return left.scaled(1 << int(operands[1])) if is_known else None
        if opcode == "mul":
            return left.times(right)
        return left.plus(right.scaled(-1 if opcode == "sub" else 1))

    def _body(self, value: str) -> str:
        return self._definitions[value].body if value in self._definitions else ""


def _degree(polynomial: Polynomial) -> int:
    return max((len(_factors(monomial)) for monomial, _ in polynomial.terms), default=0)
