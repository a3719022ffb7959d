"""Global, flat, scratch and buffer instructions, and copies between global memory and LDS.

An access reads or writes memory as it is issued, since one cache serves a workgroup in order. What
is late is its result. Only where a workgroup spans two caches are stores late too.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from wavesched.checks.executor.addressing import Part, locator, select
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.fields import allow_modifiers, number, vector
from wavesched.checks.executor.memory import Addresses, Data
from wavesched.checks.executor.registers import M0, Unsupported
from wavesched.checks.executor.transfers import (
    Width,
    atomic_of,
    extended,
    receiver,
    stored,
    transpose_of,
    width_of,
)
from wavesched.checks.executor.waits import Sources, check_replay_guard
from wavesched.checks.executor.wave import Counter, Effect, Use, Wave, WaveStep
from wavesched.ir.code import Op
from wavesched.ir.operands import Operand

_ACCESS = re.compile(r"(global|flat|scratch|buffer)_(load|store|atomic)_(\w+)")
_UNCOUNTED_CACHE_CONTROL = re.compile(r"buffer_(wbinvl1\w*|gl[01]_inv|inv\w*)|\w+_prefetch_b8")


def decode_vector_memory(op: Op, chip: Chip) -> WaveStep | None:
    operation = op.operations[0]
    mnemonic = operation.mnemonic
    if _UNCOUNTED_CACHE_CONTROL.fullmatch(mnemonic):
        return lambda wave: None
    if mnemonic in ("global_inv", "global_wb", "global_wbinv", "buffer_wbl2"):
        counter = Counter.STORE if mnemonic.startswith("global_wb") else Counter.LOAD
        return lambda wave: wave.issue(counter, op, None)
    if not (match := _ACCESS.fullmatch(mnemonic)):
        return None
    allow_modifiers(operation, "offset", "offen", "idxen", "scale_offset", "lds")
    access, suffix = _Access(op, match[1], chip), match[3]
    if match[2] == "atomic":
        return access.atomic(suffix)
    if copy := re.fullmatch(r"async_(?:to|from)_lds_(\w+)", suffix):
        return (access.copy_in if match[2] == "load" else access.copy_out)(width_of(copy[1]))
    if suffix.startswith("lds_") or "lds" in operation.modifiers:
        if match[2] == "store":
            raise Unsupported
        return access.load_to_lds(width_of(suffix.removeprefix("lds_")))
    return access.load(suffix) if match[2] == "load" else access.store(width_of(suffix))


class _Access:
    """Builds the step of one instruction."""

    def __init__(self, op: Op, family: str, chip: Chip) -> None:
        self.op, self.family, self.chip = op, family, chip
        self.operation = op.operations[0]
        self.operands = self.operation.operands
        self.sources = Sources(op, is_scalar=False) if chip.is_gfx125 else None
        self.store_counter = Counter.STORE if chip.generation >= 10 else Counter.LOAD

    def _locator(self, operands: Sequence[Operand], width: Width) -> Callable[[Wave], list[Part]]:
        return locator(self.operation, operands, width.size, self.chip)

    def _data_and_address(self, operands: Sequence[Operand]) -> tuple[Operand, Sequence[Operand]]:
        if self.family == "buffer":
            return operands[0], operands[1:]
        return operands[1], (operands[0], *operands[2:])

    def _log(self, wave: Wave, use: Use, parts: list[Part]) -> None:
        for part in parts:
            if part.space is wave.group.memory:
                wave.log(self.op, use, part.lanes, part.addresses, part.size)
        if use is not Use.STORE and self.chip.delays_stores:
            wave.wait(Counter.STORE, 0)  # a wave sees its own stores

    def _issue(self, wave: Wave, counter: Counter, effect: Effect | None) -> None:
        wave.issue(counter, self.op, self.sources.hold(wave, effect) if self.sources else effect)

    def _issue_parts(
        self,
        wave: Wave,
        counter: Counter,
        parts: list[Part],
        start: Callable[[list[Part]], Effect | None],
    ) -> None:
        """`start` accesses memory, and gives what is left to do when the access returns."""
        if self.family != "flat":
            self._issue(wave, counter, start(parts))
            return
        shared = [part for part in parts if part.space is wave.group.lds]
        others = [part for part in parts if part.space is not wave.group.lds]

        def access_lds() -> None:
            if finish := start(shared):
                finish()

        # Before gfx10 the half that has nothing to do may return out of turn, and so not count.
        in_order = self.chip.generation >= 10
        if others or in_order:
            self._issue(wave, counter, start(others) if others else None)
        if shared:
            hold = self.sources.hold if self.sources else lambda _, effect: effect
            wave.issue(Counter.DS, self.op, hold(wave, access_lds))
        elif in_order:
            wave.issue(Counter.DS, self.op, None)

    def _written_lanes(self, wave: Wave, parts: list[Part]) -> np.ndarray:
        """The lanes of a flat access that these parts serve."""
        active = np.zeros(wave.size, np.bool_)
        for part in parts:
            active[part.lanes] = True
        return active

    def load(self, suffix: str) -> WaveStep:
        width, transpose = transpose_of(suffix, self.chip.generation) or (width_of(suffix), None)
        locate = self._locator(self.operands[1:], width)
        slot = vector(self.operands[0], width.words)
        receive = receiver(slot, width, self.chip.d16_keeps_other_half)
        is_flat = self.family == "flat"

        def start(wave: Wave, parts: list[Part]) -> Effect:
            data = _read(parts, width, wave.size)
            active = self._written_lanes(wave, parts) if is_flat else wave.active
            return partial(receive, wave, transpose(data) if transpose else data, active)

        def step(wave: Wave) -> None:
            parts = locate(wave)
            self._log(wave, Use.LOAD, parts)
            self._issue_parts(wave, Counter.LOAD, parts, partial(start, wave))

        return step

    def store(self, width: Width) -> WaveStep:
        source, address = self._data_and_address(self.operands)
        locate, slot = self._locator(address, width), vector(source, width.words)

        def start(wave: Wave, data: Data, parts: list[Part]) -> Effect | None:
            if self.chip.delays_stores and all(part.space is wave.group.memory for part in parts):
                return partial(_write, parts, data)
            _write(parts, data)
            return None

        def step(wave: Wave) -> None:
            parts = locate(wave)
            self._log(wave, Use.STORE, parts)
            data = stored(wave, slot, width)
            self._issue_parts(wave, self.store_counter, parts, partial(start, wave, data))

        return step

    def atomic(self, suffix: str) -> WaveStep:
        atomic, returns = atomic_of(suffix), bool(self.operation.results)
        width = atomic.width
        has_own_result = returns and self.family != "buffer"
        source, address = self._data_and_address(self.operands[has_own_result:])
        inputs = Width(width.size * atomic.operands)
        locate, slot = self._locator(address, width), vector(source, inputs.words)
        result = vector(self.operands[0], width.words) if has_own_result else slot
        receive = receiver(result, width, keeps_other_half=False)

        def start(wave: Wave, data: Data, parts: list[Part]) -> Effect | None:
            found = np.zeros((width.words, wave.size), np.uint32)
            for part in parts:
                # Of a pair that a buffer checks word by word, the second says if it is in range.
                if part.word + part.size // 4 == width.words:
                    addresses = part.addresses - 4 * part.word
                    found[:, part.lanes] = atomic.apply(part.space, addresses, data[:, part.lanes])
            active = self._written_lanes(wave, parts) if self.family == "flat" else wave.active
            return partial(receive, wave, found, active) if returns else None

        def step(wave: Wave) -> None:
            if self.family != "buffer":  # LLVM leaves the guard of buffer atomics to their author
                check_replay_guard(wave, self.op)
            parts = locate(wave)
            self._log(wave, Use.ATOMIC, parts)
            counter = Counter.LOAD if returns else self.store_counter
            self._issue_parts(
                wave, counter, parts, partial(start, wave, stored(wave, slot, inputs))
            )

        return step

    def load_to_lds(self, width: Width) -> WaveStep:
        """Each lane's data goes to its own place after the address in M0."""
        # Older assemblers ask a buffer load for a destination, which it does not use.
        locate = self._locator(self.operands[-3 if self.family == "buffer" else -2 :], width)
        offset, pitch = number(self.operation, "offset"), 16 if width.size > 4 else 4

        def step(wave: Wave) -> None:
            parts = locate(wave)
            self._log(wave, Use.LOAD, parts)
            data = extended(_read(parts, width, wave.size), width)
            places = (wave.s[M0] & 0x3FFFF) + offset + pitch * np.arange(wave.size)
            self._issue(wave, Counter.LOAD, _lds_write(wave, places, 4 * width.words, data))

        return step

    def copy_in(self, width: Width) -> WaveStep:
        locate, slot = self._locator(self.operands[1:], width), vector(self.operands[0], 1)
        offset = np.int64(number(self.operation, "offset"))

        def step(wave: Wave) -> None:
            parts = locate(wave)
            self._log(wave, Use.LOAD, parts)
            data = _read(parts, width, wave.size)
            write = _lds_write(wave, wave.v[slot] + offset, width.size, data)
            wave.issue(Counter.ASYNC, self.op, write)

        return step

    def copy_out(self, width: Width) -> WaveStep:
        source, address = self._data_and_address(self.operands)
        locate, slot = self._locator(address, width), vector(source, 1)
        offset = np.int64(number(self.operation, "offset"))

        def step(wave: Wave) -> None:
            parts, places = locate(wave), wave.v[slot] + offset & 0xFFFF_FFFF
            self._log(wave, Use.STORE, parts)
            issued = wave.issued[Counter.DS]

            def copy() -> None:
                _finish_earlier_lds_accesses(wave, issued)
                _write(parts, wave.group.lds.read(places, width.size))

            wave.issue(Counter.ASYNC, self.op, copy)

        return step


