"""What can be chosen about a launch, and the values that are worth trying."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import product
from math import prod
from typing import Any, NamedTuple

from wavesched.checks.execution.usage import WORDS, Usage, thread_dimensions, usage_of
from wavesched.checks.executor.launch import Launch, Triple
from wavesched.checks.executor.machine import Kernel
from wavesched.checks.executor.memory import REGION_BITS, Content, buffer_address
from wavesched.checks.executor.metadata import Argument, arguments_of, why_unlaunchable
from wavesched.errors import InputError, unknown
from wavesched.formats.metadata import count_in
from wavesched.ir.code import Function
from wavesched.results.verify import LaunchSummary

UNBOUNDED_WORKGROUP = 1024  # the limit that metadata gives where the source states none
# A few tiles of each common size, with the likeliest first. That leaves a last tile part full.
SIZES = (400, 3, 48, 1536, 12, 1, 0, 384, 192, 768, 6144, 2, 24576, 98304)
_INDICES = (48, 12, 3, 1, 0)
_FLOAT = 0x3FE8_3A00  # near 1 as f16, bf16 or f32, or as half of an f64
_RARE_FLOATS = (0.0, 1.0, -1.0, 30000.0)
_RARE_SIZES = (-3, 255)  # the second leaves a last tile of any size all but full
_LDS_PER_POINTER = 8192
_GRID, _WIDE_GRID = (4, 3, 2), (64, 8, 4)
_MOST_WORKGROUPS = 8
_LONG_RUN = 400_000  # instructions over all waves, beyond which long loops are cut short


@dataclass(frozen=True)
class Stated:
    """What the user says of the launch. All else is chosen."""

    # By name, by position, or as "@16" for the word at that offset. A pointer takes the name of a
    # kind of content.
    arguments: Mapping[str, int | float | str] = field(default_factory=dict)
    grid: Triple | None = None  # in workgroups
    workgroup_size: Triple | None = None
    dynamic_lds: int | None = None


class Role(Enum):
    SIZE = "size"  # it reaches a comparison
    STRIDE = "stride"  # it only reaches addresses and data
    INDEX = "index"
    FLOAT = "float"
    POINTER = "pointer"  # what is chosen is the content of its buffer
    FIXED = "fixed"
    WORKGROUP = "workgroup"
    SHAPE = "shape"


class Slot(NamedTuple):
    """An argument, or a word or pointer inside one that is a struct."""

    names: tuple[str, ...]  # the best first
    offset: int
    size: int
    kind: str  # as in metadata


@dataclass(frozen=True)
class Knob:
    role: Role
    choices: tuple[Any, ...]  # the first is the default
    sources: int = 0  # its bits in a `Usage`
    slot: Slot | None = None
    rare: tuple[Any, ...] = ()  # these are tried only for code that nothing else reaches


Setting = tuple[Any, ...]  # a value for each knob; None for a null pointer


class Inputs:
    def __init__(self, runnable: Kernel, stated: Stated) -> None:
        self.kernel = kernel = runnable.function
        self.usage = usage = usage_of(kernel)
        self.stated = stated
        slots = list(_slots(kernel, usage))
        known = {name: slot for slot in slots for name in slot.names}
        if strange := [name for name in stated.arguments if name not in known]:
            raise InputError(f"{kernel.name}: {unknown('argument', strange[0], known)}")
        values = {known[name]: value for name, value in stated.arguments.items()}
        self.knobs = [
            Knob(Role.SHAPE, _shapes(runnable, stated)),
            Knob(Role.WORKGROUP, _workgroups(self._grid(_GRID))),
        ]
        waves = -(-prod(self.knobs[0].choices[0]) // kernel.wave_size)
        waves = waves if runnable.code.has_meeting_waves else min(waves, 2)
        shortcuts = runnable.shortcuts
        is_long = waves * shortcuts.least_instructions > _LONG_RUN
        self.cuts_loops = is_long and bool(shortcuts.by_segment)
        strides, lds = _strides(), (kernel.descriptor or {})["group_segment_fixed_size"]
        for slot in slots:
            if slot in values:
                self.knobs.append(_stated_knob(slot, self._typed(slot, values[slot]), kernel.name))
            elif slot.kind == "dynamic_shared_pointer":
                self.knobs.append(Knob(Role.FIXED, (lds := -(-lds // 256) * 256,), slot=slot))
                lds += _LDS_PER_POINTER
            else:
                self.knobs.append(self._knob(slot, strides))

    @property
    def widest_grid(self) -> Triple:
        return self._grid(_WIDE_GRID)

    def _grid(self, wanted: Triple) -> Triple:
        limits = (count_in(self.kernel.metadata, f".max_num_workgroups_{axis}") for axis in "xyz")
        x, y, z = (
            min(groups, limit or groups) for groups, limit in zip(wanted, limits, strict=True)
        )
        return self.stated.grid or (x, y, z)

    def _typed(self, slot: Slot, value: int | float | str) -> int | float | str:
        """`alpha=2` means 2.0 if the code takes it for a float."""
        is_float = self.usage.floats >> slot.offset // 4 & 1 and slot.kind == "by_value"
        return (
            float(value) if is_float and isinstance(value, int) and abs(value) < 1 << 24 else value
        )

    def _knob(self, slot: Slot, strides: Iterator[int]) -> Knob:
        usage = self.usage
        bits = (1 << max(slot.size // 4, 1)) - 1 << slot.offset // 4
        if slot.kind == "global_buffer":
            null = (None,) if bits & usage.compared else ()
            bits <<= WORDS
            steers = bits & (usage.compared | usage.indices) & ~usage.floats
            kinds = [k for k in Content if k <= Content.ZEROS] if steers else [Content.FLOATS]
            if steers & usage.uniform:
                kinds.sort(key=lambda kind: (kind is not Content.RISING, kind is Content.FLOATS))
            odd = (Content.EXTREMES, Content.WIDE, Content.ZEROS) if bits & usage.compared else ()
            return Knob(Role.POINTER, tuple(kinds), bits, slot, odd + null)
        if bits & usage.floats:
            word = _FLOAT + (slot.offset % 256 << 12)
            rare = (_float_bits(value, slot.size) for value in _RARE_FLOATS if slot.size > 1)
            return Knob(Role.FLOAT, (word | word << 32,), bits, slot, tuple(rare))
        constants = {n for group, ns in usage.constants.items() if group & bits for n in ns}
        near = sorted({n + step for n in constants for step in (0, 1)} - set(SIZES), key=abs)[:8]
        if slot.size < 4:
            return Knob(Role.INDEX, (1, 0, 3), bits, slot)
        if bits & usage.compared:
            return Knob(Role.SIZE, (*SIZES, *near), bits, slot, _RARE_SIZES)
        if bits & usage.indices:
            return Knob(Role.INDEX, _INDICES, bits, slot)
        return Knob(Role.STRIDE, (next(strides), *_INDICES), bits, slot)

    def launch(self, setting: Sequence[Any], lowered: Mapping[int, int] | None = None) -> Launch:
        """`lowered` says, by region, how many bytes earlier than usual a buffer starts."""
        shape, workgroup, *values = setting
        size = (self.kernel.descriptor or {})["kernarg_size"]
        segment = bytearray(
            max([size, *(k.slot.offset + k.slot.size for k in self.knobs if k.slot)])
        )
        contents: dict[int, Content] = {}
        for knob, value in zip(self.knobs[2:], values, strict=True):
            assert knob.slot
            offset, size = knob.slot.offset, knob.slot.size
            if value is None:
                value = 0
            elif knob.role is Role.POINTER:
                contents[region := _region(offset)] = value
                value = buffer_address(region) - (lowered or {}).get(region, 0)
            segment[offset : offset + size] = (value % (1 << 8 * size)).to_bytes(size, "little")
        lds, grid = self.stated.dynamic_lds, self._grid(_GRID)
        is_inside = all(at < groups for at, groups in zip(workgroup, grid, strict=True))
        return Launch(
            bytes(segment),
            shape,
            grid if is_inside else self.widest_grid,
            (workgroup,),
            lds,
            contents,
            cuts_loops=self.cuts_loops,
        )

    def workgroups(self, setting: Setting) -> tuple[Triple, ...]:
        """Those that run: the chosen one, or all of a small stated grid, or else also its ends."""
        if not (grid := self.stated.grid):
            return (setting[1],)
        if prod(grid) <= _MOST_WORKGROUPS:
            return tuple((x, y, z) for z, y, x in product(*map(range, reversed(grid))))
        return tuple(
            dict.fromkeys([(0, 0, 0), setting[1], (grid[0] - 1, grid[1] - 1, grid[2] - 1)])
        )

    def summary(self, setting: Setting) -> LaunchSummary:
        arguments: dict[str, int | float | str] = {}
        for knob, value in zip(self.knobs[2:], setting[2:], strict=True):
            assert knob.slot
            if knob.role is Role.POINTER:
                value = 0 if value is None else value.name.lower()
            elif knob.role is Role.FLOAT:
                octets = (value % (1 << 8 * knob.slot.size)).to_bytes(knob.slot.size, "little")
                value = struct.unpack(_FLOAT_FORMATS.get(knob.slot.size, "B"), octets)[0]
            arguments[knob.slot.names[0]] = value
        return LaunchSummary(
            arguments=arguments,
            workgroup_size=setting[0],
            workgroups=list(self.workgroups(setting)),
        )

    def describe(self, launch: Launch, address: int) -> str:
        """An address, with the argument that points nearest to it."""
        for slot in (knob.slot for knob in self.knobs if knob.role is Role.POINTER):
            if slot and address >> REGION_BITS == _region(slot.offset):
                (start,) = struct.unpack_from("<Q", launch.arguments, slot.offset)
                return f"{address:#x} (argument {slot.names[0]} {address - start:+#x})"
        return f"{address:#x}"


_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


def _float_bits(value: float, size: int) -> int:
    return int.from_bytes(struct.pack(_FLOAT_FORMATS[size], value), "little")


def _region(offset: int) -> int:
    """The regions of two arguments are apart, so that an odd stride does not lead into the next."""
    return 4 + offset // 4


def argument_names(kernel: Function) -> list[str]:
    """All by which its arguments can be stated."""
    slots = () if why_unlaunchable(kernel) else _slots(kernel, usage_of(kernel))
    return [name for slot in slots for name in slot.names]


def _slots(kernel: Function, usage: Usage) -> Iterator[Slot]:
    """Without metadata, the whole segment is taken for one struct."""
    loaded = 4 * (usage.loaded % (1 << WORDS)).bit_length()
    whole = Argument(0, (kernel.descriptor or {})["kernarg_size"] or loaded, "by_value", "")
    for position, argument in enumerate(arguments_of(kernel) or [whole]):
        start, size, kind, name = argument
        if argument.is_hidden:
            continue
        if size in (1, 2, 4, 8) and argument is not whole:
            kind = kind if kind in ("by_value", "dynamic_shared_pointer") else "global_buffer"
            yield Slot(tuple(filter(None, (name, str(position), f"@{start}"))), start, size, kind)
            continue
        size = min(size, 4 * WORDS - start)
        offset = start
        while offset < start + size:
            left = start + size - offset
            is_pointer = offset % 8 == 0 and left >= 8 and usage.pointers >> offset // 4 + 1 & 1
            width = 8 if is_pointer else min(4, left)
            yield Slot((f"@{offset}",), offset, width, "global_buffer" if is_pointer else kind)
            offset += width


def _stated_knob(slot: Slot, value: int | float | str, kernel: str) -> Knob:
    place = f"{kernel}: argument {slot.names[0]}"
    if isinstance(value, str):
        kinds = {kind.name.lower(): kind for kind in Content}
        if slot.size != 8:
            raise InputError(f"{place} is no pointer, so it takes a number and not {value!r}")
        if value.lower() not in kinds:
            raise InputError(f"{place}: {unknown('content', value, kinds)}")
        return Knob(Role.POINTER, (kinds[value.lower()],), slot=slot)
    bits = 8 * slot.size
    try:
        if isinstance(value, float):
            return Knob(Role.FLOAT, (_float_bits(value, slot.size),), slot=slot)
        if -(1 << bits - 1) <= value < 1 << bits:
            return Knob(Role.FIXED, (value,), slot=slot)
    except (KeyError, OverflowError):
        pass
    raise InputError(f"{place} has {bits} bits, which cannot hold {value}")


def _strides() -> Iterator[int]:
    """Aligned and longer than any tile. No two share a factor, so rows and columns never meet."""
    candidate = 1021
    while True:
        candidate += 2
        if all(candidate % factor for factor in range(3, int(candidate**0.5) + 1, 2)):
            yield 32 * candidate


def _shapes(kernel: Kernel, stated: Stated) -> tuple[Triple, ...]:
    """Those with as many dimensions as the code seems to use come first."""
    function = kernel.function
    if required := stated.workgroup_size or function.metadata.get(".reqd_workgroup_size"):
        return ((required[0], required[1], required[2]),)
    threads = function.metadata.get(".max_flat_workgroup_size") or 256
    by_dimensions = [
        [(threads, 1, 1)],
        [(x, threads // x, 1) for x in (16, 32, 8, 4, 2) if threads > x],
        [
            (x, y, threads // x // y)
            for x, y in ((8, 4), (4, 4), (16, 2), (2, 2))
            if threads > x * y
        ],
    ][: (function.descriptor or {})["system_vgpr_workitem_id"] + 1]
    likeliest = by_dimensions.pop(thread_dimensions(function, kernel.chip.packs_thread_ids) - 1)
    return tuple(shape for shapes in (likeliest, *by_dimensions) for shape in shapes)


def _workgroups(grid: Triple) -> tuple[Triple, ...]:
    """An id of zero would hide whatever is multiplied by it, so others come first."""
    ids = ((1, 1, 1), (1, 0, 0), (0, 0, 0), (3, 2, 0))
    inside = ((min(x, grid[0] - 1), min(y, grid[1] - 1), min(z, grid[2] - 1)) for x, y, z in ids)
    return tuple(dict.fromkeys(inside))
