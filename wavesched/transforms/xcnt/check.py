"""Checks a rewritten function against the original, from their text alone.

Both are run block by block on symbolic values. Moves and the 64-bit multiply-add are followed,
and any other instruction makes new unknowns. Those others must be the same in both, and must read
the same values; so must whatever later blocks read. Where an access has changed form, its two
addresses are evaluated on edge cases and random numbers.

This trusts the meaning given here to the instructions, and LLVM's passes after the rewrite.
"""

import random
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import product, zip_longest
from typing import NamedTuple

from wavesched.errors import InternalError
from wavesched.formats.mir.reader import register_operand
from wavesched.ir.code import Block, Function, Op, RegUnit, reg_units_of, unbundled
from wavesched.ir.liveness import liveness_of
from wavesched.ir.opcodes import Kind
from wavesched.transforms.xcnt.accesses import SCALE_OFFSET, zero_units

RANDOM_TRIALS = 32
_EDGE_WORDS = (0, 1, 2**31 - 1, 2**31, 2**32 - 1)
_EXEC: RegUnit = ("exec", 0)
_GLOBAL = re.compile(r"GLOBAL_(LOAD|STORE)_[US]?(BYTE|SHORT|DWORD(?:X[234])?)(?:_D16(?:_HI)?)?")
# Stated apart from the rewrite's own table, so that one slip cannot pass both.
_SIZES = {"BYTE": 1, "SHORT": 2, "DWORD": 4, "DWORDX2": 8, "DWORDX3": 12, "DWORDX4": 16}

Value = int  # a symbolic 32-bit word: an index into `_Values.terms`


class _Broadcast(NamedTuple):
    """A word moved into the active lanes of a VGPR."""

    source: Value
    mask: Value


class _MultiplyAdd(NamedTuple):
    """One half of base + signed offset * scale, in the active lanes."""

    low: Value
    high: Value
    offset: Value
    scale: int
    half: int
    mask: Value


class _Effect(NamedTuple):
    """An instruction that is not followed. An access has its address apart from its inputs."""

    op: Op
    shape: tuple[str, ...]
    inputs: tuple[Value, ...]
    address: tuple[Value, ...] = ()
    mask: Value = 0


def check_rewrite(original: Function, rewritten: Function) -> int:
    """Raise InternalError unless the two do the same. Returns how many addresses were evaluated."""
    evaluated = 0
    zeros = zero_units(original)
    live_outs = liveness_of(original).live_out
    for old, new, live_out in zip(original.blocks, rewritten.blocks, live_outs, strict=True):
        values = _Values()
        before, after = _Run(values, zeros), _Run(values, zeros)
        for expected, found in zip_longest(before.effects(old), after.effects(new)):
            if not expected or not found or expected[1:3] != found[1:3]:
                raise _mismatch(original, (expected or found).op.text, "reads other values")
            if expected.address != found.address or expected.op.opcode != found.op.opcode:
                evaluated += 1
                if not values.same_address(expected, found):
                    raise _mismatch(original, expected.op.text, "has another address")
        if any(before.read(reg_unit) != after.read(reg_unit) for reg_unit in live_out):
            raise _mismatch(original, old.name, "ends with other values")
    return evaluated


def _mismatch(function: Function, place: str, problem: str) -> InternalError:
    return InternalError(f"{function.name}: after the xcnt rewrite, `{place[:90]}` {problem}")


@dataclass
class _Values:
    terms: list[Hashable] = field(default_factory=lambda: [0])  # value 0 is the number zero
    known: dict[Hashable, Value] = field(default_factory=dict)

    def of(self, term: Hashable) -> Value:
        if term not in self.known:
            self.known[term] = len(self.terms)
            self.terms.append(term)
        return self.known[term]

    def same_address(self, expected: _Effect, found: _Effect) -> bool:
        if not expected.address or not found.address:
            return False
        term = self.terms[expected.address[0]]
        if not isinstance(term, _MultiplyAdd):
            return False
        rng = random.Random(0)
        randoms = (tuple(rng.getrandbits(32) for _ in range(3)) for _ in range(RANDOM_TRIALS))
        for words in (*product(_EDGE_WORDS, repeat=3), *randoms):
            given = dict(zip((term.low, term.high, term.offset), words, strict=True)) | {0: 0}
            old, new = (
                [self._word(v, given, e.mask) for v in e.address] for e in (expected, found)
            )
            if old != new:
                return False
        return True

    def _word(self, value: Value, given: dict[Value, int], mask: Value) -> int | None:
        """The number in the lanes of `mask`, or None if it depends on anything not given."""
        term = self.terms[value]
        if value in given:
            return given[value]
        if isinstance(term, _Broadcast) and term.mask == mask:
            return given.get(term.source)
        if isinstance(term, _MultiplyAdd) and term.mask == mask and set(term[:3]) <= given.keys():
            low, high, offset = (given[source] for source in term[:3])
            signed = offset - (offset >> 31 << 32)
            return ((high << 32 | low) + signed * term.scale) >> 32 * term.half & 2**32 - 1
        return None


