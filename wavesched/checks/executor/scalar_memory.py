"""Scalar loads, and the timers that are read through the same queue."""

import re
from functools import partial

import numpy as np

from wavesched.checks.executor.buffers import buffer_of
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.fields import (
    allow_modifiers,
    integer,
    number,
    pair_reader,
    scalar,
    word_reader,
    words_of,
)
from wavesched.checks.executor.transfers import extended, width_of
from wavesched.checks.executor.waits import Sources
from wavesched.checks.executor.wave import Counter, Effect, Use, Wave, WaveStep
from wavesched.ir.code import Op
from wavesched.ir.operands import Integer, signed

_CACHE_CONTROL = re.compile(r"s_(dcache_\w+|gl1_inv|(buffer_)?prefetch_\w+|atc_probe\w*)")
_NO_LANES = np.array([-1])


def decode_scalar_memory(op: Op, chip: Chip) -> WaveStep | None:
    mnemonic = op.operations[0].mnemonic
    if _CACHE_CONTROL.fullmatch(mnemonic):
        return lambda wave: None
    if mnemonic in ("s_memtime", "s_memrealtime") or (
        mnemonic.startswith("s_sendmsg_rtn") and "realtime" in op.text.lower()
    ):
        return _timer(op, 1 if mnemonic.endswith("b32") else 2)
    match = re.fullmatch(r"s_(buffer_)?load_(\w+)", mnemonic)
    return _load(op, match[2], bool(match[1]), chip) if match else None


def _timer(op: Op, words: int) -> WaveStep:
    slot = scalar(op.operations[0].operands[0], words)

    def step(wave: Wave) -> None:
        time = words_of(wave.read_clock(), words)
        wave.issue(Counter.SCALAR, op, partial(wave.write_scalars, slot, time))

    return step


def _load(op: Op, suffix: str, is_buffer: bool, chip: Chip) -> WaveStep:
    operation, width = op.operations[0], width_of(suffix)
    allow_modifiers(operation, "offset", "scale_offset")
    result, base, *rest = operation.operands
    slot, constant = scalar(result, width.words), number(operation, "offset")
    if rest and isinstance(rest[0], Integer):
        constant += signed(integer(rest.pop()), 32)
    variable = word_reader(rest[0] if rest else Integer(0))
    scale = width.size if number(operation, "scale_offset") else 1
    pointer = pair_reader(base) if not is_buffer else None
    descriptor = scalar(base, 4) if is_buffer else 0
    sources = Sources(op, is_scalar=True) if chip.is_gfx125 else None
    piece = min(width.size, 4)

    def step(wave: Wave) -> None:
        offset, in_range = constant + variable(wave) * scale, width.words
        if pointer:
            address = pointer(wave) + offset
        else:
            buffer = buffer_of(wave.s[descriptor : descriptor + 4], chip, is_indexed=False)
            address = buffer.base + offset
            in_range = max(0, (buffer.records * (buffer.stride or 1) - offset) // piece)
        addresses = np.array([signed(address & -piece, 64)])
        wave.log(op, Use.LOAD, _NO_LANES, addresses, width.size)
        data = extended(wave.group.memory.read(addresses, width.size), width)[:, 0]
        data[in_range:] = 0
        arrive: Effect = partial(wave.write_scalars, slot, data.tolist())
        wave.issue(Counter.SCALAR, op, sources.hold(wave, arrive) if sources else arrive)

    return step
