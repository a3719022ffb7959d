"""Which parts of a kernel some runs have tested."""

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from wavesched.checks.executor.code import Code, Segment
from wavesched.checks.executor.machine import Run
from wavesched.checks.executor.wave import Use
from wavesched.ir.calls import call_targets
from wavesched.ir.code import Block, Function, Op
from wavesched.ir.cold import cold_blocks, never_returning
from wavesched.ir.graphs import reachable
from wavesched.ir.loops import Loop, LoopTree, loop_tree
from wavesched.ir.opcodes import Kind
from wavesched.ir.program import Program
from wavesched.results.verify import UntestedCode

TRIPS = 3  # enough for what one trip leaves in flight to meet the next two
_TRIP_WEIGHT, _ACCESS_WEIGHT = 200, 4


class Trips(NamedTuple):
    loop: Loop
    least: int


Goal = Segment | Op | Trips  # code to run, an access to make, or a loop to go round


class Coverage:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.trees: dict[Function, LoopTree] = {f: loop_tree(f) for f in code.functions}
        warm = _warm_blocks(code.functions)
        if code.has_header:  # which no path leaves
            warm[code.functions[0]] = set(range(len(code.functions[0].blocks)))
        self.segments = [s for s in code.segments if s.block in warm.get(s.function, ())]
        self.loops = [
            (function, loop)
            for function, blocks in warm.items()
            for loop in self.trees[function].root.nest()
            if loop.depth and loop.header in blocks
        ]

    @cached_property
    def goals(self) -> dict[Goal, int]:
        """All that a search should reach, and how much each counts."""
        goals: dict[Goal, int] = {s: len(s.ops) for s in self.missed(())}
        ops = (op for segment in self.segments for op in segment.ops)
        goals |= {op: _ACCESS_WEIGHT for op in ops if _is_range_checked(op)}
        for _, loop in self.loops:
            goals |= {Trips(loop, trips): _TRIP_WEIGHT for trips in range(1, TRIPS + 1)}
        return goals

    @cached_property
    def has_stores(self) -> bool:
        return any(_is_store(op) for segment in self.segments for op in segment.ops)

    def has_results(self, run: Run) -> bool:
        """A loop has not been tested by a run that then stores nothing."""
        stores = (access.use is not Use.LOAD for access in run.record.accesses)
        return not self.has_stores or bool(run.record.observed) or any(stores)

    def reached(self, run: Run) -> set[Goal]:
        found: set[Goal] = {self.code.segments[number] for number in run.visits}
        found |= run.record.accessing
        for function, loop in self.loops if self.has_results(run) else ():
            assert loop.parent
            outer = self._visits(run.visits, function, loop.parent) if loop.parent.depth else 1
            trips = -(-self._visits(run.visits, function, loop) // max(outer, 1))
            found |= {Trips(loop, count) for count in range(1, min(trips, TRIPS) + 1)}
        return found & self.goals.keys()

    def _visits(self, visits: Mapping[int, int], function: Function, loop: Loop) -> int:
        return visits.get(self.code.first_segments[function, loop.header], 0)

    def share(self, visited: set[int]) -> float:
        total = sum(len(segment.ops) for segment in self.segments)
        ran = sum(len(segment.ops) for segment in self.segments if segment.number in visited)
        return ran / total if total else 1.0

    def missed(self, visited: Container[int]) -> list[Segment]:
        """The work that did not run, but for that on the way to a trap."""
        return [s for s in self.segments if s.number not in visited and _does_work(s.ops)]

    def untested(self, visited: set[int], baseline: Program | None) -> list[UntestedCode]:
        """The blocks of which some part did not run, but for those that `baseline` has too."""
        missed: dict[tuple[Function, int], list[Op]] = {}
        for segment in self.code.segments:
            if segment.number not in visited and _does_work(segment.ops):
                missed.setdefault((segment.function, segment.block), []).extend(segment.ops)
        changed = {f: changed_blocks(f, baseline) for f in {function for function, _ in missed}}
        return [
            UntestedCode(
                function=function.name,
                block=function.blocks[block].name,
                line=ops[0].line,
                instructions=len(ops),
                in_loop=function in self.trees and self.trees[function].innermost[block].depth > 0,
            )
            for (function, block), ops in missed.items()
            if block in changed[function]
        ]

    def untested_loops(
        self, visited: set[int], baseline: Program | None
    ) -> Iterator[tuple[str, Block]]:
        """The function and header of each loop that has changed blocks, of which none ran."""
        ran = {(s.function, s.block) for s in self.code.segments if s.number in visited}
        changed = {function: changed_blocks(function, baseline) for function in self.trees}
        for function, loop in self.loops:
            blocks = changed[function].intersection(loop.blocks)
            if blocks and not any((function, block) in ran for block in blocks):
                yield function.name, function.blocks[loop.header]


def changed_blocks(function: Function, baseline: Program | None) -> set[int]:
    """The blocks that can run, and that the baseline's function of this name does not have."""
    old = baseline.by_name.get(function.name) if baseline else None
    known = {_signature(block) for block in old.blocks} if old else set()
    return {i for i in _reachable(function) if _signature(function.blocks[i]) not in known}


def _signature(block: Block) -> Hashable:
    """What a block does, however its labels and numbers are spelt."""
    return tuple(
        (
            operation.mnemonic,
            () if op.kind is Kind.BRANCH else operation.operands,
            tuple(sorted(operation.modifiers.items())),
        )
        for op in block.ops
        for operation in op.operations
    )


def _warm_blocks(functions: list[Function]) -> dict[Function, set[int]]:
    """What the first function can run without being bound for a trap, in itself and its callees."""
    by_name, fatal = {function.name: function for function in functions}, never_returning(functions)
    warm: dict[Function, set[int]] = {}
    pending = functions[:1]
    while pending:
        if (function := pending.pop()) in warm:
            continue
        blocks = warm[function] = _reachable(function) - cold_blocks(function, fatal)
        calls = call_targets(function)
        called = {calls.get(op) for block in blocks for op in function.blocks[block].ops}
        only_cold = set(calls.values()) - called
        pending += (by_name[n] for n in function.callees if n in by_name and n not in only_cold)
    return warm


def _reachable(function: Function) -> set[int]:
    return set(reachable([0], lambda block: function.blocks[block].successors))


def _does_work(ops: Iterable[Op]) -> bool:
    return any(op.kind not in (Kind.BRANCH, Kind.NOP) for op in ops)


def _is_range_checked(op: Op) -> bool:
    """A buffer access may run and still touch nothing. One without a vector address is a spill."""
    return op.mnemonic.startswith("buffer_") and "offen" in op.operands


def _is_store(op: Op) -> bool:
    """A buffer store without a vector address is taken for a spill."""
    is_private = op.mnemonic.startswith("scratch_") or (
        op.mnemonic.startswith("buffer_") and "off" in op.operands
    )
    return op.kind in (Kind.VMEM_WRITE, Kind.VMEM_ATOMIC) and not is_private
