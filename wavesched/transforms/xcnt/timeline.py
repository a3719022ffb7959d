"""Lays a function out in time, and works out by when each access must have been retired."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from wavesched.configs.machine import Machine
from wavesched.formats.edits import line_numbers
from wavesched.formats.waits import wait_counts
from wavesched.ir.code import Block, Function, Op, Register, RegUnit, reg_units_of
from wavesched.ir.liveness import liveness_of
from wavesched.ir.loops import loops_of, weight_at
from wavesched.ir.opcodes import EMITS_NOTHING, IMMOVABLE, Kind
from wavesched.model.timing.xcnt import Scoreboard, is_vector_access
from wavesched.transforms.xcnt.accesses import BaseAccess, Conversion, find_accesses
from wavesched.transforms.xcnt.plan import Choice, DrainPoint, Operand, TimeSpan, Visit, XcntProblem
from wavesched.transforms.xcnt.registers import usage_of

SHORTEST_SPARE_SPAN = 32  # a pair that is free for less is seldom free for long enough
_ANY_VGPR: RegUnit = ("vgpr", 0)


@dataclass(frozen=True, slots=True)
class Moment:
    """One time: an instruction, or the point where a block's terminators begin."""

    op: Op | None
    block: int
    position: int
    line: int  # what is inserted here goes before this line
    open: bool  # whether anything may be inserted


class AccessTimeline:
    def __init__(self, function: Function, machine: Machine, pairs: list[int], window: int) -> None:
        liveness = liveness_of(function)
        self.function, self.window = function, window
        self.accesses: dict[Op, BaseAccess] = find_accesses(function, liveness)
        self.steps: list[Moment] = []
        self._runs: list[tuple[int, TimeSpan]] = []  # each time that a block is run
        for block in _block_order(function):
            start = len(self.steps)
            self.steps += _steps(function, block)
            self._runs.append((block, TimeSpan(start, len(self.steps))))
        self.distances: dict[Op, int] = {}  # from an access to the next write of its base
        self._usage = [
            usage_of(block, live_out, function)
            for block, live_out in zip(function.blocks, liveness.live_out, strict=True)
        ]
        self._weights = {b: weight_at(one.depth) for one in loops_of(function) for b in one.blocks}
        self._overwrites = self._find_overwrites()
        reusing = {step.block for step in self.steps if step.op in self.distances}
        self._freed = self._find_free_retirements(machine, reusing)
        visits = list(self._visits())
        pressure = [self._usage[step.block].pressure[step.position] for step in self.steps]
        self.problem = XcntProblem(visits, self._sites(visits), self._spare(pairs), pressure)

    def _find_overwrites(self) -> dict[int, dict[RegUnit, int]]:
        """For each access and block end, when each reg unit that it holds is next overwritten."""
        horizon = len(self.steps)
        counted = (step.op is not None and step.op.kind not in EMITS_NOTHING for step in self.steps)
        emitted = list(accumulate(counted))
        next_write: dict[RegUnit, int] = {}
        found: dict[int, dict[RegUnit, int]] = {}
        for time in reversed(range(horizon)):
            op = self.steps[time].op
            if op is None or is_vector_access(op):
                held = reg_units_of(_general(op.uses)) if op else [_ANY_VGPR]
                found[time] = {reg_unit: next_write.get(reg_unit, horizon) for reg_unit in held}
            elif op.kind is not Kind.META:
                for register in (r for member in op.unbundled() for r in member.defs):
                    vector = [_ANY_VGPR] if register.file == "vgpr" else []
                    next_write.update(dict.fromkeys([*register.reg_units(), *vector], time))
            if op in self.accesses:
                write = min(
                    found[time][reg_unit]
                    for reg_unit in self.accesses[op].base.register.reg_units()
                )
                if write < horizon:
                    distance = emitted[write] - emitted[time]
                    self.distances[op] = min(distance, self.distances.get(op, distance))
        return found

    def _find_free_retirements(self, machine: Machine, blocks: set[int]) -> dict[int, int]:
        """When each access in `blocks` is retired by a wait or an access that is there anyway."""
        board = Scoreboard(machine, wait_counts)
        pending: deque[tuple[int, int]] = deque()
        freed: dict[int, int] = {}
        for time, step in enumerate(self.steps):
            for op in step.op.unbundled() if step.op else ():
                if op.kind is not Kind.COPY:  # allocation may remove it, and its wait with it
                    board.issue(op)
                while pending and pending[0][0] <= board.translating.retired:
                    # A scalar load retires the rest only once it has issued.
                    freed[pending.popleft()[1]] = time + (op.kind is Kind.SMEM)
                if op is step.op and is_vector_access(op) and step.block in blocks:
                    board.release(_general(op.uses))
                    pending.append((board.translating.issued, time))
                    freed[time] = len(self.steps)
        return freed

    def _visits(self) -> Iterator[Visit]:
        last_start = {block: run.start for block, run in self._runs}
        for block, run in self._runs:
            times = {self.steps[time].op: time for time in range(*run)}
            for time in range(*run):
                if time in self._freed:
                    yield self._visit(time, times, last_start[block] - run.start)

    def _visit(self, time: int, times: dict[Op | None, int], period: int) -> Visit:
        """`times` are those of this run of the block, and `period` the time to its next, if any."""
        step = self.steps[time]
        op, horizon, block_end = step.op, len(self.steps), times[None]
        assert op is not None
        start = time - step.position
        operands = tuple(
            Operand(text, start + last_read, min(start + limit, block_end), reg_units)
            for text, last_read, limit, reg_units in self._usage[step.block].operands[op]
        )
        overwrites = self._overwrites[time]
        # A VGPR cannot be held past its block, and the next write to any VGPR may reuse it.
        outlives_block = self._overwrites[block_end][_ANY_VGPR] < self._freed[time]
        vgpr_reuse = block_end if outlives_block else horizon
        limit = vgpr_reuse if any(operand.dying_units for operand in operands) else horizon
        due: dict[Choice, int] = {"keep": min([limit, *overwrites.values()])}
        common = op.line, time, self._weights[step.block], self._freed[time], due, block_end
        if op not in self.distances:
            return Visit(*common, operands)
        base = self.accesses[op].base
        others = min([limit, *(t for reg_unit, t in overwrites.items() if reg_unit[0] != "s")])
        mentions = [mention.op for mention in base.web] or base.readers
        span = TimeSpan(times[mentions[0]], times[mentions[-1]] + 1)
        due["rename"] = min(others, span.start + period if period else horizon)
        soon = self.distances[op] <= self.window
        if soon and isinstance(self.accesses[op].conversion, Conversion):
            due["convert"] = min(others, vgpr_reuse, time + period if period else horizon)
        copies = not base.web and op is base.readers[0]
        return Visit(*common, operands, base.key, span, rename_cost=int(copies))

    def _sites(self, visits: list[Visit]) -> list[DrainPoint]:
        """Drains may follow an access, or precede an overwrite."""
        steps, skips = self.steps, _times_skipped(self.function)
        dues = {t for visit in visits for t in visit.due.values() if t < visit.freed}
        late = {steps[time].line for time in dues if steps[time].open}
        lines = late | {steps[visit.time + 1].line for visit in visits}
        # A drain that a branch may skip leaves the accesses before it pending on the other path.
        return [
            DrainPoint(t, s.line, self._weights[s.block] * (1 + skips[s.block]), s.line not in late)
            for t, s in enumerate(steps)
            if s.open and s.line in lines
        ]

    def _spare(self, pairs: list[int]) -> dict[int, list[TimeSpan]]:
        busy = [self._usage[step.block].busy_pairs[step.position] for step in self.steps]
        for time, freed in self._freed.items():
            for reg_unit, write in self._overwrites[time].items():
                if reg_unit[0] == "s":
                    for held in range(time, min(freed, write, time + 4 * SHORTEST_SPARE_SPAN)):
                        busy[held] |= 1 << (reg_unit[1] & ~1)
        shortest = min(SHORTEST_SPARE_SPAN, len(busy))
        spare = {}
        for pair in pairs:
            spans, time = [], 0
            for taken, run in groupby(mask >> pair & 1 for mask in busy):
                length = sum(1 for _ in run)
                if not taken and length >= shortest:
                    spans.append(TimeSpan(time, time + length))
                time += length
            spare[pair] = spans
        free_time = {pair: sum(stop - start for start, stop in spare[pair]) for pair in pairs}
        return {pair: spare[pair] for pair in sorted(pairs, key=lambda p: -free_time[p])}


