"""A function as the instructions that it issues, and the wait states between them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush

from wavesched.ir.code import Function, Op
from wavesched.ir.opcodes import EMITS_NOTHING, VECTOR_ALU, Kind

_HARDWARE = re.compile(r"(s|v|ds|lds|t?buffer|global|flat|scratch|image)_")


@dataclass(slots=True)
class Step:
    """An instruction other than a no-op, or the end of a block, with the no-ops just before it."""

    op: Op | None
    nops: list[Op]
    # Each pair is (wait states of any sort, those that VALU instructions supply).
    gap: tuple[int, int]
    supplies: tuple[int, int] = (0, 0)
    before: list[int] = field(default_factory=list)
    after: list[int] = field(default_factory=list)


def nop_states(nop: Op, longest_nop: int) -> int:
    """`s_nop N` is N + 1, but the hardware reads only as many bits of N as its limit needs."""
    count = re.fullmatch(r"0[xX][\da-fA-F]{1,8}|[1-9]\d{0,8}", "".join(nop.operands[:1]))
    return int(count[0], 0) % longest_nop + 1 if count and nop.mnemonic == "s_nop" else 1


class Stream:
    def __init__(self, function: Function, longest_nop: int) -> None:
        self.steps: list[Step] = []
        # For each op of each block, and its end: the next step, and how much of its gap has passed.
        self.places: list[list[tuple[int, int]]] = []
        for block in function.blocks:
            self._add_block(block.ops, longest_nop)
        for block, places in zip(function.blocks, self.places, strict=True):
            first, end = places[0][0], places[-1][0]
            links = [(index, index + 1) for index in range(first, end)]
            links += [(end, self.places[successor][0][0]) for successor in block.successors]
            for source, target in links:
                self.steps[source].after.append(target)
                self.steps[target].before.append(source)

    def _add_block(self, ops: list[Op], longest_nop: int) -> None:
        places = []
        nops: list[Op] = []
        states = valu_states = 0
        for op in ops:
            places.append((len(self.steps), states))
            for issued in _issued(op):
                if issued.kind is Kind.NOP:
                    nops.append(issued)
                    states += nop_states(issued, longest_nop)
                    valu_states += issued.mnemonic == "v_nop"
                else:
                    self.steps.append(Step(issued, nops, (states, valu_states), _supplies(issued)))
                    nops, states, valu_states = [], 0, 0
        self.places.append([*places, (len(self.steps), states)])
        self.steps.append(Step(None, nops, (states, valu_states)))

    def following(
        self, start: int, limit: int, valu_only: bool, stops: Callable[[int], bool] | None = None
    ) -> Iterator[tuple[int, int]]:
        """(wait states between, step) for each step nearer than `limit`, by its shortest path.

        No path leads on from a step for which `stops` holds.
        """
        steps, seen = self.steps, set()
        queue = sorted((steps[index].gap[valu_only], index) for index in steps[start].after)
        while queue and queue[0][0] < limit:
            states, index = heappop(queue)
            if index not in seen:
                seen.add(index)
                yield states, index
                states += steps[index].supplies[valu_only]
                for later in () if stops and stops(index) else steps[index].after:
                    heappush(queue, (states + steps[later].gap[valu_only], later))

    def preceding(
        self, start: int, limit: int, valu_only: bool, passed: int = 0
    ) -> Iterator[tuple[int, int]]:
        """The same backwards, from the point at which `passed` of the gap of `start` has passed."""
        steps, seen = self.steps, set()
        queue = sorted((passed, index) for index in steps[start].before)
        while queue and queue[0][0] < limit:
            states, index = heappop(queue)
            if index not in seen:
                seen.add(index)
                yield states, index
                states += steps[index].supplies[valu_only] + steps[index].gap[valu_only]
                for earlier in steps[index].before:
                    heappush(queue, (states, earlier))


def _issued(op: Op) -> Iterator[Op]:
    """Bundles are opened, and so is inline asm whose text has been read into `members`."""
    for member in op.members:
        yield from _issued(member)
    if not (op.members or op.is_bundle or op.kind in EMITS_NOTHING):
        yield op


def _supplies(op: Op) -> tuple[int, int]:
    """What may be a macro, a directive or a pseudo-instruction is trusted to supply nothing."""
    if op.kind is Kind.INLINE_ASM or (op.kind is Kind.UNKNOWN and not _HARDWARE.match(op.mnemonic)):
        return 0, 0
    return 1, int(op.kind in VECTOR_ALU)
