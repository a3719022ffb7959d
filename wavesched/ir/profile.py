"""How often each block of a function runs.

Every branch arm counts as taken, but for the cold ones that lead to a trap. A loop runs as often
as its counter says, or `ASSUMED_TRIPS` times. Another form of the same function, be it a candidate
or the MIR behind it, inherits these figures, so that both are weighed alike.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from wavesched.ir.calls import call_targets
from wavesched.ir.code import Function, Op
from wavesched.ir.cold import cold_blocks, never_returning
from wavesched.ir.loops import ASSUMED_TRIPS, Loop, LoopTree, find_loops, loop_tree
from wavesched.ir.payload import Payload, payload_of
from wavesched.ir.trips import counted_trips

MAX_WEIGHT = 1e30  # keeps the figures of absurdly deep nests finite


@dataclass(frozen=True)
class LoopProfile:
    id: str  # with a baseline, that of the baseline's loop
    trips: float  # iterations each time that it is entered
    is_counted: bool  # its trips are known, not assumed
    weight: float  # iterations in one run of the function; 0 if it is cold


@dataclass(frozen=True, eq=False)
class Profile:
    function: Function
    tree: LoopTree
    loops: dict[Loop, LoopProfile]
    cold: frozenset[int]  # blocks
    returns: bool  # if not, it is weighed as if it did, and its callers are cold
    is_comparable: bool = True  # false if it differs from its baseline in a loop of unknown trips

    def frequency(self, block: int) -> float:
        """How often a block runs in one run of the function."""
        return 0 if block in self.cold else self.loops[self.tree.innermost[block]].weight

    def of_block(self, block: int) -> LoopProfile:
        return self.loops[self.tree.innermost[block]]

    @cached_property
    def warm_loops(self) -> list[Loop]:
        """The loops that run, and the code outside them, in order of first block."""
        return [loop for loop in self.tree.loops if any(map(self.frequency, loop.blocks))]

    def body(self, loop: Loop) -> list[Op]:
        """One iteration: the loop's own blocks end to end, without the cold ones."""
        blocks = self.function.blocks
        return [op for block in loop.blocks if block not in self.cold for op in blocks[block].ops]

    @cached_property
    def calls(self) -> dict[str, float]:
        """How often each callee is called in one run of the function."""
        targets = call_targets(self.function)
        calls: dict[str, float] = {}
        for index, block in enumerate(self.function.blocks if targets else ()):
            for callee in (targets[op] for op in block.ops if op in targets):
                calls[callee] = calls.get(callee, 0) + self.frequency(index)
        return calls

    @cached_property
    def payloads(self) -> dict[Loop, Payload]:
        return {loop: payload_of(self.function, loop.blocks) for loop in self.loops if loop.depth}


def profiles_of(
    functions: Sequence[Function], like: Mapping[str, Profile] | None = None
) -> dict[str, Profile]:
    """The profile of each function of a module, by name. `like` holds the baseline's."""
    no_return, like = never_returning(functions), like or {}
    return {one.name: profile_of(one, like.get(one.name), no_return) for one in functions}


def profile_of(
    function: Function, like: Profile | None = None, no_return: Collection[str] = ()
) -> Profile:
    """`like` is the baseline's profile. `no_return` is what `cold.never_returning` gives."""
    tree, cold = loop_tree(function), cold_blocks(function, no_return)
    if not (returns := 0 not in cold):
        cold = set()
    own = _Flow(function, tree, cold)
    pairs = _pair_loops(own, like) if like else {}
    loops = {tree.root: LoopProfile(tree.root.id, 1, True, 1)}
    is_comparable = True
    for parent in tree.root.nest():
        for loop in parent.children:
            if like and loop in pairs:
                name, trips, is_counted = _inherited(own, loop, like, pairs[loop])
                is_cold = not like.loops[pairs[loop]].weight
            else:
                name = f"{loop.id}+" if like else loop.id
                trips, is_counted = own.trips.get(loop, ASSUMED_TRIPS), loop in own.trips
                is_cold = loop.header in cold
                is_comparable &= like is None or is_counted or is_cold
            weight = 0 if is_cold else min(loops[parent].weight * trips, MAX_WEIGHT)
            loops[loop] = LoopProfile(name, trips, is_counted, weight)
            if not is_cold and loop.header in cold:
                cold -= set(loop.blocks)
    if like:
        lost = (like.loops[loop] for loop in like.loops.keys() - pairs.values())
        is_comparable &= all(loop.is_counted or not loop.weight for loop in lost)
    return Profile(function, tree, loops, frozenset(cold), returns, is_comparable)


