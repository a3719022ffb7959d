"""What ALU instructions compute.

An instruction is decoded once, into a step that takes a wave's registers. Steps must run with
NumPy's float warnings off, since inactive lanes hold garbage.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache

from wavesched.checks.executor.alu.instruction import Instruction, Symbols, Vector, resolve
from wavesched.checks.executor.alu.lanes import DPP_CONTROLS, LANE_MOVES, with_dpp
from wavesched.checks.executor.alu.matrix import decode_matrix
from wavesched.checks.executor.alu.minifloats import decode_minifloat
from wavesched.checks.executor.alu.mode import decode_mode
from wavesched.checks.executor.alu.packed import decode_packed
from wavesched.checks.executor.alu.scalar import decode_scalar
from wavesched.checks.executor.alu.scalar_floats import decode_scalar_float
from wavesched.checks.executor.alu.vector import decode_lanewise
from wavesched.checks.executor.registers import AGPRS, M0, Registers, Step, Target, Unsupported
from wavesched.ir.code import Op
from wavesched.ir.operands import Expression

Decoder = Callable[[Instruction], Step | None]

_STEPS: dict[Hashable, Step] = {}
_MOST_STEPS = 20_000


def decode(op: Op, target: Target, symbols: Symbols | None = None) -> Step | None:
    """The step of `op`, or None if its opcode, an operand or a modifier is not known.

    `symbols` gives the value of an operand that the linker would fill in.
    """
    if not op.operations or not op.mnemonic.startswith(("s_", "v_")):
        return None
    if any(isinstance(o, Expression) for operation in op.operations for o in operation.operands):
        return _decode(op, target, symbols)
    # Two builds of a kernel share most of their instructions, and a step keeps no state.
    key = op.text, op.defs, op.uses, target
    if not (step := _STEPS.get(key)) and (step := _decode(op, target, None)):
        if len(_STEPS) >= _MOST_STEPS:
            _STEPS.clear()
        _STEPS[key] = step
    return step


def _decode(op: Op, target: Target, symbols: Symbols | None) -> Step | None:
    try:
        instructions = [resolve(operation, target, symbols) for operation in op.operations]
        first = instructions[0]
        if op.mnemonic.startswith("s_"):
            step = _first_of(first, decode_scalar, decode_mode, decode_scalar_float)
        elif op.mnemonic.startswith("v_s_"):
            step = _first_of(replace(first, name=first.name[2:]), decode_scalar_float)
        elif len(instructions) == 2:
            step = _dual(*instructions)
        else:
            step = _indexable(first) if target.generation <= 9 else _vector(first)
    except Unsupported:
        return None
    return step if all(i.modifiers.keys() <= i.taken for i in instructions) else None


def _first_of(instruction: Instruction, *decoders: Decoder) -> Step:
    for decoder in decoders:
        if step := decoder(instruction):
            return step
    raise Unsupported("unknown opcode")


def _vector(instruction: Instruction) -> Step:
    if move := LANE_MOVES.get(instruction.name):
        return move(instruction)
    return (
        with_dpp(instruction, _plain)
        if DPP_CONTROLS & instruction.modifiers.keys()
        else _plain(instruction)
    )


def _plain(instruction: Instruction) -> Step:
    return _first_of(instruction, decode_lanewise, decode_packed, decode_matrix, decode_minifloat)


def _dual(first: Instruction, second: Instruction) -> Step:
    """Both halves of a VOPD pair read their sources before either writes."""
    run_first, run_second = _plain(first), _plain(second)
    written = slice(first.places[0].slot, first.places[0].slot + first.places[0].width)

    def step(wave: Registers) -> None:
        before = wave.v[written]
        run_first(wave)
        after, wave.v[written] = wave.v[written], before
        run_second(wave)
        wave.v[written] = after

    return step


def _indexable(instruction: Instruction) -> Step:
    """Under s_set_gpr_idx_on, M0 holds an index and says to which VGPR operands it is added."""
    plain = _vector(instruction)

    @cache
    def indexed(m0: int) -> Step:
        places = list(instruction.places)
        for position, bit in enumerate((15, 12, 13, 14)[: len(places)]):
            place = places[position]
            if m0 >> bit & 1 and isinstance(place, Vector) and place.slot < AGPRS:
                places[position] = replace(place, slot=place.slot + (m0 & 0xFF))
        return _vector(replace(instruction, places=places))

    return lambda wave: (indexed(wave.s[M0] & 0xF0FF) if wave.indexing else plain)(wave)
