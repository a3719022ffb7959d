"""Liveness in finished wave64 code, where a vector write leaves the inactive lanes as they were.

A register is live if any lane of it may still be read. So a write ends a value only if EXEC is
known to cover every lane in which that value is needed.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from wavesched.ir import traits
from wavesched.ir.code import Function, Op, Register, RegUnit, reg_units_of
from wavesched.ir.exec_masks import (
    ALL_LANES,
    LAUNCHED,
    ExecMasks,
    Lanes,
    covering,
    exec_masks,
    includes,
)
from wavesched.ir.loops import LoopTree
from wavesched.ir.opcodes import SETS_PC, Kind

VECTOR_FILES = ("vgpr", "agpr")

# These write a part of their result and keep the rest, without naming it as a source.
_KEEPS_A_HALF = re.compile(
    r"v_(fma|mad|div_fixup|min3|max3|med3|minimum3|maximum3|bitop3)_[fiub]16$|v_(add|sub)_i16"
    r"|v_ashr_pk_|v_cvt_(scalef32_|sr_)b?f16_"
)
_READS_ANY_LANE = re.compile(r"v_(read|write)lane|v_permlane|ds_(swizzle|permute|read_\w+_tr_)")
_INDEXES = re.compile(r"s_set_gpr_idx_on|[sv]_movrel|v_swaprel")
_READS_A_FLAG = re.compile(r"\b(?:src_)?(scc|vccz|execz)\b", re.IGNORECASE)

_SPECIALS = Register("vcc", 0, 2, "special"), Register("scc", 0, 1, "special")

Needs = dict[RegUnit, Lanes]


def keeps_old_bits(op: Op) -> bool:
    """Whether some bits of its vector result may be those that the register held before."""
    selects_a_half = traits.PARTIAL_WRITE in op.traits and traits.SDWA not in op.traits
    is_packed = op.mnemonic.startswith(("v_pk_", "v_dot", "v_mfma", "v_fma_mix_", "v_mad_mix_"))
    return (selects_a_half and not is_packed) or bool(_KEEPS_A_HALF.match(op.mnemonic))


def hides_operands(op: Op) -> bool:
    """Whether it, or the code that it leads to, may use registers that it does not name."""
    leaves = op.mnemonic.startswith((*SETS_PC, "s_add_pc", "s_trap", "s_rfe"))
    is_opaque = op.kind in (Kind.CALL, Kind.UNKNOWN) or traits.UNKNOWN_TARGET in op.traits
    return is_opaque or leaves or bool(_INDEXES.match(op.mnemonic) or _READS_A_FLAG.search(op.text))


@dataclass(frozen=True)
class LaneLiveness:
    masks: ExecMasks
    live_out: list[frozenset[RegUnit]]  # by block
    kept: dict[Op, set[RegUnit]]  # results whose earlier value is still needed in some lane
    unread: dict[Op, set[RegUnit]]  # results that nothing reads


def lane_liveness(function: Function, tree: LoopTree) -> LaneLiveness:
    masks, blocks, sources = exec_masks(function, tree), function.blocks, function.predecessors()
    named = {unit for op in function.ops() for unit in reg_units_of(op.defs + op.uses)}
    walk = _Walk(masks, named | _allocated(function), {}, {})
    leaving: list[Needs] = [{} for _ in blocks]
    pending = set(tree.order)
    while pending:
        for index in reversed(tree.order):
            if index not in pending:
                continue
            pending.remove(index)
            needs = walk.before(blocks[index].ops, dict(leaving[index]))
            for source in sources[index]:
                # A name that is made inside a loop stands for other lanes in the iteration before.
                is_back_edge = tree.rank[source] >= tree.rank[index]
                around = [masks.leaving[one] for one in sources[index]] if is_back_edge else []
                if _widen(leaving[source], needs, around + [LAUNCHED] * is_back_edge * (not index)):
                    pending.add(source)
    return LaneLiveness(masks, list(map(frozenset, leaving)), walk.kept, walk.unread)


def _allocated(function: Function) -> set[RegUnit]:
    """What indexing or a callee may reach. Whoever calls a function may rely on any register."""
    resources = function.resources
    vgprs, agprs = (resources.vgprs, resources.agprs) if function.is_kernel else (256, 256)
    files = Register("v", 0, min(vgprs, 256), "vgpr"), Register("a", 0, agprs, "agpr")
    return set(reg_units_of([*files, Register("s", 0, 106, "sgpr"), *_SPECIALS]))


def _widen(needs: Needs, more: Needs, at_least: list[Lanes]) -> bool:
    changed = False
    for unit, lanes in more.items():
        old = needs.get(unit)
        if at_least or old != lanes:
            needs[unit] = covering([lanes, *at_least, *([] if old is None else [old])])
            changed |= needs[unit] != old
    return changed


@dataclass
class _Walk:
    masks: ExecMasks
    every_unit: set[RegUnit]
    kept: dict[Op, set[RegUnit]]
    unread: dict[Op, set[RegUnit]]

    def before(self, ops: list[Op], needs: Needs) -> Needs:
        for op in reversed(ops):
            active = self.masks.before[op]
            if op.defs:
                self._write(op, ALL_LANES if op.kind is Kind.MFMA else active, needs)
            lanes = _lanes_read(op, active)
            for unit in chain(reg_units_of(op.uses), self._hidden_reads(op)):
                old = needs.get(unit, lanes)
                needs[unit] = lanes if old is lanes else covering((old, lanes))
        return needs

    def _hidden_reads(self, op: Op) -> Iterable[RegUnit]:
        if _INDEXES.match(op.mnemonic) and not op.mnemonic.startswith("s_movrel"):
            return (unit for unit in self.every_unit if unit[0] in ("v", "a"))
        return self.every_unit if hides_operands(op) else ()

    def _write(self, op: Op, active: Lanes, needs: Needs) -> None:
        kept, unread = self.kept[op], self.unread[op] = set(), set()
        for register in op.defs:
            is_vector = register.file in VECTOR_FILES
            is_partial = is_vector and keeps_old_bits(op)
            for unit in register.reg_units():
                if unit not in needs:
                    unread.add(unit)
                elif is_partial or (is_vector and not includes(active, needs[unit])):
                    kept.add(unit)
                else:
                    del needs[unit]


def _lanes_read(op: Op, active: Lanes) -> Lanes:
    if _READS_ANY_LANE.match(op.mnemonic) or (
        hides_operands(op) and not _INDEXES.match(op.mnemonic)
    ):
        return ALL_LANES
    # An MFMA ignores EXEC, and v_readfirstlane reads lane 0 if no lane is active.
    ignores_exec = op.kind is Kind.MFMA or op.mnemonic.startswith("v_readfirstlane")
    return covering((active, LAUNCHED)) if ignores_exec else active
