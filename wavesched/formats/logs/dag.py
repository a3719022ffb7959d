"""Reads the DAGs that `-misched-print-dags` dumps, and which accesses they show independent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from wavesched.formats.mir.accesses import MemoryOperand, Pointers, memory_operands
from wavesched.formats.mir.reader import MachineFunction
from wavesched.ir.code import Function

DUMP_OPTIONS = ("-misched-print-dags", "-print-before=machine-scheduler")

_PIECE = re.compile(
    r"^# Machine code for function (.*?): [^:]*$|^SU\((\d+)\): +(.*)|^  (Successors):"
    r"|^    SU\((\d+)\): (\w+) +Latency=\d+ ?(\w*)|^ExitSU",
    re.MULTILINE,
)
_HEURISTIC = ("Artificial", "Weak", "Cluster")
_METADATA = re.compile(r", ![\w.]+ (?:!\d+|<0x\w+>|!\{[^}]*\})")


@dataclass
class Dag:
    """One region as LLVM built it. Only true dependences are kept, not its heuristics' edges."""

    function: str
    texts: list[str] = field(default_factory=list)
    edges: list[tuple[int, int, str]] = field(default_factory=list)  # sorted by source

    def ancestors(self) -> list[int]:
        """For each instruction, a bit for each that it must follow."""
        found = [0] * len(self.texts)
        for source, target, _ in self.edges:
            found[target] |= found[source] | 1 << source
        return found


def read_dags(log: str) -> Iterator[Dag]:
    """A region appears once for each scheduling stage that visits it."""
    function, dag, in_successors = "", Dag(""), False
    for name, number, text, successors, target, kind, detail in _PIECE.findall(log):
        if name:
            function = name
        elif number:
            if number == "0":
                yield from [dag] if dag.texts else []
                dag = Dag(function)
            dag.texts.append(text)
        elif target and in_successors and detail not in _HEURISTIC:
            dag.edges.append((len(dag.texts) - 1, int(target), detail if kind == "Ord" else kind))
        in_successors = bool(successors or (target and in_successors))
    yield from [dag] if dag.texts else []


def access_key(text: str) -> str:
    """What names a memory access from selection to emission: its operands, without metadata."""
    _, separator, memory = text.rpartition(" :: (")
    return _METADATA.sub("", f"({memory}").partition("; ")[0].strip() if separator else ""


@dataclass
class _Access:
    dag: int
    nodes: int = 0  # a bit for each instruction with this key
    ancestors: int = 0


@dataclass
class Independence:
    """Pairs of accesses in one function that LLVM was free to swap, or that its IR keeps apart."""

    accesses: dict[str, _Access] = field(default_factory=dict)
    pointers: Pointers = field(default_factory=Pointers)
    operands: dict[str, set[MemoryOperand]] = field(default_factory=dict)  # all under each key

    def within(self, function: Function) -> "Independence":
        """Only the keys that `function` has as often as the DAG had, and so can be told apart."""
        counts, operands = Counter[str](), defaultdict[str, set[MemoryOperand]](set)
        for op in (op for op in function.ops() if op.memory):
            counts[key := access_key(op.text)] += 1
            operands[key].update(memory_operands(op.memory))
        known = {k: a for k, a in self.accesses.items() if a.nodes.bit_count() == counts[k]}
        # Copying a block can put accesses of two iterations side by side, under the same IR names.
        for key in self.accesses.keys() - known.keys():
            operands.pop(key, None)
        pointers = function.pointers if isinstance(function, MachineFunction) else Pointers()
        return Independence(known, pointers, dict(operands))

    def holds(self, first_key: str, second_key: str) -> bool:
        if self._were_unordered(first_key, second_key):
            return True
        own, others = self.operands.get(first_key, ()), self.operands.get(second_key, ())
        apart = (self.pointers.are_apart(one, other) for one in own for other in others)
        return bool(own and others) and all(apart)

    def _were_unordered(self, first_key: str, second_key: str) -> bool:
        first, second = self.accesses.get(first_key), self.accesses.get(second_key)
        if first is None or second is None or first.dag != second.dag:
            return False
        return not (first.nodes & second.ancestors or second.nodes & first.ancestors)


def independence_in(log: str) -> dict[str, Independence]:
    return independence_of(read_dags(log))


def independence_of(dags: Iterable[Dag]) -> dict[str, Independence]:
    """By function, from the first DAG in which each access appears."""
    found: dict[str, Independence] = defaultdict(Independence)
    for number, dag in enumerate(dags):
        accesses = found[dag.function].accesses
        keys = [(node, key) for node, text in enumerate(dag.texts) if (key := access_key(text))]
        if all(key in accesses for _, key in keys):
            continue
        ancestors = dag.ancestors()
        for node, key in keys:
            if (access := accesses.setdefault(key, _Access(number))).dag == number:
                access.nodes |= 1 << node
                access.ancestors |= ancestors[node]
    return dict(found)
