"""VOP3P instructions: packed pairs, mixed precision and dot products."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wavesched.checks.executor.alu.access import Reader, constant_bits, row_reader, writer
from wavesched.checks.executor.alu.instruction import HALVES, Constant, Instruction, Place
from wavesched.checks.executor.alu.rounding import MINIFLOATS, from_half
from wavesched.checks.executor.alu.table import F32, TYPES, U32, Operation, Type
from wavesched.checks.executor.alu.vector import OPERATIONS, evaluator, lanewise_step
from wavesched.checks.executor.registers import WORD, Lanes, Registers, Step


def decode_packed(instruction: Instruction) -> Step | None:
    name = instruction.name
    if name == "pk_mov_b32":
        return _move_step(instruction)
    if name in ("cvt_pk_f16_f32", "cvt_pk_bf16_f32"):
        return _conversion_step(instruction, TYPES[name.split("_")[2]])
    if name.startswith("pk_"):
        operation = OPERATIONS.get(name.removeprefix("pk_"))
        return _pair_step(instruction, operation) if operation else None
    if match := re.fullmatch(r"(fma|mad)_mix(?:(lo|hi)_|_f32_?)(b?f16)?", name):
        return _mix_step(instruction, match[1], match[2], match[3] or "f16")
    if match := re.fullmatch(r"dot([248])(c|acc)?_([a-z]+\d+)_([a-z]+\d+)(?:_([bf][fp]8))?", name):
        return _dot_step(instruction, int(match[1]), bool(match[2]), *match.groups()[2:])
    return None


def _element(place: Place, bits: int, high: int, negate: int) -> Place:
    """One of the two elements of a packed source."""
    place = replace(place, neg=place.neg != bool(negate))
    if bits == 16:
        return replace(place, part=HALVES[high])
    if isinstance(place, Constant):
        return replace(place, value=constant_bits(place.value, U32) if not high else _high(place))
    return place.word(high)


def _high(constant: Constant) -> int:
    """The high word of a 32-bit constant in a 64-bit operand."""
    return constant.value >> 32 & WORD if isinstance(constant.value, int) else 0


def _pair_step(instruction: Instruction, operation: Operation) -> Step:
    count, bits = len(operation.sources), operation.result.bits
    destination, *sources = instruction.expect(1 + count - operation.accumulates)
    sources += [destination] * operation.accumulates
    low_select = instruction.take_flags("op_sel", count)
    high_select = instruction.take_flags("op_sel_hi", count, default=1)
    low, high = (
        evaluator(
            instruction,
            operation,
            [
                _element(source, bits, *choice)
                for source, *choice in zip(
                    sources, select, instruction.take_flags(negation, count), strict=True
                )
            ],
        )
        for select, negation in ((low_select, "neg_lo"), (high_select, "neg_hi"))
    )
    return _write_both(instruction, destination, bits, low, high)


def _write_both(
    instruction: Instruction, destination: Place, bits: int, low: Reader, high: Reader
) -> Step:
    target = instruction.target
    if bits == 16:
        write = writer(destination, U32, target)
        return lambda wave: write(wave, high(wave).astype(np.uint32) << 16 | low(wave))
    destination.expect(2)
    write_low, write_high = (writer(destination.word(i), U32, target) for i in (0, 1))

    def step(wave: Registers) -> None:
        second = high(wave)
        write_low(wave, low(wave))
        write_high(wave, second)

    return step


def _move_step(instruction: Instruction) -> Step:
    """v_pk_mov_b32 takes one word from each source."""
    destination, *sources = instruction.expect(3)
    instruction.take_flags("op_sel_hi")
    low, high = (
        row_reader(_element(source, 32, select, False), instruction.target)
        for source, select in zip(sources, instruction.take_flags("op_sel", 2), strict=True)
    )
    return _write_both(instruction, destination, 32, low, high)


def _conversion_step(instruction: Instruction, kind: Type) -> Step:
    """Each half obeys the modes as a conversion on its own does."""
    destination, *sources = instruction.expect(3)
    operation = Operation(kind, (F32,), lambda values: values)
    low, high = (evaluator(instruction, operation, [source]) for source in sources)
    return _write_both(instruction, destination, 16, low, high)


def _mix_step(instruction: Instruction, stem: str, half: str | None, narrow: str) -> Step:
    """Each source is f32 or a chosen half. The sum is rounded to f32, and then perhaps again."""
    destination, *sources = instruction.expect(4)
    is_narrow, is_high = instruction.take_flags("op_sel_hi", 3), instruction.take_flags("op_sel", 3)
    single = OPERATIONS[f"{stem}_f32"]
    operation = Operation(
        TYPES[narrow] if half else F32,
        tuple(TYPES[narrow] if flag else F32 for flag in is_narrow),
        lambda *values: single.compute(*(v.astype(np.float32, copy=False) for v in values)),
        terms=single.terms,
    )
    for index, source in enumerate(sources):
        if is_narrow[index]:
            sources[index] = replace(source, part=HALVES[is_high[index]])
    if half:
        destination = replace(destination, part=HALVES[half == "hi"])
    evaluate = evaluator(instruction, operation, sources)
    write = writer(destination, operation.result, instruction.target)
    return lambda wave: write(wave, evaluate(wave))


def _elements(kind: str, signed: bool, words: Lanes) -> Lanes:
    """The elements of each lane's word, as [lanes, count]."""
    if kind in MINIFLOATS:
        values = MINIFLOATS[kind].values[words.view(np.uint8)]
    elif kind.endswith("f16"):
        values = from_half(words.view(np.uint16), kind)
    else:
        bits = int(kind.lstrip("iu"))
        values = words[:, None].astype(np.int64) >> np.arange(0, 32, bits) & (1 << bits) - 1
        values -= signed * (values >> bits - 1 << bits)
    return values.reshape(len(words), -1)


