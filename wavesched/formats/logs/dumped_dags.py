"""What LLVM's dumped DAGs tell about one region as its scheduler was given it.

Our usual memory order is cautious wherever two accesses cannot be told apart by their operands.
That must not be what makes a pipeline look impossible.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from wavesched.formats.logs.dag import Dag, Independence, access_key, independence_of, read_dags
from wavesched.ir.code import Op
from wavesched.ir.opcodes import MEMORY, Kind

Mark = tuple[str, ...]


@dataclass
class DumpedDags:
    log: str = ""
    listed: Sequence[Dag] = ()  # those that came in another form

    @cached_property
    def dags(self) -> list[Dag]:
        return [*read_dags(self.log), *self.listed]

    @cached_property
    def independence(self) -> dict[str, Independence]:
        """By function."""
        return independence_of(self.dags)

    def memory_order(self, function: str, ops: Sequence[Op]) -> list[tuple[int, int]] | None:
        """Edges between the region's nodes, if LLVM dumped a DAG of exactly these instructions."""
        units = _units(ops)
        visits = self._visits(function, units)
        if not visits or _marks(visits[0].texts) != _marks(op.text for op in units):
            return None
        node = _nodes(units)
        accesses = sum(1 << unit for unit, op in enumerate(units) if op.kind in MEMORY)
        return [(node[a], node[b]) for a, b in _reduced(visits[0], accesses)]

    def order_on_reentry(self, function: str, ops: Sequence[Op]) -> list[int] | None:
        """The region's nodes as the first stage left them, if a later stage came back to it."""
        units = _units(ops)
        if len(visits := self._visits(function, units)) < 2:
            return None
        waiting, node = defaultdict[Mark, deque[int]](deque), _nodes(units)
        for unit, mark in enumerate(_marks(op.text for op in units)):
            waiting[mark].append(unit)
        order = (waiting[mark].popleft() for mark in _marks(visits[1].texts))
        return [node[unit] for unit in order if unit in node]

    def _visits(self, function: str, units: list[Op]) -> list[Dag]:
        marks = tuple(sorted(_marks(op.text for op in units)))
        is_virtual = any(len(mark) > 1 for mark in marks)
        if not is_virtual or any(op.is_bundle for op in units):
            return []
        return self._by_content.get((function, marks), [])

    @cached_property
    def _by_content(self) -> dict[tuple[str, tuple[Mark, ...]], list[Dag]]:
        found = defaultdict(list)
        for dag in self.dags:
            found[dag.function, tuple(sorted(_marks(dag.texts)))].append(dag)
        return found


def _units(ops: Sequence[Op]) -> list[Op]:
    """What a DAG holds: hints, but no debug values."""
    return [op for op in ops if not op.is_debug]


def _nodes(units: list[Op]) -> dict[int, int]:
    scheduled = (unit for unit, op in enumerate(units) if op.kind is not Kind.NOTE)
    return {unit: node for node, unit in enumerate(scheduled)}


def _marks(texts: Iterable[str]) -> list[Mark]:
    """Dumps and MIR spell much differently, but not memory operands or virtual registers."""
    return [(access_key(text), *re.findall(r"%\d+", text.partition(" :: ")[0])) for text in texts]


def _reduced(dag: Dag, accesses: int) -> Iterator[tuple[int, int]]:
    """The fewest pairs that imply every order which the DAG puts on `accesses`."""
    ancestors = dag.ancestors()
    for target in (unit for unit in range(len(ancestors)) if accesses >> unit & 1):
        before = ancestors[target] & accesses
        while before:
            source = before.bit_length() - 1
            yield source, target
            before &= ~(ancestors[source] | 1 << source)