def _read(parts: list[Part], width: Width, lanes: int) -> Data:
    """The data of every lane, which is zero for those that reach no memory."""
    if len(parts) == 1 and len(parts[0].lanes) == lanes and parts[0].size == width.size:
        return parts[0].space.read(parts[0].addresses, width.size)
    data = np.zeros((width.words, lanes), np.uint32)
    for part in parts:
        found = part.space.read(part.addresses, part.size)
        data[part.word : part.word + len(found), part.lanes] = found
    return data


def _write(parts: list[Part], data: Data) -> None:
    for part in parts:
        words = data[part.word : part.word + max(part.size // 4, 1)]
        is_whole = len(part.lanes) == data.shape[1]
        part.space.write(part.addresses, part.size, words if is_whole else words[:, part.lanes])


def _lds_write(wave: Wave, places: Addresses, size: int, data: Data) -> Effect:
    lanes, addresses = select(wave, places & 0xFFFF_FFFF)
    issued = wave.issued[Counter.DS]

    def write() -> None:
        _finish_earlier_lds_accesses(wave, issued)
        if len(lanes):
            wave.group.lds.write(addresses, size, data[:, lanes])

    return write


def _finish_earlier_lds_accesses(wave: Wave, issued: int) -> None:
    """A trip through global memory never overtakes the wave's own LDS accesses."""
    wave.wait(Counter.DS, wave.issued[Counter.DS] - issued)
