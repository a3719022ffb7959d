"""How memory and launches differ between CPUs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from wavesched.checks.executor.registers import Target


@dataclass(frozen=True)
class Chip:
    target: Target
    generation: int
    is_gfx125: bool
    packs_thread_ids: bool
    d16_keeps_other_half: bool  # ECC registers are written whole
    delays_stores: bool  # a workgroup spans two caches, so its waves see only finished stores

    @classmethod
    def of(cls, target_id: str, wave_size: int, descriptor: Mapping[str, int]) -> "Chip":
        cpu = target_id.split(":")[0]
        target = Target(cpu, wave_size)
        is_gfx125 = cpu.startswith(("gfx125", "gfx12-5"))
        is_cdna2_or_later = bool(re.match(r"gfx9(0a|[45]|-4)", cpu))
        has_ecc = is_gfx125 or is_cdna2_or_later or cpu in ("gfx906", "gfx908")
        return cls(
            target,
            target.generation,
            is_gfx125,
            packs_thread_ids=is_cdna2_or_later or target.generation >= 11,
            d16_keeps_other_half=not has_ecc or "sramecc-" in target_id,
            delays_stores=bool(descriptor.get("workgroup_processor_mode")),
        )
