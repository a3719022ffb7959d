"""The values of one function as a graph, in which a node does not say what register holds it.

A vector register holds layers: each write covers the lanes that were active, and older values
show through in the others. A read takes only the layers that its own lanes can see. So what a
register happened to hold before is no part of a value, unless some lane may truly read it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wavesched.checks.values.diagrams import ALL, NONE, Diagrams, Lanes, TooIntricate
from wavesched.checks.values.flow import Flow
from wavesched.checks.values.steps import Source
from wavesched.ir.code import Op, RegUnit
from wavesched.ir.graphs import reachable

PHI, LAYER, SELECT, LOGIC = "phi", "layer", "select", "logic"
SPILLED = "spilled"  # a scalar that was written to one lane
ONES = 0xFFFFFFFF

# The variables that name a lane, and a half of its 32 bits, lie above those that stand for masks.
_LANE_BITS = range(1 << 40, (1 << 40) + 6)
_HIGH_BITS = _LANE_BITS.stop
_TALLEST_DIAGRAM, _DEEPEST_LOGIC = 24, 60  # beyond these, a mask is taken as unknown
_MOST_NARROWINGS = 8
_READS_PER_ITEM, _LEAST_READS = 200, 100_000  # of layers and joins


@dataclass(slots=True, eq=False)
class Node:
    """A function of `inputs`. The inputs of a phi follow the edges of its run."""

    label: Hashable
    inputs: Sequence["Node"]
    position: int  # of the run that makes it
    op: Op | None = None
    sources: Sequence[Source] = ()  # where `op` reads the inputs
    commutes: bool = False
    is_phi: bool = False
    number: int = -1  # equal for nodes that are proved equal


class Mask(NamedTuple):
    """Some lanes, as the values that select them and as a set to reason with."""

    label: Hashable
    words: tuple[Node, ...]
    lanes: Lanes


@dataclass(slots=True, eq=False)
class Layer:
    mask: Mask
    new: "Content"
    old: "Content"
    position: int
    op: Op | None


@dataclass(slots=True, eq=False)
class Join:
    """What a vector register holds where paths meet."""

    position: int
    contents: list["Content"]


Content = Node | Layer | Join


class Graph:
    def __init__(self, flow: Flow, wave_size: int) -> None:
        self.flow, self.wave_size = flow, wave_size
        self.nodes: list[Node] = []
        self.lane_reads: list[Node] = []
        self.sets = Diagrams()
        self.high_bits = self.sets.variable(_HIGH_BITS)
        self._leaves: dict[Hashable, Node] = {}
        self._bits: dict[Node, Lanes] = {self.constant(0): NONE, self.constant(ONES): ALL}
        self._variables: list[Node] = []
        self._seen: dict[tuple[Content, Lanes], Node] = {}
        self._open_phis: list[tuple[Node, Join, Lanes]] = []
        self._widened: dict[tuple[Lanes, int], Lanes] = {}
        self._reads_left = _LEAST_READS + _READS_PER_ITEM * sum(len(run.items) for run in flow.runs)

    def add(self, node: Node) -> Node:
        self.nodes.append(node)
        return node

    def leaf(self, label: Hashable) -> Node:
        if label not in self._leaves:
            self._leaves[label] = self.add(Node(label, (), -1))
        return self._leaves[label]

    def constant(self, bits: int) -> Node:
        return self.leaf(bits)

    def on_entry(self, unit: RegUnit) -> Node:
        return self.leaf(("on entry", unit))

    def lane(self, lane: int) -> Lanes:
        found = ALL
        for place, variable in enumerate(_LANE_BITS[: self.wave_size.bit_length() - 1]):
            bit = self.sets.variable(variable)
            found = (
                self.sets.both(found, bit) if lane >> place & 1 else self.sets.without(found, bit)
            )
        return found

    def mask(self, words: Sequence[Node]) -> Mask:
        low, high = self.bits(words[0]), self.bits(words[-1])
        return Mask(
            "", tuple(words), self.sets.choose(self.sets.variable(_LANE_BITS[5]), high, low)
        )

    def know(self, node: Node, bits: Lanes) -> None:
        self._bits[node] = bits

    def bits(self, node: Node, depth: int = 0) -> Lanes:
        """Which bits of a scalar are set, in terms of the masks that nothing is known about."""
        if (known := self._bits.get(node)) is None:
            known = self._derived_bits(node, depth + 1) if depth < _DEEPEST_LOGIC else None
            if known is None or self.sets.heights[known] > _TALLEST_DIAGRAM:
                known = self.unknown_bits(node)
            self._bits[node] = known
        return known

    def unknown_bits(self, node: Node) -> Lanes:
        self._variables.append(node)
        return self.sets.variable(len(self._variables) - 1)

    def _derived_bits(self, node: Node, depth: int) -> Lanes | None:
        sets = self.sets
        match node.label:
            case ("logic", int(table)):
                first, second = (self.bits(one, depth) for one in node.inputs)
                high, low = (
                    sets.choose(second, table >> i + 1 & 1, table >> i & 1) for i in (2, 0)
                )
                return sets.choose(first, high, low)
            case "select":
                return sets.choose(*(self.bits(one, depth) for one in node.inputs))
        if not node.is_phi:
            return None
        run = self.flow.runs[node.position]
        if any(source.position >= run.position for source, _ in run.edges):
            return None
        bound, last = NONE, self.flow.dominator_of(run).position
        for one in node.inputs:
            bound = sets.either(bound, self._as_of(self.bits(one, depth), last, None))
        return sets.both(bound, self.unknown_bits(node))

    def _as_of(self, lanes: Lanes, last: int, phis_at: int | None) -> Lanes:
        """A superset that depends only on runs up to `last`, and on the phis of one more."""

        def kept(variable: int) -> Lanes | None:
            node = self._variables[variable] if variable < _LANE_BITS.start else None
            is_known = (
                not node or node.position <= last or (node.is_phi and node.position == phis_at)
            )
            return self.sets.variable(variable) if is_known else None

        return self.sets.rewritten(lanes, kept)

    def _on_edge(self, lanes: Lanes, position: int, edge: int) -> Lanes:
        """The same lanes in terms of the values that come along one edge into a run."""

        def arriving(variable: int) -> Lanes:
            node = self._variables[variable] if variable < _LANE_BITS.start else None
            if node and node.is_phi and node.position == position:
                return self.bits(node.inputs[edge])
            return self.sets.variable(variable)

        return self.sets.rewritten(lanes, arriving)

    def read(self, content: Content, lanes: Lanes) -> Node:
        """A value that equals what a vector register holds, in these lanes."""
        wanted = lanes
        passed: list[tuple[Content, Lanes, Node | None]] = []
        while (value := self._bottom(content, lanes)) is None:
            assert isinstance(content, Layer)
            self._reads_left -= 1
            rest = self.sets.without(lanes, content.mask.lanes)
            if rest in (NONE, lanes):
                passed.append((content, lanes, None))
                content = content.new if rest == NONE else content.old
                continue
            new = self.read(content.new, self.sets.both(lanes, content.mask.lanes))
            passed.append((content, lanes, new))
            content = content.old
            # Asking for too many lanes is safe, and lets reads of a deep pile share their work.
            is_simple = self.sets.heights[rest] <= self.sets.heights[wanted] + _MOST_NARROWINGS
            lanes = rest if is_simple else wanted
        if self._reads_left < 0:
            raise TooIntricate
        for layer, lanes, top in reversed(passed):
            if top and isinstance(layer, Layer):
                inputs = top, value, *layer.mask.words
                value = self.add(Node((LAYER, layer.mask.label), inputs, layer.position, layer.op))
            self._seen[layer, lanes] = value
        return value

    def _bottom(self, content: Content, lanes: Lanes) -> Node | None:
        """The value, if no more layers need to be looked at."""
        if lanes == NONE:
            return self.leaf("unread")
        if isinstance(content, Node):
            return content
        if isinstance(content, Layer):
            if content.mask.lanes == lanes and isinstance(content.new, Node):
                return content.new
            return self._seen.get((content, lanes))
        position = content.position
        if (lanes, position) not in self._widened:
            self._widened[lanes, position] = self._as_of(lanes, position - 1, position)
        key = content, self._widened[lanes, position]
        if key not in self._seen:
            self._reads_left -= 1
            self._seen[key] = self.add(Node((PHI, position), (), position, is_phi=True))
            self._open_phis.append((self._seen[key], *key))
        return self._seen[key]

    def close(self) -> None:
        """Give each vector phi its inputs, now that every edge is known."""
        on_edges: dict[tuple[Lanes, int], list[Lanes]] = {}
        while self._open_phis:
            phi, join, lanes = self._open_phis.pop()
            if (key := (lanes, join.position)) not in on_edges:
                on_edges[key] = [self._on_edge(*key, edge) for edge in range(len(join.contents))]
            phi.inputs = list(map(self.read, join.contents, on_edges[key]))
        self._unspill()

    def _unspill(self) -> None:
        """A lane that holds a spilled scalar on every path gives back that scalar."""
        if not self.lane_reads:
            return
        reloads = (node for node in self.lane_reads if _is_spilled(node.inputs[0]))
        copies = {*reloads, *(node for node in self.nodes if node.label == SPILLED)}

        def original(node: Node) -> Node:
            while node in copies:
                node = node.inputs[0]
            return node

        for node in self.nodes:
            node.inputs = list(map(original, node.inputs))


def _is_spilled(value: Node) -> bool:
    arriving = reachable([value], lambda node: node.inputs if node.is_phi else ())
    return all(node.is_phi or node.label == SPILLED for node in arriving)
