"""LLVM's own way to assign groups, as a heuristic to compare against.

Mirrors PipelineSolver::solveGreedy in LLVM 22: candidates are taken in listing order, and each
joins the open group in which it drops the fewest edges, whether or not that helps.
"""

from dataclasses import dataclass, field

import numpy as np

from wavesched.model.groups.matching import bits_of, each_bit
from wavesched.model.groups.pipelines import Assignment, Pipeline, pipelines_of
from wavesched.model.native import Ints
from wavesched.model.problem import Problem
from wavesched.model.timing.tables import tables_of
from wavesched.solver.groups.reach import Link, Reach, linked
from wavesched.solver.heuristics import by_criticality
from wavesched.solver.listing import list_schedule
from wavesched.solver.windows import critical_paths

GREEDY = "llvm-greedy"


@dataclass
class Greedy:
    """Unlike ours, these assignments may contradict the dependences."""

    reach: Reach
    assignments: dict[int, Assignment] = field(default_factory=dict)  # by sync id
    links: list[Link] = field(default_factory=list)
    dropped: int = 0  # edges that would have closed a cycle

    @classmethod
    def of(cls, problem: Problem) -> "Greedy":
        greedy = cls(Reach.of(problem))
        pipelines = pipelines_of(problem.region, with_surplus=True)
        # LLVM visits sync ids backwards through its hash table.
        for pipeline in sorted(pipelines, key=lambda one: -(one.sync * 37 % 64)):
            greedy._assign(pipeline)
        return greedy

    def _assign(self, pipeline: Pipeline) -> None:
        assignment = self.assignments[pipeline.sync] = [[] for _ in pipeline.groups]
        accepts = [bits_of(group.candidates) for group in pipeline.groups]
        everyone, insides = 0, [0] * len(assignment)  # the members so far, as bits
        for node in sorted(pipeline.slots_of):
            best: tuple[int, int, int] | None = None
            above, below = self.reach.ancestors[node], self.reach.descendants[node]
            earlier = 0
            for index, (group, members) in enumerate(zip(pipeline.groups, assignment, strict=True)):
                inside = insides[index]
                if accepts[index] >> node & 1 and len(members) < group.size:
                    later = everyone & ~earlier & ~inside
                    dropped = (earlier & below).bit_count() + (later & above).bit_count()
                    if best is None or dropped < best[0]:
                        best = dropped, index, earlier & ~below | later & ~above
                    if not dropped:
                        break
                earlier |= inside
                for member in each_bit(inside & ~below):
                    above |= self.reach.ancestors[member]
            if best is not None:
                dropped, index, joined = best
                earlier = sum(insides[:index])
                self._link(joined & earlier, node, joined & ~earlier)
                self.dropped += dropped
                assignment[index].append(node)
                insides[index] |= 1 << node
                everyone |= 1 << node

    def _link(self, sources: int, node: int, targets: int) -> None:
        ancestors, descendants = self.reach.ancestors, self.reach.descendants
        for source in reversed(list(each_bit(sources))):
            if not ancestors[node] >> source & 1:
                ancestors[node] |= ancestors[source] | 1 << source
                self.links.append((source, node))
        for target in each_bit(targets):
            if not descendants[node] >> target & 1:
                descendants[node] |= descendants[target] | 1 << target
                self.links.append((node, target))
        for ancestor in each_bit(ancestors[node]):
            descendants[ancestor] |= descendants[node] | 1 << node
        for descendant in each_bit(descendants[node]):
            ancestors[descendant] |= ancestors[node] | 1 << node


def greedy_order(problem: Problem) -> Ints:
    """A list schedule under the edges that LLVM's assignment adds."""
    held = linked(problem, Greedy.of(problem).links)
    tables, source = tables_of(held), np.array(problem.source_order, np.int64)
    return list_schedule(tables, "top-down", *by_criticality(source, critical_paths(held, tables)))
