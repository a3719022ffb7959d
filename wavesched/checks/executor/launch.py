"""A launch, and the state in which it starts each wave.

This follows "Initial Kernel Execution State" in LLVM 22's AMDGPUUsage.
"""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

import numpy as np

from wavesched.checks.executor.addressing import SCRATCH_REGION, scratch_offset
from wavesched.checks.executor.chip import Chip
from wavesched.checks.executor.fields import words_of
from wavesched.checks.executor.memory import REGION_BITS, Content, buffer_address
from wavesched.checks.executor.metadata import arguments_of
from wavesched.checks.executor.registers import M0, PRIVATE_BASE, SHARED_BASE, TTMP, Stress
from wavesched.checks.executor.wave import Wave
from wavesched.ir.code import Function

Triple = tuple[int, int, int]

SYSTEM_REGION = 0x7E0
KERNARGS = SYSTEM_REGION << REGION_BITS
_DISPATCH, _QUEUE = KERNARGS + (1 << 30), KERNARGS + (1 << 31)
_HIDDEN_REGION = 0x7D0  # the first of those that hidden pointers lead to
_HIDDEN_POINTERS = (
    "printf_buffer", "hostcall_buffer", "heap_v1", "default_queue", "completion_action",
    "multigrid_sync_arg",
)  # fmt: skip
_DYNAMIC_STACK = 16 << 10  # the least that the runtime gives a kernel whose stack has no bound


