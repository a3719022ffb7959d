"""Other exact schedulers, each given the same task and asked for issue cycles and a verdict."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    """What all of them can express: one issue a cycle, latencies, and units held for a while.

    Edges run from lower nodes to higher ones, and the last node follows all others.
    """

    name: str
    units: list[str]
    busy: list[int]
    edges: list[tuple[int, int, int]]

    @property
    def size(self):
        return len(self.units)

    @property
    def horizon(self):
        """The cycles of the listed order: the upper bound that every peer is given."""
        times, free, into = [], {}, [[] for _ in self.units]
        for source, target, latency in self.edges:
            into[target].append((source, latency))
        for unit, busy, edges in zip(self.units, self.busy, into, strict=True):
            ready = [times[source] + latency for source, latency in edges]
            times.append(max([times[-1] + 1 if times else 0, free.get(unit, 0), *ready]))
            free[unit] = times[-1] + busy
        return times[-1] + 1


@dataclass(frozen=True)
class Answer:
    times: list[int] | None  # by node
    proved: bool
