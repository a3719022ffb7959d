"""A loop of finished code, or the code outside loops, cut into what may move and what may not."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise

from wavesched.configs.machine import Machine
from wavesched.ir.addresses import Addresses
from wavesched.ir.code import Block, Function, Op, Register, RegUnit
from wavesched.ir.lane_liveness import LaneLiveness, hides_operands, lane_liveness
from wavesched.ir.loops import LoopTree, loop_tree
from wavesched.ir.opcodes import MEMORY, Kind
from wavesched.ir.program import Program
from wavesched.model.hazards.pinned import pinned_code
from wavesched.transforms.reschedule.memory_order import Guards, guards_of
from wavesched.transforms.reschedule.pins import inner_entries, pinned_ops

# In instructions. A longer masked stretch is better reordered than moved whole.
LONGEST_STRETCH, LONGEST_WITH_A_LOAD = 16, 64

_SCHED_BARRIER = re.compile(r"\s*; sched_barrier mask\((0x[\da-f]{1,8})\)", re.IGNORECASE)
ASM_MARK = re.compile(r"\s*;;#ASM(START|END)")
LOCATION = re.compile(r"\s*\.loc\s", re.IGNORECASE)
_DIRECTIVE = re.compile(r"\s*(\.(?!loc\b|file\b|cfi_)\w+(\s|$)|[\w.$]+\s*=)", re.IGNORECASE)
_MAY_BE_MASKED = MEMORY - {Kind.SMEM} | {Kind.SALU, Kind.VALU, Kind.TRANS, Kind.NOP}


@dataclass(frozen=True, eq=False)
class Run:
    """Code that is entered at its top and left at its bottom, so that values in it are local.

    It is one block, or several if the branches between them only skip masked stretches.
    """

    ops: list[Op]  # as written
    live_out: frozenset[RegUnit]
    stretches: list[list[Op]] = field(default_factory=list)
    is_opaque: bool = False  # it may reach registers that it does not name


@dataclass(eq=False)
class Kernel:
    """What is known of the function that is being rescheduled."""

    text: str
    program: Program
    function: Function
    machine: Machine

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def tree(self) -> LoopTree:
        return loop_tree(self.function)

    @cached_property
    def liveness(self) -> LaneLiveness:
        return lane_liveness(self.function, self.tree)

    @cached_property
    def guards(self) -> Guards:
        return guards_of(self.function, self.machine)

    @cached_property
    def addresses(self) -> Addresses:
        return Addresses(self.function, self.machine)

    @cached_property
    def pinned(self) -> set[Op]:
        """Nothing crosses these, and they keep their text."""
        inner = (op for block in self.function.blocks for op in block.ops[1:])
        return {
            *pinned_code(self.program, self.machine),
            *pinned_ops(self.function, self.machine),
            *filter(self._follows_a_directive, inner),
        }

    @cached_property
    def locations(self) -> dict[Op, str]:
        """The `.loc` directive that is in force at each instruction."""
        locations, current = {}, None
        for op in self.function.ops():
            above = (self.lines[number - 1] for number in self.lines_above(op))
            current = [current, *filter(LOCATION.match, above)][-1]
            if current:
                locations[op] = current
        return locations

    @cached_property
    def inline_asm(self) -> dict[Op, int]:
        """The instructions of inline asm, each with the line on which its statement starts."""
        starts, start = {}, 0
        for op in self.function.ops():
            for number in self.lines_above(op):
                if mark := ASM_MARK.match(self.lines[number - 1]):
                    start = number if mark[1] == "START" else 0
            if start:
                starts[op] = start
        return starts

    def is_derived(self, op: Op) -> bool:
        """Whether it only follows from the order, and so is dropped and worked out again."""
        if self._stays(op):
            return False
        return op.kind is Kind.NOP or (op.mnemonic == "s_waitcnt" and op not in self.guards.waits)

    def lines_above(self, op: Op) -> range:
        """The numbers of the lines between an instruction and the one before it in the text."""
        return range(self._previous_line[op] + 1, op.line)

    def sched_barriers_above(self, op: Op) -> list[tuple[int, int]]:
        """The line and the mask of each `sched_barrier` that LLVM has left as a comment."""
        found = ((n, _SCHED_BARRIER.match(self.lines[n - 1])) for n in self.lines_above(op))
        return [(number, int(match[1], 16)) for number, match in found if match]

    def statements(self, run: Run) -> list[list[Op]]:
        """The instructions of each inline asm statement, which stay together."""
        return [list(ops) for start, ops in groupby(run.ops, self.inline_asm.get) if start]

    def runs_in(self, ops: Sequence[Op]) -> list[Run]:
        """`ops` are whole blocks, in the order in which they run."""
        wanted, runs = dict.fromkeys(self._block_of[op] for op in ops), []
        for index in list(wanted):
            if index in wanted:
                last = index
                while self._is_skipped(last + 1) and {last + 1, last + 2} <= wanted.keys():
                    del wanted[last + 1], wanted[last + 2]
                    last += 2
                runs.append(self._run(index, last))
        return runs

    def read_by_loops_after(self, run: Run, depth: int) -> tuple[Register, ...]:
        """The registers that are live into the deeper loops that a run leads to, and read there."""
        blocks = self.function.blocks
        entered = (
            self.tree.innermost[one] for one in blocks[self._block_of[run.ops[-1]]].successors
        )
        inner = (index for loop in entered if loop.depth > depth for index in loop.blocks)
        read = dict.fromkeys(use for index in inner for op in blocks[index].ops for use in op.uses)
        return tuple(one for one in read if run.live_out.issuperset(one.reg_units()))

    def live_after_block_of(self, op: Op) -> frozenset[RegUnit]:
        return self.liveness.live_out[self._block_of[op]]

    def _run(self, first: int, last: int) -> Run:
        blocks = self.function.blocks[first : last + 1]
        ops = [op for block in blocks for op in block.ops]
        is_opaque = any(map(hides_operands, ops)) or any(map(_hides_something, blocks))
        return Run(ops, self.liveness.live_out[last], list(self._stretches(ops)), is_opaque)

    def _is_skipped(self, index: int) -> bool:
        """Whether a block is the inside of a masked stretch, which only its branch leads past."""
        blocks = self.function.blocks
        if index + 1 >= len(blocks) or len(blocks[index - 1].ops) < 2:
            return False
        above, inside, below = blocks[index - 1 : index + 2]
        is_triangle = (
            sorted(above.successors) == [index, index + 1]
            and inside.successors == [index + 1]
            and self._sources[index : index + 2] == [[index - 1], [index - 1, index]]
        )
        whole = [*above.ops[-2:], *inside.ops, *below.ops[:1]]
        return (
            is_triangle and above.ops[-1].mnemonic == "s_cbranch_execz" and self._is_stretch(whole)
        )

    def _stretches(self, ops: Sequence[Op]) -> Iterator[list[Op]]:
        changes = [at for at, op in enumerate(ops) if op in self.liveness.masks.after]
        for start, end in pairwise(changes):
            if self._is_stretch(stretch := list(ops[start : end + 1])):
                yield stretch

    def _is_stretch(self, ops: Sequence[Op]) -> bool:
        """Whether the first narrows EXEC, the last restores it, and all can move as one."""
        masks, (first, *inside, last) = self.liveness.masks, ops
        if inside and inside[0].mnemonic == "s_cbranch_execz":
            del inside[0]
        has_load = any(op.kind is Kind.VMEM_READ for op in inside)
        return (
            first.mnemonic == "s_and_saveexec_b64"
            and last.mnemonic == "s_or_b64"
            and masks.after.get(last) == masks.before[first]
            and len(inside) <= (LONGEST_WITH_A_LOAD if has_load else LONGEST_STRETCH)
            and all(op.kind in _MAY_BE_MASKED or self.is_derived(op) for op in inside)
            and not any(op in masks.after for op in inside)
            and not any(self._stays(op) for op in (first, *inside, last))
            and not any(self.sched_barriers_above(op) for op in ops[1:])
        )

    def _follows_a_directive(self, op: Op) -> bool:
        """One within a block, such as `.set` or `.p2align`, may bear on the code after it."""
        above = (self.lines[number - 1] for number in self.lines_above(op))
        return any(map(_DIRECTIVE.match, above))

    def _stays(self, op: Op) -> bool:
        return op in self.pinned or op in self.inline_asm

    @cached_property
    def _sources(self) -> list[list[int]]:
        return self.function.predecessors()

    @cached_property
    def _block_of(self) -> dict[Op, int]:
        return {op: index for index, block in enumerate(self.function.blocks) for op in block.ops}

    @cached_property
    def _previous_line(self) -> dict[Op, int]:
        ops = list(self.function.ops())
        lines = {op: previous.line for previous, op in pairwise(ops)}
        label = re.compile(rf'\s*"?{re.escape(self.function.name)}"?:')
        above = range(ops[0].line - 1, 0, -1)
        return lines | {ops[0]: next((n for n in above if label.match(self.lines[n - 1])), 0)}


def _hides_something(block: Block) -> bool:
    return bool(block.remarks or inner_entries(block))