@dataclass(frozen=True)
class Launch:
    arguments: bytes  # the kernarg segment, in which the hidden arguments are then filled in
    workgroup_size: Triple
    grid: Triple = (1, 1, 1)  # in workgroups
    workgroups: tuple[Triple, ...] = ((0, 0, 0),)  # those that run, one after another
    dynamic_lds: int | None = None  # None for all that the CPU has
    contents: Mapping[int, Content] = field(default_factory=dict)  # by region
    data: Mapping[int, bytes] = field(default_factory=dict)  # what memory holds, by address
    waves: tuple[int, ...] | None = None  # those of each workgroup that run, if not all
    cuts_loops: bool = False  # whether long loops with constant counts are left early
    stress: Stress | None = None

    def wave_count(self, wave_size: int) -> int:
        return -(-prod(self.workgroup_size) // wave_size)


class Dispatch:
    """One launch of one kernel."""

    def __init__(self, kernel: Function, launch: Launch, chip: Chip, most_lds: int) -> None:
        self.kernel, self.launch, self.chip = kernel, launch, chip
        self.descriptor = descriptor = kernel.descriptor or {}
        fixed_lds = descriptor["group_segment_fixed_size"]
        stated = launch.dynamic_lds
        self.lds_bytes = max(most_lds, fixed_lds) if stated is None else fixed_lds + stated
        self.scratch_bytes = descriptor["private_segment_fixed_size"]
        if descriptor.get("uses_dynamic_stack"):
            self.scratch_bytes += _DYNAMIC_STACK
        self.kernargs = self._kernargs()

    def data(self) -> dict[int, bytes]:
        """What the runtime puts in memory."""
        size, grid = self.launch.workgroup_size, self.launch.grid
        threads = [
            threads * groups & 0xFFFF_FFFF for threads, groups in zip(size, grid, strict=True)
        ]
        # The sizes of the segments are left out, since two builds may differ in them.
        packet = struct.pack("<6H3I16xQ16x", 2, 3, *size, 0, *threads, KERNARGS)
        queue = struct.pack("<64x2I", SHARED_BASE >> 32, PRIVATE_BASE >> 32)
        return {KERNARGS: self.kernargs, _DISPATCH: packet, _QUEUE: queue}

    def _kernargs(self) -> bytes:
        launch = self.launch
        values = {
            "grid_dims": 3,
            "dynamic_lds_size": launch.dynamic_lds or 0,
            "private_base": PRIVATE_BASE >> 32,
            "shared_base": SHARED_BASE >> 32,
            "queue_ptr": _QUEUE,
            **{name: buffer_address(_HIDDEN_REGION + n) for n, name in enumerate(_HIDDEN_POINTERS)},
        }
        for axis, groups, threads in zip("xyz", launch.grid, launch.workgroup_size, strict=True):
            values |= {f"block_count_{axis}": groups, f"group_size_{axis}": threads}
        # A wide load may read past the last argument, and preloading may too.
        segment = bytearray(launch.arguments.ljust(self.descriptor["kernarg_size"], b"\0"))
        segment += bytes(256)
        for offset, size, kind, _ in filter(lambda a: a.is_hidden, arguments_of(self.kernel)):
            value = values.get(kind.removeprefix("hidden_"), 0) % (1 << 8 * size)
            segment[offset : offset + size] = value.to_bytes(size, "little")
        return bytes(segment)

    def start(self, wave: Wave, workgroup: Triple, preloads: bool) -> None:
        descriptor = self.descriptor
        wave.write_scalars(0, self._user_sgprs(preloads))
        wave.write_scalars(descriptor["user_sgpr_count"], self._system_sgprs(wave, workgroup))
        if self.chip.generation >= 12:
            x, y, z = workgroup
            z *= descriptor["system_sgpr_workgroup_id_z"]
            wave.write_scalars(TTMP + 6, [0, y | z << 16, wave.index << 25, x])
        wave.mode = sum(
            descriptor.get(name, 0) << bit
            for name, bit in (
                ("float_round_mode_32", 0), ("float_round_mode_16_64", 2),
                ("float_denorm_mode_32", 4), ("float_denorm_mode_16_64", 6),
                ("dx10_clamp", 8), ("ieee_mode", 9), ("fp16_overflow", 23),
            )
        )  # fmt: skip
        if self.chip.generation < 9:  # M0 bounds LDS addresses, and garbage would let all through
            wave.write_scalars(M0, [0])
        wave.stress = self.launch.stress
        self._number_threads(wave)

    def _user_sgprs(self, preloads: bool) -> list[int]:
        scratch = SCRATCH_REGION << REGION_BITS
        offered = {
            "private_segment_buffer": [*words_of(scratch | 1 << 63, 2), 0xFFFF_FFFF, 0x00E0_0000],
            "dispatch_ptr": words_of(_DISPATCH, 2),
            "queue_ptr": words_of(_QUEUE, 2),
            "kernarg_segment_ptr": words_of(KERNARGS, 2),
            "dispatch_id": [1, 0],
            "flat_scratch_init": words_of(scratch, 2),
            "private_segment_size": [self.scratch_bytes],
        }
        enabled = (words for name, words in offered.items() if self.descriptor[f"user_sgpr_{name}"])
        first = 4 * self.descriptor["user_sgpr_kernarg_preload_offset"]
        count = self.descriptor["user_sgpr_kernarg_preload_length"] * preloads
        preloaded = words_of(int.from_bytes(self.kernargs[first:], "little"), count)
        return [word for words in (*enabled, preloaded) for word in words]

    def _system_sgprs(self, wave: Wave, workgroup: Triple) -> list[int]:
        waves = self.launch.wave_count(wave.size)
        offered = {f"workgroup_id_{axis}": at for axis, at in zip("xyz", workgroup, strict=True)}
        if self.chip.generation >= 12:  # the ids are in trap temporaries
            offered.clear()
        offered["workgroup_info"] = (wave.index == 0) << 31 | wave.index << 20 | waves
        offered["private_segment_wavefront_offset"] = scratch_offset(wave)
        return [
            word for name, word in offered.items() if self.descriptor.get(f"system_sgpr_{name}")
        ]

    def _number_threads(self, wave: Wave) -> None:
        width, height, _ = self.launch.workgroup_size
        first, total = wave.index * wave.size, prod(self.launch.workgroup_size)
        wave.set_exec((1 << min(wave.size, total - first)) - 1)
        threads = np.arange(first, first + wave.size, dtype=np.uint32)
        ids = [threads % width, threads // width % height, threads // (width * height)]
        ids = ids[: self.descriptor["system_vgpr_workitem_id"] + 1]
        if self.chip.packs_thread_ids:
            ids = [np.bitwise_or.reduce([row << 10 * axis for axis, row in enumerate(ids)])]
        for slot, row in enumerate(ids):
            wave.write_row(slot, row, wave.active)
