"""How many slots a pipeline's candidates could fill if no dependence stood in the way."""

from collections.abc import Iterable, Iterator

from wavesched.model.groups.pipelines import Assignment, Pipeline, member_count


def bits_of(nodes: Iterable[int]) -> int:
    return sum(1 << node for node in set(nodes))


def each_bit(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def slot_bound(*pipelines: Pipeline) -> int:
    return sum(member_count(largest_matching(pipeline)) for pipeline in pipelines)


def largest_matching(pipeline: Pipeline, preferred: Iterable[int] | None = None) -> Assignment:
    """A largest matching of candidates to slots. Those listed first take the early slots."""
    slots_of, holders = pipeline.slots_of, dict[int, int]()
    vacant, dead_ends = (1 << len(pipeline.group_of_slot)) - 1, 0
    for node in slots_of if preferred is None else (n for n in preferred if n in slots_of):
        # Breadth first through the holders who could move to another slot and make room.
        seen, paths = dead_ends, [(node, list[int]())]
        for mover, path in paths:
            if reachable := slots_of[mover] & vacant:
                taken = next(each_bit(reachable))
                vacant ^= 1 << taken
                movers = [node, *(holders[slot] for slot in path)]
                holders.update(zip([*path, taken], movers, strict=True))
                break
            paths += [(holders[slot], [*path, slot]) for slot in each_bit(slots_of[mover] & ~seen)]
            seen |= slots_of[mover]
        else:
            dead_ends = seen
    assignment: Assignment = [[] for _ in pipeline.groups]
    for slot, node in sorted(holders.items()):
        assignment[pipeline.group_of_slot[slot]].append(node)
    return assignment
