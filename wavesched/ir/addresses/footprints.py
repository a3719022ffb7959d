"""The bytes that each lane of a memory instruction may touch."""

import re
from collections.abc import Sequence
from enum import Flag, auto
from typing import NamedTuple

from wavesched.ir import traits
from wavesched.ir.addresses.graph import Node, constant, possible_bits
from wavesched.ir.addresses.registers import Registers
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import DS, MEMORY, Kind
from wavesched.ir.operands import Operand, Operation, Reg, Special

_DS_ACCESS = re.compile(
    r"ds_(?:(?:read|write)(2(?:st64)?)?|(?:add|r?sub|inc|dec|min|max|and|x?or|cmpst|wrxchg)(?:_rtn)?)"
    r"_[biuf](\d+)(?:_d16(?:_hi)?|_tr_b\d+)?"
)
_TRANSFER = re.compile(r"[a-z]+_(?:load|store)_(?:lds_)?[su]?(byte|short|dword)(?:x(\d))?(?:_\w+)?")
_ATOMIC = re.compile(r"[a-z]+_atomic_\w+")
_BYTES = {"byte": 1, "short": 2, "dword": 4}
_WIDEST_ATOMIC = 8
_CACHE_POLICIES = {"glc", "slc", "scc", "sc0", "sc1", "nt"}
_SWIZZLES, _ADDS_LANE = 1 << 31, 1 << 23  # in the second and the fourth word of a descriptor


class Space(Flag):
    GLOBAL = auto()
    LDS = auto()
    SCRATCH = auto()
    ANY = GLOBAL | LDS | SCRATCH


class Footprint(NamedTuple):
    """`size` bytes from `base + offset` on, modulo 2^32. With no base, any bytes of the space."""

    space: Space
    base: Node | None = None
    offset: int = 0
    size: int = 0
    frame: tuple[Node, ...] = ()  # what else decides the address, and must be the same to compare


def spaces_of(op: Op, function: Function) -> Space:
    """By the opcode alone. Before gfx942, buffer instructions reach scratch too."""
    if op.kind not in MEMORY or traits.GDS in op.traits or op.mnemonic.startswith("flat_"):
        return Space.ANY
    if op.kind in DS:
        return Space(0) if op.kind is Kind.DS_PERMUTE else Space.LDS
    other = Space.LDS if "_lds" in op.mnemonic or op.mnemonic.startswith("tensor_") else Space(0)
    if op.mnemonic.startswith(("scratch_", "s_scratch_")):
        return Space.SCRATCH | other
    has_own_opcodes = "enable_private_segment" in (function.descriptor or {})
    if "buffer_" in op.mnemonic and not has_own_opcodes:
        return Space.GLOBAL | Space.SCRATCH | other
    return Space.GLOBAL | other


def footprints_of(op: Op, registers: Registers, function: Function) -> list[Footprint]:
    """The footprints of an access on gfx8, gfx9 or CDNA."""
    spaces, operation = spaces_of(op, function), op.operations[0]
    if op.kind in DS:
        return _in_lds(operation, registers) or [Footprint(spaces)]
    size, offset = _size_of(op.mnemonic), operation.modifiers.get("offset", 0)
    is_plain = operation.modifiers.keys() <= {"offset", "offen", "lds", *_CACHE_POLICIES}
    if op.kind is Kind.SMEM or not (size and is_plain and isinstance(offset, int)):
        return [Footprint(spaces)]
    if "_lds" in op.mnemonic:
        if offset < 0 or "_load" not in op.mnemonic:
            return [Footprint(spaces)]
        # The lanes fill slots of a word or of four, from M0 and the offset on.
        reach = offset + function.wave_size * (4 if size <= 4 else 16)
        filled = Footprint(Space.LDS, registers.contents["m0", 0], 0, reach)
        return [filled, Footprint(spaces & ~Space.LDS)]
    return [_in_memory(operation, registers, spaces, function)._replace(offset=offset, size=size)]


def _in_lds(operation: Operation, registers: Registers) -> list[Footprint]:
    if not (match := _DS_ACCESS.fullmatch(operation.mnemonic)):
        return []
    size = int(match[2]) // 8
    names = ("offset0", "offset1") if match[1] else ("offset",)
    unit = 1 if not match[1] else size * (64 if "st64" in match[1] else 1)
    offsets = [operation.modifiers.get(name, 0) for name in names]
    numbers = [offset for offset in offsets if isinstance(offset, int)]
    if numbers != offsets or not operation.modifiers.keys() <= set(names):
        return []
    base = registers.read(operation.operands[operation.results])
    return [Footprint(Space.LDS, base, number * unit, size) for number in numbers]


def _size_of(mnemonic: str) -> int:
    if match := _TRANSFER.fullmatch(mnemonic):
        return _BYTES[match[1]] * int(match[2] or 1)
    return _WIDEST_ATOMIC if _ATOMIC.fullmatch(mnemonic) else 0


def _in_memory(
    operation: Operation, registers: Registers, spaces: Space, function: Function
) -> Footprint:
    family, sources = operation.mnemonic.split("_")[0], operation.operands[operation.results :]
    if family == "buffer" and len(operation.operands) == 4:
        return _in_buffer(operation, registers, spaces, function)
    if family == "flat":
        return Footprint(spaces, registers.read(sources[0]))
    if family in ("global", "scratch") and len(sources) >= 2:
        return Footprint(spaces, _sum_of((sources[0], sources[-1]), registers))
    return Footprint(spaces)


def _in_buffer(
    operation: Operation, registers: Registers, spaces: Space, function: Function
) -> Footprint:
    _, vector, descriptor, scalar = operation.operands
    if not isinstance(descriptor, Reg) or ("offen" in operation.modifiers) == _is_off(vector):
        return Footprint(spaces)
    words = [registers.read(descriptor, word) for word in range(4)]
    has_scratch = (function.descriptor or {}).get("user_sgpr_private_segment_buffer")
    if has_scratch and words[2:] == [registers.launch.contents["s", word] for word in (2, 3)]:
        frame = (*words[:2], registers.read(scalar))
        return Footprint(Space.SCRATCH, _sum_of([vector], registers), frame=frame)
    if possible_bits(words[1]) & _SWIZZLES or possible_bits(words[3]) & _ADDS_LANE:
        return Footprint(spaces)
    return Footprint(Space.GLOBAL, words[0] + _sum_of((vector, scalar), registers))


def _is_off(operand: Operand) -> bool:
    return isinstance(operand, Special) and operand.name == "off"


def _sum_of(operands: Sequence[Operand], registers: Registers) -> Node:
    first, *rest = [registers.read(one) for one in operands if not _is_off(one)] or [constant(0)]
    return sum(rest, first)
