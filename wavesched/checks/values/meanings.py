"""Any instruction as a step: a function of all that it reads, with no registers in its label.

The reader says which registers an instruction names. This adds the lanes and bits that it reads
and keeps. Where the hardware's behaviour is in doubt, it reads more and overwrites less.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cache

from wavesched.checks.values.spelling import LOCAL_LABEL
from wavesched.checks.values.steps import (
    EXEC,
    FLAT_SCRATCH,
    M0,
    MODE,
    SCC,
    VCC,
    VCCZ,
    VECTOR_FILES,
    Action,
    Reach,
    Source,
    Step,
)
from wavesched.ir import traits
from wavesched.ir.code import Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import DS, VECTOR_ALU, Kind
from wavesched.ir.operands import Expression, Operand, Operation, Reg, RegList, Special

_IGNORES_EXEC = re.compile(
    r"v_(mfma|smfmac|s?wmma|swmmac|permlane\d+_swap|writelane|interp)|.*_(load|read).*_tr\d*_"
)
_READS_OTHER_LANES = re.compile(r"v_(permlane|readlane)|ds_(b?permute|swizzle)|image_|exp")
# These have 16-bit operands and results. Up to gfx9 they zero the high half, and later keep it.
_PLAIN_16_BIT = re.compile(
    r"v_((add|sub|subrev|mul|mul_lo|min|max|lshlrev|lshrrev|ashrrev)(_nc|_num)?_[fiub]16"
    r"|(rcp|rsq|sqrt|log|exp|sin|cos|floor|ceil|trunc|rndne|fract|frexp_mant)_f16"
    r"|cvt_f16_[iu]16)$"
)
_ALSO_16_BIT_RESULT = ("v_cvt_f16_f32", "v_ldexp_f16", "v_frexp_exp_i16_f16")
_ALSO_16_BIT_SOURCES = re.compile(r"v_(pack_b32_f16|cvt_f32_f16|cmp_(?!class)\w+_[fiu]16)$")
_FILLS_ITS_RESULT = re.compile(r"v_(pk_|[mq]*sad|lerp|cvt_pk(rtz|_?norm)?_(\w+_)?b?[fiu]16_)")
_NARROW_RESULT = re.compile(r"v_(?:(?!_[fiub](?:32|64|24)).)*?_(?:b?f|[iub]|fp)(?:16|8|4)(_|$)")
_NARROW_STORE = re.compile(r".*_(store|write)_(b8|b16|byte|short)(_d16_hi)?$")
_READS_NO_OLD_BITS = re.compile(r"v_(pk_|dot\d_\w32|(fma|mad)_mix_|mfma|s?wmma|cmp)")
_HALF_LOAD = re.compile(r"(?!.*format|image).*_(?:load|read)_.*d16(_hi)?")
_MIXED_HALF = re.compile(r"v_(?:fma|mad)_mix(lo|hi)_")
_SCALAR_FLOAT = re.compile(r"s_.*_f(16|32)")
_HAS_FLAGS = re.compile(r"^[24]$|status|state_priv")  # hardware registers that show SCC or a mask
_HALVES = {"l": Reach.LOW_HALF, "h": Reach.HIGH_HALF, "lo": Reach.LOW_HALF, "hi": Reach.HIGH_HALF}
_FLAGS = {"src_vccz": (*VCC, VCCZ), "src_execz": EXEC}


def general_step(op: Op, operation: Operation, generation: int, wave_size: int) -> Step:
    """`operation` is the whole of `op`, or one half of a VOPD pair."""
    name, count = operation.mnemonic.replace("v_dual_", "v_"), operation.results
    written = [unit for operand in operation.operands[:count] for unit in units_of(operand)]
    sources = [
        Source(unit, _source_reach(op, operation, index))
        for index, operand in enumerate(operation.operands[count:], count)
        for unit in units_of(operand)
    ]
    is_crossing = crosses_lanes(op)
    unsaid = [*_unsaid_reads(op, operation, written), *_state_read(op, operation, generation)]
    reach, keeps_bits = _result_reach(op, operation, generation)
    vectors = [unit for unit in written if unit[0] in VECTOR_FILES]
    if _MIXED_HALF.match(name) or reach in _HALVES.values() or _overwrites_every_lane(operation):
        is_accumulator = bool(re.match(r"v_(f?mac|dot\dc|dot\dacc)_", name))
        unsaid = unsaid if is_accumulator else [unit for unit in unsaid if unit not in vectors]
    if keeps_bits:
        unsaid += (unit for unit in vectors if unit not in unsaid)
    results = (*written, *_unsaid_writes(op, written))
    # A vector result of a lane does not depend on which other lanes are active.
    is_lanewise = op.kind in VECTOR_ALU and not is_crossing and len(vectors) == len(results)
    if is_lanewise or name.startswith("v_cmp"):
        unsaid = [unit for unit in unsaid if unit not in EXEC]
    kept = Reach.EVERY_LANE if _IGNORES_EXEC.match(name) else Reach.ACTIVE
    sources += (Source(unit, kept) for unit in unsaid)
    shapes = tuple(map(shape_of, operation.operands))
    label = name, shapes, tuple(sorted(operation.modifiers.items())), traits.DPP in op.traits
    is_compare = name.startswith("v_cmp") and len(results) % (wave_size // 32) == 0
    action = Action.COMPARE if is_compare else Action.COMPUTE
    return Step(action, label, tuple(sources), results, reach=reach)


def units_of(operand: Operand) -> tuple[RegUnit, ...]:
    if isinstance(operand, Reg):
        return operand.register.reg_units()
    return tuple(reg_units_of(operand.registers)) if isinstance(operand, RegList) else ()


def crosses_lanes(op: Op) -> bool:
    name = op.mnemonic
    return traits.DPP in op.traits or _crosses_lanes(name) or op.kind is Kind.BOUNDARY


@cache
def _crosses_lanes(name: str) -> bool:
    return bool(_IGNORES_EXEC.match(name) or _READS_OTHER_LANES.match(name))


def shape_of(operand: Operand) -> Hashable:
    """An operand without the numbers of its registers."""
    if isinstance(operand, Reg | RegList):
        half = operand.half if isinstance(operand, Reg) else ""
        return len(units_of(operand)), half, operand.neg, operand.abs, operand.sext
    if isinstance(operand, Expression):
        return LOCAL_LABEL.sub("", operand.text)
    return repr(operand)  # as text, since 0.0 equals -0.0


def _source_reach(op: Op, operation: Operation, index: int) -> Reach:
    name, operand = operation.mnemonic, operation.operands[index]
    if name == "v_readfirstlane_b32":
        return Reach.FIRST_LANE
    if crosses_lanes(op):
        is_own = traits.DPP in op.traits and index > operation.results and "permlane" not in name
        return Reach.ACTIVE if is_own else Reach.EVERY_LANE
    if isinstance(operand, Reg) and operand.half:
        return _HALVES[operand.half]
    if store := _NARROW_STORE.match(name):
        is_data = index == (0 if name.startswith("buffer_") else 1)
        return _HALVES["h" if store[3] else "l"] if is_data else Reach.ACTIVE
    is_narrow = _PLAIN_16_BIT.match(name) or _ALSO_16_BIT_SOURCES.match(name)
    return Reach.LOW_HALF if is_narrow and not operation.modifiers else Reach.ACTIVE


def _result_reach(op: Op, operation: Operation, generation: int) -> tuple[Reach, bool]:
    """Where vector results are written, and whether they may keep some old bits there."""
    name, modifiers = operation.mnemonic, operation.modifiers
    if name.startswith(("v_mfma", "v_smfmac")):  # CDNA's manuals say that they ignore EXEC
        return Reach.EVERY_LANE, False
    if _IGNORES_EXEC.match(name) or op.kind is Kind.BOUNDARY:
        return Reach.ANY_LANE, False
    if generation in (10, 11) and (load := _HALF_LOAD.match(name)):  # others may have ECC, and zero
        return _HALVES["h" if load[1] else "l"], False
    if op.kind not in VECTOR_ALU:
        return Reach.ACTIVE, "tfe" in modifiers or "lwe" in modifiers or "d16" in op.text.lower()
    if traits.SDWA in op.traits:
        is_part = modifiers.get("dst_sel", "dword") != "dword"
        keeps_bits = is_part and modifiers.get("dst_unused") not in ("unused_pad", "unused_sext")
        return Reach.ACTIVE, keeps_bits or (generation >= 10 and bool(_NARROW_RESULT.match(name)))
    result = operation.operands[0] if operation.results else None
    half = result.half if isinstance(result, Reg) else ""
    is_plain = bool(_PLAIN_16_BIT.match(name)) or name in _ALSO_16_BIT_RESULT
    if traits.DPP not in op.traits:
        if mixed := _MIXED_HALF.match(name):
            return _HALVES[mixed[1]], False
        if half and (is_plain or name == "v_mov_b16"):
            return _HALVES[half], False
        if is_plain and generation >= 10 and "op_sel" not in modifiers:
            return Reach.LOW_HALF, False
    if _READS_NO_OLD_BITS.match(name):
        return Reach.ACTIVE, False
    is_narrow = bool(_NARROW_RESULT.match(name)) and not _FILLS_ITS_RESULT.match(name)
    is_chosen = bool(half) or traits.PARTIAL_WRITE in op.traits or "byte_sel" in modifiers
    return Reach.ACTIVE, is_chosen or (is_narrow and not (is_plain and generation < 10))


def _overwrites_every_lane(operation: Operation) -> bool:
    """DPP keeps the old value where a mask is off, and where there is no lane to read."""
    modifiers = operation.modifiers
    is_unmasked = modifiers.get("row_mask", 15) == modifiers.get("bank_mask", 15) == 15
    is_whole = operation.mnemonic.endswith("32") and operation.mnemonic.count("_") == 2
    return is_whole and is_unmasked and "bound_ctrl" in modifiers and "row_bcast" not in modifiers


def _unsaid_reads(op: Op, operation: Operation, written: list[RegUnit]) -> Iterator[RegUnit]:
    """The registers that the reader lists beyond the sources: tied results, EXEC, SCC and so on."""
    if len(op.operations) > 1:
        yield from written if re.search(r"fmac|dot2acc", operation.mnemonic) else ()
        return
    named = Counter(u for one in operation.operands[operation.results :] for u in units_of(one))
    for unit in reg_units_of(op.uses):
        named[unit] -= 1
        if named[unit] < 0:
            yield unit


def _unsaid_writes(op: Op, written: list[RegUnit]) -> Iterator[RegUnit]:
    if len(op.operations) == 1:
        yield from list(reg_units_of(op.defs))[len(written) :]
    if op.mnemonic.startswith(("s_setreg", "s_denorm_mode", "s_round_mode")):
        yield MODE


def _state_read(op: Op, operation: Operation, generation: int) -> Iterator[RegUnit]:
    name = op.mnemonic
    for operand in operation.operands:
        yield from _FLAGS.get(operand.name, ()) if isinstance(operand, Special) else ()
    if op.kind in VECTOR_ALU or _SCALAR_FLOAT.match(name):
        yield MODE
    if op.kind in DS and (generation < 9 or traits.GDS in op.traits):
        yield M0  # it bounds the address
    if traits.LDS_DIRECT in op.traits or op.kind is Kind.EXPORT or "cluster" in name:
        yield M0
    if name.startswith(("flat_", "scratch_", "s_scratch_")):
        yield from FLAT_SCRATCH
    if name.startswith("s_getreg") and _HAS_FLAGS.search(traits.value_of(traits.HWREG, op.traits)):
        yield from (SCC, *VCC, *EXEC)
    if name == "s_trap":
        yield from (("s", 0), ("s", 1))  # the handler's argument
