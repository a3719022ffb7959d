"""The bytes that each instruction really touches in a run on the executor."""

from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np

from wavesched.checks.executor.memory import Lds, Scratch
from wavesched.checks.executor.wave import Schedule, Wave
from wavesched.ir.loops import loop_tree
from wavesched.ir.opcodes import Kind


class Touches:
    """Runs a launch with every access taking effect at once, and notes where each goes."""

    def __init__(self, kernel, launch):
        function = kernel.function
        loops = loop_tree(function)
        blocks = list(zip(function.blocks, loops.innermost, strict=True))
        self.nests = {op: _nest_of(loop) for block, loop in blocks for op in block.ops}
        self.starts = {function.blocks[loop.header].ops[0]: loop for loop in loops.root.nest()}
        self.trips = Counter()
        # By instruction and a loop around it, and then by wave and trip of that loop.
        self.bytes = defaultdict(lambda: defaultdict(set))
        with (
            self._watching(Lds, "read", self._in_lds),
            self._watching(Lds, "write", self._in_lds),
            self._watching(Scratch, "addresses", self._in_scratch),
            self._watching(Wave, "log", self._in_global_memory),
        ):
            self.run = kernel.run(launch, Schedule(), tracer=self._trace, skips_matrices=True)
        self.ops = list(dict.fromkeys(op for op, _ in self.bytes))

    def meet(self, a, b):
        """Whether both touched one byte, in one wave and one trip of the loops around both."""
        loop = next(loop for loop in self.nests[a] if loop in self.nests[b])
        ours, theirs = self.bytes[a, loop], self.bytes[b, loop]
        return any(not found.isdisjoint(theirs.get(when, ())) for when, found in ours.items())

    def _trace(self, wave, op):
        self.wave, self.op = wave, op
        if (loop := self.starts.get(op)) and loop.depth:
            self.trips[wave.number, loop] += 1

    @staticmethod
    def _watching(owner, name, note):
        method = getattr(owner, name)

        def watched(self, *arguments):
            note(*arguments)
            return method(self, *arguments)

        return patch.object(owner, name, watched)

    def _in_lds(self, addresses, size, *_):
        if self.op.kind is Kind.DS_READ and self.wave.active is not None:
            addresses = addresses[self.wave.active]  # the executor reads in every lane
        self._note(-1 << 40, addresses, size)

    def _in_scratch(self, lanes, offsets, size):
        self._note(-2 << 40, (lanes << 32) + (offsets & 0xFFFF_FFFF), size)

    def _in_global_memory(self, op, use, lanes, addresses, size):
        self._note(0, addresses, size)

    def _note(self, space, addresses, size):
        found = (addresses.astype(np.int64)[:, None] + np.arange(size) + space).ravel().tolist()
        number = self.wave.number
        for loop in self.nests.get(self.op, ()):
            self.bytes[self.op, loop][number, self.trips[number, loop]].update(found)


def _nest_of(loop):
    return [loop, *_nest_of(loop.parent)] if loop else []
