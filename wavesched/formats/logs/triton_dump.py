"""Reads what `TRITON_DUMP_MIR` writes: MIR, and then the DAG of each region.

    region BLOCK INDEX
    node POSITION RESULT OPCODE
    edge POSITION POSITION KIND LATENCY [REGISTER]

Blocks are counted in layout order, whatever their labels, and a position counts a block's
instructions. Registers are numbered differently from the MIR's.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from wavesched.errors import InputError
from wavesched.formats.logs.dag import Dag
from wavesched.ir.code import Function

_MARKER = "========== SCHEDULING DAG =========="
_NUMBER = r"(\d{1,9})"
_REGION = re.compile(rf"region {_NUMBER} {_NUMBER}")
_NODE = re.compile(rf"node {_NUMBER} \S+ (\w+)")
_EDGE = re.compile(rf"edge {_NUMBER} {_NUMBER} (\w+) \d+( \S+)?")


@dataclass
class _Listed:
    place: tuple[int, int]  # the block's, and the region's in that block
    opcodes: dict[int, str] = field(default_factory=dict)  # by position
    edges: list[tuple[int, int, str]] = field(default_factory=list)

    def dag_in(self, function: Function) -> Dag | None:
        """The DAG, if `function` has these very instructions in these places."""
        block = self.place[0]
        ops = function.blocks[block].ops if block < len(function.blocks) else []
        if any(k >= len(ops) or ops[k].opcode != opcode for k, opcode in self.opcodes.items()):
            return None
        node = {position: number for number, position in enumerate(sorted(self.opcodes))}
        edges = sorted((node[source], node[target], kind) for source, target, kind in self.edges)
        return Dag(function.name, [ops[position].text for position in node], edges)


def dags_in_dump(text: str, functions: Sequence[Function]) -> tuple[list[Dag], list[str]]:
    """The DAGs under the MIR of `functions`, of which plain MIR has none, and any warning."""
    mir, _, listing = text.partition(_MARKER)
    if listing and not listing.endswith("\n"):
        raise InputError(f"line {len(text.splitlines())}: the DAG is cut short")
    dags, owners, previous = [], iter(functions), None
    for listed in _read(listing, mir.count("\n") + 1):
        if previous is None or listed.place <= previous:  # functions are not named
            owner = next(owners, None)
        if not (dag := owner and listed.dag_in(owner)):
            return [], ["the DAG does not match the MIR, so memory order is judged without it"]
        dags.append(dag)
        previous = listed.place
    return dags, []


def _read(listing: str, first_line: int) -> Iterator[_Listed]:
    listed = None
    for number, line in enumerate(listing.split("\n"), first_line):
        if region := _REGION.fullmatch(line):
            yield from [listed] if listed else []
            listed = _Listed((int(region[1]), int(region[2])))
        elif listed and (node := _NODE.fullmatch(line)):
            listed.opcodes[int(node[1])] = node[2]
        elif listed and (edge := _EDGE.fullmatch(line)):
            source, target = int(edge[1]), int(edge[2])
            if source >= target or not {source, target} <= listed.opcodes.keys():
                raise InputError(f"line {number}: an edge must lead from a node to a later one")
            listed.edges.append((source, target, edge[3]))
        elif line.strip():
            raise InputError(f"line {number}: expected a region, node or edge, not {line[:40]!r}")
    yield from [listed] if listed else []
