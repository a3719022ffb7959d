"""The fewest cycles in which some chains can be interleaved, by dynamic programming.

A label stands for a start of an interleaving. It holds how many of each chain have issued, and then
numbers of which less is better: when each chain can issue next, when each pipe falls free, and how
far the group slots have come. Labels with the same counts are kept only if none other is as good in
every number.
"""

import math
from typing import NamedTuple

import numpy as np

from wavesched.model.native import Ints, compiled, inner
from wavesched.model.timing.costs import PIPES
from wavesched.model.timing.simulator import mix
from wavesched.model.timing.tables import UNLIMITED
from wavesched.solver.interleaving.chains import Chains

MOST_LABELS = 1 << 17  # of one length
LONGEST_TRAIL = 1 << 23  # labels of all lengths

# The columns of a label. The counts follow, and then the times at which the chains can issue.
NEXT, TRAIL, KEY, HOLDS_LEFT, PIPE_FREE = range(5)
SKIPPED = PIPE_FREE + PIPES
MINUS_FILLED, COUNTS = SKIPPED + 1, SKIPPED + 2
_DEAD = -2  # in the column NEXT, which otherwise links the labels of one bucket


class Interleaving(NamedTuple):
    bound: int | None  # one more than the ceiling if nothing meets it; None if work or room ran out
    steps: int
    sequence: list[int]  # of chains, if it met the ceiling


def least_cycles(chains: Chains, ceiling: int, most_steps: int) -> Interleaving:
    """A lower bound on the orders that take at most `ceiling` cycles."""
    lengths = chains.chain["length"].tolist()
    if not lengths:
        return Interleaving(0, 0, [])
    room = min(MOST_LABELS, most_steps, 16 * math.prod(length + 1 for length in lengths))
    labels = np.empty((2, room + 2, COUNTS + 2 * len(lengths)), np.int64)
    labels[0, 0] = 0
    labels[0, 0, HOLDS_LEFT] = chains.chain["hold"] @ chains.chain["length"]
    buckets = np.full((2 << room.bit_length(), 2), -1)
    trail = np.empty(min(LONGEST_TRAIL, most_steps) + 4, np.int64)
    bound, steps, entry = _search(chains, labels, buckets, trail, ceiling, most_steps)
    sequence = []
    for _ in range(len(chains.link) if 0 <= bound <= ceiling else 0):
        row, chain = divmod(int(entry), len(lengths))
        sequence.append(chain)
        entry = trail[row]
    return Interleaving(bound if bound >= 0 else None, steps, sequence[::-1])


@compiled
def _search(
    chains: Chains, labels: Ints, buckets: Ints, trail: Ints, ceiling: int, most_steps: int
) -> tuple[int, int, int]:
    """Returns the bound, or -1, with the steps taken and the last entry of the best trail.

    An entry of `trail` holds the row of the entry before it, and a chain. A bucket holds its first
    label, and the length for which that was set.
    """
    width, count, steps, trailed = len(chains.chain), 1, 0, 0
    best, best_entry = ceiling + 1, 0
    for length in range(len(chains.link)):
        old, new, made = labels[length & 1], labels[~length & 1], 0
        for row in range(count):
            for c in range(0 if old[row, NEXT] == _DEAD else width):
                steps += 1
                for fills in range(2 if len(chains.next_slot) > 1 else 1):
                    end = _extend(chains, old[row], new[made], c, fills, ceiling)
                    entry = old[row, TRAIL] * width + c
                    if end >= 0 and length == len(chains.link) - 1:
                        best, best_entry = (end, entry) if end < best else (best, best_entry)
                    elif end >= 0:
                        is_kept, compared = _keep(new, buckets, made, length, width)
                        new[made, TRAIL], trail[trailed] = trailed, entry
                        made, trailed = made + is_kept, trailed + is_kept
                        steps += 2 + compared
                if steps > most_steps or made >= len(new) - 2 or trailed >= len(trail) - 2:
                    return -1, steps, 0
        count = made
    return best, steps, best_entry


