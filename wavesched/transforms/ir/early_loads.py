"""Starts the loads at the top of a loop in the iteration before, where there is work to hide them.

    before                              after
    loop: x = load p                    x = load p
          barrier; use x; barrier       loop: barrier; use x; barrier
          work                                x = load (more ? p + step : p)
          p += step                           work
          if (more) goto loop                 p += step; if (more) goto loop

An early load has the next iteration's address and mask. It passes only instructions that return and
neither write global memory nor order it, so no barrier, fence, atomic or unknown call. It therefore
reads the same data. The last iteration repeats its own loads and drops the results. That touches no
new address, and needs no branch, which would keep the loads from being scheduled among the work.
"""

import re
from collections.abc import Container
from typing import NamedTuple

import networkx as nx

from wavesched.formats.llvm_ir.entities import NAME, Entities
from wavesched.formats.llvm_ir.function import IrBlock, IrFunction, IrInstruction, IrLoop
from wavesched.ir.graphs import reachable
from wavesched.transforms.ir.editing import (
    Names,
    Triangle,
    branch_of,
    is_record,
    is_speculatable,
    loaded_type,
    renamed,
    select,
    slice_of,
    triangle_around,
    users_in,
)
from wavesched.transforms.lsr.tidy import replace_everywhere

_LEAST_WORK = 24  # instructions for the loads to overlap with
_CALLEE = re.compile(rf"(?:tail )?call (?![^@]*\basm\b)[^@]*(@{NAME})\(")
_ONLY_READS = re.compile(r"\bmemory\((?:none|(?:argmem: )?read)\)")
_HINTS = ("@llvm.amdgcn.iglp.opt", "@llvm.amdgcn.s.setprio", "@llvm.assume")
_PLAIN_ACCESS = re.compile(
    r"load (?!volatile|atomic)|store (?!volatile|atomic).*, ptr addrspace\([35]\) [^,]+, align"
)
_EFFECTS = ("load", "store", "fence", "atomicrmw", "cmpxchg", "va_arg", "invoke", "callbr")


class _Load(NamedTuple):
    instruction: IrInstruction
    mask: Triangle | None
    result: IrInstruction  # the load, or the phi that gives its idle lanes `otherwise`
    otherwise: str


def harmless_callees(entities: Entities) -> set[str]:
    """The intrinsics that a load may pass."""
    intrinsics = (one for one in entities.all if one.name.startswith("@llvm.") and one.keyword)
    attributes = {one.name: entities.attributes(one) for one in intrinsics}
    quiet = (name for name, own in attributes.items() if _ONLY_READS.search(own))
    return {*_HINTS, *(name for name in quiet if "willreturn" in attributes[name])}


def load_early(function: IrFunction, loop: IrLoop, harmless: Container[str]) -> bool:
    """Returns whether anything changed. If so, the function has to be read anew."""
    if not _has_plain_shape(loop, function):
        return False
    body = _Body(function, loop)
    obstacles = [one for one in body.instructions if not _can_be_passed(one, harmless)]
    if not obstacles:
        return False  # other waves hide such loads just as well
    head, users = body.instructions[: body.position[obstacles[0]]], users_in(function)
    loads = [load for one in head if loaded_type(one) and (load := body.movable(one, users))]

    def readers(one: IrInstruction) -> list[IrInstruction]:
        passes_on = one in results or is_speculatable(one)
        own = users.get(one.name or "", []) if passes_on else []
        return [user for user in own if user in body.position]

    # After their last use, the new values can take the registers of the old ones.
    results = [load.result for load in loads]
    if not loads or not (place := body.after([*obstacles, *reachable(results, readers)])):
        return False
    ahead = body.needed_ahead(loads, place)
    if ahead is None or len(body.instructions) - body.position[place] < _LEAST_WORK:
        return False
    _rotate(body, loads, place, ahead)
    return True


