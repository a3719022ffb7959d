"""What one iteration of each loop runs: its instructions, how often, and which branches jump."""

from bisect import bisect
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from wavesched.ir.calls import call_targets
from wavesched.ir.code import Block, Function, Op
from wavesched.ir.loops import ASSUMED_TRIPS, Loop, LoopTree, loop_tree
from wavesched.ir.opcodes import Kind
from wavesched.ir.profile import Profile

Edge = tuple[int, int]


@dataclass(frozen=True, eq=False)
class LoopPath:
    """One iteration without its inner loops. At depth 0 it is the code outside all loops."""

    name: str
    depth: int
    trips: float  # iterations each time that it is entered
    trips_known: bool
    weight: float  # iterations in one run of the function
    ops: Sequence[Op]
    shares: Sequence[float]  # the part of the iterations in which each instruction runs
    jumps: Mapping[Op, float]  # the part of its runs in which a branch is taken
    resumes: Collection[Op] = ()  # the instructions that follow an inner loop
    hits: int = 0  # the iterations of all waves in a trace
    memory_scale: float = 1  # how much slower than usual a trace found its vector memory
    # The name of each loop directly inside it, and how many of `ops` come before that.
    inner_loops: Mapping[str, int] = field(default_factory=dict)


def assumed_paths(profile: Profile) -> list[LoopPath]:
    """Without measurements every arm of a branch runs, but for those that lead to a trap."""
    blocks, paths = profile.function.blocks, []
    resumes = _after_inner_loops(blocks, profile.tree)
    for loop in profile.warm_loops:
        jumps = {}
        for index in loop.blocks:
            if branch := branch_of(blocks[index]):
                stays = not loop.depth or index + 1 in loop.all_blocks
                falls_on = index + 1 in blocks[index].successors and index + 1 not in profile.cold
                jumps[branch] = float(not (stays and falls_on))
        ops, own = profile.body(loop), profile.loops[loop]
        figures = (loop.depth, own.trips, own.is_counted, own.weight)
        shares = [1.0] * len(ops)
        path = LoopPath(blocks[loop.header].name, *figures, ops, shares, jumps, resumes)
        ran = [index for index in loop.blocks if index not in profile.cold]
        paths.append(replace(path, inner_loops=_places(loop, ran, blocks, profile.tree)))
    return paths


def body_path(function: Function, taken: Collection[Op]) -> LoopPath:
    """Code that is one iteration as it ran. `taken` are the conditional branches that jumped."""
    ops = list(function.ops())
    jumps = {
        op: float(op in taken or op is ops[-1] or not op.mnemonic.startswith("s_cbranch"))
        for op in ops
        if op.kind is Kind.BRANCH
    }
    name = function.blocks[0].name
    return LoopPath(name, 1, ASSUMED_TRIPS, False, ASSUMED_TRIPS, ops, [1.0] * len(ops), jumps)


def measured_paths(function: Function, hits: Sequence[int]) -> list[LoopPath]:
    """`hits` is how often each block ran, in all waves. A branch never taken makes no loop."""
    edges = edge_counts(function, hits)
    used = [
        replace(block, successors=[to for to in block.successors if edges[index, to]])
        for index, block in enumerate(function.blocks)
    ]
    tree = loop_tree(Function(function.name, used))
    sources, resumes = function.predecessors(), _after_inner_loops(used, tree)

    def entries(loop: Loop) -> int:
        inside = (source for source in sources[loop.header] if source in loop.all_blocks)
        return max(1, hits[loop.header] - sum(edges[source, loop.header] for source in inside))

    outside = (hits[block] for block in tree.root.blocks if hits[block])
    waves = next(outside, 0) or min(map(entries, tree.root.children), default=1)
    paths = []
    for loop in tree.loops:
        if not (ran := [index for index in loop.blocks if hits[index]]):
            continue
        iterations = max(hits[index] for index in ran) if loop.depth else waves
        ops = [op for index in ran for op in used[index].ops]
        shares = [min(1, hits[index] / iterations) for index in ran for _ in used[index].ops]
        jumps = {
            branch: 1 - min(1, edges.get((index, index + 1), 0) / hits[index])
            for index in ran
            if (branch := branch_of(used[index]))
        }
        trips = iterations / entries(loop) if loop.depth else 1
        figures = (loop.depth, trips, True, iterations / waves)
        name = used[loop.header].name
        path = LoopPath(name, *figures, ops, shares, jumps, resumes, iterations)
        paths.append(replace(path, inner_loops=_places(loop, ran, used, tree)))
    return paths


def edge_counts(function: Function, hits: Sequence[int]) -> dict[Edge, int]:
    """How often each edge was followed, given that what enters a block also leaves it.

    Where that leaves a choice, a branch falls through as often as it can.
    """
    leaving = [[(at, to) for to in block.successors] for at, block in enumerate(function.blocks)]
    entering = [[(at, to) for at in sources] for to, sources in enumerate(function.predecessors())]
    counts: dict[Edge, int] = {}

    def spare(block: int, edges: list[Edge]) -> int:
        return max(0, hits[block] - sum(counts.get(edge, 0) for edge in edges))

    def settle(pending: list[int]) -> None:
        while pending:
            block = pending.pop()
            # The launch enters the first block too, an unknown number of times.
            for edges in (leaving[block], entering[block] if block else []):
                if len(unknown := [edge for edge in edges if edge not in counts]) == 1:
                    counts[unknown[0]] = min(spare(block, edges), *(hits[b] for b in unknown[0]))
                    pending += unknown[0]

    every = [edge for edges in leaving for edge in edges]
    counts |= {(at, to): 0 for at, to in every if not (hits[at] and hits[to])}
    settle(list(range(len(hits))))
    for at, to in sorted(every, key=lambda edge: edge[1] != edge[0] + 1):
        if (at, to) not in counts:
            counts[at, to] = min(spare(at, leaving[at]), spare(to, entering[to]))
            settle([at, to])
    return counts


def calls_of(function: Function, paths: Iterable[LoopPath]) -> dict[str, float]:
    """How often each callee is called in one run of the function."""
    targets = call_targets(function)
    calls: dict[str, float] = {}
    for path in paths if targets else ():
        for op, share in zip(path.ops, path.shares, strict=True):
            if op in targets:
                calls[targets[op]] = calls.get(targets[op], 0) + path.weight * share
    return calls


def _places(loop: Loop, ran: list[int], blocks: Sequence[Block], tree: LoopTree) -> dict[str, int]:
    ranks = [tree.rank[index] for index in ran]
    before = list(accumulate((len(blocks[index].ops) for index in ran), initial=0))
    headers = (inner.header for inner in loop.children)
    return {blocks[header].name: before[bisect(ranks, tree.rank[header])] for header in headers}


def _after_inner_loops(blocks: Sequence[Block], tree: LoopTree) -> set[Op]:
    return {
        op
        for index, block in enumerate(blocks)
        for successor in block.successors
        if tree.innermost[index].depth > tree.innermost[successor].depth
        for op in blocks[successor].ops[:1]
    }


def branch_of(block: Block) -> Op | None:
    return block.ops[-1] if block.ops and block.ops[-1].kind is Kind.BRANCH else None
