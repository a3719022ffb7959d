"""One form for instructions that compute the same, however a compiler chose to encode them.

It covers copies, constants, mask logic, packed 32-bit floats, and what LLVM's shrinking picks by
the registers that it was given. All else is left to `meanings`.
"""

import re
import struct
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from wavesched.checks.values.meanings import crosses_lanes, general_step, shape_of, units_of
from wavesched.checks.values.steps import (
    AND,
    EXEC,
    MODE,
    OR,
    SCC,
    VECTOR_FILES,
    XOR,
    Action,
    Reach,
    Source,
    Step,
)
from wavesched.ir import traits
from wavesched.ir.code import Op, RegUnit
from wavesched.ir.opcodes import Kind
from wavesched.ir.operands import Float, Integer, Operand, Operation, Reg, signed

WORD = 0xFFFFFFFF
_MOST_CACHED = 1 << 16

_COPIES = re.compile(r"[sv]_mov_b(32|64)$|v_accvgpr_(read|write|mov)(_b32)?$|s_movk_i32$")
_LOGIC = re.compile(r"s_([a-z0-9_]+?)(_saveexec)?_b(?:32|64)$")
_TABLES = {
    "and": AND, "or": OR, "xor": XOR, "nand": 15 - AND, "nor": 15 - OR, "xnor": 15 - XOR,
    "andn2": 0b0100, "and_not1": 0b0100, "andn1": 0b0010, "and_not0": 0b0010,
    "orn2": 0b1101, "or_not1": 0b1101, "orn1": 0b1011, "or_not0": 0b1011,
}  # fmt: skip
_PACKED = {"v_pk_add_f32": "v_add_f32", "v_pk_mul_f32": "v_mul_f32", "v_pk_fma_f32": "v_fma_f32"}
# Every operand of these is 32 bits wide, so a constant means the same as a register that holds it.
_ON_WORDS = re.compile(r"[sv]_(?!pk_|.*(16|64|[iubpf][468]_|wqm|exec|bitrep)).*_[biuf](32|24)$")
_COMMUTES = re.compile(
    r"(?!s_m(in|ax))"  # their SCC says which source was chosen
    r"[sv]_((add|addc|add3|mul|min|max|min3|max3|fma|mad|and|or|or3|xor|xnor|xad|and_or|add_lshl)"
    r"(_(co|ci|nc|lo|hi|num))*(_[biuf](32|24))+|cmpx?_(eq|ne|lg|neq|nlg|o|u)_...)$"
)
# Compilers leave undefined those operands of these that only an unused part of the result needs.
_CARRIES_UPWARD = re.compile(r"v_(mad_(co_|nc_)?[iu]64_[iu]32|lshl_add_u64|lshlrev_b64)$")
_JOINS_HALVES = ("v_cvt_pk_bf16_f32", "v_cvt_pk_f16_f32", "v_pack_b32_f16")
_REVERSED = re.compile(r"(v_sub|v_subb)rev(_.*)")
_MIRRORED = re.compile(r"([sv]_cmpx?_n?)g([te]_...)$")
_SHORT_CONSTANT = re.compile(r"s_(add|mul|cmp|cmov)k(_.*)")
_ACCUMULATES = {"v_fmac_f32": "v_fma_f32", "v_mac_f32": "v_mad_f32"}
_WITH_LITERAL = {f"v_{name}{k}k_f32": f"v_{name}_f32" for name in ("fma", "mad") for k in "am"}

_known: dict[object, tuple[Step, ...]] = {}


def steps_of(op: Op, generation: int, wave_size: int) -> tuple[Step, ...]:
    key = op.text, op.defs, op.uses, generation, wave_size
    if (steps := _known.get(key)) is None:
        if len(_known) > _MOST_CACHED:
            _known.clear()
        steps = _known[key] = tuple(
            step
            for operation in op.operations
            for step in _normal_steps(op, operation, generation, wave_size)
            or [general_step(op, operation, generation, wave_size)]
        )
    return steps


def _normal_steps(op: Op, operation: Operation, generation: int, wave_size: int) -> list[Step]:
    """None at all, if the instruction has no normal form."""
    name = operation.mnemonic.replace("v_dual_", "v_")
    is_plain = op.kind in (Kind.SALU, Kind.VALU, Kind.TRANS) and traits.SDWA not in op.traits
    if not is_plain or not all(map(_is_number_or_register, operation.operands)):
        return []
    has_vectors = any(register.name in VECTOR_FILES for register in op.defs + op.uses)
    if len(operation.operands) < 2 or (op.kind is Kind.SALU and has_vectors):
        return []
    if name in ("v_readlane_b32", "v_writelane_b32"):
        return _lane_steps(operation, wave_size)
    if crosses_lanes(op) or traits.LDS_DIRECT in op.traits:
        return []
    if _COPIES.match(name):
        return _copies(name, operation)
    if name in _PACKED or name == "v_pk_mov_b32":
        return _halves(name, operation, generation)
    if (logic := _LOGIC.match(name)) and logic[1] in _TABLES:
        return _logic_steps(operation, _TABLES[logic[1]], saves_exec=bool(logic[2]))
    if not operation.modifiers and (name in _JOINS_HALVES or _CARRIES_UPWARD.match(name)):
        return _parts(name, general_step(op, operation, generation, wave_size), operation)
    if not _is_on_words(name) or operation.modifiers.keys() - {"clamp", "mul", "div"}:
        return []
    return _word_steps(op, operation, name, generation, wave_size)


