"""Finds the order in which one of LLVM's schedulers left a region's instructions."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from wavesched.ir.code import Function, Op, unbundled

_CHANGES_WITH_ORDER = re.compile(
    r"\b(undef|killed|dead|internal) |(?<=\w):[a-z]\w*(\(\w+\))?| :: .*"
)


def identity(text: str) -> str:
    """An instruction's text without the flags that scheduling rewrites."""
    return _CHANGES_WITH_ORDER.sub("", text)


class ScheduledFunction:
    """Ask about a block's regions in layout order: equal instructions are matched in turn."""

    def __init__(self, function: Function) -> None:
        self.places: dict[tuple[str, str], deque[int]] = defaultdict(deque)
        for block in function.blocks:
            for place, op in enumerate(unbundled(block.ops)):
                self.places[block.name, identity(op.text)].append(place)

    def order_of(self, block: str, ops: Sequence[Op]) -> list[int]:
        """An instruction that LLVM moved to another block stays behind the one listed before it."""
        places: list[int] = []
        for op in ops:
            found = self.places[block, identity(op.text)]
            places.append(found.popleft() if found else places[-1] if places else -1)
        return sorted(range(len(ops)), key=places.__getitem__)
