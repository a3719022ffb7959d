"""Carries what a thread trace measured over to other versions of the traced function."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from wavesched.ir.code import Block, Function
from wavesched.ir.loops import Loop
from wavesched.ir.profile import Profile
from wavesched.model.throughput.measured import PADDING, Measurement
from wavesched.model.throughput.paths import LoopPath, assumed_paths, branch_of, edge_counts

_ALIKE = 0.5  # the part of their instructions that two versions of a block share
_NEARBY = 16  # blocks; no transform moves code further in a loop's layout


@dataclass(frozen=True)
class Traced:
    """For each block of the baseline: its runs in one wave, and how slow memory was there."""

    runs: Sequence[float]
    memory_scales: Sequence[float]

    @classmethod
    def of(cls, function: Function, paths: Mapping[LoopPath, Measurement | None]) -> "Traced":
        figures = {
            op: (path.weight * share, (measured and measured.memory_scale) or 1)
            for path, measured in paths.items()
            for op, share in zip(path.ops, path.shares, strict=True)
        }
        runs, scales = [], []
        for block in function.blocks:
            own = next((figures[op] for op in block.ops if op in figures), (0, 1))
            runs.append(own[0])
            scales.append(own[1])
        return cls(runs, scales)

    def applied(self, baseline: Profile, version: Profile) -> tuple[Profile, list[LoopPath]]:
        """The version's profile and paths, with the trips, branches and memory of the trace."""
        models = {own.id: loop for loop, own in baseline.loops.items()}
        runs = [0.0] * len(version.function.blocks)
        loops, scales = dict(version.loops), {}
        for loop in version.tree.root.nest():
            own, model = loops[loop], models.get(loops[loop].id)
            if model is not None:
                weight = max(self.runs[block] for block in model.blocks) if loop.depth else 1
                loops[loop] = own = replace(own, weight=weight, is_counted=True)
                scales[loop] = max((self.runs[b], self.memory_scales[b]) for b in model.blocks)[1]
            found = self._runs_in(baseline, model, version, loop) if model else {}
            for block in loop.blocks:
                runs[block] = min(found.get(block, own.weight), own.weight)
        for loop in version.tree.loops:
            for child in loop.children:
                trips = loops[child].weight / (loops[loop].weight or 1)
                loops[child] = replace(loops[child], trips=trips)
        profile = replace(version, loops=loops)
        return profile, _paths(profile, runs, scales)

    def _runs_in(
        self, baseline: Profile, model: Loop, version: Profile, loop: Loop
    ) -> dict[int, float]:
        """A block runs as often as the one most like it. If none is, it is left out."""
        if version is baseline:
            return {block: self.runs[block] for block in loop.blocks}
        theirs, found = _shapes(baseline, model), {}
        for place, (block, work, is_skipped) in enumerate(_shapes(version, loop)):
            centre = place * len(model.blocks) // len(loop.blocks)
            likenesses = (
                (_likeness(work, other_work), -abs(at - centre), self.runs[other])
                for at in range(max(0, centre - _NEARBY), min(len(theirs), centre + _NEARBY))
                for other, other_work, other_is_skipped in [theirs[at]]
                if other_is_skipped == is_skipped
            )
            likeness, _, runs = max(likenesses, default=(0, 0, 0))
            if likeness >= _ALIKE:
                found[block] = runs
        return found


def _shapes(profile: Profile, loop: Loop) -> list[tuple[int, Counter[str], bool]]:
    """A loop's own blocks, each with its opcodes and whether a branch may jump over it."""
    blocks = profile.function.blocks
    order = [block for block in profile.tree.order if block in loop.all_blocks]
    places = {block: place for place, block in enumerate(order)}
    reaches = (max((places.get(to, 0) for to in blocks[at].successors), default=0) for at in order)
    furthest = list(accumulate(reaches, max, initial=0))
    return [
        (block, _work(blocks[block]), furthest[places.get(block, 0)] > places.get(block, 0))
        for block in loop.blocks
    ]


def _work(block: Block) -> Counter[str]:
    return Counter(op.mnemonic for op in block.ops if op.kind not in PADDING)


def _likeness(one: Counter[str], other: Counter[str]) -> float:
    return (one & other).total() / (one | other).total() if one or other else 1


def _paths(profile: Profile, runs: Sequence[float], scales: Mapping[Loop, float]) -> list[LoopPath]:
    function, paths = profile.function, []
    hits = [round(1024 * count) for count in runs]
    edges = edge_counts(function, hits)
    for loop, path in zip(profile.warm_loops, assumed_paths(profile), strict=True):
        ran = [(at, function.blocks[at]) for at in loop.blocks if hits[at]]
        jumps = {
            branch: 1 - min(1, edges.get((at, at + 1), 0) / hits[at])
            for at, block in ran
            if (branch := branch_of(block))
        }
        ops = [op for _, block in ran for op in block.ops]
        shares = [runs[at] / path.weight for at, block in ran for _ in block.ops]
        scale = scales.get(loop, 1)
        paths.append(replace(path, ops=ops, shares=shares, jumps=jumps, memory_scale=scale))
    return paths
