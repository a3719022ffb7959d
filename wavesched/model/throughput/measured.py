"""What a thread trace says about a function: its paths, their clocks, and how slow memory was."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np

from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.formats.trace_program import TracedFunction
from wavesched.formats.waits import counter_limit, stated_waits
from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import VMEM, Kind
from wavesched.model.throughput.clocks import time_stream
from wavesched.model.throughput.launch import Residents
from wavesched.model.throughput.lowering import lower
from wavesched.model.throughput.paths import LoopPath, measured_paths

_FASTEST, _SLOWEST = 1 / 4, 16  # memory, against the machine's own figures
_HALVINGS = 9
_TELLING = 0.05  # a loop that waits for memory less than this part of its time says nothing of it
_ALIKE = 0.5  # the part of its instructions that a build must share with the traced one
PADDING = (Kind.WAIT, Kind.NOP, Kind.BOUNDARY)


@dataclass(frozen=True)
class Measurement:
    """One wave's clocks in one iteration, as traced."""

    clocks: float
    by_instruction: Sequence[float] | None = None
    memory_scale: float | None = None


def measure(traced: TracedFunction) -> dict[LoopPath, Measurement]:
    measurements = {}
    for path in measured_paths(traced.function, traced.hits):
        clocks = [traced.samples[op].clocks / path.hits for op in path.ops]
        measurements[path] = Measurement(sum(clocks), clocks)
    return measurements


def transfer(
    traced: TracedFunction, function: Function, machine: Machine, residents: Residents
) -> dict[LoopPath, Measurement | None]:
    """The paths of another build of the traced function, which ran with `residents`."""
    origins = _origins(traced, function)
    hits = [0 if origin is None else traced.hits[origin] for origin in origins]
    for index, block in enumerate(function.blocks):
        if index and all(op.kind in PADDING for op in block.ops):
            hits[index] = hits[index - 1]
    origin_of = {
        op: traced.function.blocks[origin].ops[0]
        for block, origin in zip(function.blocks, origins, strict=True)
        for op in block.ops
        if origin is not None
    }
    own = measure(traced)
    loop_of = {op: path for path in own for op in path.ops}
    found: dict[LoopPath, Measurement | None] = {}
    for path in measured_paths(function, hits):
        found[path] = None
        votes = Counter(loop_of[origin_of[op]] for op in path.ops if origin_of.get(op) in loop_of)
        for model, _ in votes.most_common(1):
            found[path] = _inherited(path, model, own[model], machine, residents)
    return found


def transfer_to_body(
    traced: TracedFunction, body: LoopPath, machine: Machine, residents: Residents
) -> dict[LoopPath, Measurement | None]:
    """As `transfer`, for a loop's body alone. It takes after the traced loop most like it."""
    work, own = Counter(op.mnemonic for op in body.ops), measure(traced)

    def likeness(path: LoopPath) -> float:
        theirs = Counter(op.mnemonic for op in path.ops)
        return (work & theirs).total() / (work | theirs).total() if path.depth else 0

    if likeness(model := max(own, key=likeness)) < _ALIKE:
        raise InputError(f"no traced loop is enough like {body.name} to apply")
    path = replace(body, trips=model.trips, trips_known=True, weight=model.weight)
    return {path: _inherited(path, model, own[model], machine, residents)}


def _inherited(
    path: LoopPath, model: LoopPath, measured: Measurement, machine: Machine, residents: Residents
) -> Measurement:
    clocks = measured.by_instruction or ()
    is_same = [op.mnemonic for op in path.ops] == [op.mnemonic for op in model.ops]
    scale = memory_scale(model, clocks, machine, residents)
    return Measurement(measured.clocks, clocks if is_same else None, scale)


def memory_scale(
    path: LoopPath, measured: Sequence[float], machine: Machine, residents: Residents
) -> float:
    """The factor on memory times with which the model waits for memory as long as the GPU did.

    Time at barriers counts, since that is where a wave waits for the loads of the others.
    """
    stream, clocks = lower(path, machine), np.array(measured)
    at_memory = np.array([_meets_memory(op, machine) for op in path.ops])
    counted = at_memory | [op.mnemonic.startswith("s_barrier") for op in path.ops]
    usual = time_stream(stream, path, machine, residents)
    waited = max((times - usual.issue)[at_memory].sum() for times in (clocks, usual.by_instruction))
    if not usual.units["vmem"] or waited < _TELLING * clocks.sum():
        return 1
    low, high = _FASTEST, _SLOWEST
    for _ in range(_HALVINGS):
        scale = (low * high) ** 0.5
        slowed = replace(path, memory_scale=scale)
        predicted = time_stream(stream, slowed, machine, residents).by_instruction
        is_too_fast = predicted[counted].sum() < clocks[counted].sum()
        low, high = (scale, high) if is_too_fast else (low, scale)
    return round(float((low * high) ** 0.5), 2)


def _meets_memory(op: Op, machine: Machine) -> bool:
    waits = stated_waits(op, machine) if op.kind is Kind.WAIT else {}
    is_vector = (
        name in ("vm", "vs") and n < counter_limit(name, machine) for name, n in waits.items()
    )
    return op.kind in VMEM or any(is_vector)


def _origins(traced: TracedFunction, function: Function) -> list[int | None]:
    """For each block, the traced block that does the same work, in whatever order."""
    theirs, their_blocks = _work_of(traced.function)
    ours, our_blocks = _work_of(function)
    if theirs == ours:
        runs = [(0, 0, len(ours))]
    else:
        runs = list(SequenceMatcher(None, theirs, ours).get_matching_blocks())
    votes: list[Counter[int]] = [Counter() for _ in function.blocks]
    shared = 0
    for their_start, our_start, length in runs:
        for offset in range(length):
            origin = their_blocks[their_start + offset]
            votes[our_blocks[our_start + offset]][origin] += 1
            shared += traced.hits[origin]
    if shared < _ALIKE * sum(traced.hits[block] for block in their_blocks):
        raise InputError(f"the traced code is too unlike {function.name or 'this code'} to apply")
    sizes = Counter(our_blocks)
    return [
        own.most_common(1)[0][0] if own and own.total() >= _ALIKE * sizes[index] else None
        for index, own in enumerate(votes)
    ]


def _work_of(function: Function) -> tuple[list[tuple[str, int]], list[int]]:
    """Each block's opcodes, sorted and numbered, without padding; and the block of each."""
    work, blocks = [], []
    for index, block in enumerate(function.blocks):
        counts = Counter(op.mnemonic for op in block.ops if op.kind not in PADDING)
        work += [(name, copy) for name in sorted(counts) for copy in range(counts[name])]
        blocks += [index] * counts.total()
    return work, blocks
