"""What an instruction does beyond its registers, and what that keeps in order."""

import re
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import cache

from wavesched.checks.values.graph import Node
from wavesched.checks.waits.accesses import is_ordered
from wavesched.ir import traits
from wavesched.ir.code import Op
from wavesched.ir.opcodes import DS, GETS_PC, MEMORY, VECTOR_ALU, WRITES_MEMORY, Kind


class Role(Enum):
    PURE = auto()  # it only computes, so it matters only if its result is used
    ACCESS = auto()  # a plain load or store
    FENCE = auto()  # no access may cross it, but for those to the lane's own scratch
    FIXED = auto()  # no access at all may cross it
    OPAQUE = auto()  # as FIXED, and it may read and write any register


class Space(Flag):
    NONE = 0
    GLOBAL = auto()
    LDS = auto()
    SCRATCH = auto()


@dataclass(slots=True, eq=False)
class Effect:
    op: Op
    role: Role
    node: Node  # its label says in which run it stands, and between which fences
    guard: Node | None  # set if a branch may skip it


_HIDES_REGISTERS = re.compile(
    r"[sv]_movrel|v_swaprel|s_(alloc_vgpr|setvskip|rfe|subvector)|.*_fork"
)


def role_of(op: Op) -> Role:
    if op.kind in MEMORY and op.kind is not Kind.DS_PERMUTE:
        is_fence = is_ordered(op) or traits.GDS in op.traits or _is_coherent_scalar_load(op)
        return Role.FENCE if is_fence else Role.ACCESS
    if traits.LDS_DIRECT in op.traits:
        return Role.FIXED
    return _role(op.kind, op.mnemonic)


def _is_coherent_scalar_load(op: Op) -> bool:
    words = map(str.lower, op.operands) if op.kind is Kind.SMEM else ()
    return any(word in ("glc", "dlc") or word.startswith("scope:") for word in words)


@cache
def _role(kind: Kind, name: str) -> Role:
    if kind in (Kind.CALL, Kind.UNKNOWN) or _HIDES_REGISTERS.match(name):
        return Role.OPAQUE
    if kind in VECTOR_ALU or kind in (Kind.SALU, Kind.DS_PERMUTE) or name.startswith(GETS_PC):
        return Role.PURE
    return Role.FENCE if kind is Kind.BARRIER else Role.FIXED


def spaces_of(op: Op) -> tuple[Space, Space]:
    """The memory that an instruction may touch, and the memory that it may write."""
    return _spaces(op.kind, op.mnemonic)


@cache
def _spaces(kind: Kind, name: str) -> tuple[Space, Space]:
    if kind not in MEMORY:
        return Space.NONE, Space.NONE
    if kind in DS:
        touched = Space.LDS
    elif name.startswith("flat_"):
        touched = Space.GLOBAL | Space.LDS | Space.SCRATCH
    else:
        touched = Space.SCRATCH if "scratch_" in name else Space.GLOBAL
    if "_lds" in name or name.startswith("tensor_"):
        return touched | Space.LDS, Space.LDS if "load" in name else touched
    return touched, touched if kind in WRITES_MEMORY else Space.NONE
