"""Carries the registers' nodes through a function's blocks, up to each memory access."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from wavesched.ir import traits
from wavesched.ir.addresses.graph import Node, choose, leaf
from wavesched.ir.addresses.registers import EXEC, Launch, Registers, anything_in, is_vector
from wavesched.ir.addresses.spills import slots_of
from wavesched.ir.code import Function, Op, RegUnit, reg_units_of
from wavesched.ir.loops import LoopTree
from wavesched.ir.opcodes import MEMORY, SETS_PC, Kind

Found = TypeVar("Found")
Contents = dict[RegUnit, Node]

# With these, an operand need not be the register that it names, or an instruction need not run.
_INDIRECT = ("s_set_gpr_idx", "s_movrel", "v_movrel", "v_swaprel", "s_setvskip")
_UNTRACKED_JUMPS = ("s_cbranch_join", "s_cbranch_g_fork", "s_cbranch_i_fork")
_MOST_PASSES = 3


def can_follow(function: Function, loops: LoopTree) -> bool:
    """Whether the flow graph and the operands tell all that happens to registers."""
    ends = (block.ops[-1] for block in function.blocks if block.ops and not block.successors)
    return (
        all(loop.is_reducible for loop in loops.loops)
        and not any(op.mnemonic.startswith(SETS_PC) and not _returns(op) for op in ends)
        and not any(
            op.kind is Kind.UNKNOWN
            or traits.UNKNOWN_TARGET in op.traits
            or op.mnemonic.startswith(_INDIRECT + _UNTRACKED_JUMPS)
            for op in function.ops()
        )
    )


def _returns(jump: Op) -> bool:
    return [str(register) for register in jump.uses] == ["s[30:31]"]


def at_each_access(
    function: Function, loops: LoopTree, launch: Launch, look: Callable[[Op, Registers], Found]
) -> dict[Op, Found]:
    """What `look` makes of the registers just before each access that the entry reaches.

    Loops are first taken to leave EXEC as they found it, and walked again if they do not.
    """
    narrowing: set[int] = set()
    for _ in range(_MOST_PASSES):
        walk = _Walk(function, loops, launch, narrowing)
        found = walk.run(look)
        if not walk.changing_exec:
            return found
        narrowing |= walk.changing_exec
    return _Walk(function, loops, launch, {loop.header for loop in loops.loops}).run(look)


class _Walk:
    def __init__(
        self, function: Function, loops: LoopTree, launch: Launch, narrowing: set[int]
    ) -> None:
        self.function, self.loops, self.launch, self.narrowing = function, loops, launch, narrowing
        self.slots = slots_of(function)
        self.changing_exec: set[int] = set()  # the headers that `narrowing` should have held
        self.at_header: dict[int, Contents] = {}
        self.phis: dict[int, Contents] = {}

    def run(self, look: Callable[[Op, Registers], Found]) -> dict[Op, Found]:
        found: dict[Op, Found] = {}
        arriving: dict[int, list[Contents]] = {0: [self._at_entry()]}
        for index in self.loops.order:
            if index not in arriving:
                continue
            block, contents = self.function.blocks[index], _merged(arriving.pop(index))
            if (loop := self.loops.innermost[index]).depth and loop.header == index:
                self._enter_loop(index, loop.all_blocks, contents)
            registers = Registers(self.launch, contents)
            for op in block.ops:
                if op.kind in MEMORY:
                    found[op] = look(op, registers)
                if op in self.slots:
                    registers.spill_or_reload(op, self.slots[op])
                else:
                    registers.run(op)
            for successor in block.successors:
                if successor in self.at_header:
                    self._close_loop(successor, contents)
                else:
                    arriving.setdefault(successor, []).append(contents)
        return found

    def _at_entry(self) -> Contents:
        named = dict.fromkeys(
            register for op in self.function.ops() for register in op.defs + op.uses
        )
        units = (*EXEC, ("m0", 0), ("scc", 0), *reg_units_of([*named, *self.slots.values()]))
        return {unit: anything_in(unit) for unit in dict.fromkeys(units)} | self.launch.contents

    def _enter_loop(self, header: int, blocks: Iterable[int], contents: Contents) -> None:
        """A phi's operands are its value on entry, and then its value at each latch."""
        ops = [op for block in blocks for op in self.function.blocks[block].ops]
        calls = any(op.kind is Kind.CALL for op in ops)
        written = set(contents if calls else reg_units_of({r for op in ops for r in op.defs}))
        written.update(
            reg_units_of(self.slots[op] for op in ops if op in self.slots and not op.defs)
        )
        if header not in self.narrowing:
            written.difference_update(EXEC)
        self.phis[header] = {
            unit: Node("phi", (node,), header, is_uniform=not is_vector(unit))
            for unit, node in contents.items()
            if unit in written
        }
        contents.update(self.phis[header])
        self.at_header[header] = {unit: contents[unit] for unit in EXEC}

    def _close_loop(self, header: int, contents: Contents) -> None:
        for unit, phi in self.phis[header].items():
            phi.operands += (contents[unit],)
        is_kept = all(contents[unit] is node for unit, node in self.at_header[header].items())
        if not is_kept and header not in self.narrowing:
            self.changing_exec.add(header)


def _merged(arrivals: list[Contents]) -> Contents:
    """A whole wave takes one path, so a join is a uniform choice."""
    merged = dict(arrivals[0])
    path = leaf(is_uniform=True, choices=len(arrivals))
    differing = (
        unit for other in arrivals[1:] for unit, node in other.items() if merged[unit] is not node
    )
    for unit in dict.fromkeys(differing):
        merged[unit] = choose(path, *(arrival[unit] for arrival in arrivals))
    return merged