def _has_plain_shape(loop: IrLoop, function: IrFunction) -> bool:
    """Whether it is an innermost loop with one edge in, and one exit in its last block."""
    if not loop.is_simple:
        return False
    if function.blocks[loop.entries[0]].terminator.operands.count(loop.header) > 1:
        return False
    exiting = [label for label in loop.blocks if not loop.blocks.issuperset(function.graph[label])]
    is_innermost = not any(other.blocks < loop.blocks for other in function.cycles)
    has_test = branch_of(function.blocks[loop.latches[0]]) is not None
    return is_innermost and has_test and exiting == list(loop.latches)


def _can_be_passed(instruction: IrInstruction, harmless: Container[str]) -> bool:
    if instruction.opcode == "call":
        callee = _CALLEE.match(instruction.body)
        return callee is not None and callee[1] in harmless
    return instruction.opcode not in _EFFECTS or bool(_PLAIN_ACCESS.match(instruction.body))


class _Body:
    """A loop's instructions, in an order that every path through one iteration follows."""

    def __init__(self, function: IrFunction, loop: IrLoop) -> None:
        self.function, self.loop = function, loop
        self.header, self.latch = function.blocks[loop.header], function.blocks[loop.latches[0]]
        forward = nx.DiGraph(function.graph.subgraph(loop.blocks))
        forward.remove_edge(self.latch.label, loop.header)
        labels = nx.lexicographical_topological_sort(forward)
        everything = (one for label in labels for one in function.blocks[label].instructions)
        self.instructions = [one for one in everything if not is_record(one)]
        self.position = {one: position for position, one in enumerate(self.instructions)}
        branch = branch_of(self.latch)
        assert branch
        self.test, self.goes_on_if = branch.condition, branch.if_true == loop.header

    def always_runs(self, block: IrBlock) -> bool:
        return self.function.dominates(block.label, self.latch.label)

    def movable(self, load: IrInstruction, users: dict[str, list[IrInstruction]]) -> _Load | None:
        """The load, if its address and mask follow from the loop's phis by plain arithmetic."""
        mask = None if self.always_runs(load.block) else triangle_around(load.block, self.function)
        if not self.always_runs(mask.fork if mask else load.block):
            return None
        found = _Load(load, mask, load, "poison")
        if mask and len(own := users[load.name or ""]) == 1 and own[0] in mask.join.phis:
            otherwise = own[0].incoming[mask.fork.label]
            if self.function.definitions.get(otherwise) not in self.position:
                found = _Load(load, mask, own[0], otherwise)
        inputs = self.inputs([found])
        is_plain = all(is_speculatable(one) or self.is_carried(one) for one in inputs)
        return found if is_plain else None

    def is_carried(self, instruction: IrInstruction) -> bool:
        return instruction.opcode == "phi" and instruction.block is self.header

    def inputs(self, loads: list[_Load]) -> list[IrInstruction]:
        """What computes their addresses and masks within one iteration, from its phis on."""
        values = [name for load in loads for name in load.instruction.operands]
        values += [load.mask.condition for load in loads if load.mask]
        work = slice_of(
            values, self.function, lambda one: one in self.position and not self.is_carried(one)
        )
        read = {*values, *(name for one in work for name in one.operands)}
        phis = (phi for phi in self.header.phis if phi.name in read)
        return sorted([*phis, *work], key=self.position.__getitem__)

    def after(self, instructions: list[IrInstruction]) -> IrInstruction | None:
        """The first place after them all that every iteration comes to."""
        later = self.instructions[max(map(self.position.__getitem__, instructions)) + 1 :]
        return next((i for i in later if i.opcode != "phi" and self.always_runs(i.block)), None)

    def needed_ahead(self, loads: list[_Load], place: IrInstruction) -> list[IrInstruction] | None:
        """What must be copied to `place` to have the exit test and the next values of the phis.

        None if that is more than plain arithmetic.
        """
        phis = filter(self.is_carried, self.inputs(loads))
        values = [self.test, *(phi.incoming[self.latch.label] for phi in phis)]
        start = self.position[place]
        work = slice_of(values, self.function, lambda one: self.position.get(one, -1) >= start)
        is_plain = all(map(is_speculatable, work))
        return sorted(work, key=self.position.__getitem__) if is_plain else None


