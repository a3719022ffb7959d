"""How many group slots an order fills in sequence.

For one pipeline that is the longest common subsequence of its slots and the order, where a slot
matches its candidates. It is computed a word at a time: a zero bit of the row marks each step up
in the usual dynamic programme.
"""

import numpy as np

from wavesched.model.native import Ints, Words, compiled, inner
from wavesched.model.timing.tables import Tables

ALL_ONES = np.uint64(2**64 - 1)


def new_row(tables: Tables) -> Words:
    return np.full(tables.slot_masks.shape[1], ALL_ONES, np.uint64)


@inner
def offer(tables: Tables, row: Words, i: int) -> None:
    """Extend the order that `row` stands for by node `i`."""
    for pipeline in range(len(tables.pipeline_words) - 1):
        carry = np.uint64(0)
        for word in range(tables.pipeline_words[pipeline], tables.pipeline_words[pipeline + 1]):
            before, matching = row[word], tables.slot_masks[i, word]
            total = before + (before & matching) + carry
            carry = np.uint64(total < before or (carry != 0 and total == before))
            row[word] = total | (before & ~matching)


@inner
def count_filled(row: Words) -> int:
    filled = 0
    for word in range(len(row)):
        zeros = ~row[word]
        while zeros:
            zeros &= zeros - np.uint64(1)
            filled += 1
    return filled


@inner
def same_pattern(tables: Tables, one: Ints, other: Ints, start: int, stop: int) -> bool:
    """Whether two shuffles of the same positions show the pipelines the same sequence."""
    theirs = start
    for ours in range(start, stop):
        if tables.node[one[ours]].slot_class:
            while not tables.node[other[theirs]].slot_class:
                theirs += 1
            if tables.node[one[ours]].slot_class != tables.node[other[theirs]].slot_class:
                return False
            theirs += 1
    return True


@compiled
def filled_slots(tables: Tables, row: Words, order: Ints) -> int:
    """The slots that `order` fills in all pipelines together. `row` is scratch space."""
    if len(row) == 0:
        return 0
    for word in range(len(row)):
        row[word] = ALL_ONES
    for position in range(len(order)):
        if tables.node[order[position]].slot_class:
            offer(tables, row, order[position])
    return count_filled(row)
