"""Finds which guards of two compiles correspond, whatever the layout of their blocks.

A guard's place is the most guards of its signature that can precede it, without going round a
loop, and the depth of its loop. Neither changes when blocks are moved or duplicated.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wavesched.checks.guards.points import Point
from wavesched.ir.code import Function
from wavesched.ir.loops import LoopTree

Place = tuple[int, int]


@dataclass
class Placement:
    """The guards of one signature in one function."""

    points: Sequence[Point]
    places: dict[Place, list[Point]]
    fewest: int  # on a path from the entry to an end


def place_guards(function: Function, tree: LoopTree, points: Sequence[Point]) -> Placement:
    held = Counter(point.block for point in points)
    rank = {block: position for position, block in enumerate(tree.order)}
    most, fewest = dict.fromkeys(tree.order, 0), {0: 0}
    for block in tree.order:
        for successor in function.blocks[block].successors:
            if rank[successor] > rank[block]:
                most[successor] = max(most[successor], most[block] + held[block])
                if block in fewest:
                    passed = fewest[block] + held[block]
                    fewest[successor] = min(passed, fewest.get(successor, passed))
    ends = (fewest[b] + held[b] for b in fewest if not function.blocks[b].successors)
    places: defaultdict[Place, list[Point]] = defaultdict(list)
    for point in points:
        places[most[point.block], tree.innermost[point.block].depth].append(point)
        most[point.block] += 1
    return Placement(points, places, min(ends, default=0))


def has_vanished(baseline: Placement, candidate: Placement) -> bool:
    """Whether some path passes fewer guards, as opposed to two paths sharing one."""
    lost_places = baseline.places.keys() - candidate.places.keys()
    if len(candidate.points) < len(baseline.points):
        return bool(lost_places) or candidate.fewest < baseline.fewest
    # Compiles differ in whether they branch round an access that has no active lanes.
    is_barrier = baseline.points[0].op.mnemonic.startswith("s_barrier")
    is_skipped = is_barrier and candidate.fewest < baseline.fewest
    return is_skipped or _deepest(candidate) < _deepest(baseline)


def counterparts(
    baseline: Placement, candidate: Placement
) -> Iterator[tuple[Sequence[Point], Sequence[Point]]]:
    """Groups of the baseline's guards, each with the candidate's guards that stand for them."""
    if baseline.places.keys() == candidate.places.keys():
        for place, points in baseline.places.items():
            yield points, candidate.places[place]
    else:
        yield baseline.points, candidate.points


def _deepest(placement: Placement) -> int:
    return max((depth for _, depth in placement.places), default=0)
