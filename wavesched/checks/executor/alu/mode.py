"""Instructions that read or set a wave's modes."""

import re
from collections.abc import Callable

from wavesched.checks.executor.alu.access import scalar_reader, scalar_writer
from wavesched.checks.executor.alu.instruction import Constant, Instruction, Named, Place
from wavesched.checks.executor.registers import M0, Registers, Step, Unsupported

INDEXED_OPERANDS = ("src0", "src1", "src2", "dst")  # by their bits in M0, from bit 12


def _insert(word: int, first: int, width: int, value: int) -> int:
    field = (1 << width) - 1 << first
    return word & ~field | value << first & field


def _mode_field(place: Place) -> tuple[int, int] | None:
    """The first bit and the width of a field of MODE, or None for another hardware register."""
    if isinstance(place, Constant) and isinstance(value := place.value, int):
        return (value >> 6 & 31, (value >> 11 & 31) + 1) if value & 63 == 1 else None
    if isinstance(place, Named) and place.special.name == "hwreg":
        name, *bits = place.special.arguments
        if re.fullmatch(r"hw_reg_(wave_)?mode|1", str(name)):
            first, width = map(int, bits or (0, 32))
            return first, width
    return None


def _set_mode(first: int, width: int, source: Place) -> Step:
    read = scalar_reader(source)

    def step(wave: Registers) -> None:
        wave.mode = _insert(wave.mode, first, width, read(wave))

    return step


def _indexed_operands(place: Place) -> int:
    if isinstance(place, Named) and place.special.name == "gpr_idx":
        return sum(1 << INDEXED_OPERANDS.index(str(name)) for name in place.special.arguments)
    if isinstance(place, Constant):
        return int(place.value)
    raise Unsupported("expected gpr_idx(...)")


def _set_indexing(instruction: Instruction, verb: str) -> Step:
    places = instruction.expect({"on": 2, "off": 0}.get(verb, 1))
    fields: list[tuple[int, int, Callable[[Registers], int]]] = []
    if verb in ("on", "idx"):
        fields.append((0, 8, scalar_reader(places[0])))
    if verb in ("on", "mode"):
        operands = _indexed_operands(places[-1])
        fields.append((12, 4, lambda wave: operands))

    def step(wave: Registers) -> None:
        for first, width, read in fields:
            wave.s[M0] = _insert(wave.s[M0], first, width, read(wave))
        if verb in ("on", "off"):
            wave.indexing = verb == "on"

    return step


def decode_mode(instruction: Instruction) -> Step | None:
    name = instruction.name
    if name in ("round_mode", "denorm_mode"):
        return _set_mode(4 * (name == "denorm_mode"), 4, instruction.expect(1)[0])
    if name in ("setreg_b32", "setreg_imm32_b32"):
        register, source = instruction.expect(2)
        field = _mode_field(register)
        return _set_mode(*field, source) if field else None
    if name == "getreg_b32":
        destination, register = instruction.expect(2)
        if not (field := _mode_field(register)):
            return None
        write, (first, width) = scalar_writer(destination), field
        return lambda wave: write(wave, wave.mode >> first & (1 << width) - 1)
    match = re.fullmatch(r"set_gpr_idx_(on|off|idx|mode)", name)
    return _set_indexing(instruction, match[1]) if match else None
