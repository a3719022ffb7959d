"""Hints that do less than their author probably meant, about which LLVM says nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wavesched.ir.code import Op
from wavesched.ir.masks import ALL_BITS, mask_name
from wavesched.ir.region import Region
from wavesched.jobs.pipeline.wording import groups_named
from wavesched.model.groups.barriers import is_hint
from wavesched.model.groups.pipelines import PLAIN_STRATEGIES, SchedGroup, pipelines_of
from wavesched.model.regions.describe import immediates
from wavesched.toolchain.hint_calls import undefined_bits

MOST_ALIKE = 4  # more groups than this with the same fault share one warning


def warnings_for(region: Region, ops: Sequence[Op], is_compiled: bool) -> list[str]:
    """`ops` is the MIR behind the region, if there is any."""
    found = *_ignored_strategies(region, ops), *_idle_strategy(region, is_compiled)
    return [f"{region.name}: {warning}" for warning in (*found, *_idle_groups(region))]


def _ignored_strategies(region: Region, ops: Sequence[Op]) -> Iterator[str]:
    hints = [op for op in ops if is_hint(op)]
    for op in hints[:-1]:
        if op.mnemonic == "iglp_opt":
            name = f"iglp_opt({', '.join(map(str, immediates(op)))})"
            yield f"{name} is ignored: the {hints[-1].mnemonic} below it cancels it"
    if region.groups and region.iglp_opt in PLAIN_STRATEGIES:
        yield f"iglp_opt({region.iglp_opt}) is ignored: the region's groups cancel it"


def _idle_strategy(region: Region, is_compiled: bool) -> Iterator[str]:
    if region.iglp_opt is None or pipelines_of(region):
        return
    name = f"iglp_opt({region.iglp_opt})"
    if region.iglp_opt in PLAIN_STRATEGIES:
        yield f"{name} does nothing here: the region has no MFMA"
    elif is_compiled:
        yield f"{name} does nothing here: LLVM builds no groups for a region of this shape"
    else:
        yield f"{name} is left out: its groups come from LLVM's log, which needs .ll or .bc input"


def _idle_groups(region: Region) -> Iterator[str]:
    for pipeline in pipelines_of(region) if region.groups else ():
        by_fault = defaultdict(list)
        for index, group in enumerate(pipeline.groups):
            for fault in _faults(group):
                by_fault[fault].append(index)
        for fault, groups in by_fault.items():
            for some in [groups] if len(groups) > MOST_ALIKE else [[index] for index in groups]:
                yield f"sync {pipeline.sync}, {groups_named(pipeline, some)}: {fault}"


def _faults(group: SchedGroup) -> Iterator[str]:
    if group.mask & ~ALL_BITS:
        yield undefined_bits(group.mask & ~ALL_BITS)
    if not group.mask:
        yield "mask 0 matches no instruction" + ", and size 0 holds none" * (not group.size)
    elif not group.size:
        yield "size 0 holds no instruction"
    elif not group.candidates:
        yield f"no candidates, as no {mask_name(group.mask)} is above the barrier in its region"
