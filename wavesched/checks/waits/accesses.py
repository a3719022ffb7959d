"""What each instruction puts in flight: its counters, and what is unsafe until it completes.

The facts are those of SIInsertWaitcnts.cpp in LLVM 22.
"""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from wavesched.configs.machine import Machine
from wavesched.formats.waits import WaitCounter
from wavesched.ir import traits
from wavesched.ir.code import Op, Register, RegUnit, reg_units_of
from wavesched.ir.opcodes import Kind


class Queue(NamedTuple):
    """Operations that share a counter and complete in the order of their issue.

    `s_waitcnt N` completes one of them once N more have followed it, whatever other queues hold.
    In a queue with no `order`, any may be the last, so only a count of 0 completes one.
    """

    counter: WaitCounter
    order: str = ""

    @property
    def holds_sources(self) -> bool:
        """Whether the counter guards what an instruction reads, rather than what it returns."""
        return self.counter == "x" or (self.counter == "exp" and self.order != "parameter load")


class Traffic(StrEnum):
    """What barriers and fences wait for. Each value is the word for one such operation."""

    LDS_WRITE = "LDS write"
    LDS_READ = "LDS read"
    LDS_DMA = "copy between memory and LDS"
    STORE = "global store"
    LOAD = "global load"
    SCRATCH_STORE = "scratch store"
    ORDERED = "atomic or volatile access"
    CACHE = "cache operation"
    TRANSLATION = "address translation"


class Access(NamedTuple):
    """An instruction as the counters see it. Most instructions join no queue."""

    queues: dict[Queue, tuple[Traffic, ...]]
    reads: frozenset[RegUnit]
    writes: frozenset[RegUnit]
    touches: frozenset[RegUnit]
    # Instructions with the same path write their results in order, so one may overwrite another's.
    return_path: str


VECTOR_TRANSLATIONS, SCALAR_TRANSLATIONS = Queue("x", "vector"), Queue("x")
BARRIER_RESULTS = Queue("km", "barrier")
_SCC = Register("scc", 0, 1, "special")

CACHE_OPERATION = re.compile(r"(buffer|global)_(inv|wb|gl[01]_inv)|s_(dcache|gl1)_(inv|wb|discard)")
_VECTOR_MEMORY = re.compile(r"(global|t?buffer|flat|scratch|image|cluster)_(?!prefetch)")
_SCALAR_MEMORY = re.compile(r"s_((buffer_|scratch_)?(load|store|atomic|prefetch)|dcache|atc_probe)")
_SCALAR_QUERY = re.compile(r"s_(mem(real)?time|get_barrier_state|get_waveid)")
_SAMPLES = re.compile(r"image_(sample|gather|get_lod|msaa_load)")
_ALWAYS_GDS = re.compile(r"ds_(gws|ordered_count|(add|sub)_gs_reg)")
_PARAMETER_LOAD = re.compile(r"(lds|ds)_(param|direct)_load")
_MOVES_NO_LDS_DATA = re.compile(r"ds_(b?permute|swizzle|nop)")
_HALF_LOAD = re.compile(r".*_(load|read)_.*d16")
_COHERENT = frozenset({"glc", "sc0", "sc1"})
_STREAMING = frozenset({"slc", "nt"})


def access_of(op: Op, machine: Machine, has_lds: bool = True) -> Access:
    """A flat access may go to LDS or to memory, and so raises the counters of both.

    gfx8 has no global instructions, so compilers use flat ones in their place, and wait as for
    those. There, and where there is no LDS, a flat access is taken to be a global one.
    """
    mnemonic = op.mnemonic
    if mnemonic.startswith("flat_") and (machine.generation < 9 or not has_lds):
        mnemonic = "global" + mnemonic.removeprefix("flat")
    return _access(mnemonic, op.kind, op.defs, op.uses, op.operands, op.traits, machine)


@lru_cache(maxsize=1 << 16)
def _access(
    mnemonic: str,
    kind: Kind,
    defs: tuple[Register, ...],
    uses: tuple[Register, ...],
    operands: tuple[str, ...],
    op_traits: frozenset[str],
    machine: Machine,
) -> Access:
    op = Op(mnemonic, mnemonic, kind, defs, uses, op_traits, operands)
    sources = list(uses)
    if _HALF_LOAD.match(mnemonic) and defs and defs[0] in sources:
        sources.remove(defs[0])  # it keeps the other half of its result without reading it
    queues = _queues(op, machine)
    reads = frozenset(reg_units_of(sources))
    writes = frozenset(reg_units_of([_SCC] if BARRIER_RESULTS in queues else defs))
    return Access(queues, reads, writes, reads | writes, _return_path(op, machine))


