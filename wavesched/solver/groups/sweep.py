"""A beam search along the slots of one pipeline.

A state is the set of candidates issued so far. A slot stays empty or takes a candidate, whose
ancestors must then be issued too, with no seat. States that have used up as many of each class
count as one, so on a relaxed board the search is a dynamic programme, and gives a bound.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wavesched.clock import Deadline
from wavesched.model.groups.matching import bits_of, each_bit
from wavesched.solver.groups.board import Board, packed

Seat = tuple[int, int]  # a stage and a candidate


class _State(NamedTuple):
    promise: int  # the most slots that it can end up with
    filled: int
    issued: int
    seat: Seat | None
    before: "_State | None"


@dataclass(frozen=True)
class Swept:
    seats: list[Seat]  # none if the search could not beat what it was given
    order: list[int]  # the candidates, as they were issued
    bound: int  # holds if each class of the board is a chain


def sweep(
    board: Board, to_beat: int, width: int, deadline: Deadline, known_bound: int | None = None
) -> Swept:
    """With `known_bound`, it gives up as soon as the beam is too narrow to improve on that."""
    ancestors, accepts = packed(board.follows), packed(board.accepts)
    classes = list(map(bits_of, board.classes))
    outlooks = _outlooks(board, accepts)
    beam, bound = [_State(len(board.stage_of_slot), 0, 0, None, None)], to_beat
    for stage, bound_state in zip(board.stage_of_slot, outlooks, strict=True):
        offered = [members & accepts[stage] for members in classes if members & accepts[stage]]
        found: dict[tuple[int, ...], _State] = {}
        for state in beam:
            moves = [(state.filled, state.issued, state.seat, state.before)]
            for choice in _choices(offered, state.issued, ancestors, bound_state):
                issued = state.issued | ancestors[choice] | 1 << choice
                moves.append((state.filled + 1, issued, (stage, choice), state))
            for move in moves:
                promise = min(state.promise, move[0] + bound_state.most_after(move[1]))
                if promise > to_beat:
                    used = tuple([(move[1] & members).bit_count() for members in classes])
                    if used not in found or found[used].filled < move[0]:
                        found[used] = _State(promise, *move)
        beam = sorted(found.values(), key=lambda s: (-s.promise, -s.filled, s.issued.bit_count()))
        kept = 1 if deadline.passed else width
        bound = max([bound, *(state.promise for state in beam[kept : kept + 1])])
        del beam[kept:]
        if known_bound is not None and bound >= known_bound:
            return Swept([], [], bound)
    last = max(beam, key=lambda state: state.filled, default=None)
    seats, order = _retraced(last, len(board.nodes))
    return Swept(seats, order, max(bound, len(seats)))


@dataclass(frozen=True)
class _Outlook:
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


def _outlooks(board: Board, accepts: list[int]) -> list[_Outlook]:
    slots, candidates = Counter[int](), Counter[int]()
    outlooks, wanted = [], 0
    for stage in reversed(board.stage_of_slot):
        outlooks.append(_Outlook([(slots[mask], candidates[mask]) for mask in slots], wanted))
        slots[board.masks[stage]] += 1
        candidates[board.masks[stage]] |= accepts[stage]
        wanted |= accepts[stage]
    return outlooks[::-1]


def _choices(
    offered: list[int], issued: int, ancestors: list[int], bound_state: _Outlook
) -> Iterator[int]:
    """From each class, the first that wastes the fewest scarce candidates, and the thriftiest."""
    waiting, scarce = ~issued, bound_state.scarce_after(issued)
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


def _retraced(state: _State | None, count: int) -> tuple[list[Seat], list[int]]:
    seats: list[Seat] = []
    order = list(each_bit((1 << count) - 1 & ~(state.issued if state else 0)))
    while state and state.seat and state.before:
        unseated = state.issued & ~state.before.issued & ~(1 << state.seat[1])
        order[:0] = [*each_bit(unseated), state.seat[1]]
        seats.append(state.seat)
        state = state.before
    return seats, order
