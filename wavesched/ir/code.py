"""Machine code as the MIR and assembly readers deliver it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from wavesched.ir.opcodes import SETS_PC, Kind
from wavesched.ir.operands import Operation

RegUnit = tuple[str, int]  # one 32-bit part of a register
DEBUG_LABELS = (".Ltmp", ".Lfunc_")  # these only mark ranges for a debugger


class Register(NamedTuple):
    """A run of 32-bit register units: `v[4:7]` is ("v", 4, 4), and `%9.sub1` is ("%9", 1, 1)."""

    name: str  # "v", "a", "s", "ttmp", a special register such as "vcc", or a virtual one
    first: int
    width: int
    file: str  # "vgpr", "agpr", "sgpr" or "special"

    def reg_units(self) -> tuple[RegUnit, ...]:
        return _reg_units(self)

    def overlaps(self, other: "Register") -> bool:
        return (
            self.name == other.name
            and self.first < other.first + other.width
            and other.first < self.first + self.width
        )

    def __str__(self) -> str:
        last = self.first + self.width - 1
        if self.name in _WIDE_SPECIALS:
            return self.name + ("" if self.width == 2 else ("_lo", "_hi")[self.first])
        if self.name in _NUMBERED and self.width == 1:
            return f"{self.name}{self.first}"
        if self.file == "special" and self.name not in _NUMBERED:
            return self.name
        return f"{self.name}[{self.first}" + (f":{last}]" if self.width > 1 else "]")


_NUMBERED = {"v": "vgpr", "a": "agpr", "s": "sgpr", "ttmp": "special"}
_WIDE_SPECIALS = ("vcc", "exec", "flat_scratch", "xnack_mask")
_NARROW_SPECIALS = ("scc", "m0", "mode", "asynccnt", "tensorcnt", "lds_direct", "other")
MAX_REGISTER_NUMBER = 1023


@lru_cache(maxsize=1 << 17)
def _reg_units(register: Register) -> tuple[RegUnit, ...]:
    return tuple((register.name, register.first + offset) for offset in range(register.width))


def reg_units_of(registers: Iterable[Register]) -> Iterator[RegUnit]:
    return chain.from_iterable(map(_reg_units, registers))


@cache
def physical_register(text: str) -> Register | None:
    """The register that assembly spells as `v3`, `s[4:5]`, `vcc_lo` or `m0`, if it is one."""
    if match := re.fullmatch(r"(v|a|s|ttmp)(?:(\d{1,4})|\[(\d{1,4})(?::(\d{1,4}))?\])", text):
        first = int(match[2] or match[3])
        last = int(match[4] or first)
        if not first <= last <= MAX_REGISTER_NUMBER:
            return None
        return Register(match[1], first, last - first + 1, _NUMBERED[match[1]])
    if text in _WIDE_SPECIALS:
        return Register(text, 0, 2, "special")
    if text[:-3] in _WIDE_SPECIALS and text[-3:] in ("_lo", "_hi"):
        return Register(text[:-3], int(text.endswith("_hi")), 1, "special")
    return Register(text, 0, 1, "special") if text in _NARROW_SPECIALS else None


@dataclass(slots=True, eq=False)
class Op:
    """One instruction. `defs` and `uses` are in operand order, with implicit registers last."""

    opcode: str  # as written
    mnemonic: str
    kind: Kind
    defs: tuple[Register, ...] = ()
    uses: tuple[Register, ...] = ()
    traits: frozenset[str] = frozenset()  # what hazard rules must know beyond the registers
    operands: tuple[str, ...] = ()  # the text of each operand after the opcode
    memory: str = ""  # MIR's memory operands
    members: tuple["Op", ...] = ()  # what a bundle or an inline asm statement holds
    clobbers: tuple[Register, ...] = ()  # the physical `defs` that nothing reads
    resets: tuple[Register, ...] = ()  # registers whose reg units outside `defs` become undefined
    text: str = ""
    line: int = 0  # in the user's file, counted from 1; 0 in a code object
    place: str = ""  # where a report sends the user, such as "gemm.hip:42" or "line 7"
    # The rest is only for finished code.
    operations: tuple[Operation, ...] = ()  # typed operands and modifiers; two for a VOPD pair
    address: int | None = None  # known in a listing, in a code object, and once assembled
    own_line: bool = True  # False if it came from a macro, a repetition, data words or an object

    @property
    def is_bundle(self) -> bool:
        return self.mnemonic == "bundle"

    def unbundled(self) -> tuple["Op", ...]:
        return self.members if self.is_bundle else (self,)

    @property
    def is_debug(self) -> bool:
        return self.mnemonic.startswith("dbg_")


def unbundled(ops: Iterable[Op]) -> list[Op]:
    """The instructions, with each bundle replaced by its members."""
    return [member for op in ops for member in op.unbundled()]


def nodes_in(ops: Iterable[Op]) -> list[Op]:
    """What a region of these instructions schedules: no debug values or group hints."""
    return [op for op in unbundled(ops) if op.kind is not Kind.NOTE]


class Remark(NamedTuple):
    """A line of inline asm that is only a comment, such as `; use v7`."""

    at: int  # the index of the instruction that it stands before
    line: int
    text: str  # without the semicolon


@dataclass(eq=False)
class Block:
    name: str
    ops: list[Op] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)  # indices into the function's blocks
    # In finished code, each label here and the index of the instruction that it stands before.
    labels: dict[str, int] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)

    def compiler_blocks(self) -> list[list[Op]]:
        """The instructions, cut where the compiler had another block that no branch leads to."""
        cuts = {at for label, at in self.labels.items() if not label.startswith(DEBUG_LABELS)}
        return [self.ops[start:end] for start, end in pairwise(sorted({0, *cuts, len(self.ops)}))]


@dataclass(frozen=True)
class Resources:
    """What one wave of a function holds, with its callees."""

    vgprs: int = 0  # with the AGPRs, where both come out of one pool
    agprs: int = 0
    sgprs: int = 0  # with VCC and the other reserved ones
    lds_bytes: int = 0  # per workgroup, without what the launch adds
    scratch_bytes: int = 0  # per lane
    occupancy: int = 0  # waves per SIMD; 0 if the target is not known


@dataclass(eq=False)
class Function:
    name: str
    blocks: list[Block] = field(default_factory=list)
    # What MIR states about it, such as "occupancy".
    facts: dict[str, int] = field(default_factory=dict)
    # Each virtual register, whole.
    virtual_registers: dict[str, Register] = field(default_factory=dict)
    # The rest is only for finished code.
    wave_size: int = 64
    # The `.amdhsa_*` fields without that prefix, defaults included. Only a kernel has them.
    descriptor: dict[str, int] | None = None
    # Its entry of `amdhsa.kernels`, with keys such as ".args".
    metadata: dict[str, Any] = field(default_factory=dict)
    resources: Resources = Resources()
    callees: tuple[str, ...] = ()

    @property
    def is_kernel(self) -> bool:
        """Whether waves start here. A listing has no descriptors, but only a kernel ends a wave."""
        ends = [
            block.ops[-1].mnemonic for block in self.blocks if block.ops and not block.successors
        ]
        returns = any(end.startswith(SETS_PC) for end in ends)
        return self.descriptor is not None or ("s_endpgm" in ends and not returns)

    def ops(self) -> Iterator[Op]:
        """Every instruction in layout order, with bundles opened."""
        return (op for block in self.blocks for op in unbundled(block.ops))

    def predecessors(self) -> list[list[int]]:
        sources: list[list[int]] = [[] for _ in self.blocks]
        for index, block in enumerate(self.blocks):
            for successor in block.successors:
                sources[successor].append(index)
        return sources
