"""Turns one iteration of finished code into the steps that `timing` runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavesched.configs.machine import Machine
from wavesched.formats.waits import stated_waits
from wavesched.ir.code import Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import MEMORY, VECTOR_ALU, Kind
from wavesched.model.native import Ints, Table, new_table
from wavesched.model.throughput import timing
from wavesched.model.throughput.paths import LoopPath
from wavesched.model.throughput.steps import (
    END_MARKER,
    Form,
    forms_of,
    is_spill,
    result_clocks,
    step_of,
)
from wavesched.model.throughput.timing import Step


@dataclass(frozen=True, eq=False)
class Stream:
    """A barrier is two steps, and a hint is none. A last step of no cost ends the iteration."""

    steps: Table[Step]
    owners: Ints  # for each step, the index of its instruction
    spills: list[int]  # the steps that spill or reload
    spilled_bytes: int  # what one wave reloads, with each slot counted once


def lower(path: LoopPath, machine: Machine) -> Stream:
    simd = machine.family.simd
    forms: dict[Form, int] = {}
    rows, owners = [], []
    for index, op in enumerate(path.ops):
        for form in forms_of(op, machine):
            rows.append(forms.setdefault(form, len(forms)))
            owners.append(index)
    rows.append(forms.setdefault(END_MARKER, len(forms)))
    owners.append(len(path.ops) - 1)
    distinct = new_table(Step, len(forms))
    for form, row in forms.items():
        np.asarray(distinct)[row] = step_of(form, machine)
    steps = distinct[np.array(rows)]
    ops = [path.ops[owner] for owner in owners[:-1]]
    steps["share"] = np.rint(np.array(path.shares)[owners] * timing.ALWAYS)
    steps["share"][-1] = timing.ALWAYS
    for index, op in enumerate(ops):
        if jumps := path.jumps.get(op):
            steps["hold"][index] += round(jumps * (simd.branch_taken - simd.branch_not_taken))
    if simd.interlocked:
        _link_results(steps, ops, machine)
    spills = [index for index, op in enumerate(ops) if is_spill(op)]
    slots = {ops[at].operands[1:]: int(steps["payload"][at]) for at in spills if ops[at].defs}
    return Stream(steps, np.array(owners), spills, sum(slots.values()))


def _link_results(steps: Table[Step], ops: Sequence[Op], machine: Machine) -> None:
    """Give each step the ALU results, or the address translations, that can delay it most."""
    count = len(ops)
    writers: dict[RegUnit, int] = {}
    for index, op in enumerate(ops):  # the previous iteration
        writers |= dict.fromkeys(reg_units_of(op.defs), index)
    accesses = [index for index, op in enumerate(ops) if op.kind in MEMORY]
    sources, delays = steps["sources"], steps["source_latencies"]
    for index, op in enumerate(ops):
        found = {}
        for source in {writers[unit] for unit in reg_units_of(op.uses) if unit in writers}:
            kind, mnemonic = ops[source].kind, ops[source].mnemonic
            if kind in VECTOR_ALU or kind is Kind.SALU:
                found[source] = result_clocks(kind, mnemonic, op.kind, machine)
        if op.kind in MEMORY:
            accesses.append(index)
        left = stated_waits(op, machine).get("x") if op.kind is Kind.WAIT else None
        if left is not None and left < len(accesses):
            found[accesses[-left - 1]] = machine.family.xcnt_cycles
        slack = sorted(((index - at - 1) % count - delay, at) for at, delay in found.items())
        for slot, (_, source) in enumerate(slack[: timing.SOURCES]):
            sources[index, slot], delays[index, slot] = source, found[source]
        writers |= dict.fromkeys(reg_units_of(op.defs), index)
