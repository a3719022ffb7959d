"""What each instruction costs, in clocks. Both timing models take their numbers from here."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from wavesched.configs.machine import Machine
from wavesched.formats.waits import WaitCounter, counter_limit, stated_waits
from wavesched.ir.code import Op
from wavesched.ir.opcodes import DS, ISSUE_HINTS, MEMORY, VECTOR_ALU, VMEM, Kind
from wavesched.ir.operands import Integer
from wavesched.ir.traits import NON_TEMPORAL, SPILL
from wavesched.model.hazards.matcher import rules_for
from wavesched.model.hazards.stream import nop_states
from wavesched.model.native import new_table
from wavesched.model.throughput import timing
from wavesched.model.throughput.timing import Step

Form = tuple[Any, ...]  # the function that fills in a step, and then all that this reads

SIMDS = 4  # that share the LDS and the path to memory
COUNTERS: tuple[WaitCounter, ...] = ("vm", "vs", "lgkm", "km", "async")
_SAME_COUNTER: dict[WaitCounter, WaitCounter] = {"sample": "vm", "bvh": "vm", "tensor": "async"}
_VECTOR_PORTS = [timing.VECTOR, timing.TRANSCENDENTAL, timing.PACKED, timing.MATRIX]
_MEMORY_PORTS = [timing.LDS, timing.VMEM]
_PACKED_FP32 = re.compile(r"v_pk_\w+_[fb]32")
_NON_TEMPORAL = re.compile(r"\b(nt|slc|th:th_\w+_nt)\b", re.IGNORECASE)
_DWORDS = re.compile(r"(?:dword|_)x(\d+)|format_(?:d16_)?(xyz?w?)")
_BITS = re.compile(r"_[biuf](\d+)(?:_|$)")


def forms_of(op: Op, machine: Machine) -> list[Form]:
    """The form of each of an instruction's steps. A barrier has two, and a hint has none."""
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
    return op.kind is Kind.VMEM_WRITE or _is_non_temporal(op)


def _is_non_temporal(op: Op) -> bool:
    is_marked = NON_TEMPORAL in op.traits or "non-temporal" in op.memory
    return is_marked or bool(_NON_TEMPORAL.search(" ".join(op.operands)))


def is_spill(op: Op) -> bool:
    """Where there are no scratch instructions, LLVM spills to the buffer in `s[0:3]`."""
    if op.kind not in (Kind.VMEM_READ, Kind.VMEM_WRITE):
        return False
    is_buffer = op.mnemonic.startswith("buffer_") and op.operands[1:3] == ("off", "s[0:3]")
    return is_buffer or op.mnemonic.startswith("scratch_") or SPILL in op.traits


def access_traits(op: Op) -> set[str]:
    """What an access's operands say about its time, in the form that a region file can keep."""
    found = {SPILL: is_spill(op), NON_TEMPORAL: op.kind in VMEM and _is_non_temporal(op)}
    return {trait for trait, holds in found.items() if holds}


def result_clocks(kind: Kind, mnemonic: str, reader: Kind, machine: Machine) -> int:
    """How long an ALU result takes to reach a reader. It takes longer to leave the VALU."""
    simd = machine.family.simd
    clocks = machine.timing(kind, mnemonic).latency * simd.issue
    if simd.interlocked and kind in VECTOR_ALU and reader not in VECTOR_ALU:
        return max(clocks, simd.valu_to_memory if reader in MEMORY else simd.valu_to_scalar)
    return clocks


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
def step_of(form: Form, machine: Machine) -> Step:
    (make, *arguments), step = form, new_table(Step, 1)[0]
    step.hold = machine.family.simd.issue
    make(step, machine, *arguments)
    return step


def _marker(step: Step, _: Machine) -> None:
    step.hold, step.ends_iteration = 0, 1


END_MARKER: Form = (_marker,)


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
        stated = machine.timing(kind, mnemonic)
        step.latency = stated.latency * simd.issue if stated.has_latency else simd.scalar_latency
        step.raises = _bits(stated.counters)
    elif kind in (Kind.BRANCH, Kind.CALL):
        step.hold = simd.branch_not_taken if kind is Kind.BRANCH else simd.branch_taken


def _vector(step: Step, machine: Machine, kind: Kind, mnemonic: str, writes_scalar: bool) -> None:
    simd = machine.family.simd
    passes = machine.wave_size // machine.family.wave_size or 1
    step.port = timing.VECTOR
    step.hold = simd.issue * passes * machine.timing(kind, mnemonic).hold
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
    simd, stated = machine.family.simd, machine.timing(kind, mnemonic)
    dwords = -(-bytes_per_lane(mnemonic) // 4)
    step.port, step.latency = timing.LDS, simd.lds_latency
    step.raises = _bits(stated.counters)
    # However wide the LDS is, it takes 32 addresses in a clock.
    clocks = max(4 * dwords * machine.wave_size / simd.lds_bandwidth, machine.wave_size / 32)
    step.service = stated.lds_cycles * simd.issue or round(SIMDS * clocks)
    step.closes[timing.LDS] = simd.issue
    if kind is not Kind.DS_READ:  # the address and each dword of data take a slot
        step.hold = simd.issue * (1 + dwords)
        step.closes[timing.LDS] = step.hold * simd.lds_store_sharers
        step.latency += step.hold - simd.issue
    if stated.has_latency:
        step.latency = (stated.latency + max(0, stated.lds_cycles - 1)) * simd.issue


def _vector_memory(
    step: Step, machine: Machine, kind: Kind, mnemonic: str, is_streamed: bool, returns: bool
) -> None:
    simd, width = machine.family.simd, bytes_per_lane(mnemonic)
    stated = machine.timing(kind, mnemonic)
    counters = stated.counters
    if mnemonic.startswith("tensor_"):
        counters = ("async",)
    elif "atomic" in mnemonic and not returns:
        counters = machine.timing(Kind.VMEM_WRITE, mnemonic).counters
    step.port, step.raises, step.closes[timing.VMEM] = timing.VMEM, _bits(counters), simd.issue
    step.payload = max(4, width) * machine.wave_size  # a narrower access takes as long as a dword
    step.service = round(SIMDS * step.payload / simd.memory_bandwidth)
    is_far = is_streamed and kind is not Kind.VMEM_WRITE  # a cache acknowledges a store
    step.latency = simd.stream_latency if is_far else simd.memory_latency
    if stated.has_latency:  # it counts from the issue, and the step's from the end of its service
        step.service = min(step.service, stated.latency * simd.issue)
        step.latency = stated.latency * simd.issue - step.service
    if is_streamed:
        step.stream_service = round(SIMDS * width * machine.wave_size / simd.stream_bandwidth)


def _bits(counters: Sequence[WaitCounter]) -> int:
    return sum(1 << COUNTERS.index(counter) for counter in counters if counter in COUNTERS)
