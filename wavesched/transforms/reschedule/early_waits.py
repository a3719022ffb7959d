"""Places one early wait for accesses that would otherwise be waited for again and again.

That happens in two places. A load that is pending as a loop is entered tightens the waits of every
iteration. And a load whose users all stand in blocks that may be skipped needs a wait in each of
them, which also waits for the stores of the blocks before.
"""

from collections import defaultdict
from collections.abc import Iterable
from enum import Flag, auto
from functools import cached_property, partial, reduce
from itertools import chain

import networkx as nx

from wavesched.checks.waits.accesses import Access
from wavesched.checks.waits.missing import tightest
from wavesched.checks.waits.scoreboard import Pending, Scoreboard, walk
from wavesched.configs.machine import Machine
from wavesched.formats.edits import Editor
from wavesched.formats.waits import Waits, wait_instructions
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import Kind

Lacking = dict[Op, list[Pending]]  # what must finish before each instruction
Awaited = dict[int, set[Op]]  # what is to finish by the end of each block


class Early(Flag):
    """Before what an early wait stands."""

    NOTHING = 0
    LOOPS = auto()
    BRANCHES = auto()


PLACEMENTS = Early.NOTHING, Early.LOOPS, Early.BRANCHES, Early.LOOPS | Early.BRANCHES


def with_early_waits(
    text: str, function: Function, lacking: Lacking, machine: Machine, placements: Iterable[Early]
) -> dict[str, Early]:
    """The distinct texts, each with the first placement that gives it."""
    places, texts = _Places(function, lacking, machine), dict[str, Early]()
    for placement in placements if lacking else ():
        texts.setdefault(_with_waits(text, function, places.of(placement), machine), placement)
    return texts or {text: Early.NOTHING}


class _Places:
    def __init__(self, function: Function, lacking: Lacking, machine: Machine) -> None:
        self.function, self.lacking, self.machine = function, lacking, machine
        self.loop_of = loop_tree(function).innermost
        self.block_of = {op: at for at, block in enumerate(function.blocks) for op in block.ops}

    def of(self, placement: Early) -> Awaited:
        loops = self._before_loops if Early.LOOPS in placement else {}
        branches = self._before_branches if Early.BRANCHES in placement else {}
        return {at: {*loops.get(at, ()), *branches.get(at, ())} for at in loops | branches}

    @cached_property
    def _before_loops(self) -> Awaited:
        awaited: Awaited = defaultdict(set)
        sources = self.function.predecessors()
        for op, pending in self.lacking.items():
            loop = self.loop_of[self.block_of[op]]
            outside = {p.op for p in pending if self.block_of.get(p.op) not in loop.all_blocks}
            for source in sources[loop.header] if loop.depth and outside else ():
                if source not in loop.all_blocks:
                    awaited[source] |= outside
        return awaited

    @cached_property
    def _before_branches(self) -> Awaited:
        """Where the paths to an access's waits part. The first such place takes all such loads."""
        common_dominator = partial(_common_ancestor, _dominators(self.function))
        parting = {}
        for (access, _), blocks in self._waiting_blocks().items():
            top = reduce(common_dominator, blocks)
            if top not in blocks and self.loop_of[top] is self.loop_of[min(blocks)]:
                parting[access] = top
        return {top: set(parting) for top in set(parting.values())}

    def _waiting_blocks(self) -> dict[tuple[Op, int], set[int]]:
        """By access and loop header, the blocks that lack a wait for it and those that have one."""
        waiting: dict[tuple[Op, int], set[int]] = defaultdict(set)
        for op, pending in self.lacking.items():
            for one in pending:
                waiting[one.op, self._header(op)].add(self.block_of[op])

        def visit(op: Op, access: Access, board: Scoreboard) -> None:
            if op.kind is Kind.WAIT:
                before, after = _in_flight(board), _in_flight_after(op, access, board)
                for done in {one.op for one in before} - {one.op for one in after}:
                    waiting.get((done, self._header(op)), set()).add(self.block_of[op])

        walk(self.function, self.machine, visit)
        return waiting

    def _header(self, op: Op) -> int:
        loop = self.loop_of[self.block_of[op]]
        return loop.header if loop.depth else -1


def _dominators(function: Function) -> dict[int, int]:
    """The immediate dominator of each block. One that cannot be reached hangs on the first."""
    graph = nx.DiGraph({at: block.successors for at, block in enumerate(function.blocks)})
    return dict.fromkeys(graph, 0) | nx.immediate_dominators(graph, 0)


def _common_ancestor(parents: dict[int, int], one: int, other: int) -> int:
    above = {one}
    while one:
        above.add(one := parents[one])
    while other not in above:
        other = parents[other]
    return other


def _with_waits(text: str, function: Function, awaited: Awaited, machine: Machine) -> str:
    blocks = function.blocks
    ends = {blocks[at].ops[-1]: ops for at, ops in awaited.items() if ops and blocks[at].ops}
    needed: dict[Op, Waits] = {}

    def visit(op: Op, access: Access, board: Scoreboard) -> None:
        if op in ends:
            pending = _in_flight_after(op, access, board)
            needed[op] = tightest(one for one in pending if one.op in ends[op])

    if ends:
        walk(function, machine, visit)
    editor = Editor(text.split("\n"))
    for op, waits in needed.items():
        lines = (f"\t{wait}" for wait in wait_instructions(waits, machine))
        editor.insert(op.line + (op.kind is not Kind.BRANCH), *lines)
    return editor.text()


def _in_flight_after(op: Op, access: Access, board: Scoreboard) -> list[Pending]:
    (after := board.copy()).run(op, access)
    return _in_flight(after)


def _in_flight(board: Scoreboard) -> list[Pending]:
    return [
        board.pending(queue, one)
        for queue, backlog in board.backlogs.items()
        for one in chain(backlog.registers.values(), *backlog.traffic.values())
    ]
