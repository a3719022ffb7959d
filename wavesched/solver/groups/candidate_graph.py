"""One pipeline with nothing around it: its candidates, their mutual order, and its slots."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wavesched.model.groups.pipelines import Pipeline
from wavesched.solver.groups.reach import Reach

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class CandidateGraph:
    """Candidates are numbered by preference. A class holds those that seem interchangeable."""

    nodes: list[int]
    follows: Flags  # [later, earlier]
    accepts: Flags  # [group, candidate]
    masks: list[int]  # by group
    group_of_slot: list[int]
    classes: list[list[int]]

    @classmethod
    def of(cls, pipeline: Pipeline, reach: Reach, preferred: Sequence[int]) -> "CandidateGraph":
        nodes = [node for node in preferred if node in pipeline.slots_of]
        size = len(reach.ancestors)
        accepts = np.zeros((len(pipeline.groups), size), np.bool_)
        for row, group in zip(accepts, pipeline.groups, strict=True):
            row[list(group.candidates)] = group.size > 0
        follows = _unpacked([reach.ancestors[node] for node in nodes], size)[:, nodes]
        masks = [group.mask for group in pipeline.groups]
        graph = cls(nodes, follows, accepts[:, nodes], masks, pipeline.group_of_slot, [])
        return replace(graph, classes=_equal_rows(graph.by_mask().T))

    def by_mask(self) -> Flags:
        """For each distinct mask in ascending order, the candidates of any of its groups."""
        masks = np.array(self.masks, object)
        return np.array([self.accepts[masks == mask].any(0) for mask in sorted(set(self.masks))])

    def preferring(self, candidates: Sequence[int]) -> "CandidateGraph":
        new_number = np.argsort(candidates)
        return replace(
            self,
            nodes=[self.nodes[candidate] for candidate in candidates],
            follows=self.follows[np.ix_(candidates, candidates)],
            accepts=self.accepts[:, candidates],
            classes=[sorted(new_number[members].tolist()) for members in self.classes],
        )

    def mirrored(self) -> "CandidateGraph":
        """The same problem from its end. Groups keep their numbers."""
        turned = replace(self, follows=self.follows.T, group_of_slot=self.group_of_slot[::-1])
        return turned.preferring(range(len(self.nodes))[::-1])

    def refinements(self) -> Iterator["CandidateGraph"]:
        """This graph, and then those on which classes are split by whom they precede and follow.

        Finer classes tell more, but also hide what holds only for a class as a whole.
        """
        member = np.zeros((len(self.nodes), len(self.classes)), np.bool_)
        for column, members in enumerate(self.classes):
            member[members, column] = True
        related = np.hstack([(side @ member) & ~member for side in (self.follows, self.follows.T)])
        seen = []
        for split in np.zeros(len(member), np.bool_), *member.T, np.ones(len(member), np.bool_):
            classes = _equal_rows(np.hstack([member, related & split[:, None]]))
            if classes not in seen:
                seen.append(classes)
                yield replace(self, classes=classes)

    def relaxed(self) -> "CandidateGraph":
        """A graph on which at least as many slots can be filled, and each class is one chain.

        The k-th of a chain stands for any k of its class, and follows only as many of each other
        class as every such choice must. That leaves no symmetry, so it can be swept exactly.
        """
        follows, accepts = np.zeros_like(self.follows), self.accepts.copy()
        for later in self.classes:
            accepts[:, later] = self.accepts[:, later].any(1, keepdims=True)
            for earlier in self.classes:
                needed = np.arange(len(later))
                if earlier is not later:
                    needed = _fewest_ancestors(self.follows[np.ix_(later, earlier)])
                follows[np.ix_(later, earlier)] = np.arange(len(earlier)) < needed[:, None]
        return replace(self, follows=follows, accepts=accepts)


def packed(flags: Flags) -> list[int]:
    """Each row as a set of bits."""
    return [int.from_bytes(row, "little") for row in np.packbits(flags, 1, bitorder="little")]


def _unpacked(rows: list[int], width: int) -> Flags:
    length = width // 8 + 1
    data = np.frombuffer(b"".join(row.to_bytes(length, "little") for row in rows), np.uint8)
    return np.unpackbits(data.reshape(-1, length), 1, bitorder="little").astype(np.bool_)


def _equal_rows(rows: Flags) -> list[list[int]]:
    found = defaultdict(list)
    for index, row in enumerate(rows):
        found[row.tobytes()].append(index)
    return list(found.values())


def _fewest_ancestors(follows: Flags) -> NDArray[np.int64]:
    """For k from 1 up, how many columns any k rows cover at least."""
    rows = len(follows)
    dependants = follows.sum(0)
    by_the_neediest = np.sort(follows.sum(1))
    unavoidable = (dependants > rows - np.arange(1, rows + 1)[:, None]).sum(1)
    shares = np.sort(follows @ (1 / np.maximum(dependants, 1)))  # each column, split among its rows
    by_shares = np.ceil(shares.cumsum() - 1e-6).astype(np.int64)
    return np.asarray(np.maximum(np.maximum(by_the_neediest, unavoidable), by_shares))
