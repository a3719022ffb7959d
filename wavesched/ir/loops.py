"""The loops of a flow graph as a tree, with ids that do not depend on the layout of the blocks.

Loops are found by Havlak's method, in nearly linear time. A cycle with several entries is a loop
too, whose header is the entry that a depth-first search reaches first.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wavesched.ir.code import Function
from wavesched.ir.payload import payload_of

ASSUMED_TRIPS = 16  # of a loop whose count is not known
OUTSIDE = "0"  # the id of the code outside all loops

Graph = Sequence[Sequence[int]]  # the successors of each block; block 0 is the entry
TieBreak = Callable[["Loop"], tuple[int, ...]]


def weight_at(depth: int) -> int:
    """How often code inside this many loops is taken to run, if nothing more is known."""
    return int(ASSUMED_TRIPS**depth)


@dataclass(eq=False)
class Loop:
    """A loop, or at depth 0 the code outside all loops.

    Its id is its place in the order of execution: "2.1" is the first loop inside the second.
    """

    header: int
    blocks: tuple[int, ...] = ()  # in order of execution, without those of inner loops
    depth: int = 0
    id: str = OUTSIDE
    is_reducible: bool = True  # it can only be entered at its header
    parent: "Loop | None" = field(default=None, repr=False)
    children: list["Loop"] = field(default_factory=list, repr=False)

    def nest(self) -> Iterator["Loop"]:
        """This loop and all inside it, each ahead of its own inner loops."""
        pending = [self]
        while pending:
            yield (loop := pending.pop())
            pending += reversed(loop.children)

    @cached_property
    def all_blocks(self) -> frozenset[int]:
        """Its blocks with those of its inner loops."""
        return frozenset(block for loop in self.nest() for block in loop.blocks)


@dataclass(frozen=True)
class LoopTree:
    root: Loop
    innermost: list[Loop]  # by block
    order: list[int]  # reverse postorder: only an edge to a loop's header leads backward

    @cached_property
    def loops(self) -> list[Loop]:
        """A partition of the blocks by innermost loop, in order of first block."""
        return list(dict.fromkeys(self.innermost))

    @cached_property
    def rank(self) -> dict[int, int]:
        """Each block's place in `order`."""
        return {block: place for place, block in enumerate(self.order)}


def loop_tree(function: Function) -> LoopTree:
    """Loops on parallel paths are numbered by what they do, since neither comes first."""
    graph = [block.successors for block in function.blocks]
    return find_loops(graph, lambda loop: payload_of(function, loop.blocks))


def loops_of(function: Function) -> list[Loop]:
    return loop_tree(function).loops


def find_loops(graph: Graph, tie_break: TieBreak = lambda _: ()) -> LoopTree:
    search = _DepthFirstSearch(graph)
    root = Loop(header=0)
    innermost = [loop or root for loop in _collapse_loops(graph, search)]
    members: dict[Loop, list[int]] = {}
    # Blocks that the entry does not reach come last.
    order = search.postorder[::-1]
    reached = order.index(0) if order else 0
    for block in order[reached:] + order[:reached]:
        members.setdefault(innermost[block], []).append(block)
    for loop, blocks in members.items():
        loop.blocks = tuple(blocks)
        if loop is not root:
            loop.parent = loop.parent or root
            loop.parent.children.append(loop)
    tree = LoopTree(root, innermost, order)
    _number_loops(graph, tree, tie_break)
    return tree


class _DepthFirstSearch:
    """Blocks that the entry does not reach start searches of their own."""

    def __init__(self, graph: Graph) -> None:
        self.preorder: list[int] = []
        self.postorder: list[int] = []
        self._first = [-1] * len(graph)  # a block's place in `preorder`
        self._last = [-1] * len(graph)  # and that of its last descendant
        pending = [(-1, iter(range(len(graph))))]
        while pending:
            block, successors = pending[-1]
            child = next((other for other in successors if self._first[other] < 0), None)
            if child is not None:
                self._first[child] = len(self.preorder)
                self.preorder.append(child)
                pending.append((child, iter(graph[child])))
            elif pending.pop() and block >= 0:
                self._last[block] = len(self.preorder) - 1
                self.postorder.append(block)

    def descends(self, block: int, ancestor: int) -> bool:
        return self._first[ancestor] <= self._first[block] <= self._last[ancestor]


def _collapse_loops(graph: Graph, search: _DepthFirstSearch) -> list[Loop | None]:
    """Each block's innermost loop. Inner loops are found first, and merged into their headers."""
    latches: list[list[int]] = [[] for _ in graph]
    entries: list[set[int]] = [set() for _ in graph]
    for block, successors in enumerate(graph):
        for successor in successors:
            if search.descends(block, successor):
                latches[successor].append(block)
            else:
                entries[successor].add(block)
    merged_into = list(range(len(graph)))

    def outermost(block: int) -> int:
        while merged_into[block] != block:
            merged_into[block] = merged_into[merged_into[block]]
            block = merged_into[block]
        return block

    innermost: list[Loop | None] = [None] * len(graph)
    for header in (block for block in reversed(search.preorder) if latches[block]):
        loop = innermost[header] = Loop(header)
        pending = list(latches[header])
        while pending:
            if (block := outermost(pending.pop())) == header:
                continue
            merged_into[block] = header
            if inner := innermost[block]:
                inner.parent = loop
            else:
                innermost[block] = loop
            for source in entries[block]:
                if search.descends(source, header):
                    pending.append(source)
                else:
                    loop.is_reducible = False
                    entries[header].add(source)
    return innermost


def _number_loops(graph: Graph, tree: LoopTree, tie_break: TieBreak) -> None:
    """Order sibling loops by the most loops that a path can enter on its way to them."""
    place = {block: position for position, block in enumerate(tree.order)}
    entered = [0] * len(graph)
    for block in tree.order:
        loop = tree.innermost[block]
        entered[block] += loop.header == block and loop is not tree.root
        for successor in graph[block]:
            if place[successor] > place[block]:
                entered[successor] = max(entered[successor], entered[block])
    for loop in tree.root.nest():
        if len({entered[child.header] for child in loop.children}) < len(loop.children):
            loop.children.sort(key=tie_break)
        loop.children.sort(key=lambda child: entered[child.header])
        prefix = f"{loop.id}." if loop.depth else ""
        for number, child in enumerate(loop.children, 1):
            child.id, child.depth = f"{prefix}{number}", loop.depth + 1