def is_ordered(op: Op) -> bool:
    """Whether a memory access is atomic or volatile, as far as its opcode and cache bits tell."""
    if op.kind is Kind.DS_ATOMIC or "_atomic" in op.mnemonic:
        return True
    if not _VECTOR_MEMORY.match(op.mnemonic):
        return False
    words = {operand.lower() for operand in op.operands}
    has_scope = any(word.startswith("scope:") for word in words)
    return has_scope or (bool(words & _COHERENT) and not words & _STREAMING)


def _queues(op: Op, machine: Machine) -> dict[Queue, tuple[Traffic, ...]]:
    name = op.mnemonic
    if name.startswith("tensor_"):
        return {Queue("tensor", "tensor"): (Traffic.LDS_DMA,)}
    if "_async_" in name:
        return {Queue("async", "store" if "store" in name else "load"): (Traffic.LDS_DMA,)}
    if name.startswith("s_"):
        return _scalar_queues(op, machine)
    if CACHE_OPERATION.match(name):
        return _cache_queues(name)
    if _VECTOR_MEMORY.match(name):
        return _vector_queues(op, machine)
    if _PARAMETER_LOAD.match(name):
        return {Queue("exp", "parameter load"): ()}
    if traits.GDS in op.traits or _ALWAYS_GDS.match(name):
        return {Queue("lgkm", "gds"): (), Queue("exp", "gds"): ()}
    if name.startswith("ds_"):
        return {Queue("lgkm", "lds"): () if _MOVES_NO_LDS_DATA.match(name) else _lds_traffic(op)}
    if op.kind is Kind.EXPORT:
        target = re.match(r"pos|param", "".join(op.operands[:1]).lower())
        return {Queue("exp", target[0] if target else "colour"): ()}
    return {}


def _lds_traffic(op: Op) -> tuple[Traffic, ...]:
    if op.kind in (Kind.DS_READ, Kind.VMEM_READ):
        return (Traffic.LDS_READ,)
    return (Traffic.LDS_WRITE,)


def _scalar_queues(op: Op, machine: Machine) -> dict[Queue, tuple[Traffic, ...]]:
    name = op.mnemonic
    counter: WaitCounter = "km" if machine.generation >= 12 else "lgkm"
    if _SCALAR_MEMORY.match(name):
        stores = "store" in name or "atomic" in name
        queues: dict[Queue, tuple[Traffic, ...]] = {Queue(counter): (Traffic.STORE,) * stores}
        return queues | ({SCALAR_TRANSLATIONS: ()} if machine.family.xcnt_cycles else {})
    if _SCALAR_QUERY.match(name):
        return {Queue(counter): ()}
    if name.startswith("s_sendmsg"):
        return {Queue(counter, "message"): ()}
    return {BARRIER_RESULTS: ()} if name.startswith("s_barrier_signal_isfirst") else {}


def _cache_queues(name: str) -> dict[Queue, tuple[Traffic, ...]]:
    if name == "global_inv":
        return {Queue("vm", "vector"): (Traffic.CACHE,)}
    if name.startswith("global_wb"):
        return {Queue("vs", "vector"): (Traffic.CACHE,)}
    return {Queue("vm"): (Traffic.CACHE,)} if name == "buffer_wbl2" else {}


def _vector_queues(op: Op, machine: Machine) -> dict[Queue, tuple[Traffic, ...]]:
    name, generation = op.mnemonic, machine.generation
    stores = "store" in name or "atomic" in name
    counter: WaitCounter = "vm"
    if generation >= 10 and stores and not op.defs:
        counter = "vs"
    elif generation >= 12 and _SAMPLES.match(name):
        counter = "sample"
    elif generation >= 12 and name.startswith("image_bvh"):
        counter = "bvh"

    traffic: tuple[Traffic, ...] = (Traffic.STORE if stores else Traffic.LOAD,)
    if "_lds" in name:
        traffic = (Traffic.LDS_DMA,)
    elif name.startswith("scratch_"):
        traffic = (Traffic.SCRATCH_STORE,) * stores
    elif is_ordered(op):
        traffic += (Traffic.ORDERED,)

    queues = {Queue(counter, "vector"): traffic}
    if name.startswith("flat_") and generation < 10:  # it may overtake others on either counter
        queues = {Queue(counter): traffic, Queue("lgkm"): _lds_traffic(op)}
    elif name.startswith("flat_"):
        queues[Queue("lgkm", "lds")] = _lds_traffic(op)
    if machine.family.xcnt_cycles:
        queues[VECTOR_TRANSLATIONS] = (Traffic.TRANSLATION,)
    return queues


def _return_path(op: Op, machine: Machine) -> str:
    name = op.mnemonic
    if name.startswith("ds_"):
        is_lds = not (traits.GDS in op.traits or _PARAMETER_LOAD.match(name))
        return "lds" if is_lds else ""
    if machine.generation >= 12 or name.startswith("flat_") or not _VECTOR_MEMORY.match(name):
        return ""
    if _SAMPLES.match(name):
        return "sampler"
    return "bvh" if name.startswith("image_bvh") else "memory"
