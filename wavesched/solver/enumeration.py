"""Branch and bound over orders, on the simulator itself: exact, and quick on small regions.

Two prefixes of the same nodes that leave the wave in the same state, but for the clock, have the
same futures, so only the earlier one is extended. A loop's start depends on its end, so for loops
no prefix stands for another.
"""

from typing import Annotated, NamedTuple

import numpy as np

from wavesched.model.cost import SGPRS_PER_VGPR, Scratch, new_scratch, rank_of
from wavesched.model.groups.slots import ALL_ONES, offer
from wavesched.model.native import Ints, Table, Words, compiled, inner, new_table
from wavesched.model.timing.simulator import (
    CLAUSE_ROLES,
    CLAUSE_START,
    ISSUED,
    NOW,
    OPEN_CLAUSE,
    POSITION,
    RETIRED,
    VALU_POSITION,
    Wave,
    advance,
    mix,
    mix_pending,
    new_wave,
)
from wavesched.model.timing.tables import (
    AGPR,
    COUNTER_COUNT,
    FILE_COUNT,
    POOL_COUNT,
    SGPR,
    VECTOR,
    VGPR,
    Tables,
    neighbours,
)
from wavesched.solver.bounds import BoundState, bound_after


class Level:
    """One depth of the search."""

    next_choice: int
    live: Annotated[Ints, FILE_COUNT]
    peak: Annotated[Ints, POOL_COUNT]


class Tree(NamedTuple):
    """A depth-first search that can be paused."""

    depth: Ints  # one entry; -1 once the search is complete
    order: Ints
    preferred: Ints  # the order in which choices are tried
    level: Table[Level]
    wave_states: Ints  # by depth
    slot_rows: Words
    waiting: Ints
    readers_left: Ints
    seen: Ints  # a hash table of (state, earliest clock)
    wave: Wave
    scratch: Scratch


def new_tree(tables: Tables, preferred: Ints, symmetric_before: Ints, table_bits: int) -> Tree:
    size, wave = len(preferred), new_wave(tables)
    level, on_entry = new_table(Level, size + 1), tables.live_on_entry
    level["live"][0] = level["peak"][0, :FILE_COUNT] = on_entry
    level["peak"][0, VECTOR] = on_entry[VGPR] + on_entry[AGPR]
    return Tree(
        np.zeros(1, np.int64),
        np.zeros(size, np.int64),
        np.column_stack([preferred, symmetric_before[preferred]]),
        level,
        np.zeros((size + 1, len(wave.state)), np.int64),
        np.full((size + 1, tables.slot_masks.shape[1]), ALL_ONES, np.uint64),
        np.diff(tables.node["predecessors_at"]),
        tables.value["readers"].copy(),
        np.zeros((1 << table_bits, 2), np.int64),
        wave,
        new_scratch(tables),
    )


@compiled
def explore(
    tables: Tables,
    bound_state: BoundState,
    tree: Tree,
    lower_bounds: tuple[int, int, int, int],
    best: tuple[int, int, int, int],
    by_registers: bool,
    steps: int,
) -> bool:
    """Search on for a rank between `lower_bounds` and `best`. True if `tree.order` has one.

    Unless `by_registers`, the last objective is left out.
    """
    size, level, depth = len(tree.order), tree.level, tree.depth[0]
    for _ in range(steps):
        if depth < 0:
            break
        i = _next_choice(tables, bound_state, tree, depth) if depth < size else -1
        if i < 0:
            depth -= 1
            if depth >= 0:
                _mark(tables, bound_state, tree, tree.order[depth], -1)
            continue
        _issue(tables, bound_state, tree, depth, i)
        depth += 1
        excess = 0
        for pool in range(POOL_COUNT):
            excess += max(0, level[depth].peak[pool] - tables.caps[pool])
        registers = level[depth].peak[VECTOR] * SGPRS_PER_VGPR + level[depth].peak[SGPR]
        unfilled = max(lower_bounds[1], -_most_slots(tables, bound_state, tree, depth))
        hope = (max(excess, lower_bounds[0]), unfilled, 0, registers if by_registers else best[3])
        is_open = hope < best and not _was_seen(tables, bound_state, tree, depth, by_registers)
        if is_open and (hope[0], hope[1]) == (best[0], best[1]):
            cycles = max(lower_bounds[2], bound_after(tables, bound_state, tree.wave))
            is_open = (cycles, hope[3]) < (best[2], best[3])
        level[depth].next_choice = 0 if is_open else size
        if is_open and depth == size and rank_of(tables, tree.scratch, tree.order) < best:
            tree.depth[0] = depth
            return True
    tree.depth[0] = depth
    return False


@inner
def _next_choice(tables: Tables, bound_state: BoundState, tree: Tree, depth: int) -> int:
    mate = tables.node[tree.order[depth - 1]].bundle_next if depth else -1
    for choice in range(tree.level[depth].next_choice, len(tree.order)):
        i, symmetric = tree.preferred[choice, 0], tree.preferred[choice, 1]
        is_ready = not tree.waiting[i] and not bound_state.node[i].placed
        if is_ready and mate in (-1, i) and (symmetric < 0 or bound_state.node[symmetric].placed):
            tree.level[depth].next_choice = choice + 1
            return int(i)
    return -1


