"""Finds the trip counts that finished code states: a counter with constant start, step and bound.

Constants are followed to each loop's entry, and the loop is run on them. Three iterations show how
fast the two sides of its exit test approach each other, and so when they meet. This sees through
any arrangement of copies, carries and lane masks between the counter and the branch.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from wavesched.ir.code import Block, Function, RegUnit
from wavesched.ir.constants import (
    Comparison,
    Constant,
    Constants,
    Transfer,
)
from wavesched.ir.loops import ASSUMED_TRIPS, Loop, LoopTree
from wavesched.ir.operands import signed

MAX_TRIPS = 1 << 31
MAX_ITERATIONS_RUN = 64  # enough for a counter that is halved or doubled
MAX_DEPTH = 16  # each level walks the levels inside it again, so deeper loops are not counted

# The register that a conditional branch tests, and whether it branches if that is set.
_BRANCHES = {
    "s_cbranch_scc0": ("scc", False),
    "s_cbranch_scc1": ("scc", True),
    "s_cbranch_vccz": ("vcc", False),
    "s_cbranch_vccnz": ("vcc", True),
    "s_cbranch_execz": ("exec", False),
    "s_cbranch_execnz": ("exec", True),
}


def counted_trips(function: Function, tree: LoopTree, cold: Collection[int]) -> dict[Loop, int]:
    """The loops whose trips are known."""
    if not tree.root.children:
        return {}
    runner = _Runner(function, tree, cold)
    entries = runner.run(tree.root, {}).entries
    counts = {loop: runner.count(loop, known) for loop, known in entries.items()}
    return {loop: trips for loop, trips in counts.items() if trips}


@dataclass
class _Iteration:
    """What one pass over a loop's blocks found."""

    again: Constants | None = None  # what holds at the back edge, if that is reached
    entries: dict[Loop, Constants] = field(default_factory=dict)  # and on entering inner loops
    tests: dict[int, Comparison] = field(default_factory=dict)  # by block: why it did not leave
    exits: list[int] = field(default_factory=list)  # the blocks that may have left the loop


class _Runner:
    def __init__(self, function: Function, tree: LoopTree, cold: Collection[int]) -> None:
        self.blocks, self.tree, self.cold = function.blocks, tree, cold
        self.place = {block: position for position, block in enumerate(tree.order)}
        self.transfers = [Transfer(block.ops) for block in self.blocks]
        self.written: dict[Loop, set[RegUnit]] = {}
        for loop in reversed(list(tree.root.nest())):
            own = (self.transfers[block].written for block in loop.blocks)
            self.written[loop] = set().union(*own, *map(self.written.__getitem__, loop.children))

    def count(self, loop: Loop, known: Constants) -> int | None:
        if loop.depth > MAX_DEPTH or not loop.is_reducible:
            return None
        history: list[dict[int, Comparison]] = []
        while len(history) < MAX_ITERATIONS_RUN:
            iteration = self.run(loop, known)
            if iteration.again is None:
                return self._trips(loop, len(history), iteration.exits)
            history.append(iteration.tests)
            if not iteration.tests or iteration.again == known:
                return None
            if len(history) == 3 and (flips := dict(_flips(history))):
                block = min(flips, key=flips.__getitem__)
                trips = self._trips(loop, flips[block], [block])
                # With another way out, the count is only a limit.
                return None if iteration.exits and trips > ASSUMED_TRIPS else trips
            known = iteration.again
        return None

    def _trips(self, loop: Loop, back_edges: int, exits: list[int]) -> int:
        """If a loop exits from a small header, its last pass does too little to count as a trip."""
        sizes = [len(self.blocks[block].ops) for block in loop.all_blocks]
        tests_first = exits == [loop.header] and 2 * len(self.blocks[loop.header].ops) < sum(sizes)
        return max(1, back_edges + (not tests_first))

    def run(self, loop: Loop, known: Constants) -> _Iteration:
        """Both arms of an undecided branch are followed. An inner loop spoils what it writes."""
        found, arriving = _Iteration(), {loop.header: dict(known)}
        for block in sorted(loop.all_blocks, key=self.place.__getitem__):
            if (state := arriving.pop(block, None)) is None:
                continue
            inner = self.tree.innermost[block]
            if inner is not loop and inner.header == block:
                found.entries[inner] = _without_causes(state)
                state = {u: value for u, value in state.items() if u not in self.written[inner]}
            self.transfers[block].apply(state)
            taken, cause = _branch(self.blocks[block], state)
            for successor in self.blocks[block].successors:
                if successor in self.cold:
                    continue
                if successor not in loop.all_blocks:
                    if successor in taken:
                        found.exits.append(block)
                    elif cause:
                        found.tests[block] = cause
                elif successor not in taken:
                    continue
                elif successor == loop.header and loop.depth:
                    found.again = _without_causes(_common(found.again, state))
                else:
                    arriving[successor] = _common(arriving.get(successor), state)
        return found


def _branch(block: Block, known: Constants) -> tuple[Sequence[int], Comparison | None]:
    """The successors that may follow, and the comparison that decided between them."""
    if len(block.successors) == 2 and block.ops and block.ops[-1].mnemonic in _BRANCHES:
        register, if_set = _BRANCHES[block.ops[-1].mnemonic]
        if (condition := known.get((register, 0))) is not None:
            return [block.successors[bool(condition.number) != if_set]], condition.cause
    return block.successors, None


def _common(one: Constants | None, other: Constants) -> Constants:
    return dict(other if one is None else one.items() & other.items())


def _without_causes(known: Constants) -> Constants:
    return {unit: Constant(value.number) if value.cause else value for unit, value in known.items()}


def _flips(history: list[dict[int, Comparison]]) -> Iterator[tuple[int, int]]:
    """Each exit test that moves at a steady pace, with the iteration in which it first changes."""
    for block, first in history[0].items():
        if not all(block in tests for tests in history):
            continue
        steps = {
            (signed(b.left - a.left, first.bits), signed(b.right - a.right, first.bits))
            for a, b in pairwise(tests[block] for tests in history)
        }
        if len(steps) == 1 and (flip := _first_flip(first, *steps.pop())):
            yield block, flip


def _first_flip(test: Comparison, left_step: int, right_step: int) -> int | None:
    """A comparison can only change where its sides meet, or where one of them wraps around."""
    least = test.wrapped(1 << test.bits - 1) if test.is_signed else 0
    gaps = [
        (test.right - test.left, left_step - right_step),
        (least - test.left, left_step),
        (least - test.right, right_step),
    ]
    meetings = [
        (gap if step > 0 else -gap) % (1 << test.bits) // abs(step) for gap, step in gaps if step
    ]
    for n in sorted({meeting + late for meeting in meetings for late in (0, 1)}):
        later = test._replace(left=test.left + n * left_step, right=test.right + n * right_step)
        if later.holds != test.holds:
            return n if n < MAX_TRIPS else None
    return None
