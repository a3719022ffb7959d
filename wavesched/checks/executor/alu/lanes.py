"""Instructions that move values between lanes, or between registers that M0 chooses."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wavesched.checks.executor.alu.access import (
    reader,
    row_reader,
    scalar_reader,
    scalar_writer,
    writer,
)
from wavesched.checks.executor.alu.instruction import Instruction, Place, Vector
from wavesched.checks.executor.alu.table import TYPES, U32
from wavesched.checks.executor.registers import (
    AGPRS,
    M0,
    SPARE,
    Lanes,
    Registers,
    Step,
    Unsupported,
    lane_ids,
)


def _vector_slot(place: Place) -> int:
    if not isinstance(place, Vector):
        raise Unsupported("expected a vector register")
    return place.expect(1)


def _read_first_lane(instruction: Instruction) -> Step:
    destination, source = instruction.expect(2)
    read, write = row_reader(source, instruction.target), scalar_writer(destination)

    def step(wave: Registers) -> None:
        lane = max((wave.exec & -wave.exec).bit_length() - 1, 0)
        write(wave, read(wave).item(lane))

    return step


def _read_lane(instruction: Instruction) -> Step:
    destination, source, lane = instruction.expect(3)
    slot, read_lane, write = _vector_slot(source), scalar_reader(lane), scalar_writer(destination)
    return lambda wave: write(wave, wave.v[slot].item(read_lane(wave) % wave.size))


def _write_lane(instruction: Instruction) -> Step:
    destination, source, lane = instruction.expect(3)
    slot, read, read_lane = _vector_slot(destination), scalar_reader(source), scalar_reader(lane)

    def step(wave: Registers) -> None:
        row = wave.v[slot].copy()
        row[read_lane(wave) % wave.size] = read(wave)
        wave.v[slot] = row

    return step


def _permute_in_rows(instruction: Instruction) -> Step:
    """v_permlane16 gathers within each row of 16 lanes, and v_permlanex16 from the other row."""
    target, by_vector = instruction.target, "_var_" in instruction.name
    destination, source, *selectors = instruction.expect(3 if by_vector else 4)
    fetch_inactive, zero_fill = instruction.take_flags("op_sel", 2)
    lanes = lane_ids(target.wave_size)
    rows = lanes & 0x30 ^ 16 * instruction.name.startswith("permlanex")
    nibbles = 4 * (lanes & 7)
    readers = [row_reader(selector, target) for selector in selectors]
    slot, written = _vector_slot(source), _vector_slot(destination)

    def step(wave: Registers) -> None:
        choice: Lanes = readers[0](wave)
        if not by_vector:
            choice = np.where(lanes & 8, readers[1](wave), choice) >> nibbles
        origins = rows | choice & 15
        row, active = wave.v[slot][origins], wave.active
        if active is not None and not fetch_inactive:
            row = np.where(active[origins], row, 0 if zero_fill else wave.v[written])
        wave.write_row(written, row, active)

    return step


def _swap_wave_halves(instruction: Instruction) -> Step:
    destination, source = instruction.expect(2)
    slot, written = _vector_slot(source), _vector_slot(destination)
    if instruction.target.wave_size == 32:
        return lambda wave: None
    origins = lane_ids(64) ^ 32
    return lambda wave: wave.write_row(written, wave.v[slot][origins], wave.active)


def _swap_rows(instruction: Instruction) -> Step:
    """The odd rows of the first register change places with the even rows of the second."""
    first, second = map(_vector_slot, instruction.expect(2))
    span = 16 if instruction.name.startswith("permlane16") else 32
    fetch_inactive = instruction.take_number("fi", 0)
    zero_fill = instruction.take_number("bound_ctrl", 0)
    lanes = lane_ids(instruction.target.wave_size)
    origins, odd = (lanes ^ span) % len(lanes), lanes & span != 0

    def step(wave: Registers) -> None:
        old, active = {slot: wave.v[slot] for slot in (first, second)}, wave.active
        for slot, other, moved in ((first, second, odd), (second, first, ~odd)):
            row = old[other][origins]
            if active is not None and not fetch_inactive:
                row = np.where(active[origins], row, 0 if zero_fill else old[slot])
            wave.write_row(slot, row, moved if active is None else moved & active)

    return step


def _swap(instruction: Instruction) -> Step:
    kind, target = TYPES[f"u{instruction.name[-2:]}"], instruction.target
    places = instruction.expect(2)
    read_first, read_second = (reader(place, kind, target) for place in places)
    write_first, write_second = (writer(place, kind, target) for place in places)

    def step(wave: Registers) -> None:
        first = read_first(wave)
        write_first(wave, read_second(wave))
        write_second(wave, first)

    return step


def _move_relative(instruction: Instruction) -> Step:
    """An index past the registers reads v0 and writes nothing, as on hardware."""
    destination, source = instruction.expect(2)
    moved = instruction.name.removeprefix("movrel").removesuffix("_b32")
    written, read = _vector_slot(destination), row_reader(source, instruction.target, U32)
    slot = _vector_slot(source) if "s" in moved else 0

    def step(wave: Registers) -> None:
        index = wave.s[M0]
        row = wave.v[slot + index if slot + index < AGPRS else 0] if "s" in moved else read(wave)
        to = written + index * ("d" in moved)
        if to < AGPRS:
            wave.write_row(to, row, wave.active)

    return step


LANE_MOVES: dict[str, Callable[[Instruction], Step]] = {
    "nop": lambda instruction: lambda wave: None,
    "readfirstlane_b32": _read_first_lane,
    "readlane_b32": _read_lane,
    "writelane_b32": _write_lane,
    "permlane64_b32": _swap_wave_halves,
    **dict.fromkeys(("permlane16_b32", "permlanex16_b32"), _permute_in_rows),
    **dict.fromkeys(("permlane16_var_b32", "permlanex16_var_b32"), _permute_in_rows),
    **dict.fromkeys(("permlane16_swap_b32", "permlane32_swap_b32"), _swap_rows),
    **dict.fromkeys(("swap_b32", "swap_b16"), _swap),
    **dict.fromkeys(("movreld_b32", "movrels_b32", "movrelsd_b32"), _move_relative),
}

# The lane that each lane reads under a DPP control with the value `n`, or -1 for none.
_DPP_ORIGINS: dict[str, Callable[[Lanes, int], Lanes]] = {
    "row_shl": lambda lane, n: np.where(lane % 16 + n < 16, lane + n, -1),
    "row_shr": lambda lane, n: np.where(lane % 16 >= n, lane - n, -1),
    "row_ror": lambda lane, n: lane & ~15 | lane - n & 15,
    "wave_shl": lambda lane, n: np.where(lane + 1 < len(lane), lane + 1, -1),
    "wave_shr": lambda lane, n: lane - 1,
    "wave_rol": lambda lane, n: (lane + 1) % len(lane),
    "wave_ror": lambda lane, n: (lane - 1) % len(lane),
    "row_mirror": lambda lane, n: lane ^ 15,
    "row_half_mirror": lambda lane, n: lane ^ 7,
    "row_bcast": lambda lane, n: (lane & ~n) - 1,
    "row_share": lambda lane, n: lane & ~15 | n,
    "row_newbcast": lambda lane, n: lane & ~15 | n,
    "row_xmask": lambda lane, n: lane ^ n,
}
_DPP_TABLES = {"quad_perm": 4, "dpp8": 8}
DPP_CONTROLS = _DPP_ORIGINS.keys() | _DPP_TABLES.keys()


def with_dpp(instruction: Instruction, decode: Callable[[Instruction], Step]) -> Step:
    """Run the plain instruction on a permuted copy of its first source, in the enabled lanes."""
    control = min(DPP_CONTROLS & instruction.modifiers.keys())
    lanes = np.arange(instruction.target.wave_size)
    if group := _DPP_TABLES.get(control):
        origins = lanes & -group | np.array(instruction.take_flags(control, group))[lanes % group]
    else:
        origins = _DPP_ORIGINS[control](lanes, instruction.take_number(control, 0))
    in_range, origins = origins >= 0, origins % len(lanes)
    rows = instruction.take_number("row_mask", 15) >> lanes // 16
    banks = instruction.take_number("bank_mask", 15) >> lanes // 4 % 4
    enabled = rows & banks & 1 == 1
    # Old assemblers spell the set bit as `bound_ctrl:0`, so any value sets it.
    zero_fill = instruction.take_number("bound_ctrl", -1) >= 0 or control == "dpp8"
    fetch_inactive = instruction.take_number("fi", 0)

    places = list(instruction.places)
    first = 0 if instruction.name.startswith("cmp") else 1
    index = next((i for i in range(first, len(places)) if isinstance(places[i], Vector)), None)
    if index is None or places[index].width > 2:
        raise Unsupported("DPP needs a vector source")
    source, places[index] = places[index], replace(places[index], slot=SPARE)
    plain = decode(replace(instruction, places=places))

    def step(wave: Registers) -> None:
        active = wave.active
        valid = in_range if active is None or fetch_inactive else in_range & active[origins]
        for word in range(source.width):
            wave.v[SPARE + word] = wave.v[source.slot + word][origins] * valid
        written = enabled if zero_fill else enabled & valid
        wave.active = written if active is None else written & active
        plain(wave)
        wave.set_exec(wave.exec)

    return step
