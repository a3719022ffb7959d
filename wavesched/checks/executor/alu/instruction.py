"""An instruction with its operands resolved to places in a wave's registers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from wavesched.checks.executor.registers import (
    PRIVATE_BASE,
    SHARED_BASE,
    WORD,
    Registers,
    Target,
    Unsupported,
    scalar_slot,
    vector_slot,
)
from wavesched.ir import operands as ir

Part = tuple[int, int]  # the first bit and the number of bits
HALVES: tuple[Part, Part] = ((0, 16), (16, 16))
Symbols = Callable[[ir.Expression], int]

_SDWA_PARTS: dict[object, Part | None] = {
    **{f"byte_{index}": (8 * index, 8) for index in range(4)},
    **{f"word_{index}": half for index, half in enumerate(HALVES)},
    "dword": None,
}
_SDWA_SELECTIONS = {"dst_sel", "src0_sel", "src1_sel"}
_FIXED = {
    "src_shared_base": SHARED_BASE,
    "src_shared_limit": SHARED_BASE + WORD,
    "src_private_base": PRIVATE_BASE,
    "src_private_limit": PRIVATE_BASE + WORD,
    "src_flat_scratch_base_lo": PRIVATE_BASE,
    "src_flat_scratch_base_hi": PRIVATE_BASE >> 32,
}
_CONDITIONS: dict[str, Callable[[Registers], int]] = {
    "scc": lambda wave: wave.scc,
    "vccz": lambda wave: int(not wave.vcc),
    "execz": lambda wave: int(not wave.exec),
}


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where an operand is, and what is done to it on the way."""

    slot: int = 0
    width: int = 1  # in registers
    part: Part | None = None
    neg: bool = False
    abs: bool = False
    sext: bool = False
    pad: bool = False  # a write to a part clears the rest of the word

    def expect(self, width: int) -> int:
        """The first slot, which must start exactly `width` registers."""
        if self.width != width:
            raise Unsupported(f"expected {width} registers")
        return self.slot

    def word(self, index: int) -> "Place":
        if index >= self.width:
            raise Unsupported("too few registers")
        return replace(self, slot=self.slot + index, width=1)


class Vector(Place):
    """VGPRs or AGPRs."""


class Scalar(Place):
    """SGPRs, or special registers such as VCC."""


@dataclass(frozen=True, kw_only=True)
class Constant(Place):
    value: int | float
    is_null: bool = False


@dataclass(frozen=True, kw_only=True)
class State(Place):
    """A value that no register holds, such as an aperture's base."""

    read: Callable[[Registers], int]


@dataclass(frozen=True, kw_only=True)
class Named(Place):
    """A field such as `hwreg(...)`, which its instruction reads for itself."""

    special: ir.Special


@dataclass(frozen=True)
class Instruction:
    """Decoders take the modifiers that they honour, so that any other is noticed."""

    name: str  # without `v_` or `s_`, and without the encoding's suffix
    places: list[Place]
    modifiers: Mapping[str, ir.Modifier]
    target: Target
    taken: set[str] = field(default_factory=set)

    def expect(self, count: int) -> list[Place]:
        if len(self.places) != count:
            raise Unsupported("wrong number of operands")
        return list(self.places)

    def take(self, name: str) -> ir.Modifier | None:
        self.taken.add(name)
        return self.modifiers.get(name)

    def take_number(self, name: str, default: int) -> int:
        value = self.take(name)
        if not isinstance(value, int | None):
            raise Unsupported(f"{name}:{value}")
        return default if value is None else value

    def take_flags(self, name: str, count: int | None = None, default: int = 0) -> tuple[int, ...]:
        """A list such as `op_sel:[0,1]`, filled up or cut to `count` entries if that is given."""
        value = self.take(name) or ()
        if not isinstance(value, tuple) or not all(isinstance(flag, int) for flag in value):
            raise Unsupported(f"{name}:{value}")
        return (*map(int, value), *[default] * (count or 0))[:count]

    def without(self, name: str) -> "Instruction":
        return replace(self, modifiers={k: v for k, v in self.modifiers.items() if k != name})


def _place(operand: ir.Operand, symbols: Symbols | None) -> Place:
    match operand:
        case ir.Reg(register=register, half=half) if register.name in ("v", "a"):
            part = HALVES[half == "h"] if half else None
            return Vector(slot=vector_slot(register), width=register.width, part=part)
        case ir.Reg(register=register) if register.name == "scc":
            return State(read=_CONDITIONS["scc"])
        case ir.Reg(register=register):
            return Scalar(slot=scalar_slot(register), width=register.width)
        case ir.Integer(value=value) | ir.Float(value=value):
            return Constant(value=value)
        case ir.Expression() if symbols:
            return Constant(value=symbols(operand))
        case ir.Special(name="null"):
            return Constant(value=0, is_null=True)
        case ir.Special(name=name) if name in _FIXED:
            return State(read=lambda wave: _FIXED[name])
        case ir.Special(name=name) if name.removeprefix("src_") in _CONDITIONS:
            return State(read=_CONDITIONS[name.removeprefix("src_")])
        case ir.Special():
            return Named(special=operand)
    raise Unsupported("an operand of unknown value")


def resolve(operation: ir.Operation, target: Target, symbols: Symbols | None) -> Instruction:
    places = []
    for operand in operation.operands:
        place = _place(operand, symbols)
        if operand.neg or operand.abs or operand.sext:
            place = replace(place, neg=operand.neg, abs=operand.abs, sext=operand.sext)
        places.append(place)
    name = operation.mnemonic[2:].removeprefix("dual_")
    instruction = Instruction(name, places, operation.modifiers, target)
    if operation.opcode.endswith("_sdwa") or operation.modifiers.keys() & _SDWA_SELECTIONS:
        _apply_sdwa(instruction, operation.results)
    return instruction


def _apply_sdwa(instruction: Instruction, results: int) -> None:
    places = instruction.places
    for name, index in (("dst_sel", 0), ("src0_sel", results), ("src1_sel", results + 1)):
        if (selection := instruction.take(name)) is not None:
            if selection not in _SDWA_PARTS:
                raise Unsupported(f"{name}:{selection}")
            places[index] = replace(places[index], part=_SDWA_PARTS[selection])
    unused = instruction.take("dst_unused") or "unused_preserve"
    pad = unused != "unused_preserve" or places[0].part is None
    places[0] = replace(places[0], pad=pad, sext=unused == "unused_sext" and bool(places[0].part))
