"""Builds the step of a VALU instruction that works on each lane alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wavesched.checks.executor.alu.access import Reader, finisher, reader, writer
from wavesched.checks.executor.alu.compares import COMPARES
from wavesched.checks.executor.alu.conversions import CONVERSIONS
from wavesched.checks.executor.alu.floats import FLOATS
from wavesched.checks.executor.alu.instruction import HALVES, Instruction, Place, Scalar
from wavesched.checks.executor.alu.integer import INTEGER
from wavesched.checks.executor.alu.rounding import magnified
from wavesched.checks.executor.alu.table import MASK, Operation
from wavesched.checks.executor.registers import (
    EXEC,
    VCC,
    Lanes,
    Registers,
    Step,
    Stress,
    Unsupported,
)

OPERATIONS = INTEGER | FLOATS | CONVERSIONS | COMPARES

# On gfx8 these names belong to the forms with a carry.
_GFX8_CARRIES = {
    f"{stem}_u32": f"{stem}_co_u32" for stem in ("add", "sub", "subrev", "addc", "subb", "subbrev")
}
# Of the 16-bit opcodes that gfx9 has, these keep the other half of the destination.
_GFX9_KEEPS_HALF = (
    *("mad_f16", "mad_u16", "mad_i16", "fma_f16", "div_fixup_f16", "add_i16", "sub_i16"),
    *("min3", "max3", "med3", "bitop3", "ashr_pk", "cvt_sr"),
)


def decode_lanewise(instruction: Instruction) -> Step | None:
    name = instruction.name.replace("cmpx_", "cmp_")
    if instruction.target.generation == 8:
        name = _GFX8_CARRIES.get(name, name)
    operation = OPERATIONS.get(name)
    return lanewise_step(instruction, operation) if operation else None


def lanewise_step(instruction: Instruction, operation: Operation) -> Step:
    target = instruction.target
    destinations, sources = _split_operands(instruction, operation)
    destination, sources = _select_parts(instruction, operation, destinations[0], sources)
    if operation.accumulates:
        sources.append(replace(destination, sext=False))
    evaluate = evaluator(instruction, operation, sources)
    write = writer(destination, operation.result, target)

    if operation.flag:
        write_flag = writer(destinations[1], MASK, target)

        def with_flag(wave: Registers) -> None:
            values, flag = evaluate(wave)
            write(wave, values)
            write_flag(wave, flag)

        return with_flag
    if len(destinations) == 2:
        write_exec = writer(destinations[1], MASK, target)

        def with_exec(wave: Registers) -> None:
            lanes = evaluate(wave)
            write(wave, lanes)
            write_exec(wave, lanes)

        return with_exec
    return lambda wave: write(wave, evaluate(wave))


def _split_operands(
    instruction: Instruction, operation: Operation
) -> tuple[list[Place], list[Place]]:
    """The destinations and the sources, with the lane masks that the text leaves out."""
    places, mask_width = list(instruction.places), instruction.target.wave_size // 32
    results, sources = 1 + operation.flag, len(operation.sources) - operation.accumulates
    if operation.sources[-1] is MASK and len(places) == results + sources - 1:
        places.append(Scalar(slot=VCC, width=mask_width))
    if instruction.name.startswith("cmpx_"):
        results = len(places) - sources + 1
        places.insert(results - 1, Scalar(slot=EXEC, width=mask_width))
    if len(places) != results + sources or results not in (1, 2):
        raise Unsupported("wrong number of operands")
    return places[:results], places[results:]


def _select_parts(
    instruction: Instruction, operation: Operation, destination: Place, sources: list[Place]
) -> tuple[Place, list[Place]]:
    """Apply `op_sel`, and the target's rule for the other half of a 16-bit result."""
    high = list(instruction.take_flags("op_sel"))
    if len(high) > len(sources) and high.pop():
        if operation.result.bits != 16:
            raise Unsupported("op_sel on a wide destination")
        destination = replace(destination, part=HALVES[1])
    for index, is_high in enumerate(high[: len(sources)]):
        if is_high:
            if operation.sources[index].bits != 16:
                raise Unsupported("op_sel on a wide source")
            sources[index] = replace(sources[index], part=HALVES[1])
    generation = instruction.target.generation
    keeps = generation > 9 or (generation == 9 and instruction.name.startswith(_GFX9_KEEPS_HALF))
    if operation.result.bits == 16 and keeps and not destination.part and not destination.pad:
        destination = replace(destination, part=HALVES[0])
    return destination, sources


def evaluator(
    instruction: Instruction, operation: Operation, sources: Sequence[Place]
) -> Callable[[Registers], Any]:
    """Computes the bits of the result in every lane, and its flag if it has one."""
    target, result = instruction.target, operation.result
    compute = operation.compute
    if operation.options:
        compute = partial(compute, *(instruction.take_number(n, 0) for n in operation.options))
    clamp, scale = False, 1.0
    if result.is_float:
        clamp = bool(instruction.take_number("clamp", 0))
        scale = instruction.take_number("mul", 1) / instruction.take_number("div", 1)
    elif operation.saturates and instruction.take_number("clamp", 0):
        compute = _saturating(compute, operation)
    readers = [
        reader(place, kind, target, operation.flushes)
        for place, kind in zip(sources, operation.sources, strict=True)
    ]
    finish = finisher(result, target, scale, clamp, operation.flushes)
    if terms := operation.terms:
        plain = _composed(finish, compute, readers)
        coarse = _composed(finish, lambda *v: magnified(compute(*v), *terms(*v)), readers)
        return lambda wave: coarse(wave) if wave.stress is Stress.ROUNDING else plain(wave)
    if not operation.flag:
        return _composed(finish, compute, readers)
    return _composed(lambda wave, pair: (finish(wave, pair[0]), pair[1]), compute, readers)


def _composed(
    finish: Callable[[Registers, Any], Any], compute: Callable[..., Any], readers: list[Reader]
) -> Callable[[Registers], Any]:
    """The common numbers of sources are spelt out, as a loop costs more than the arithmetic."""
    match readers:
        case [a]:
            return lambda wave: finish(wave, compute(a(wave)))
        case [a, b]:
            return lambda wave: finish(wave, compute(a(wave), b(wave)))
        case [a, b, c]:
            return lambda wave: finish(wave, compute(a(wave), b(wave), c(wave)))
    return lambda wave: finish(wave, compute(*(read(wave) for read in readers)))


def _saturating(compute: Callable[..., Any], operation: Operation) -> Callable[..., Any]:
    limits = np.iinfo(operation.result.dtype)  # type: ignore[type-var]

    def saturating(*sources: Lanes) -> Any:
        exact = compute(*(source.astype(object) for source in sources))
        values = np.clip(exact[0] if operation.flag else exact, limits.min, limits.max)
        values = values.astype(limits.dtype)
        return (values, compute(*sources)[1]) if operation.flag else values

    return saturating
