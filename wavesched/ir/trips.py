from collections.abc import Collection

from wavesched.ir.code import Function
from wavesched.ir.loops import Loop, LoopTree


def counted_trips(function: Function, tree: LoopTree, cold: Collection[int]) -> dict[Loop, int]:
    return {}
