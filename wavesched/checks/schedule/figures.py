"""Recounts an order's registers and filled slots the slow, obvious way."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from wavesched.ir.code import RegUnit, reg_units_of
from wavesched.ir.region import FILES, Pool, Region
from wavesched.model.groups.pipelines import Pipeline, pipelines_of
from wavesched.results.schedule import Figures


def false_figures(
    region: Region, order: Sequence[int], figures: Figures, caps: Mapping[Pool, int]
) -> Iterator[str]:
    peaks = peak_registers(region, order) if figures.registers or caps else {}
    for pool, cap in caps.items():
        if peaks[pool] > cap:
            yield f"the schedule needs {peaks[pool]} {pool} registers, over the cap of {cap}"
    for file, claimed in figures.registers.items():
        if claimed != peaks.get(file, 0):
            yield f"the schedule needs {peaks.get(file, 0)} {file} registers, not {claimed}"
    if figures.filled_slots is not None:
        filled = sum(_filled(pipeline, order) for pipeline in pipelines_of(region))
        if filled != figures.filled_slots:
            yield f"the schedule fills {filled} group slots, not {figures.filled_slots}"


def peak_registers(region: Region, order: Sequence[int]) -> dict[str, int]:
    ops = [region.ops[node] for node in order]
    stated_in, stated_out = region.resolve(region.live_in), region.resolve(region.live_out)
    mentioned = (stated_in, stated_out, *(op.defs + op.uses for op in ops))
    file_of = {register.name: register.file for some in mentioned for register in some}

    # Reads of a reg unit that holds nothing yet keep nothing alive.
    empty = set(reg_units_of(region.resolve(region.undefined))) - set(reg_units_of(stated_in))
    written: set[RegUnit] = set()
    on_entry = set(reg_units_of(stated_in))
    reads = []
    for op in ops:
        reads.append(set(reg_units_of(op.uses)) - empty)
        on_entry |= reads[-1] - written
        written.update(reg_units_of(op.defs))
        empty.difference_update(reg_units_of(op.defs))

    live: set[RegUnit] = set()
    count: Counter[str] = Counter()
    count.update(region.live_through)
    peaks = dict.fromkeys([*FILES, "vector"], 0)

    def revive(reg_units: set[RegUnit]) -> None:
        for reg_unit in reg_units - live:
            count[file_of[reg_unit[0]]] += 1
        live.update(reg_units)

    def sample() -> None:
        count["vector"] = count["vgpr"] + count["agpr"]
        for pool, reg_units in count.items():
            if reg_units > peaks.get(pool, reg_units):
                peaks[pool] = reg_units

    revive(set(reg_units_of(stated_out)) - empty | (on_entry if region.loop else set()))
    for op, read in zip(reversed(ops), reversed(reads), strict=True):
        revive(results := set(reg_units_of(op.defs)))
        sample()
        for reg_unit in results:
            count[file_of[reg_unit[0]]] -= 1
        live.difference_update(results)
        revive(read)
    sample()
    return peaks


def _filled(pipeline: Pipeline, order: Sequence[int]) -> int:
    slots_of: dict[int, list[int]] = {}
    first = 0
    for group in pipeline.groups:
        for node in group.candidates:
            slots_of.setdefault(node, []).extend(range(first, first + group.capacity))
        first += group.capacity
    earliest_end: list[int] = []  # the earliest slot at which a filling of each length can end
    for node in order:
        for slot in reversed(slots_of.get(node, ())):
            length = bisect_left(earliest_end, slot)
            earliest_end[length : length + 1] = [slot]
    return len(earliest_end)