def _dot_step(
    instruction: Instruction, count: int, accumulates: bool, to: str, left: str, right: str | None
) -> Step | None:
    kinds, result = (left, right or left), TYPES.get(to)
    known = {2: r"b?f16|[iu]16", 4: r"(i|u|iu)8|fp8|bf8", 8: r"(i|u|iu)4"}[count]
    if result is None or not re.fullmatch(known, left):
        return None
    negations = [instruction.take_flags(name, 3) for name in ("neg_lo", "neg_hi")]
    order: list[Any] = [slice(None)] * 2
    if count == 2 and result.bits == 32:
        selects = instruction.take_flags("op_sel", 3), instruction.take_flags("op_sel_hi", 3, 1)
        order = [[selects[0][side], selects[1][side]] for side in (0, 1)]
        instruction = instruction.without("op_sel")
    # For integers, `neg_lo` says which of the sources is signed.
    signed = [negations[0][side] if left[:2] == "iu" else left[0] == "i" for side in (0, 1)]
    unpack = [partial(_elements, kind, bool(s)) for kind, s in zip(kinds, signed, strict=True)]
    signs = np.ones(count, np.int64)
    if result.is_float and count == 2:
        signs = np.array([(-1) ** (flags[0] + flags[1]) for flags in negations])
    absolute, negate = (result.is_float and flags[2] for flags in reversed(negations))

    def compute(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
        a, b = (x.astype(np.uint32, copy=False) for x in (a, b))
        products = unpack[0](a)[:, order[0]] * unpack[1](b)[:, order[1]] * signs
        c = np.abs(c) if absolute and count == 4 else c
        total: Lanes = products.sum(axis=1) + (-c if negate else c)
        return total.astype(result.dtype) if result.is_float else total

    packed = TYPES.get(f"{left}x2", U32)
    operation = Operation(result, (packed, packed, result), compute, accumulates, saturates=True)
    return lanewise_step(instruction, operation)
