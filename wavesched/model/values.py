"""The values that occupy registers in a region, and the caps that occupancy puts on them."""

from collections import Counter
from dataclasses import dataclass

from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.ir.code import RegUnit, reg_units_of
from wavesched.ir.region import FILES, POOLS, Pool, Region

ENTRY = -1  # stands for the writer of a value that is live on entry


@dataclass(frozen=True, slots=True)
class Value:
    """Reg units of one file that are born together and die together."""

    file: str
    width: int
    writer: int
    readers: tuple[int, ...]
    live_out: bool


def values_of(region: Region) -> list[Value]:
    """In a loop body, what is read on entry is live on exit too."""
    ops = region.ops if region.has_registers else []
    stated_in, stated_out = region.resolve(region.live_in), region.resolve(region.live_out)
    mentioned = [stated_in, stated_out, *(op.defs + op.uses for op in ops)]
    file_of = {r.name: r.file for registers in mentioned for r in registers}
    undefined = set(reg_units_of(region.resolve(region.undefined)))

    current: dict[RegUnit, tuple[int, list[int]]] = {
        reg_unit: (ENTRY, []) for reg_unit in reg_units_of(stated_in)
    }
    on_entry = set(current)
    widths: Counter[tuple[str, int, tuple[int, ...], bool]] = Counter()
    for node, op in enumerate(ops):
        for reg_unit in set(reg_units_of(op.uses)):
            if reg_unit not in current and reg_unit not in undefined:
                current[reg_unit] = (ENTRY, [])
                on_entry.add(reg_unit)
            if reg_unit in current:
                current[reg_unit][1].append(node)
        for reg_unit in set(reg_units_of(op.defs)):
            if reg_unit in current:
                writer, readers = current[reg_unit]
                widths[file_of[reg_unit[0]], writer, tuple(readers), False] += 1
            current[reg_unit] = (node, [])
    on_exit = set(reg_units_of(stated_out)) | (on_entry if region.loop else set())
    for reg_unit in on_exit - current.keys() - undefined:
        current[reg_unit] = (ENTRY, [])
    for reg_unit, (writer, readers) in current.items():
        widths[file_of[reg_unit[0]], writer, tuple(readers), reg_unit in on_exit] += 1
    for file, count in region.live_through.items():
        widths[file, ENTRY, (), True] += count
    return [
        Value(file, width, writer, readers, live_out)
        for (file, writer, readers, live_out), width in sorted(widths.items())
        if file in FILES and (writer != ENTRY or readers or live_out)
    ]


def register_caps(region: Region, machine: Machine) -> dict[Pool, int]:
    """The targets and the hard limits together. A pool that is not listed has no cap."""
    targets = region.register_budget
    if region.occupancy and not targets:
        targets = occupancy_budget(machine, region.occupancy)
    return {
        pool: min(caps[pool] for caps in (targets, region.max_registers) if pool in caps)
        for pool in POOLS
        if pool in targets or pool in region.max_registers
    }


def occupancy_budget(machine: Machine, waves: int) -> dict[Pool, int]:
    files = machine.family.registers
    if waves > files.max_waves:
        raise InputError(f"occupancy: {machine.cpu} holds at most {files.max_waves} waves")
    vector = machine.vector_budget(waves)
    budget: dict[Pool, int] = {"sgpr": machine.sgpr_budget(waves), "vgpr": min(vector, files.vgprs)}
    if files.agprs:
        budget["agpr"] = min(vector, files.agprs)
    if files.unified:
        budget["vector"] = vector
    return budget