class _Writer:
    """Appends to a block, and goes on in a new one after each `if`."""

    def __init__(self, block: IrBlock, function: IrFunction, names: Names) -> None:
        self.block, self._function, self._names = block, function, names

    def line(self, text: str) -> None:
        self.block.instructions.append(IrInstruction(text, self.block))

    def value(self, body: str) -> str:
        self.line(f"{(name := self._names.fresh())} = {body}")
        return name

    def copy(self, instruction: IrInstruction, values: dict[str, str]) -> str:
        """Copy an instruction, and note the copy in `values`."""
        self.line(renamed(instruction, name := self._names.fresh(), values))
        values[instruction.name or ""] = name
        return name

    def load(self, load: _Load, values: dict[str, str]) -> str:
        """Copy a load, under its mask if it has one."""
        if not (mask := load.mask):
            return self.copy(load.instruction, values)
        fork, body, join = self.block.label, self._names.fresh(), self._names.fresh()
        targets = (body, join) if mask.runs_if else (join, body)
        condition = values.get(mask.condition, mask.condition)
        self.line(f"br i1 {condition}, label {targets[0]}, label {targets[1]}")
        self._open(body)
        loaded = self.copy(load.instruction, values)
        self.line(f"br label {join}")
        self._open(join)
        incoming = f"[ {loaded}, {body} ], [ {load.otherwise}, {fork} ]"
        return self.value(f"phi {loaded_type(load.instruction)} {incoming}")

    def _open(self, label: str) -> None:
        self.block = self._function.blocks[label] = IrBlock(label)


def _rotate(
    body: _Body, loads: list[_Load], place: IrInstruction, ahead: list[IrInstruction]
) -> None:
    function, header, (entry,) = body.function, body.header, body.loop.entries
    names, inputs, latch = Names(function), body.inputs(loads), body.latch.label
    carried = [one for one in inputs if body.is_carried(one)]

    def iteration(writer: _Writer, phis: list[str]) -> list[str]:
        """The loads of an iteration in which the phis have these values."""
        values = {phi.name or "": value for phi, value in zip(carried, phis, strict=True)}
        for one in inputs[len(carried) :]:
            writer.copy(one, values)
        return [writer.load(load, values) for load in loads]

    start = names.fresh()
    before = _Writer(function.blocks.setdefault(start, IrBlock(start)), function, names)
    first = iteration(before, [phi.incoming[entry] for phi in carried])
    before.line(f"br label {header.label}")

    split = place.block
    cut = split.instructions.index(place)
    split.instructions, rest = split.instructions[:cut], split.instructions[cut:]
    inside, known = _Writer(split, function, names), dict[str, str]()
    for one in ahead:
        inside.copy(one, known)
    test, chosen = known.get(body.test, body.test), []
    for phi in carried:
        arms = known.get(phi.incoming[latch], phi.incoming[latch]), phi.name or ""
        chosen.append(inside.value(select(test, body.goes_on_if, phi, *arms)))
    following = iteration(inside, chosen)
    for one in rest:
        one.block = inside.block
    inside.block.instructions += rest

    function.blocks[entry].terminator.substitute(lambda n: start if n == header.label else n)
    replaced = {}
    for load, early, late in zip(loads, first, following, strict=True):
        name = replaced[load.result.name or ""] = names.fresh()
        incoming = f"[ {early}, {entry} ], [ {late}, {latch} ]"
        text = f"{name} = phi {loaded_type(load.instruction)} {incoming}"
        function.insert(text, header.instructions[0])
        for old in {load.instruction, load.result}:
            function.remove(old)
            replaced.setdefault(old.name or "", "poison")  # for debug records
    _redirect(header, entry, before.block.label)
    for label in function.graph[split.label]:
        _redirect(function.blocks[label], split.label, inside.block.label)
    replace_everywhere(function, replaced)


def _redirect(block: IrBlock, old: str, new: str) -> None:
    """Let its phis know that a predecessor has another label."""
    for phi in block.phis:
        phi.substitute(lambda name: new if name == old else name)
