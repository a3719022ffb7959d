"""Just enough of LLVM IR to follow and edit address arithmetic: blocks, loops and definitions.

It reads only what LLVM itself printed, after `names.named` gave each value a plain name.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import networkx as nx

from wavesched.ir.loops import find_loops

LOCAL = re.compile(r"%[\w.]+")
SCALAR = r"i\d+|ptr(?: addrspace\(\d+\))?"
_FUNCTION = re.compile(r"(?ms)^define [^\n]*\{\n.*?^\}$")
_OPCODE = re.compile(r"(?:(%[\w.]+) = )?(?:(?:must|no)?tail )?(\S+)")
_LABEL = re.compile(r"([\w.]+):")
_REST_OF_SWITCH = re.compile(r" {4,}[^ #]| {2}\]")
_INCOMING = re.compile(r"\[ (.+?), (%[\w.]+) \]")


@dataclass(eq=False)
class IrInstruction:
    text: str
    block: "IrBlock"
    name: str | None = field(init=False)
    opcode: str = field(init=False)

    def __post_init__(self) -> None:
        head = _OPCODE.match(self.text)
        assert head
        self.name, self.opcode = head[1], head[2].rstrip(",")

    @property
    def body(self) -> str:
        return self.text.removeprefix(f"{self.name} = ")

    @property
    def operands(self) -> list[str]:
        """The local names that it mentions, labels among them."""
        body = self.body
        return LOCAL.findall(re.sub(r'"[^"]*"', "", body) if '"' in body else body)

    @property
    def incoming(self) -> dict[str, str]:
        """A phi's value for each predecessor."""
        return {label: value for value, label in _INCOMING.findall(self.text)}

    def substitute(self, new_name: Callable[[str], str]) -> None:
        """Rename its operands. Quoted text, such as inline assembly, is left alone."""
        head = self.text.removesuffix(self.body)
        pattern = rf'"[^"]*"|{LOCAL.pattern}'
        self.text = head + re.sub(
            pattern, lambda m: m[0] if m[0][0] == '"' else new_name(m[0]), self.body
        )

    def set_incoming(self, label: str, value: str) -> None:
        self.text = _INCOMING.sub(
            lambda m: f"[ {value}, {label} ]" if m[2] == label else m[0], self.text
        )


@dataclass(eq=False)
class IrBlock:
    label: str
    instructions: list[IrInstruction] = field(default_factory=list)

    @property
    def terminator(self) -> IrInstruction:
        return self.instructions[-1]

    @property
    def phis(self) -> list[IrInstruction]:
        return [instruction for instruction in self.instructions if instruction.opcode == "phi"]


@dataclass(frozen=True)
class IrLoop:
    header: str
    blocks: frozenset[str]
    entries: tuple[str, ...]
    latches: tuple[str, ...]
    is_reducible: bool

    @property
    def is_simple(self) -> bool:
        """Whether it has one entry and one back edge."""
        return len(self.entries) == len(self.latches) == 1


class IrFunction:
    def __init__(self, text: str) -> None:
        self.signature, *lines, _ = text.split("\n")
        name = re.search(r'@("[^"]*"|[^\s(]+)\(', self.signature)
        assert name
        self.name, self.parameters = name[1].strip('"'), self.signature[name.end() :]
        self.blocks: dict[str, IrBlock] = {}
        for line in lines:
            if label := _LABEL.match(line):
                block = self.blocks[f"%{label[1]}"] = IrBlock(f"%{label[1]}")
            elif _REST_OF_SWITCH.match(line):
                block.instructions[-1].text += f"\n{line}"
            elif line.strip() and not line.lstrip().startswith(";"):
                block.instructions.append(IrInstruction(line.strip(), block))
        self.definitions = {i.name: i for i in self.instructions() if i.name}

    def __str__(self) -> str:
        lines = [self.signature]
        for block in self.blocks.values():
            lines += [f"{block.label[1:]}:", *(f"  {i.text}" for i in block.instructions)]
        return "\n".join([*lines, "}"])

    def instructions(self) -> Iterator[IrInstruction]:
        for block in self.blocks.values():
            yield from block.instructions

    def insert(self, text: str, before: IrInstruction) -> IrInstruction:
        added, siblings = IrInstruction(text, before.block), before.block.instructions
        siblings.insert(siblings.index(before), added)
        if added.name:
            self.definitions[added.name] = added
        return added

    def remove(self, instruction: IrInstruction) -> None:
        instruction.block.instructions.remove(instruction)
        self.definitions.pop(instruction.name or "", None)

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.blocks)
        for label, block in self.blocks.items():
            targets = re.findall(r"label (%[\w.]+)", block.terminator.text)
            graph.add_edges_from((label, target) for target in targets)
        return graph

    @cached_property
    def dominator(self) -> dict[str, str]:
        """The immediate dominator of each reachable block but the first."""
        parents = nx.immediate_dominators(self.graph, next(iter(self.blocks)))
        return {block: parent for block, parent in parents.items() if block != parent}

    def dominates(self, upper: str, lower: str) -> bool:
        while lower != upper and lower in self.dominator:
            lower = self.dominator[lower]
        return lower == upper

    def is_available(self, value: str, at: IrInstruction) -> bool:
        """Whether `value` is defined on every path to `at`."""
        if (definition := self.definitions.get(value)) is None:
            return True
        if definition.block is not at.block:
            return self.dominates(definition.block.label, at.block.label)
        return at.block.instructions.index(definition) < at.block.instructions.index(at)

    @cached_property
    def cycles(self) -> list[IrLoop]:
        """Its loops and irreducible cycles, each ahead of those inside it."""
        labels = [label for n, label in enumerate(self.blocks) if not n or label in self.dominator]
        index = {label: position for position, label in enumerate(labels)}
        tree = find_loops([[index[target] for target in self.graph[label]] for label in labels])
        cycles = []
        for loop in islice(tree.root.nest(), 1, None):
            header, blocks = labels[loop.header], frozenset(labels[b] for b in loop.all_blocks)
            predecessors = list(self.graph.predecessors(header))
            entries = tuple(label for label in predecessors if label not in blocks)
            latches = tuple(label for label in predecessors if label in blocks)
            cycles.append(IrLoop(header, blocks, entries, latches, loop.is_reducible))
        return cycles

    @cached_property
    def loops(self) -> dict[str, IrLoop]:
        """The natural loops by header, each ahead of the loops inside it."""
        return {cycle.header: cycle for cycle in self.cycles if cycle.is_reducible}


def read_functions(text: str) -> list[IrFunction]:
    return [IrFunction(found) for found in _FUNCTION.findall(text)]


def with_functions(text: str, functions: list[IrFunction]) -> str:
    """The module `text` with its definitions replaced by these, in order."""
    edited = iter(functions)
    return _FUNCTION.sub(lambda _: str(next(edited)), text)