@cache
def _is_on_words(name: str) -> bool:
    return bool(_ON_WORDS.match(name)) and name != "v_readfirstlane_b32"


def _is_number_or_register(operand: Operand) -> bool:
    if isinstance(operand, Float):
        return abs(operand.value) < 1e38
    return isinstance(operand, Integer) or (isinstance(operand, Reg) and not operand.half)


def _words(operand: Operand, width: int) -> list[Source]:
    """An operand of `width` words. It has none if a constant's high word is in doubt."""
    modifier = " ".join(name for name in ("neg", "abs", "sext") if getattr(operand, name))
    if units := units_of(operand):
        return [Source(unit, Reach.ACTIVE, modifier) for unit in units]
    if width == 1 and isinstance(operand, Float):
        return [Source(int.from_bytes(struct.pack(">f", operand.value)), modifier=modifier)]
    if not isinstance(operand, Integer):
        return []
    if width == 1 or (width == 2 and -16 <= operand.value < 1 << 31):
        return [Source(operand.value >> 32 * i & WORD, modifier=modifier) for i in range(width)]
    return []


def _copy(source: Source, result: RegUnit) -> Step:
    return Step(Action.COPY, None, (source,), (result,))


def _copies(name: str, operation: Operation) -> list[Step]:
    if len(operation.operands) != 2 or operation.modifiers:
        return []
    results, operand = units_of(operation.operands[0]), operation.operands[1]
    if name == "s_movk_i32" and isinstance(operand, Integer):
        operand = Integer(signed(operand.value, 16))
    words = _words(operand, len(results))
    if len(words) != len(results) or any(word.modifier for word in words):
        return []
    is_vector = all(unit[0] in VECTOR_FILES for unit in results)
    return list(map(_copy, words, results)) if is_vector or name.startswith("s_") else []


def _lane_steps(operation: Operation, wave_size: int) -> list[Step]:
    match operation.operands:
        case [Reg(result), operand, Integer(lane)] if 0 <= lane < wave_size:
            is_read, sources = "read" in operation.mnemonic, tuple(_words(operand, 1))
            is_from_vector = isinstance(operand, Reg) and operand.register.name in VECTOR_FILES
            is_to_scalar = result.name not in VECTOR_FILES
            if is_read == is_from_vector == is_to_scalar and len(sources) == result.width == 1:
                action = Action.READ_LANE if is_read else Action.WRITE_LANE
                return [Step(action, lane, sources, result.reg_units())]
    return []


def _logic_steps(operation: Operation, table: int, saves_exec: bool) -> list[Step]:
    results = units_of(operation.operands[0])
    operands = [_words(operand, len(results)) for operand in operation.operands[1:]]
    steps = []
    if saves_exec:
        if not set(results).isdisjoint(EXEC):
            return []
        operands.append([Source(unit) for unit in EXEC[: len(results)]])
        steps, results = list(map(_copy, operands[-1], results)), EXEC[: len(results)]
    if len(operands) != 2 or not results or any(len(one) != len(results) for one in operands):
        return []
    commutes = table >> 1 & 1 == table >> 2 & 1
    for result, *pair in zip(results, *operands, strict=True):
        steps.append(Step(Action.LOGIC, table, tuple(pair), (result,), commutes))
    sources = tuple(word for pair in zip(*operands, strict=True) for word in pair)
    is_word = len(results) == 1
    return [*steps, Step(Action.COMPUTE, ("scc", table), sources, (SCC,), commutes and is_word)]


