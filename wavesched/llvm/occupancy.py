"""The register caps of a compiled region: those of the occupancy that LLVM reaches."""

from collections.abc import Sequence

import numpy as np

from wavesched.configs.machine import Machine
from wavesched.ir.region import FILES, Region
from wavesched.model.values import ENTRY, occupancy_budget, values_of


def keep_occupancy(region: Region, machine: Machine, waves: int, llvm_order: Sequence[int]) -> None:
    """Where LLVM's own order needs more than the occupancy allows, so may ours."""
    region.occupancy = min(waves, machine.family.registers.max_waves)
    budget, peaks = occupancy_budget(machine, region.occupancy), _peaks(region, llvm_order)
    if any(peaks[pool] > cap for pool, cap in budget.items()):
        region.register_budget = {pool: max(cap, peaks[pool]) for pool, cap in budget.items()}


def _peaks(region: Region, order: Sequence[int]) -> dict[str, int]:
    """The most registers live at once, by pool. `extract` runs this, so it needs no native code."""
    step = {node: position + 1 for position, node in enumerate(order)} | {ENTRY: 0}
    changes: dict[str, np.ndarray] = {file: np.zeros(len(order) + 2, np.int64) for file in FILES}
    for value in values_of(region):
        born = step[value.writer]
        last_read = max((step[reader] for reader in value.readers), default=born + 1)
        changes[value.file][born] += value.width
        changes[value.file][-1 if value.live_out else last_read] -= value.width
    live = {file: change.cumsum() for file, change in changes.items()}
    live["vector"] = live["vgpr"] + live["agpr"]
    return {pool: int(counts.max()) for pool, counts in live.items()}
