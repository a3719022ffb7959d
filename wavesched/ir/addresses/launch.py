"""The thread ids that a wave may start with.

This follows "Initial Kernel Execution State" in LLVM 22's AMDGPUUsage.
"""

from math import prod

import numpy as np

from wavesched.ir.addresses.graph import Node, leaf
from wavesched.ir.addresses.registers import EXEC, Launch
from wavesched.ir.addresses.values import Array, Unknown, Value
from wavesched.ir.code import Function, RegUnit

_LARGEST_WORKGROUP = 1024
_ID_BITS = 10


def launch_of(function: Function) -> tuple[Launch, dict[Node, Value]]:
    """The nodes that a wave starts with, and the values of those that hold ids."""
    lane = leaf(is_uniform=False, choices=function.wave_size)
    if (descriptor := function.descriptor) is None:
        return Launch(lane, (), {}), {}
    axes = min(2, descriptor["system_vgpr_workitem_id"]) + 1
    unknowns, ids = _thread_ids(function, Unknown.of(lane), axes)
    if "accum_offset" in descriptor:  # from gfx90a on, one register holds them all
        ids = [sum((id_ << _ID_BITS * axis for axis, id_ in enumerate(ids)), np.zeros_like(ids[0]))]
    values = {leaf(is_uniform=False): Value.table(unknowns, id_) for id_ in ids}
    every_lane = tuple(leaf(is_uniform=True) for _ in EXEC)
    contents: dict[RegUnit, Node] = {("v", axis): node for axis, node in enumerate(values)}
    contents.update(zip(EXEC, every_lane, strict=True))
    contents |= {("s", index): leaf(is_uniform=True) for index in range(4)}  # may describe scratch
    return Launch(lane, every_lane, contents), values


def _thread_ids(
    function: Function, lane: Unknown, axes: int
) -> tuple[tuple[Unknown, ...], list[Array]]:
    """With a required size, each wave has its own threads. With none, any may share a wave."""
    sides = function.metadata.get(".reqd_workgroup_size")
    if isinstance(sides, list) and len(sides) == 3 and all(map(_is_size, sides)):
        total = prod(sides)
        if total <= _LARGEST_WORKGROUP:
            wave = Unknown.of(leaf(is_uniform=True, choices=-(-total // lane.choices)))
            threads = np.arange(wave.choices * lane.choices).reshape(-1, lane.choices).T
            z, y, x = np.unravel_index(np.minimum(threads, total - 1), sides[::-1])
            return (lane, wave), [x, y, z][:axes]
    stated = function.metadata.get(".max_flat_workgroup_size")
    rows = _corners(
        stated if isinstance(stated, int) and _is_size(stated) else _LARGEST_WORKGROUP, axes
    )
    thread = Unknown.of(leaf(is_uniform=False, choices=len(rows)))
    return (thread,), list(np.array(rows).T)


def _is_size(stated: object) -> bool:
    return isinstance(stated, int) and 0 < stated <= _LARGEST_WORKGROUP


def _corners(threads: int, axes: int) -> list[tuple[int, ...]]:
    """Every id that a thread has in some workgroup of at most this many."""
    if not axes:
        return [()]
    return [
        (id_, *rest) for id_ in range(threads) for rest in _corners(threads // (id_ + 1), axes - 1)
    ]