@inner
def _mark(tables: Tables, bound_state: BoundState, tree: Tree, i: int, change: int) -> None:
    """Place a node (+1) or take it back (-1)."""
    node = tables.node
    bound_state.node[i].placed += change
    for edge in neighbours(tables, i, True):
        tree.waiting[tables.neighbour[edge].other] -= change
    for use in range(node[i].uses_at, node[i + 1].uses_at):
        tree.readers_left[tables.uses[use]] -= change


@inner
def _issue(tables: Tables, bound_state: BoundState, tree: Tree, depth: int, i: int) -> None:
    node, state, here, below = (
        tables.node,
        tree.wave.state,
        tree.level[depth],
        tree.level[depth + 1],
    )
    tree.order[depth] = i
    _mark(tables, bound_state, tree, i, 1)
    for entry in range(len(state)):
        state[entry] = tree.wave_states[depth, entry]
    advance(tables, tree.wave, tree.order, depth, depth + 1, 0)
    for entry in range(len(state)):
        tree.wave_states[depth + 1, entry] = state[entry]

    for file in range(FILE_COUNT):
        below.live[file] = here.live[file] + node[i].born[file]
    for use in range(node[i].uses_at, node[i + 1].uses_at):
        used = tables.uses[use]
        if not tree.readers_left[used] and not tables.value[used].live_out:
            below.live[tables.value[used].file] -= tables.value[used].width
    below.peak[VECTOR] = max(here.peak[VECTOR], below.live[VGPR] + below.live[AGPR])
    for file in range(FILE_COUNT):
        below.peak[file] = max(here.peak[file], below.live[file])
        below.live[file] -= node[i].unread[file]

    for word in range(tree.slot_rows.shape[1]):
        tree.slot_rows[depth + 1, word] = tree.slot_rows[depth, word]
    offer(tables, tree.slot_rows[depth + 1], i)


@inner
def _most_slots(tables: Tables, bound_state: BoundState, tree: Tree, depth: int) -> int:
    """The prefix fills the slots up to some point, and the other nodes at best all the rest."""
    total = 0
    for pipeline in range(len(tables.pipeline_words) - 1):
        candidates = filled = reachable = best = 0
        first, last = tables.pipeline_words[pipeline], tables.pipeline_words[pipeline + 1]
        for i in range(len(tree.order)):
            for word in range(first, first if bound_state.node[i].placed else last):
                if tables.slot_masks[i, word]:
                    candidates += 1
                    break
        for word in range(last - 1, first - 1, -1):
            wanted, taken = np.uint64(0), ~tree.slot_rows[depth, word]
            for i in range(len(tree.order)):
                if not bound_state.node[i].placed:
                    wanted |= tables.slot_masks[i, word]
            for slot in range(63, -1, -1):
                bit = np.uint64(1) << np.uint64(slot)
                reachable, filled = reachable + bool(wanted & bit), filled + bool(taken & bit)
                best = max(best, min(reachable, candidates) - filled)
        total += filled + best
    return total


@inner
def _was_seen(
    tables: Tables, bound_state: BoundState, tree: Tree, depth: int, by_registers: bool
) -> bool:
    """Whether this state was reached before, no later. If not, it is remembered."""
    if tables.loop:
        return False
    node, timed, state, trace = tables.node, tables.timed, tree.wave.state, tree.wave.trace
    digest = mix(state[OPEN_CLAUSE], state[CLAUSE_ROLES] if state[OPEN_CLAUSE] else 0)
    for pool in range(POOL_COUNT):
        peak = tree.level[depth].peak[pool]
        digest = mix(digest, peak if by_registers else max(peak, tables.caps[pool]))
    for word in range(tree.slot_rows.shape[1]):
        digest = mix(digest, np.int64(tree.slot_rows[depth, word]))  # type: ignore[arg-type]
    for i in range(len(tree.order)):
        if bound_state.node[i].placed:
            continue
        ready, clear_at, valu_clear_at = 0, node[i].open_states, node[i].open_valu_states
        for edge in range(node[i].timed_at, node[i + 1].timed_at):
            j = timed[edge].source
            if not bound_state.node[j].placed:
                continue
            ready = max(ready, trace[j].time + timed[edge].latency)
            clear_at = max(clear_at, trace[j].end_position + timed[edge].wait_states)
            valu_clear_at = max(valu_clear_at, trace[j].end_valu_position + timed[edge].valu_states)
            if timed[edge].clashes and state[OPEN_CLAUSE]:
                digest = mix(digest, int(trace[j].end_position > state[CLAUSE_START]))
            for counter in range(COUNTER_COUNT if timed[edge].awaits else 0):
                if timed[edge].awaits >> counter & 1:
                    ticket = max(trace[j].ticket[counter], state[RETIRED + counter])
                    digest = mix(digest, state[ISSUED + counter] - ticket)
        digest = mix(mix(digest, i), max(0, ready - state[NOW]))
        digest = mix(digest, max(0, clear_at - state[POSITION]))
        digest = mix(digest, max(0, valu_clear_at - state[VALU_POSITION]))
    digest = mix_pending(digest, tree.wave, (1 << COUNTER_COUNT) - 1)
    entry = tree.seen[digest & (len(tree.seen) - 1)]
    if entry[0] == digest and entry[1] <= state[NOW]:
        return True
    entry[0], entry[1] = digest, state[NOW]
    return False