@inner
def _extend(chains: Chains, old: Ints, new: Ints, c: int, fills: int, ceiling: int) -> int:
    """Issue the next of chain `c`. Returns a bound on the end, or -1 if that leads nowhere."""
    this, width = chains.chain[c], len(chains.chain)
    ready, link = COUNTS + width, this.first + old[COUNTS + c]
    if old[COUNTS + c] == this.length:
        return -1
    for other in range(width):
        if old[COUNTS + other] < chains.needs[link, other]:
            return -1
    time = max(old[ready + c], chains.link[link].head)
    now = time + this.hold
    for column in range(KEY, ready):
        new[column] = old[column]
    new[COUNTS + c] += 1
    new[KEY] += mix(c, 1)
    new[HOLDS_LEFT] -= this.hold
    if not _take_slot(chains, new, c, fills):
        return -1

    end = time + chains.link[link].tail
    if this.pipe >= 0:
        turn = max(time, old[PIPE_FREE + this.pipe])
        new[PIPE_FREE + this.pipe] = turn + this.service
        end = max(end, turn + chains.link[link].turn_tail)
    soonest = UNLIMITED if new[HOLDS_LEFT] else now
    for other in range(width):
        chain, earliest = chains.chain[other], 0
        if new[COUNTS + other] < chain.length:
            following = chain.first + new[COUNTS + other]
            distance = max(chains.gap[c, other], chains.lag[link, following])
            earliest = max(old[ready + other], time + distance, chains.link[following].head)
            if chain.pipe >= 0:
                free = new[PIPE_FREE + chain.pipe]
                earliest = max(earliest, free - chains.pipe[chain.pipe].most_queued)
                end = max(end, free + chains.link[following].turn_tail)
            end, soonest = max(end, earliest + chains.link[following].tail), min(soonest, earliest)
        new[ready + other] = earliest
    for pipe in range(PIPES):
        new[PIPE_FREE + pipe] = max(new[PIPE_FREE + pipe], soonest)
    end = max(end, soonest + new[HOLDS_LEFT] + chains.branch_cycles)
    return int(end) if end <= ceiling else -1


@inner
def _take_slot(chains: Chains, label: Ints, c: int, fills: int) -> bool:
    """Fill the next slot open to chain `c`, or none. False if too many would then stay empty."""
    slots, reached = len(chains.next_slot) - 1, label[SKIPPED] - label[MINUS_FILLED]
    if not slots:
        return True
    slot = chains.next_slot[reached, c]
    if fills:
        label[SKIPPED] += slot - reached
        label[MINUS_FILLED] -= 1
        reached = slot + 1
    if reached > slots or (slot == reached and slot < slots):  # passing it by gains nothing
        return False
    lacking = left = 0
    for other in range(len(chains.chain)):
        members = chains.chain[other].length - label[COUNTS + other]
        lacking += max(0, chains.own_slots[reached, other] - members)
        left += members if chains.next_slot[reached, other] < slots else 0
    return bool(label[SKIPPED] + max(lacking, slots - reached - left) <= chains.spare_slots)


@inner
def _keep(labels: Ints, buckets: Ints, row: int, length: int, width: int) -> tuple[int, int]:
    """Whether no label is as good as `row`, and how many it was compared with.

    Those that it is as good as are dropped.
    """
    key = labels[row, KEY]
    bucket = buckets[key >> 20 & len(buckets) - 1]
    if bucket[1] != length:
        bucket[0], bucket[1] = -1, length
    previous, other, compared = -1, bucket[0], 0
    while other >= 0:
        following, compared = labels[other, NEXT], compared + 1
        better = worse = labels[other, KEY] != key
        for column in range(PIPE_FREE, 0 if better else COUNTS + 2 * width):
            better |= labels[row, column] < labels[other, column]
            worse |= labels[row, column] > labels[other, column]
        if not better:
            return 0, compared
        if worse:
            previous = other
        elif previous < 0:
            bucket[0], labels[other, NEXT] = following, _DEAD
        else:
            labels[previous, NEXT], labels[other, NEXT] = following, _DEAD
        other = following
    labels[row, NEXT], bucket[0] = bucket[0], row
    return 1, compared
