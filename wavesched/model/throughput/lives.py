"""The clocks of a whole function, in which one workgroup's prologue meets another's loop.

Waves live through the function with its loops cut short, and are then replaced. The iterations
that were cut are added at each loop's own steady rate.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wavesched.configs.machine import Machine
from wavesched.ir.loops import ASSUMED_TRIPS
from wavesched.model.native import Ints, Table, new_table
from wavesched.model.throughput import timing
from wavesched.model.throughput.clocks import (
    LoopClocks,
    run_settings,
    starting_waves,
    time_stream,
    with_memory_times,
)
from wavesched.model.throughput.launch import Residents, waves_together
from wavesched.model.throughput.lowering import Stream
from wavesched.model.throughput.paths import LoopPath

LONGEST_LIFE = 30_000  # steps; loops are cut shorter to stay below this
_STEPS = 200_000  # in the measured lives, as far as the two limits below allow
_FEWEST_LIVES, _MOST_LIVES = 2, 12  # of each wave


@dataclass(frozen=True, eq=False)
class Lives:
    """Figures are the SIMD's clocks for each wave that it runs. `streams` go with `paths`."""

    paths: Sequence[LoopPath]
    streams: Sequence[Stream]
    machine: Machine
    residents: Residents
    length: int = 1  # multiplies that of the run
    _loops: dict[float, list[LoopClocks]] = field(default_factory=dict)
    _lived: dict[float, float] = field(default_factory=dict)

    def loops(self, memory_scale: float = 1) -> list[LoopClocks]:
        """Each loop with all waves in it."""
        if memory_scale not in self._loops:
            self._loops[memory_scale] = [
                time_stream(stream, path, self.machine, self.residents, memory_scale)
                for path, stream in zip(self.paths, self.streams, strict=True)
            ]
        return self._loops[memory_scale]

    def clocks(self, memory_scale: float = 1, most_trips: float = np.inf) -> float:
        """With `most_trips`, no loop runs more often than that each time it is entered."""
        life, lived_weights = self._life
        if len(life) and memory_scale not in self._lived:
            self._lived[memory_scale] = self._live(life, memory_scale)
        weights = np.array([min(path.weight, most_trips**path.depth) for path in self.paths])
        total = self._lived.get(memory_scale, 0)
        if not np.allclose(weights, lived_weights):
            rates = [loop.clocks / self.residents.waves for loop in self.loops(memory_scale)]
            total += float((weights - lived_weights) @ rates)
        return max(total, self.limit) if memory_scale == 1 and most_trips == np.inf else total

    @property
    def limit(self) -> float:
        """No order of these instructions takes fewer clocks."""
        return (
            max(self._unit_clocks.values(), default=0) if self.overlaps else self._by_loop.total()
        )

    @property
    def bound_by(self) -> str:
        limits = self._unit_clocks if self.overlaps else self._by_loop
        return max(limits, key=limits.__getitem__, default="issue")

    @property
    def overlaps(self) -> bool:
        """Whether waves can be in different loops. Those of one workgroup keep together."""
        together = waves_together(self.residents.workgroup_size, self.machine)
        return self.residents.waves > together and len(self._life[0]) > 0

    @cached_property
    def _unit_clocks(self) -> Counter[str]:
        """Iterations that are cut from a life overlap with no other loop, so they count for all."""
        clocks: Counter[str] = Counter()
        for loop, lived in zip(self.loops(), self._life[1], strict=True):
            lived = min(lived, loop.path.weight)
            cut = (loop.path.weight - lived) * max(loop.units.values())
            for unit, load in loop.units.items():
                clocks.update({unit: (lived * load + cut) / self.residents.waves})
        return clocks

    @cached_property
    def _by_loop(self) -> Counter[str]:
        """By unit, the limits of the loops in which it is the busiest."""
        limits: Counter[str] = Counter()
        for loop in self.loops():
            unit = max(loop.units, key=loop.units.__getitem__)
            limits.update({unit: loop.path.weight * loop.units[unit] / self.residents.waves})
        return limits

    @cached_property
    def _life(self) -> tuple[Ints, Ints]:
        """The steps that a wave takes, and by path its iterations. Empty if there is one path."""
        root = next((at for at, path in enumerate(self.paths) if not path.depth), None)
        sizes = [len(stream.steps) for stream in self.streams]
        for most_trips in range(ASSUMED_TRIPS, 0, -1) if len(self.paths) > 1 else ():
            weights = np.zeros(len(self.paths), np.int64)
            if (
                root is not None
                and self._count(root, 1, most_trips, weights) @ sizes <= LONGEST_LIFE
            ):
                return self._unrolled(root, most_trips), weights
        return np.zeros(0, np.int64), np.zeros(len(self.paths), np.int64)

    def _count(self, at: int, iterations: int, most_trips: int, weights: Ints) -> Ints:
        weights[at] = min(iterations, LONGEST_LIFE)
        for _, inner, trips in self._inner_loops(at, most_trips):
            self._count(inner, int(weights[at]) * trips, most_trips, weights)
        return weights

    def _unrolled(self, at: int, most_trips: int) -> Ints:
        first, owners = self._firsts[at], self.streams[at].owners[:-1]
        pieces, done = [], 0
        for place, inner, trips in self._inner_loops(at, most_trips):
            cut = int(np.searchsorted(owners, place))
            pieces += [
                first + np.arange(done, cut),
                np.tile(self._unrolled(inner, most_trips), trips),
            ]
            done = cut
        return np.concatenate([*pieces, first + np.arange(done, len(owners) + 1)])

    def _inner_loops(self, at: int, most_trips: int) -> list[tuple[int, int, int]]:
        """For each, the instructions that come before it, its index and its trips in a life."""
        outer, found = self.paths[at], []
        for name, place in outer.inner_loops.items():
            if (inner := self._index.get((name, outer.depth + 1))) is not None:
                trips = min(round(self.paths[inner].weight / outer.weight), most_trips)
                found += [(place, inner, trips)] * (trips > 0)
        return sorted(found)

    @cached_property
    def _index(self) -> dict[tuple[str, int], int]:
        return {(path.name, path.depth): at for at, path in enumerate(self.paths)}

    @cached_property
    def _firsts(self) -> Ints:
        return np.cumsum([0, *(len(stream.steps) for stream in self.streams)])

    def _live(self, life: Ints, memory_scale: float) -> float:
        steps, count = self._steps(memory_scale), self.residents.waves
        lives = min(max(_FEWEST_LIVES, _STEPS // (len(life) * count)), _MOST_LIVES) * self.length
        shared = run_settings(len(steps), self.machine, 1)
        shared["warm_up"], shared["measured"] = count, lives * count
        # Workgroups start spread over a life, with the oldest furthest on.
        waves = starting_waves(steps, self.machine, self.residents)
        groups = waves["group"]
        waves["at"] = len(life) * (groups[-1] - groups) // (groups[-1] + 1)
        waves["port"] = steps["port"][life[waves["at"]]]
        waves["free"] = waves["ready"] = waves["priority"] = 0
        return timing.run_lives(steps, life, waves, shared, np.zeros(len(steps) * count, np.int64))

    def _steps(self, memory_scale: float) -> Table[timing.Step]:
        steps = new_table(timing.Step, int(self._firsts[-1]))
        for path, stream, first in zip(self.paths, self.streams, self._firsts, strict=False):
            own = with_memory_times(stream, path, self.machine, self.residents.waves, memory_scale)
            own["sources"] += first
            np.asarray(steps)[first : first + len(own)] = own
        return steps
