"""Leaves loops early whose constant trip counts are too high to run.

Two builds that are cut at the same trips usually still agree. If they do not, that shows nothing:
one may use its counter after the loop, where the other has the final value as a constant.
"""

from math import prod
from typing import NamedTuple

from wavesched.checks.executor.code import Code
from wavesched.ir.code import Function
from wavesched.ir.loops import Loop, loop_tree
from wavesched.ir.trips import counted_trips

_LONG = 16  # trips
_LEAST_TRIPS = 4  # and as many more as keep the remainder by this, on which buffers may rotate


class Shortcut(NamedTuple):
    exit: int  # the segment after the loop
    trips: int  # the true count

    @property
    def kept_trips(self) -> int:
        return _LEAST_TRIPS + self.trips % _LEAST_TRIPS


class Shortcuts:
    def __init__(self, code: Code) -> None:
        self.by_segment: dict[int, Shortcut] = {}  # that which ends with the exit branch
        self.least_instructions = 0  # of one wave that runs every block, with no shortcut
        for function in code.functions:
            self._add(code, function)

    @property
    def trip_counts(self) -> list[int]:
        return sorted(shortcut.trips for shortcut in self.by_segment.values())

    def _add(self, code: Code, function: Function) -> None:
        tree = loop_tree(function)
        counts = counted_trips(function, tree, ())
        for block, loop in zip(function.blocks, tree.innermost, strict=True):
            self.least_instructions += len(block.ops) * prod(_nest_trips(loop, counts))
        last_segments = {s.block: s.number for s in code.segments if s.function is function}
        for loop, trips in counts.items():
            exits = [
                (block, successor)
                for block in loop.all_blocks
                for successor in function.blocks[block].successors
                if successor not in loop.all_blocks
            ]
            if trips > _LONG and len(exits) == 1:
                after = code.first_segments[function, exits[0][1]]
                self.by_segment[last_segments[exits[0][0]]] = Shortcut(after, trips)


def _nest_trips(loop: Loop | None, counts: dict[Loop, int]) -> list[int]:
    trips = []
    while loop:
        trips.append(counts.get(loop, 1))
        loop = loop.parent
    return trips
