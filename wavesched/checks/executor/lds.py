"""DS instructions: LDS accesses, and the lane permutes that use the same queue.

An instruction takes its registers as it is issued, and reaches LDS when its turn in the queue
comes. So a wave sees its own accesses in order, and other waves may see them much later.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from wavesched.checks.executor.addressing import all_lanes, select
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.fields import allow_modifiers, number, vector
from wavesched.checks.executor.memory import Addresses, Data
from wavesched.checks.executor.registers import M0, WORD, Unsupported
from wavesched.checks.executor.swizzles import swizzle_sources
from wavesched.checks.executor.transfers import (
    Width,
    atomic_of,
    receiver,
    spread,
    stored,
    transpose_of,
    width_of,
)
from wavesched.checks.executor.wave import Counter, Wave, WaveStep
from wavesched.ir.code import Op
from wavesched.ir.operands import Operand, Operation

_TRANSFER = re.compile(r"ds_(read|load|write|store)(2|_2addr)?(st64|_stride64)?(_addtid)?_(\w+)")
_WORD = Width(4)

Places = Callable[[Wave], list[Addresses]]  # one or two addresses for every lane


def decode_ds(op: Op, chip: Chip) -> WaveStep | None:
    operation = op.operations[0]
    mnemonic = operation.mnemonic
    if not mnemonic.startswith("ds_"):
        return None
    allow_modifiers(operation, "offset", "offset0", "offset1")
    if mnemonic == "ds_nop":
        return lambda wave: wave.issue(Counter.DS, op, None)
    if mnemonic in ("ds_swizzle_b32", "ds_permute_b32", "ds_bpermute_b32", "ds_bpermute_fi_b32"):
        return _permute(op, chip)
    if mnemonic in ("ds_append", "ds_consume"):
        return _count_lanes(op, 1 if mnemonic == "ds_append" else -1)
    if not (match := _TRANSFER.fullmatch(mnemonic)):
        return _atomic(op, chip)
    verb, is_double, is_strided, adds_lane, suffix = match.groups()
    width, transpose = transpose_of(suffix, chip.generation) or (width_of(suffix), None)
    if is_double:
        unit = width.size * (64 if is_strided else 1)
        offsets = [number(operation, name) * unit for name in ("offset0", "offset1")]
    else:
        offsets = [number(operation, "offset")]
    is_read, operands = verb in ("read", "load"), list(operation.operands)
    places = _places(None if adds_lane else operands.pop(is_read), offsets, chip)
    if not is_read:
        return _write(op, places, [vector(operand, width.words) for operand in operands], width)
    slot = vector(operands[0], width.words * len(offsets))
    receive = receiver(slot, width, chip.d16_keeps_other_half)

    def step(wave: Wave) -> None:
        addresses, active, lds = places(wave), wave.active, wave.group.lds

        def read() -> None:
            # Inactive lanes read too, which does no harm and is quicker than leaving them out.
            data = lds.read(addresses[0], width.size)
            if is_double:
                data = np.concatenate((data, lds.read(addresses[1], width.size)))
            receive(wave, transpose(data) if transpose else data, active)

        wave.issue(Counter.DS, op, read)

    return step


def _places(address: Operand | None, offsets: Sequence[int], chip: Chip) -> Places:
    if address is None:
        return lambda wave: [all_lanes(wave.size) * 4 + (wave.s[M0] & 0xFFFF) + offsets[0]]
    slot, wrapping = vector(address, 1), [np.array([offset], np.uint32) for offset in offsets]

    def places(wave: Wave) -> list[Addresses]:
        return [(wave.v[slot] + offset).astype(np.int64) for offset in wrapping]

    def below_m0(wave: Wave) -> list[Addresses]:
        """Before gfx9, an address at or above M0 is out of range."""
        return [np.where(each < wave.s[M0], each, WORD) for each in places(wave)]

    return places if chip.generation >= 9 else below_m0


def _write(op: Op, places: Places, slots: Sequence[int], width: Width) -> WaveStep:
    def step(wave: Wave) -> None:
        pairs = list(zip(places(wave), [stored(wave, slot, width) for slot in slots], strict=True))
        if (active := wave.active) is not None:
            pairs = [(addresses[active], data[:, active]) for addresses, data in pairs]

        def write() -> None:
            for addresses, data in pairs:
                wave.group.lds.write(addresses, width.size, data)

        wave.issue(Counter.DS, op, write if wave.exec else None)

    return step


def _atomic(op: Op, chip: Chip) -> WaveStep:
    operation = op.operations[0]
    returns = "_rtn" in operation.mnemonic
    atomic = atomic_of(operation.mnemonic.removeprefix("ds_").replace("_rtn", ""))
    width = atomic.width
    address, *sources = operation.operands[returns:]
    if len(sources) != atomic.operands:
        raise Unsupported
    if operation.mnemonic.startswith("ds_cmpst_"):  # gfx11 renamed it, and swapped its operands
        sources.reverse()
    places = _places(address, [number(operation, "offset")], chip)
    slots = [vector(source, width.words) for source in sources]
    receive = (
        receiver(vector(operation.operands[0], width.words), width, False) if returns else None
    )

    def step(wave: Wave) -> None:
        (lanes, addresses), active = select(wave, places(wave)[0]), wave.active
        data = np.concatenate([stored(wave, slot, width) for slot in slots])[:, lanes]

        def update() -> None:
            found = atomic.apply(wave.group.lds, addresses, data)
            if receive:
                receive(wave, spread(found, lanes, wave.size), active)

        wave.group.record.has_lds_atomics = True
        wave.issue(Counter.DS, op, update)

    return step


def _count_lanes(op: Op, sign: int) -> WaveStep:
    operation = op.operations[0]
    receive = receiver(vector(operation.operands[0], 1), _WORD, False)
    offset = number(operation, "offset")

    def step(wave: Wave) -> None:
        address, active = np.array([(wave.s[M0] & 0xFFFF) + offset]), wave.active
        change = np.uint32(sign * wave.exec.bit_count() & WORD)

        def update() -> None:
            found = wave.group.lds.read(address, 4)
            wave.group.lds.write(address, 4, found + change)
            receive(wave, found.repeat(wave.size, axis=1), active)

        wave.group.record.has_lds_atomics = True
        wave.issue(Counter.DS, op, update)

    return step


def _permute(op: Op, chip: Chip) -> WaveStep:
    operation = op.operations[0]
    receive = receiver(vector(operation.operands[0], 1), _WORD, False)
    source, partners = vector(operation.operands[-1], 1), _partners(operation, chip)
    reads_inactive, pushes = "_fi_" in operation.mnemonic, operation.mnemonic == "ds_permute_b32"

    def step(wave: Wave) -> None:
        row, active = wave.v[source], wave.active
        data: Data
        if pushes:
            lanes, targets = select(wave, partners(wave))
            data = np.zeros_like(row)
            data[targets] = row[lanes]
        else:
            data = (row if active is None or reads_inactive else row * active)[partners(wave)]
        wave.issue(Counter.DS, op, lambda: receive(wave, data[None], active))

    return step


def _partners(operation: Operation, chip: Chip) -> Callable[[Wave], Addresses]:
    """The lane that each lane reads from, or writes to."""
    lanes = all_lanes(size := chip.target.wave_size)
    if operation.mnemonic == "ds_swizzle_b32":
        sources = swizzle_sources(operation.modifiers.get("offset", 0), lanes)
        return lambda wave: sources
    slot, offset = vector(operation.operands[1], 1), np.int64(number(operation, "offset"))
    reach = 32 if chip.generation in (10, 11) else size  # there, each half of a wave64 is apart
    own_half = lanes & -reach
    return lambda wave: wave.v[slot] + offset >> 2 & reach - 1 | own_half
