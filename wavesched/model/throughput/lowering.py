"""Turns one iteration of finished code into the steps that `timing` runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from wavesched.configs.machine import Machine
from wavesched.formats.waits import WaitCounter, counter_limit, stated_waits
from wavesched.ir.code import Op, RegUnit, reg_units_of
from wavesched.ir.opcodes import DS, ISSUE_HINTS, MEMORY, VECTOR_ALU, VMEM, Kind
from wavesched.ir.operands import Integer
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import nop_states
from wavesched.model.native import Ints, Table, new_table
from wavesched.model.throughput import timing
from wavesched.model.throughput.paths import LoopPath
from wavesched.model.throughput.timing import Step

SIMDS = 4  # that share the LDS and the path to memory
COUNTERS: tuple[WaitCounter, ...] = ("vm", "vs", "lgkm", "km", "async")
_SAME_COUNTER: dict[WaitCounter, WaitCounter] = {"sample": "vm", "bvh": "vm", "tensor": "async"}
_VECTOR_PORTS = [timing.VECTOR, timing.TRANSCENDENTAL, timing.PACKED, timing.MATRIX]
_MEMORY_PORTS = [timing.LDS, timing.VMEM]
_PACKED_FP32 = re.compile(r"v_pk_\w+_[fb]32")
_NON_TEMPORAL = re.compile(r"\b(nt|slc|th:th_\w+_nt)\b", re.IGNORECASE)
_DWORDS = re.compile(r"(?:dword|_)x(\d+)|format_(?:d16_)?(xyz?w?)")
_BITS = re.compile(r"_[biuf](\d+)(?:_|$)")


@dataclass(frozen=True, eq=False)
class Stream:
    """A barrier is two steps, and a hint is none. A last step of no cost ends the iteration."""

    steps: Table[Step]
    owners: Ints  # for each step, the index of its instruction
    spills: list[int]  # the steps that spill or reload
    spilled_bytes: int  # what one wave reloads, with each slot counted once


def lower(path: LoopPath, machine: Machine) -> Stream:
    simd = machine.family.simd
    forms: dict[tuple[Any, ...], int] = {}
    rows, owners = [], []
    for index, op in enumerate(path.ops):
        for form in _forms(op, machine):
            rows.append(forms.setdefault(form, len(forms)))
            owners.append(index)
    rows.append(forms.setdefault((_marker,), len(forms)))
    owners.append(len(path.ops) - 1)
    distinct = new_table(Step, len(forms))
    for (make, *arguments), row in forms.items():
        np.asarray(distinct)[row] = _step(make, machine, *arguments)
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


def _forms(op: Op, machine: Machine) -> list[tuple[Any, ...]]:
    """For each step of an instruction, the function that fills it in and all that this reads."""
    kind, name = op.kind, op.mnemonic
    if kind in VECTOR_ALU:
        writes_scalar = any(register.file in ("sgpr", "special") for register in op.defs)
        return [(_matrix, name) if kind is Kind.MFMA else (_vector, kind, name, writes_scalar)]
    if kind in DS:
        return [(_lds, kind, name)]
    if kind in VMEM:
        return [(_vector_memory, kind, name, streams(op), bool(op.defs))]
    if kind is Kind.WAIT:
        return [(_wait, tuple(stated_waits(op, machine).items()))]
    if kind is Kind.NOP:
        return [(_idle, nop_states(op, rules_for(machine).rule_set.longest_nop))]
    if name == "s_endpgm":  # the wave keeps its slot until its accesses are done
        return [(_wait, tuple((counter, 0) for counter in COUNTERS))]
    if name == "s_barrier":
        return [(_signal, 0), (_await_barrier,)]
    if name.startswith("s_barrier_signal"):
        return [(_signal, 1)]
    if name == "s_barrier_wait":
        return [(_await_barrier,)]
    if name == "s_setprio" and (operands := op.operations[0].operands if op.operations else ()):
        return [(_set_priority, operands[0].value & 3 if isinstance(operands[0], Integer) else 0)]
    return [] if name in ISSUE_HINTS else [(_scalar, kind, name)]


def streams(op: Op) -> bool:
    """Whether an access goes to DRAM: it is marked as non-temporal, or it is a store.

    Spills are read back soon, and stay in the caches.
    """
    if is_spill(op):
        return False
    return op.kind is Kind.VMEM_WRITE or bool(_NON_TEMPORAL.search(" ".join(op.operands)))


def is_spill(op: Op) -> bool:
    """Where there are no scratch instructions, LLVM spills to the buffer in `s[0:3]`."""
    if op.kind not in (Kind.VMEM_READ, Kind.VMEM_WRITE):
        return False
    is_buffer = op.mnemonic.startswith("buffer_") and op.operands[1:3] == ("off", "s[0:3]")
    return is_buffer or op.mnemonic.startswith("scratch_")


def bytes_per_lane(mnemonic: str) -> int:
    if dwords := _DWORDS.search(mnemonic):
        return 4 * (int(dwords[1]) if dwords[1] else len(dwords[2]))
    if bits := _BITS.search(mnemonic):
        is_pair = re.search(r"^ds_(read2|write2|\w+_2addr)|_pk_", mnemonic)
        return max(1, int(bits[1]) // 8) * (2 if is_pair else 1)
    if mnemonic.startswith("image_"):
        return 16
    return 1 if "byte" in mnemonic else 2 if "short" in mnemonic else 4


@lru_cache(maxsize=1 << 12)
def _step(make: Any, machine: Machine, *arguments: Any) -> Step:
    step = new_table(Step, 1)[0]
    step.hold = machine.family.simd.issue
    make(step, machine, *arguments)
    return step


def _marker(step: Step, _: Machine) -> None:
    step.hold = 0


def _idle(step: Step, _: Machine, states: int) -> None:
    step.hold *= states


def _signal(step: Step, _: Machine, slots: int) -> None:
    step.signals, step.hold = 1, step.hold * slots


def _await_barrier(step: Step, _: Machine) -> None:
    step.awaits_barrier = 1


def _set_priority(step: Step, _: Machine, priority: int) -> None:
    step.priority = priority + 1


def _wait(step: Step, machine: Machine, counts: tuple[tuple[WaitCounter, int], ...]) -> None:
    for stated, count in counts:
        counter = _SAME_COUNTER.get(stated, stated)
        if counter in COUNTERS and count < counter_limit(stated, machine):
            step.waits[COUNTERS.index(counter)] = count + 1


def _scalar(step: Step, machine: Machine, kind: Kind, mnemonic: str) -> None:
    """Whatever is not known takes one slot here too."""
    simd = machine.family.simd
    step.port, step.closes[timing.SCALAR] = timing.SCALAR, simd.issue
    if kind is Kind.SMEM:
        step.latency = simd.scalar_latency
        step.raises = _bits(machine.timing(kind, mnemonic).counters)
    elif kind in (Kind.BRANCH, Kind.CALL):
        step.hold = simd.branch_not_taken if kind is Kind.BRANCH else simd.branch_taken


def _vector(step: Step, machine: Machine, kind: Kind, mnemonic: str, writes_scalar: bool) -> None:
    simd = machine.family.simd
    passes = machine.wave_size // machine.family.wave_size or 1
    # An instruction that runs at a lower rate has that many more cycles of latency.
    slower = machine.timing(kind, mnemonic).latency - machine.timing(Kind.VALU).latency
    if re.match(simd.full_rate, mnemonic):
        slower = 0
    step.port, step.hold = timing.VECTOR, simd.issue * passes * (1 + max(0, slower))
    if kind is Kind.TRANS and "f64" not in mnemonic:
        # RDNA has a unit for them beside the VALU.
        step.port = timing.TRANSCENDENTAL
        step.hold = simd.issue * passes if simd.interlocked else simd.transcendental
    step.closes[_VECTOR_PORTS] = step.hold
    if step.port == timing.TRANSCENDENTAL:
        step.closes[step.port] = simd.transcendental * passes
    elif simd.packed_after_matrix and _PACKED_FP32.match(mnemonic):
        step.port = timing.PACKED
    if not simd.interlocked:
        step.delays[_MEMORY_PORTS] = step.hold - simd.issue + simd.valu_to_memory
        step.delays[timing.SCALAR] = simd.valu_to_scalar * writes_scalar


def _matrix(step: Step, machine: Machine, mnemonic: str) -> None:
    simd = machine.family.simd
    busy = machine.timing(Kind.MFMA, mnemonic).busy * simd.issue
    # A scaled MFMA is two instructions, of which the first loads the scales.
    lead = simd.issue * mnemonic.startswith("v_mfma_scale")
    step.port, step.hold = timing.MATRIX, simd.issue + lead
    step.closes[_VECTOR_PORTS] = lead + min(busy, simd.matrix_blocks)
    step.closes[timing.MATRIX] = busy
    step.closes[timing.PACKED] = lead + busy + simd.packed_after_matrix
    if not simd.interlocked:
        step.delays[_MEMORY_PORTS] = step.closes[timing.VECTOR]


def _lds(step: Step, machine: Machine, kind: Kind, mnemonic: str) -> None:
    simd = machine.family.simd
    dwords = -(-bytes_per_lane(mnemonic) // 4)
    step.port, step.latency = timing.LDS, simd.lds_latency
    step.raises = _bits(machine.timing(kind, mnemonic).counters)
    # However wide the LDS is, it takes 32 addresses in a clock.
    clocks = max(4 * dwords * machine.wave_size / simd.lds_bandwidth, machine.wave_size / 32)
    step.service = round(SIMDS * clocks)
    step.closes[timing.LDS] = simd.issue
    if kind is not Kind.DS_READ:  # the address and each dword of data take a slot
        step.hold = simd.issue * (1 + dwords)
        step.closes[timing.LDS] = step.hold * simd.lds_store_sharers
        step.latency += step.hold - simd.issue


def _vector_memory(
    step: Step, machine: Machine, kind: Kind, mnemonic: str, is_streamed: bool, returns: bool
) -> None:
    simd, width = machine.family.simd, bytes_per_lane(mnemonic)
    counters = machine.timing(kind, mnemonic).counters
    if mnemonic.startswith("tensor_"):
        counters = ("async",)
    elif "atomic" in mnemonic and not returns:
        counters = machine.timing(Kind.VMEM_WRITE, mnemonic).counters
    step.port, step.raises, step.closes[timing.VMEM] = timing.VMEM, _bits(counters), simd.issue
    step.payload = max(4, width) * machine.wave_size  # a narrower access takes as long as a dword
    step.service = round(SIMDS * step.payload / simd.memory_bandwidth)
    is_far = is_streamed and kind is not Kind.VMEM_WRITE  # a cache acknowledges a store
    step.latency = simd.stream_latency if is_far else simd.memory_latency
    if is_streamed:
        step.stream_service = round(SIMDS * width * machine.wave_size / simd.stream_bandwidth)


def _bits(counters: Sequence[WaitCounter]) -> int:
    return sum(1 << COUNTERS.index(counter) for counter in counters if counter in COUNTERS)


def _link_results(steps: Table[Step], ops: Sequence[Op], machine: Machine) -> None:
    """Give each step the ALU results, or the address translations, that can delay it most."""
    simd, count = machine.family.simd, len(ops)
    latencies = [machine.timing(op.kind, op.mnemonic).latency * simd.issue for op in ops]
    writers: dict[RegUnit, int] = {}
    for index, op in enumerate(ops):  # the previous iteration
        writers |= dict.fromkeys(reg_units_of(op.defs), index)
    accesses = [index for index, op in enumerate(ops) if op.kind in MEMORY]
    sources, delays = steps["sources"], steps["source_latencies"]
    for index, op in enumerate(ops):
        found = {}
        for source in {writers[unit] for unit in reg_units_of(op.uses) if unit in writers}:
            if ops[source].kind in VECTOR_ALU and op.kind not in VECTOR_ALU:
                crossing = simd.valu_to_memory if op.kind in MEMORY else simd.valu_to_scalar
                found[source] = max(latencies[source], crossing)
            elif ops[source].kind in VECTOR_ALU or ops[source].kind is Kind.SALU:
                found[source] = latencies[source]
        if op.kind in MEMORY:
            accesses.append(index)
        left = stated_waits(op, machine).get("x") if op.kind is Kind.WAIT else None
        if left is not None and left < len(accesses):
            found[accesses[-left - 1]] = machine.family.xcnt_cycles
        slack = sorted(((index - at - 1) % count - delay, at) for at, delay in found.items())
        for slot, (_, source) in enumerate(slack[: timing.SOURCES]):
            sources[index, slot], delays[index, slot] = source, found[source]
        writers |= dict.fromkeys(reg_units_of(op.defs), index)
