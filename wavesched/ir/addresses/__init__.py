"""Which two memory accesses of finished code are provably apart, over a whole wave.

Lanes talk through LDS, so one base register with two offsets proves nothing: another lane's base
may make up the difference. Instead each address is followed back to the thread ids, and every
lane of one access is compared with every lane of the other. What all lanes share cancels.

Three things are taken on trust, as compilers do. The kernel is launched within the sizes that its
metadata states. Lanes that hold no thread make no addresses from what they never wrote. Global
pointers that differ lead to different bytes, and never into scratch.
"""

from functools import cache, cached_property, lru_cache, partial
from typing import Protocol

from wavesched.ir.addresses.distances import Distances
from wavesched.ir.addresses.evaluation import Evaluation
from wavesched.ir.addresses.flow import at_each_access, can_follow
from wavesched.ir.addresses.footprints import Footprint, Space, footprints_of, spaces_of
from wavesched.ir.addresses.launch import launch_of
from wavesched.ir.code import Function, Op
from wavesched.ir.loops import Loop, LoopTree, find_loops

_LAST_GENERATION = 9  # whose instructions are followed; for later ones only the spaces count
_KEPT_DISTANCES = 1024  # pairs of bases; this bounds the memory


class _Family(Protocol):
    @property
    def generation(self) -> int: ...
    @property
    def lds_bytes(self) -> int: ...


class _Machine(Protocol):
    @property
    def family(self) -> _Family: ...


class Addresses:
    """The code is not walked until two accesses to one space are asked about."""

    def __init__(self, function: Function, machine: _Machine) -> None:
        self._function, self._family = function, machine.family
        self._launch, ids = launch_of(function)
        self._value_of = Evaluation(ids).of
        self._distances = lru_cache(_KEPT_DISTANCES)(Distances)
        self._spaces = cache(partial(spaces_of, function=function))

    def are_apart(self, a: Op, b: Op) -> bool:
        """Whether no lane of `a` touches a byte that any lane of `b` does.

        That is in one wave, and in the same trip of every loop around both.
        """
        if not self._spaces(a) & self._spaces(b):
            return True
        if a not in self._footprints or b not in self._footprints:
            return False
        in_step = self._loop_of[a] is self._loop_of[b]
        return all(
            self._miss(one, other, in_step)
            for one in self._footprints[a]
            for other in self._footprints[b]
        )

    @cached_property
    def _loops(self) -> LoopTree:
        return find_loops([block.successors for block in self._function.blocks])

    @cached_property
    def _loop_of(self) -> dict[Op, Loop]:
        blocks = zip(self._function.blocks, self._loops.innermost, strict=True)
        return {op: loop for block, loop in blocks for op in block.ops}

    @cached_property
    def _footprints(self) -> dict[Op, list[Footprint]]:
        function = self._function
        if self._family.generation > _LAST_GENERATION or not can_follow(function, self._loops):
            return {}
        look = partial(footprints_of, function=function)
        return at_each_access(function, self._loops, self._launch, look)

    def _miss(self, a: Footprint, b: Footprint, in_step: bool) -> bool:
        if not a.space & b.space:
            return True
        if a.base is None or b.base is None or a.space != b.space:
            return False
        if a.frame != b.frame or (a.frame and not in_step):
            return False
        # The hardware need not look at more bits of an LDS address than it has memory for.
        bits = (self._family.lds_bytes - 1).bit_length() if Space.LDS in a.space else 32
        distances = self._distances(self._value_of(a.base), self._value_of(b.base), bits, in_step)
        return distances.avoid(b.offset - a.offset - a.size + 1, a.size + b.size - 1)