def _general(registers: tuple[Register, ...]) -> list[Register]:
    """All but EXEC and the like, whose waits no rewrite avoids."""
    return [register for register in registers if register.file != "special"]


def _block_order(function: Function) -> Iterator[int]:
    """Layout order, with each unbroken innermost loop twice."""
    loops = [sorted(loop.blocks) for loop in loops_of(function) if loop.depth]
    repeats = {blocks[-1]: blocks for blocks in loops if blocks[-1] - blocks[0] < len(blocks)}
    for block in range(len(function.blocks)):
        yield block
        yield from repeats.get(block, ())


def _steps(function: Function, index: int) -> Iterator[Moment]:
    block = function.blocks[index]
    first, end = _open_range(block)
    for position, op in enumerate(block.ops[:end]):
        yield Moment(op, index, position, op.line, position >= first)
    if end:
        yield Moment(None, index, end, line_numbers(block.ops[end - 1]).stop, True)
    for position, op in enumerate(block.ops[end:], end):
        yield Moment(op, index, position, op.line, False)


def _open_range(block: Block) -> tuple[int, int]:
    """Where instructions may go: before the terminators, and after EXEC is restored.

    The register allocator puts its copies at the end of a block's prologue, so anything in
    front of that restore would make them run with too few lanes.
    """
    first, end = 0, len(block.ops)
    while end and block.ops[end - 1].kind in IMMOVABLE | {Kind.NOTE}:
        end -= 1
    for position, op in enumerate(block.ops[:end]):
        if is_vector_access(op):
            break
        if any(register.name == "exec" for register in op.defs):
            first = position + 1
    return first, end


def _times_skipped(function: Function) -> list[int]:
    """For each block, how many forward branches jump over it."""
    change = [0] * (len(function.blocks) + 1)
    for index, block in enumerate(function.blocks):
        for successor in block.successors:
            if successor > index:
                change[index + 1] += 1
                change[successor] -= 1
    return list(accumulate(change))