@dataclass
class _Flow:
    """A function with its loops and cold blocks."""

    function: Function
    tree: LoopTree
    cold: set[int]

    @cached_property
    def trips(self) -> dict[Loop, int]:
        """The trip counts that the code states. A candidate may inherit them and never ask."""
        return counted_trips(self.function, self.tree, self.cold)


def _inherited(own: _Flow, loop: Loop, like: Profile, model: Loop) -> tuple[str, float, bool]:
    """The baseline's id and trips, allowing for a body that is unrolled more or less often."""
    inherited = like.loops[model]
    mine, theirs = payload_of(own.function, loop.blocks), like.payloads[model]
    trips = inherited.trips
    if inherited.is_counted and loop in own.trips:
        # A baseline may have peeled an iteration off that the candidate runs in the loop.
        trips = max(own.trips[loop], trips) if mine == theirs else own.trips[loop]
    elif not loop.children and (copies := mine.copies_of(theirs)):
        trips /= copies
    elif not loop.children and (copies := theirs.copies_of(mine)):
        trips *= copies
    return inherited.id, trips, inherited.is_counted


def _pair_loops(own: _Flow, like: Profile) -> dict[Loop, Loop]:
    """The baseline's loop for each loop that has one."""
    pairs = {own.tree.root: like.tree.root}
    for loop in own.tree.root.nest():
        mine, theirs = loop.children, pairs[loop].children if loop in pairs else []
        warm = [child for child in mine if child.header not in own.cold]
        if len(warm) == len(models := [child for child in theirs if like.loops[child].weight]):
            mine, theirs = warm, models
        if len(mine) == len(theirs) == 1:
            pairs[mine[0]] = theirs[0]
        elif mine and theirs:
            payloads = [payload_of(own.function, child.blocks) for child in mine]
            places = _align(payloads, [like.payloads[child] for child in theirs])
            pairs |= {mine[place]: theirs[other] for place, other in places}
    return pairs


def _align(mine: Sequence[Payload], theirs: Sequence[Payload]) -> list[tuple[int, int]]:
    """Pair loops that do the same work, and between those, runs of equally many loops."""
    if Counter(mine) == Counter(theirs):
        by_work = (sorted(range(len(side)), key=side.__getitem__) for side in (mine, theirs))
        return list(zip(*by_work, strict=True))
    if len(mine) == len(theirs):
        return [(place, place) for place in range(len(mine))]
    runs = SequenceMatcher(None, mine, theirs).get_opcodes()
    return [
        (start + offset, other_start + offset)
        for _, start, stop, other_start, other_stop in runs
        if stop - start == other_stop - other_start
        for offset in range(stop - start)
    ]


def runs_of(
    entries: Mapping[str, float], calls: Mapping[str, Mapping[str, float]]
) -> dict[str, float]:
    """How often each function runs, given how often `entries` do. Recursive calls are left out."""
    names = list(calls)
    node = {name: number for number, name in enumerate(names, 1)}  # node 0 stands for the host
    graph = [[node[to] for to in own if to in node] for own in (entries, *calls.values())]
    order = find_loops(graph).order
    runs, received = dict.fromkeys(names, 0.0), dict(entries)
    for name in (names[number - 1] for number in order[order.index(0) + 1 :]):
        runs[name] = min(received.get(name, 0), MAX_WEIGHT)
        for callee, count in calls[name].items():
            received[callee] = received.get(callee, 0) + runs[name] * count
    return runs
