"""A region tied to a machine, with everything that scheduling it needs worked out once."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from wavesched.configs.machine import Machine
from wavesched.errors import InputError
from wavesched.ir.region import Pool, Region
from wavesched.model.dependences import Dependence, dependences_of, latencies_of
from wavesched.model.groups.pipelines import Pipeline, pipelines_of
from wavesched.model.timing.costs import IssueCost, costs_of
from wavesched.model.values import Value, register_caps, values_of


class UnsatisfiableError(Exception):
    """No order obeys a region's dependences and bundles. `conflict` says which."""

    def __init__(self, conflict: list[str]) -> None:
        super().__init__("; ".join(conflict))
        self.conflict = conflict


@dataclass(frozen=True, eq=False)
class Problem:
    """Nodes are positions in the region's own listing. An order is a permutation of them."""

    region: Region
    machine: Machine
    costs: list[IssueCost]
    dependences: list[Dependence]
    values: list[Value]
    pipelines: list[Pipeline]
    caps: dict[Pool, int]
    bundles: list[list[int]]
    slots_wanted: int | None = None  # filling more slots than this earns nothing
    is_finished: bool = False  # its waits and no-ops are written out, so none are added

    @classmethod
    def of(cls, region: Region, machine: Machine) -> "Problem":
        """Raises InputError on a cycle, and UnsatisfiableError if a bundle cannot stay whole."""
        costs, caps = costs_of(region, machine), register_caps(region, machine)
        problem = cls(
            region,
            machine,
            costs,
            dependences_of(region, machine, costs),
            values_of(region) if caps or region.phase == "pre-ra" else [],
            pipelines_of(region),
            caps,
            region.bundled_nodes(),
        )
        _ = problem.source_order
        return problem

    @classmethod
    def finished(cls, region: Region, machine: Machine) -> "Problem":
        """Finished code, to be timed in the order listed and in no other."""
        costs = costs_of(region, machine)
        latencies = latencies_of(region, machine, costs)
        return cls(region, machine, costs, latencies, [], [], {}, [], is_finished=True)

    @property
    def size(self) -> int:
        return len(self.costs)

    def name(self, node: int) -> str:
        return self.region.instructions[node].id

    def describe(self, dependence: Dependence) -> str:
        source, target = self.name(dependence.source), self.name(dependence.target)
        return f"{target} must follow {source} ({dependence.cause})"

    @cached_property
    def precedences(self) -> list[tuple[int, int]]:
        """Pairs that every legal order keeps. A bundle is entered first and left last."""
        pairs = {(d.source, d.target) for d in self.dependences if not d.carried}
        bundle_of = {node: bundle for bundle in self.bundles for node in bundle}
        for source, target in list(pairs) if bundle_of else ():
            before, after = bundle_of.get(source, [source]), bundle_of.get(target, [target])
            if before is not after:
                pairs.add((before[-1], after[0]))
        return sorted(pairs.union(*(pairwise(bundle) for bundle in self.bundles)))

    @cached_property
    def source_order(self) -> list[int]:
        listed = list(range(self.size))
        runs = (bundle == listed[bundle[0] : bundle[-1] + 1] for bundle in self.bundles)
        if all(runs) and all(d.source < d.target or d.carried for d in self.dependences):
            return listed
        order = self.nearest_legal(listed)
        if len(order) < self.size:
            raise self._explain_cycle()
        return order

    def nearest_legal(self, preferred: Iterable[int]) -> list[int]:
        """`preferred` itself if it is legal; otherwise nodes are held back only as they must be."""
        rank = {node: position for position, node in enumerate(preferred)}
        rank |= {node: -1 for bundle in self.bundles for node in bundle[1:]}
        waiting = [0] * self.size
        successors: list[list[int]] = [[] for _ in waiting]
        for source, target in self.precedences:
            waiting[target] += 1
            successors[source].append(target)
        ready = sorted((rank[node], node) for node in range(self.size) if not waiting[node])
        order = []
        while ready:
            order.append(node := heapq.heappop(ready)[1])
            for successor in successors[node]:
                waiting[successor] -= 1
                if not waiting[successor]:
                    heapq.heappush(ready, (rank[successor], successor))
        return order

    def _explain_cycle(self) -> Exception:
        import networkx as nx

        stated = {(d.source, d.target): d for d in self.dependences if not d.carried}
        graph = nx.DiGraph(list(stated))
        if not nx.is_directed_acyclic_graph(graph):
            cycle = [stated[source, target] for source, target in nx.find_cycle(graph)]
            path = [self.name(d.source) for d in cycle] + [self.name(cycle[0].source)]
            causes = [self.describe(d) for d in cycle if d.reason != "edge"][:3]
            return InputError("; ".join([f"edges: they form a cycle: {_arrows(path)}", *causes]))
        nodes = {pair[0] for pair in nx.find_cycle(nx.DiGraph(self.precedences))}
        broken = [bundle for bundle in self.bundles if nodes.intersection(bundle)]
        nodes.update(*broken)
        return UnsatisfiableError(
            [f"the bundle {', '.join(map(self.name, b))} must issue back to back" for b in broken]
            + [self.describe(d) for pair, d in stated.items() if nodes.issuperset(pair)]
        )


def _arrows(path: Sequence[str]) -> str:
    return " -> ".join(path if len(path) <= 12 else [*path[:6], "...", *path[-5:]])