def _halves(name: str, operation: Operation, generation: int) -> list[Step]:
    """A packed instruction is two plain ones, each on the words that `op_sel` gives it."""
    results, operands = units_of(operation.operands[0]), operation.operands[1:]
    is_pair = len(results) == 2 and results[0][0] == "v" and len(operands) in (2, 3)
    if not is_pair or any(one.neg or one.abs or one.sext for one in operands):
        return []

    def bits(modifier: str, default: int) -> Sequence[int | str]:
        stated = operation.modifiers.get(modifier, ())
        return (*(stated if isinstance(stated, tuple) else ()), *[default] * 3)

    def word(index: int, is_high: int | str, is_negated: int | str) -> Iterator[Source]:
        operand = replace(operands[index], neg=bool(is_negated))
        is_scalar = isinstance(operand, Reg) and operand.register.name != "v"
        if isinstance(operand, Reg) and not (is_scalar and generation >= 12):
            yield from _words(operand, 2)[bool(is_high) :][:1]
        elif not is_high or operands[index] == Integer(0):
            yield from _words(operand, 1)[:1]

    if name == "v_pk_mov_b32":
        moved = [one for i in range(len(operands)) for one in word(i, bits("op_sel", 0)[i], 0)]
        is_plain = len(moved) == 2 and operation.modifiers.keys() <= {"op_sel", "op_sel_hi"}
        return list(map(_copy, moved, results)) if is_plain else []
    steps = []
    fields = (bits("op_sel", 0), bits("neg_lo", 0)), (bits("op_sel_hi", 1), bits("neg_hi", 0))
    for result, (highs, signs) in zip(results, fields, strict=True):
        sources = [one for i in range(len(operands)) for one in word(i, highs[i], signs[i])]
        if len(sources) != len(operands):
            return []
        modifiers = (("clamp", 1),) if "clamp" in operation.modifiers else ()
        steps.append(_word_step(_PACKED[name], modifiers, [*sources, Source(MODE)], (result,)))
    return steps


def _parts(name: str, whole: Step, operation: Operation) -> list[Step]:
    """Parts of a result that depend on only some of the sources."""
    operands = operation.operands[operation.results :]
    if name not in _JOINS_HALVES:
        lows = tuple(Source(unit) for operand in operands for unit in units_of(operand)[:1])
        return [whole, Step(Action.COMPUTE, (whole.label, "low word"), lows, whole.results[:1])]
    reach = Reach.LOW_HALF if name == "v_pack_b32_f16" else Reach.ACTIVE
    return [
        Step(
            Action.COMPUTE,
            (name, shape_of(operand), half),
            (*(Source(unit, reach) for unit in units_of(operand)), Source(MODE)),
            whole.results,
            reach=half,
        )
        for operand, half in zip(operands, (Reach.LOW_HALF, Reach.HIGH_HALF), strict=False)
    ]


def _word_steps(
    op: Op, operation: Operation, name: str, generation: int, wave_size: int
) -> list[Step]:
    general = general_step(op, operation, generation, wave_size)
    operands = operation.operands[operation.results :]
    sources = [word for operand in operands for word in _words(operand, 1)]
    if not sources or general.reach is not Reach.ACTIVE:
        return []
    sources += general.sources[sum(len(units_of(operand)) for operand in operands) :]
    if short := _SHORT_CONSTANT.match(name):
        if not isinstance(constant := operands[-1], Integer):
            return []
        value = constant.value & 0xFFFF if name.endswith("u32") else signed(constant.value, 16)
        name, sources[len(operands) - 1] = f"s_{short[1]}{short[2]}", Source(value & WORD)
    first = sources[0]
    if name in ("s_brev_b32", "v_bfrev_b32", "v_not_b32") and isinstance(first.place, int):
        bits = first.place ^ WORD if "not" in name else int(f"{first.place:032b}"[::-1], 2)
        if not first.modifier and len(general.results) == 1:
            return [_copy(Source(bits), *general.results)]
    modifiers = tuple(sorted(operation.modifiers.items()))
    return [_word_step(name, modifiers, sources, general.results)._replace(action=general.action)]


def _word_step(
    name: str, modifiers: Hashable, sources: list[Source], results: tuple[RegUnit, ...]
) -> Step:
    name, swaps = _plain_name(name) if len(sources) > 1 else (name, False)
    if swaps:
        sources[:2] = sources[1::-1]
    if name == "v_sub_f32" and len(sources) > 1:
        name, sources[1] = "v_add_f32", _negated(sources[1])
    sources = list(map(_with_sign_folded, sources)) if name.endswith("_f32") else sources
    commutes = len(sources) > 1 and bool(_COMMUTES.match(name))
    return Step(Action.COMPUTE, (name, modifiers), tuple(sources), results, commutes)


@cache
def _plain_name(name: str) -> tuple[str, bool]:
    """The name of the normal form, and whether it takes the first two sources the other way."""
    if found := _REVERSED.match(name):
        return found[1] + found[2], True
    if found := _MIRRORED.match(name):
        return f"{found[1]}l{found[2]}", True
    if name in ("s_cmp_eq_i32", "s_cmp_lg_i32"):
        return name.replace("i32", "u32"), False
    return (_ACCUMULATES | _WITH_LITERAL).get(name, name), False


def _negated(source: Source) -> Source:
    words = set(source.modifier.split()) ^ {"neg"}
    return source._replace(modifier=" ".join(sorted(words, reverse=True)))


def _with_sign_folded(source: Source) -> Source:
    if isinstance(source.place, int) and source.modifier == "neg":
        return Source(source.place ^ 1 << 31)
    return source