@dataclass
class _Run:
    """One block's execution."""

    values: _Values
    zeros: set[RegUnit]
    state: dict[RegUnit, Value] = field(default_factory=dict)

    def read(self, reg_unit: RegUnit) -> Value:
        if reg_unit in self.zeros:
            return 0
        return self.state.get(reg_unit) or self.values.of(("on entry", reg_unit))

    def effects(self, block: Block) -> Iterator[_Effect]:
        number = 0
        for op in unbundled(block.ops):
            if op.opcode == "S_WAIT_XCNT" or (op.opcode == "KILL" and not op.defs):
                continue
            inputs = tuple(map(self.read, reg_units_of(op.uses)))
            written = list(reg_units_of(op.defs))
            results = self._followed(op, inputs)
            if results is None:
                yield self._effect(op, inputs)
                number += 1
                results = [self.values.of(("result", number, k)) for k in range(len(written))]
            if op.kind is Kind.CALL:  # a value is the same after it only in the same register
                for reg_unit in [reg_unit for reg_unit in self.state if reg_unit[0] == "s"]:
                    self.state[reg_unit] = self.values.of(
                        ("kept", number, reg_unit, self.state[reg_unit])
                    )
            self.state.update(zip(written, results, strict=True))

    def _followed(self, op: Op, inputs: tuple[Value, ...]) -> list[Value] | None:
        if len(op.defs) != 1 or re.search(r"(lo|hi)16", op.text):
            return None
        mask = self.read(_EXEC)
        if op.opcode in ("COPY", "S_MOV_B64") and len(inputs) == op.defs[0].width:
            if op.defs[0].file == "sgpr":
                return list(inputs)
            return [self.values.of(_Broadcast(source, mask)) for source in inputs]
        if op.opcode == "V_MAD_NC_I64_I32_e64" and [r.width for r in op.uses] == [1, 2, 2]:
            scale, clamp = op.operands[1], op.operands[3]
            if scale.isdecimal() and clamp == "0":
                return list(self._multiply_add(inputs[1], inputs[2], inputs[0], int(scale)))
        return None

    def _multiply_add(
        self, low: Value, high: Value, offset: Value, scale: int
    ) -> tuple[Value, ...]:
        halves = (_MultiplyAdd(low, high, offset, scale, k, self.read(_EXEC)) for k in (0, 1))
        return tuple(map(self.values.of, halves))

    def _effect(self, op: Op, inputs: tuple[Value, ...]) -> _Effect:
        constants = [text for text in op.operands if register_operand(text) is None]
        opcode = op.opcode.removesuffix("_SADDR")
        form = _GLOBAL.fullmatch(opcode)
        if form is None or any("undef" in text for text in op.operands[:2]):
            return _Effect(op, (op.opcode, *constants, op.memory), inputs)
        policy = int(constants[1])
        if opcode == op.opcode:
            address, rest = inputs[:2], inputs[2:]
        else:
            scale = _SIZES[form[2]] if policy & SCALE_OFFSET else 1
            constants[1] = str(policy & ~SCALE_OFFSET)
            if form[1] == "LOAD":
                (low, high, offset), rest = inputs[:3], inputs[3:]
            else:
                end = 1 + op.uses[1].width
                offset, (low, high) = inputs[0], inputs[end : end + 2]
                rest = inputs[1:end] + inputs[end + 2 :]
            address = self._multiply_add(low, high, offset, scale)
        return _Effect(op, (opcode, *constants, op.memory), rest, address, self.read(_EXEC))
