"""Inline assembly that is only a comment, such as `; use v7` or `; def s[4:5]`.

LLVM's tests write these to keep a value in a register, or to make one up. The compiler owes such a
statement its operands like any other, so what `use` is given counts as a result of the kernel.
"""

import re
from collections.abc import Iterator

import numpy as np

from wavesched.checks.executor.registers import broadcast, scalar_slot, vector_slot
from wavesched.checks.executor.wave import Observation, Wave, WaveStep
from wavesched.ir.code import Block, Op, Register, physical_register
from wavesched.ir.opcodes import Kind

_NAME = re.compile(r"\b[vas](?:\d+\b|\[\d+:\d+\])")


def with_probes(block: Block) -> Iterator[Op]:
    """The block's instructions, with an `Op` for each such comment."""
    start = 0
    for remark in block.remarks:
        verb = remark.text.strip().partition(" ")[0]
        registers = tuple(filter(None, map(physical_register, _NAME.findall(remark.text))))
        if verb in ("use", "def") and registers:
            yield from block.ops[start : remark.at]
            defs, uses = (registers, ()) if verb == "def" else ((), registers)
            text = f"; {remark.text.strip()}"
            yield Op(verb, verb, Kind.INLINE_ASM, defs, uses, text=text, line=remark.line)
            start = remark.at
    yield from block.ops[start:]


def is_probe(op: Op) -> bool:
    return op.kind is Kind.INLINE_ASM


def decode_probe(op: Op) -> WaveStep | None:
    def step(wave: Wave) -> None:
        for register in op.defs:
            _define(wave, register)
        if op.uses and wave.exec:
            value = b"".join(value_of(wave, register) for register in op.uses)
            wave.group.record.observed.append(Observation(op, wave.number, value, wave.time))

    return step if is_probe(op) else None


def value_of(wave: Wave, register: Register) -> bytes:
    """What the active lanes see in a register."""
    if register.file in ("vgpr", "agpr"):
        rows = np.array(wave.v[(first := vector_slot(register)) : first + register.width])
        return (rows if wave.active is None else rows[:, wave.active]).tobytes()
    words = wave.s[(first := scalar_slot(register)) : first + register.width]
    return np.array(words, np.uint32).tobytes()


def _define(wave: Wave, register: Register) -> None:
    words = range(first := wave.read_clock(), first + register.width)
    if register.file == "sgpr":
        wave.write_scalars(scalar_slot(register), words)
        return
    for slot, word in enumerate(words, vector_slot(register)):
        wave.write_row(slot, broadcast(word, wave.size), wave.active)
