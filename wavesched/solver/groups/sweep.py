"""A beam search along the slots of one pipeline.

A state is the set of candidates issued so far. A slot stays empty or takes a candidate, whose
ancestors must then be issued too, filling no slot. States that have used up as many of each class
count as one, so on a relaxed graph the search is a dynamic programme, and gives a bound.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wavesched.clock import MICROSECOND, Budget
from wavesched.model.groups.matching import bits_of, each_bit
from wavesched.solver.groups.candidate_graph import CandidateGraph, packed

Membership = tuple[int, int]  # a group and a candidate
WORK_PER_MOVE = 12 * MICROSECOND


class _State(NamedTuple):
    promise: int  # the most slots that it can end up with
    filled: int
    issued: int
    membership: Membership | None
    before: "_State | None"


@dataclass(frozen=True)
class Swept:
    memberships: list[Membership]  # none if the search could not beat what it was given
    order: list[int]  # the candidates, as they were issued
    bound: int  # holds if each class of the graph is a chain


def sweep(
    graph: CandidateGraph, to_beat: int, width: int, budget: Budget, known_bound: int | None = None
) -> Swept:
    """With `known_bound`, it gives up as soon as the beam is too narrow to improve on that."""
    ancestors, accepts = packed(graph.follows), packed(graph.accepts)
    classes = list(map(bits_of, graph.classes))
    remainders = _remainders(graph, accepts)
    beam, bound = [_State(len(graph.group_of_slot), 0, 0, None, None)], to_beat
    for group, remainder in zip(graph.group_of_slot, remainders, strict=True):
        offered = [members & accepts[group] for members in classes if members & accepts[group]]
        budget.spend(WORK_PER_MOVE * (1 + len(beam)) * (1 + len(offered)))
        found: dict[tuple[int, ...], _State] = {}
        for state in beam:
            moves = [(state.filled, state.issued, state.membership, state.before)]
            for choice in _choices(offered, state.issued, ancestors, remainder):
                issued = state.issued | ancestors[choice] | 1 << choice
                moves.append((state.filled + 1, issued, (group, choice), state))
            for move in moves:
                promise = min(state.promise, move[0] + remainder.most_after(move[1]))
                if promise > to_beat:
                    used = tuple([(move[1] & members).bit_count() for members in classes])
                    if used not in found or found[used].filled < move[0]:
                        found[used] = _State(promise, *move)
        beam = sorted(found.values(), key=lambda s: (-s.promise, -s.filled, s.issued.bit_count()))
        kept = 1 if budget.is_spent else width
        bound = max([bound, *(state.promise for state in beam[kept : kept + 1])])
        del beam[kept:]
        if known_bound is not None and bound >= known_bound:
            return Swept([], [], bound)
    last = max(beam, key=lambda state: state.filled, default=None)
    memberships, order = _retraced(last, len(graph.nodes))
    return Swept(memberships, order, max(bound, len(memberships)))


@dataclass(frozen=True)
class _Remainder:
    """The slots that are still to come."""

    demands: list[tuple[int, int]]  # by mask: their number, and their candidates
    wanted: int

    def most_after(self, issued: int) -> int:
        by_mask = sum([min(slots, (some & ~issued).bit_count()) for slots, some in self.demands])
        return min(by_mask, (self.wanted & ~issued).bit_count())

    def scarce_after(self, issued: int) -> int:
        """The candidates of which there are none to spare."""
        scarce = 0
        for slots, some in self.demands:
            scarce |= some if (some & ~issued).bit_count() <= slots else 0
        return scarce


def _remainders(graph: CandidateGraph, accepts: list[int]) -> list[_Remainder]:
    slots, candidates = Counter[int](), Counter[int]()
    remainders, wanted = [], 0
    for group in reversed(graph.group_of_slot):
        remainders.append(_Remainder([(slots[mask], candidates[mask]) for mask in slots], wanted))
        slots[graph.masks[group]] += 1
        candidates[graph.masks[group]] |= accepts[group]
        wanted |= accepts[group]
    return remainders[::-1]


def _choices(
    offered: list[int], issued: int, ancestors: list[int], remainder: _Remainder
) -> Iterator[int]:
    """From each class, the first that wastes the fewest scarce candidates, and the thriftiest."""
    waiting, scarce = ~issued, remainder.scarce_after(issued)
    for members in offered:
        wastes = []
        for candidate in each_bit(members & waiting):
            wasted = ancestors[candidate] & waiting
            wastes.append(((wasted & scarce).bit_count(), wasted.bit_count(), candidate))
            if not wasted:
                break
        if wastes:
            first = min(wastes, key=lambda waste: waste[0])
            yield from dict.fromkeys([first[2], min(wastes)[2]])


def _retraced(state: _State | None, count: int) -> tuple[list[Membership], list[int]]:
    memberships: list[Membership] = []
    order = list(each_bit((1 << count) - 1 & ~(state.issued if state else 0)))
    while state and state.membership and state.before:
        passed_over = state.issued & ~state.before.issued & ~(1 << state.membership[1])
        order[:0] = [*each_bit(passed_over), state.membership[1]]
        memberships.append(state.membership)
        state = state.before
    return memberships, order
